//go:build linux

package main

// These tests are about when a job is over: what it leaves running, and what happens to it when allcores is killed,
// stopped or held up.

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

func TestBackgroundWorkIsWaitedFor(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.allcores("run", "--log", "log", "sh", "-c", "(sleep 1.5; echo whole >$0; echo late) & :", ":::", "out").
		exits(0).prints("late\n")
	if entry := d.log("log")[0]; d.read("out") != "whole\n" || !entry.OK || entry.Wall < 1.5 {
		t.Errorf("the file has %q, and the log %+v", d.read("out"), entry)
	}
}

func TestJobFailsIfPartOfItIsEnded(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "setsid")
	d := newDesk(t)
	// Without a timeout the wait has its own limit. The process has left the job's group, but holds its output.
	d.allcores("run", "--log", "log", "sh", "-c", `setsid sh -c 'echo $$ >pid; exec sleep 999' & :`, ":::", "a").
		exits(1).says("a: it left processes running")
	d.awaitEnd(d.awaitProcess("pid"))
	if entry := d.log("log")[0]; entry.OK || !entry.Leaked {
		t.Errorf("the log has %+v", entry)
	}
}

func TestQuotaEndsNoWorkInSilence(t *testing.T) {
	needQuotas(t)
	testenv.Tools(t, "setsid")
	d := newDesk(t)
	d.allcores("run", "--cpus", "1", "sh", "-c", "(sleep 0.3; echo whole >$0) >&- 2>&- & :", ":::", "out").exits(0)
	if d.read("out") != "whole\n" {
		t.Errorf("the file has %q", d.read("out"))
	}
	const daemon = `setsid sh -c 'echo $$ >pid; exec sleep 999' >&- 2>&- & until [ -s pid ]; do sleep 0.01; done`
	d.allcores("run", "--cpus", "1", "sh", "-c", daemon, ":::", "a").exits(2).says("detached processes")
}

func TestBackgroundWorkCountsInASample(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.sh(`allcores tune -p n=1 --runs 1 --json r.json sh -c 'sleep 0.3 >&- 2>&- & : {n}'`).exits(0)
	if wall := decode[tune.Results](d, d.read("r.json")).Settings[0].Samples[0].Wall; wall < 0.3 {
		t.Errorf("the sample took %g s", wall)
	}
}

func TestRetryDoesNotRunBesideWhatAFailureLeft(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const job = `[ -e $0 ] || { sleep 999 >&- 2>&- & echo $! >$0; exit 1; }`
	d.allcores("run", "--retries", "1", "sh", "-c", job, ":::", "pid").exits(0)
	d.awaitEnd(d.awaitProcess("pid"))
}

func TestResumeWaitsForTheJobsOfAKilledRun(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "bash")
	const body = `echo start >>trace; echo $$ >pid; until [ -e go ]; do sleep 0.01; done; echo end >>trace`
	for name, command := range map[string][]string{
		"without its environment": {"env", "-i", "PATH=" + os.Getenv("PATH"), "sh", "-c", body},
		"without its descriptors": {"bash", "-c", `for fd in $(seq 3 99); do eval "exec $fd>&-"; done; ` + body},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			run := append(append([]string{"run", "--log", "log", "--resume"}, command...), ":::", "a")
			first := d.allcores(run...).start()
			d.awaitProcess("pid")
			d.allcores(run...).exits(2).says("another allcores is using it")
			first.signal(syscall.SIGKILL).exits(-9)

			second := d.allcores(run...).start()
			d.await("it says that it waits", func() bool { return strings.Contains(second.stderr.String(), "waiting") })
			d.write("go", "")
			second.exits(0)
			if trace := d.read("trace"); trace != "start\nend\nstart\nend\n" {
				t.Errorf("the two attempts overlapped: %q", trace)
			}
		})
	}
}

func TestResumeDoesNotRepeatAnEditThatAKilledRunDidNotSee(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("a", "")
	const edit = `echo $$ >pid; until [ -e go ]; do sleep 0.01; done; echo edited >>$0`
	run := func(flags ...string) *process {
		return d.allcores(slices.Concat([]string{"run", "--log", "log", "--resume"}, flags, []string{"sh", "-c", edit, ":::", "a"})...)
	}
	first := run().start()
	d.awaitProcess("pid")
	first.signal(syscall.SIGKILL).exits(-9)
	d.write("go", "")
	for range 2 {
		run().exits(2).says("a has changed since its job started")
	}
	run("--if-changed=skip").exits(0)
	if d.read("a") != "edited\n" {
		t.Errorf("the file has %q", d.read("a"))
	}
}

func TestResumeNamesAJobThatWillNotEnd(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	run := []string{"run", "--log", "log", "--resume", "sh", "-c", "echo $$ >>pid; exec sleep 999", ":::", "a"}
	first := d.allcores(run...).start()
	job := d.awaitProcess("pid")
	defer syscall.Kill(job, syscall.SIGKILL) //nolint:errcheck // Nothing can be done if it fails.
	first.signal(syscall.SIGKILL).exits(-9)
	d.allcores(run...).exits(2).says(fmt.Sprint("still run: process ", job))
}

func (d *desk) awaitStop(pid int) {
	d.Helper()
	d.await(fmt.Sprint("process ", pid, " is stopped"), func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return bytes.Contains(stat, []byte(") T "))
	})
}

// waitingJob writes its number, and ends when the file "go" exists.
const waitingJob = `echo $$ >pid; while [ ! -e go ]; do :; done`

func TestAPauseIsNotOnAJobsClock(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGSTOP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			p := d.allcores("run", "--timeout", "3s", "sh", "-c", waitingJob, ":::", "a").start()
			job := d.awaitProcess("pid")
			p.signal(signal)
			d.awaitStop(p.Process.Pid)
			if signal == syscall.SIGSTOP { // A scheduler that suspends a run stops every process itself.
				d.must(syscall.Kill(job, signal))
			}
			d.awaitStop(job)
			time.Sleep(3500 * time.Millisecond) // Real processes have only the real clock.
			p.signal(syscall.SIGCONT)
			time.Sleep(200 * time.Millisecond) // A timer that has run out would fire now.
			if signal == syscall.SIGSTOP {
				d.must(syscall.Kill(job, syscall.SIGCONT))
			}
			d.write("go", "")
			p.exits(0)
		})
	}
}

func TestAPausedSampleIsDropped(t *testing.T) {
	t.Parallel()
	// The second run is the first that counts. It stops allcores, and is the only one that prints 1.
	const script = `echo >>runs; if [ $(wc -l <runs) = 2 ]; then echo 1; ` + waitingJob + `; else echo 5; fi # {n}`
	for _, signal := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGSTOP} {
		d := newDesk(t)
		p := d.allcores("tune", "-p", "n=1", "--runs", "2", "--minimize", `\d`, "--json", "r.json",
			"sh", "-c", script, "{n}").start()
		d.awaitProcess("pid")
		p.signal(signal)
		d.awaitStop(p.Process.Pid)
		p.signal(syscall.SIGCONT)
		d.write("go", "")
		p.exits(0)
		samples := decode[tune.Results](d, d.read("r.json")).Settings[0].Samples
		if len(samples) != 2 || samples[0].Value != 5 || samples[1].Value != 5 {
			t.Errorf("after %v, the samples are %+v", signal, samples)
		}
	}
}

func TestLineBufferKeepsItsPromises(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.allcores("run", "--line-buffer", "--retries", "2", "echo", ":::", "a").exits(2).says("would hold a job twice")
	runaway := d.allcores("run", "--line-buffer", "--max-output", "1MB", "yes", ":::", "a").exits(1).says("passed 1.0 MB")
	if printed := len(runaway.stdout.String()); printed > 1e6 {
		t.Errorf("%d bytes were printed", printed)
	}

	// The job must be able to end while nobody reads allcores' output.
	p := d.allcores("run", "--line-buffer", "--timeout", "60s", "sh", "-c", "seq 200000; echo $$ >pid", ":::", "a")
	p.Stdout = nil
	reader, err := p.StdoutPipe()
	d.must(err)
	p.start()
	d.awaitEnd(d.awaitProcess("pid"))
	output, err := io.ReadAll(reader)
	d.must(err)
	p.exits(0)
	if string(output) != numbers(200_000) {
		t.Errorf("%d bytes came, which are not the job's", len(output))
	}
}

func TestUnderAnEmulator(t *testing.T) {
	t.Parallel()
	emulator := map[string]string{"amd64": "qemu-x86_64-static", "arm64": "qemu-aarch64-static"}[runtime.GOARCH]
	if emulator == "" {
		testenv.Lacks(t, "amd64 or arm64")
	}
	testenv.Tools(t, emulator)
	newDesk(t).command(emulator, static, "run", "-k", "echo", ":::", "a", "b").exits(0).prints("a\nb\n")
}
