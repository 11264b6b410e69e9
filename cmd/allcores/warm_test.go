//go:build linux && (amd64 || arm64)

package main

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

var warmJobs = flag.Int("warm-jobs", 4000, "how many jobs TestWarmJobsLeaveNothing runs")

const warmSources = "/cmd/allcores/testdata/warm/"

// newWarmDesk has the program ./probe, with its library.
func newWarmDesk(t *testing.T) *desk {
	t.Helper()
	t.Parallel()
	testenv.Tools(t, "cc")
	d := newDesk(t)
	d.sh(`cc -w -shared -fPIC -DVERSION=1 -o libprobe.so "$1/library.c" -pthread -lrt
		cc -w -o probe "$1/probe.c" -L. -lprobe -Wl,-rpath,"$PWD" -pthread`, sourceRoot+warmSources).exits(0)
	first := d.sh("allcores run --warm ./probe start ::: a").exits(0)
	// Only what the machine lacks is a reason to skip.
	if regexp.MustCompile("ptrace is denied|GNU C library|not permitted").MatchString(first.stderr.String()) {
		testenv.Lacks(t, "ptrace and the GNU C library: %s", &first.stderr)
	}
	first.prints("warm\n")
	return d
}

// bothWays runs a script with and without --warm as $1. A note of a fallback would be a difference too.
func (d *desk) bothWays(status int, script string) {
	d.Helper()
	fresh := d.sh(script, "").exits(status)
	warm := d.sh(script, "--warm").exits(status).prints(fresh.stdout.String())
	// The summary has a time.
	withoutTime := func(p *process) []string {
		isSummary := func(line string) bool { return strings.Contains(line, " failed, in ") }
		return slices.DeleteFunc(strings.Split(p.stderr.String(), "\n"), isSummary)
	}
	if !slices.Equal(withoutTime(warm), withoutTime(fresh)) || fresh.stdout.String()+fresh.stderr.String() == "" {
		d.Errorf("%s\nwarm: %s\nfresh: %s", script, &warm.stderr, &fresh.stderr)
	}
}

func TestAWarmProcessIsLikeAFreshOne(t *testing.T) {
	d := newWarmDesk(t).asPlainUser()
	d.write("sub/file", "")
	const long = "$(yes long | head -n 12000)"
	for _, script := range []string{
		"allcores run $1 -k -j2 ./probe describe ::: a '' 'b c' \"" + long + `" "` + long + long + `" z`,
		"ulimit -n 200; trap '' HUP; allcores run $1 -k ./probe describe ::: a b 3<probe 5</dev/null",
		"allcores run $1 -k --nice 3 --pin $(allcores cpus | awk '/^allowed/ {print $2}') ./probe describe ::: a b c",
		"AT_LOAD=lock allcores run $1 ./probe status ::: a b | grep -E '^(VmLck|Tracer|Sig[BIC]|Cap|Umask)'",
		"allcores run $1 --from sub ./probe describe",
	} {
		d.bothWays(0, script)
	}
	d.bothWays(1, "allcores run $1 -k ./probe crash ::: a b")
}

func TestRealProgramsAgreeBothWays(t *testing.T) {
	d := newWarmDesk(t)
	d.write("a.c", "#include <stdio.h>\nint main(void) { return puts(\"a\"); }\n")
	d.write("b.c", strings.Repeat("// a comment\n", 20_000)+"int b(int x) { return x * 7; }\n")
	for command, status := range map[string]int{
		"cat": 0, "sort --parallel=2": 0, "od -c": 0, "sha256sum": 0, "wc": 0, "tac": 0, "ls -s": 0, "uniq -c": 0,
		"base64": 0, "stat -c %s": 0, "cut -c1-9": 0, "sed s/int/long/": 0, "grep -c int": 0, "awk '/int/'": 0,
		"find {} -size +0": 0, "diff -q a.c": 1, "cmp a.c": 1, "gzip -cn": 0, "bzip2 -c": 0, "xz -T2 -c": 0,
		"zstd -qc -T2": 0, "tar cf -": 0, "git hash-object": 0, "gcc -S -o -": 0, "g++ -xc++ -S -o -": 0,
		"objdump -f": 1, "c++filt _Z1fv": 0, "perl -ne 'print length'": 0, "env LC_ALL=C wc -l": 0,
		`bash -c 'wc -c <"$0" & wait'`: 0, `zsh -c 'print $0; kill -ABRT $$'`: 1, `fish -N -c 'echo $argv'`: 0,
		`node -e 'console.log(process.argv[1])'`: 0, "rg -c int": 0, "fdfind -j2 -g": 0, "hexyl -n64": 0,
		"--timeout 1s tail -n0 -f": 1, "timeout 500 wc -w": 0,
	} {
		program := strings.Fields(strings.TrimPrefix(command, "--timeout 1s "))[0]
		t.Run(program, func(t *testing.T) {
			testenv.Tools(t, program)
			own := *d
			own.T = t
			own.bothWays(status, "allcores run $1 -k -j2 "+command+" ::: a.c b.c a.c b.c")
		})
	}
}

func TestEachReasonToStartFresh(t *testing.T) {
	d := newWarmDesk(t)
	expect := func(script, reason, output string) {
		t.Helper()
		p := d.sh(script).exits(0).prints(strings.Repeat(output, 6)).says("--warm starts fresh processes, because .*" + reason)
		if notes := strings.Count(p.stderr.String(), "--warm"); notes != 1 {
			t.Errorf("%s has %d notes", script, notes)
		}
	}
	const jobs = " start ::: 1 2 3 4 5 6"
	for atLoad, reason := range map[string]string{
		"print": "prints", "read": "its stdin", "thread": "threads or processes", "child": "threads or processes",
		"input": "reads its arguments", "flag": "reads its arguments", "cmdline": "reads its arguments",
		"log": "writes files", "mkdir": "writes files", "redirect": "may not pass on",
		"alarm": "sets a timer", "timer": "sets a timer", "open": "leaves a file open", "share": "maps memory",
		"chdir": "may not pass on", "signal": "may not pass on", "wipe": "may not pass on",
	} {
		expect("AT_LOAD="+atLoad+" allcores run --warm ./probe"+jobs, reason, "fresh\n")
	}
	expect("AT_LOAD=exit allcores run --warm ./probe"+jobs, "ends before its own code", "")
	expect("AT_LOAD=hang allcores run --warm -j1 ./probe"+jobs, "more than 10 s", "fresh\n")
	expect("allcores run --warm -j6 -X ./probe"+jobs, "under -X", "fresh\n")

	d.write("script", "#!/bin/sh\necho fresh\n")
	d.write("static.c", "#include <stdio.h>\nint main(void) { return puts(\"fresh\") < 0; }\n")
	d.write("bare.c", "void _start(void) { for (;;) __builtin_trap(); }\n")
	d.sh(`cc -static -o static static.c; cp probe setuid; chmod u+s setuid; cc -nostdlib -pie -fPIE -o bare bare.c
		for call in ptrace prctl; do cc -DDENIED=SYS_$call -o no-$call "$1/deny.c"; done
		for i in 1 2 3 4 5 6; do cp probe probe$i; done; echo text >text; chmod +x text`, sourceRoot+warmSources).exits(0)
	expect("allcores run --warm ./script"+jobs, "is a script", "fresh\n")
	expect("allcores run --warm ./static"+jobs, "statically", "fresh\n")
	expect("allcores run --warm ./setuid"+jobs, "setuid", "fresh\n")
	expect("./no-ptrace allcores run --warm ./probe"+jobs, "ptrace is denied", "fresh\n")
	expect("./no-prctl allcores run --warm ./probe"+jobs, "cannot be held or forked", "fresh\n")
	expect("allcores run --warm -j1 ./probe{} version ::: 1 2 3 4 5 6", "another for each job", "1\n")
	d.sh("allcores run --warm ./bare ::: a").exits(1).says("does not use the GNU C library")
	d.sh("allcores run --warm ./text ::: a").exits(1).says("not a readable binary")
}

func TestAWarmCopyIsRenewed(t *testing.T) {
	d := newWarmDesk(t)
	distinct := func(script string) int {
		return len(slices.Compact(slices.Sorted(strings.Lines(d.sh(script).exits(0).stdout.String()))))
	}
	if copies := distinct("seq 1100 | allcores run --warm -j1 ./probe drawn"); copies != 2 {
		t.Errorf("1,100 jobs had %d copies", copies)
	}
	for _, source := range []string{"reseeded", "seed"} {
		if seeds := distinct("seq 20 | allcores run --warm -j1 ./probe " + source); seeds != 20 {
			t.Errorf("20 jobs had %d values of %q", seeds, source)
		}
	}
	d.sh(`cc -w -shared -fPIC -DVERSION=2 -o new.so "$1/library.c" -pthread -lrt
		mkdir first; ln -s ../new.so to-new; ln -s ../libprobe.so to-old`, sourceRoot+warmSources).exits(0)
	// A library appears earlier in the search path, and then that link is pointed elsewhere.
	const withLinks = "LD_LIBRARY_PATH=first allcores run --warm -j1 ./probe {} $1 first/libprobe.so ::: version replace version"
	d.sh(withLinks, "to-new").exits(0).prints("1\n2\n")
	d.sh(withLinks, "to-old").exits(0).prints("2\n1\n")
	d.sh("allcores run --warm -j1 ./probe {} new.so libprobe.so ::: version replace version").exits(0).prints("1\n2\n")
	d.sh("allcores run --warm -j1 ./probe ::: kill-copy version start").exits(0).prints("2\nwarm\n")
	// The library reads its version from a file, which it opens relative to a directory's descriptor.
	d.write("config/version", "3")
	d.write("next", "4")
	d.sh("AT_LOAD=config allcores run --warm -j1 ./probe {} next config/version ::: start version replace version").
		exits(0).prints("warm\n3\n4\n")
	d.sh(`cp /bin/echo new; allcores run --warm -j1 ./probe {} new probe ::: version replace version`).
		exits(0).prints("2\nversion new probe\n")
}

func TestNoWarmCopyOutlivesAllcores(t *testing.T) {
	d := newWarmDesk(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		file := fmt.Sprint("copy", int(signal))
		p := d.allcores("run", "--warm", "./probe", "hang", ":::", file).start()
		var copyID, jobID int
		d.await("the job runs", func() bool {
			_, err := fmt.Sscanf(d.read(file), "%d %d\n", &copyID, &jobID)
			return err == nil
		})
		p.signal(signal)
		d.awaitEnd(copyID)
		if signal == syscall.SIGKILL {
			d.must(syscall.Kill(jobID, syscall.SIGKILL)) // A job outlives that, warm or not.
			p.exits(-int(signal))
		} else {
			p.exits(128 + int(signal))
		}
	}
}

func TestWarmJobsLeaveNothing(t *testing.T) {
	d := newWarmDesk(t)
	p := d.allcores("run", "--warm", "-j2", "./probe", "copy")
	inputs, err := p.StdinPipe()
	d.must(err)
	p.start()
	type usage struct{ files, children, kilobytes int }
	done := 0
	after := func(jobs int) usage {
		for ; jobs > 0; jobs -= 500 {
			_, err := inputs.Write([]byte(strings.Repeat("a\n", 500)))
			d.must(err)
			done += 500
			d.await("the jobs are done", func() bool { return strings.Count(p.stdout.String(), "\n") == done })
		}
		own := fmt.Sprint("/proc/", p.Process.Pid)
		files, err := os.ReadDir(own + "/fd")
		d.must(err)
		facts := d.sh(`awk '/VmRSS/ {print $2}' $1/status; cat $1/task/*/children`, own).exits(0).stdout.String()
		kilobytes, err := strconv.Atoi(strings.Fields(facts)[0])
		d.must(err)
		return usage{files: len(files), children: len(strings.Fields(facts)) - 1, kilobytes: kilobytes}
	}
	early := after(*warmJobs / 2)
	late := after(*warmJobs / 2)
	t.Logf("halfway %+v, and at the end %+v", early, late)
	// The last jobs may not have been cleared away yet.
	if late.files > early.files+10 || late.children > 4 || late.kilobytes > early.kilobytes*3/2 {
		t.Error("the run has grown")
	}
	d.must(inputs.Close())
	for _, pid := range slices.Compact(slices.Sorted(strings.FieldsSeq(p.exits(0).stdout.String()))) {
		if name, _ := os.Readlink("/proc/" + pid + "/exe"); name == d.path("probe") {
			t.Errorf("the copy %s is left", pid)
		}
	}
}

func TestGoldenNeverTrustsAWarmStartAlone(t *testing.T) {
	d := newWarmDesk(t)
	d.sh("mkdir in; cd in; seq 40 | xargs touch").exits(0)
	d.sh("allcores golden record s --from in --warm ./probe version").exits(0)
	d.sh("allcores golden check s --warm ./probe version").exits(0).says("40 same")

	// A look at stdin does no harm while that is the null device.
	d.sh("AT_LOAD=seek allcores run --warm ./probe start ::: a").exits(0).prints("warm\n")
	d.sh("AT_LOAD=seek allcores golden record t --from in --stdin {} --warm ./probe start").exits(0).says("its stdin")

	const note = "other output in a fresh process than under --warm"
	d.sh("allcores golden record s --force --from in --warm ./probe start").exits(1).says(note)
	d.sh("allcores golden record s --force --from in ./probe start").exits(0)
	d.sh("allcores golden check s --warm ./probe start").exits(1).says("40 flaky", note)
	// Now only a warm start gives what is expected.
	d.sh("for file in s/recorded/stdout/*; do echo warm >$file; done").exits(0)
	d.sh("allcores golden check s --warm ./probe start").exits(1).says("30 same, 10 flaky", note)
}

func TestStatsSayWhereAWarmStartWouldPay(t *testing.T) {
	d := newWarmDesk(t)
	const advice = "--warm loads it only once"
	d.sh("seq 20 | AT_LOAD=slow allcores run --stats -j20 ./probe version").exits(0).says(advice)
	if p := d.sh("seq 20 | allcores run --stats -j20 sh -c 'sleep 1' {}").exits(0); strings.Contains(p.stderr.String(), advice) {
		t.Errorf("a slow job gets the advice: %s", &p.stderr)
	}
}
