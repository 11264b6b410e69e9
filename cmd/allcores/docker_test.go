//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// A dock is a desk with an image built from the project's Dockerfile.
type dock struct {
	*desk
	image string
}

func newDock(t *testing.T) *dock {
	t.Helper()
	if exec.Command("docker", "info").Run() != nil {
		testenv.Lacks(t, "a Docker engine")
	}
	testenv.CPUs(t, 2)
	d := &dock{newDesk(t), fmt.Sprint("allcores-test-", os.Getpid())}
	dockerfile, err := filepath.Abs("../../Dockerfile")
	d.must(err)
	d.command("docker", "build", "-q", "-t", d.image, "-f", dockerfile, filepath.Dir(static)).exits(0)
	t.Cleanup(func() { d.must(exec.Command("docker", "rmi", "-f", d.image).Run()) })
	return d
}

// run takes docker's flags and allcores' arguments.
func (d *dock) run(flags, args string) *process {
	return d.command(slices.Concat([]string{"docker", "run", "--rm", "--network=none"}, strings.Fields(flags), []string{d.image}, strings.Fields(args))...)
}

func (d *dock) detach(flags, args string) (id string) {
	id = strings.TrimSpace(d.run("-d --rm=false "+flags, args).exits(0).stdout.String())
	d.Cleanup(func() { d.must(exec.Command("docker", "rm", "-f", id).Run()) })
	return id
}

func TestDocker(t *testing.T) {
	shared := newDock(t)
	for name, test := range map[string]func(*dock){
		"budget": budgetInDocker, "entry point": entryPointInDocker, "lab": labInDocker, "shards": shardsInDocker, "limits": limitsInDocker,
		"warm": warmInDocker, "signals": signalsInDocker,
	} {
		t.Run(name, func(t *testing.T) { test(&dock{newDesk(t), shared.image}) })
	}
}

func budgetInDocker(d *dock) {
	for flags, want := range map[string]string{
		"--cpus 0.5": "1 workers, quota 0.5", "--cpus 1": "1 workers, quota 1", "--cpus 1.5": "2 workers, quota 1.5",
		"--cpuset-cpus 1": "1 workers, no quota", "--cpus 1 --cgroupns private --user 1000": "1 workers, quota 1",
	} {
		if got := d.run(flags, "cpus --json").budget().summary(); got != want {
			d.Errorf("under %s: %s, want %s", flags, got, want)
		}
	}
	id := d.detach("--cpus 1.5", "work io --units 1 --wait 5m")
	d.command("docker", "update", "--cpus", "0.5", id).exits(0)
	if got := d.command("docker", "exec", id, "allcores", "cpus", "--json").budget().summary(); got != "1 workers, quota 0.5" {
		d.Errorf("after an update: %s", got)
	}
	d.run("--cpus 1", "exec --cpus 0.5 allcores cpus").exits(2).says("no cgroup in which to set a quota")
}

func entryPointInDocker(d *dock) {
	d.run("--cpus 1", "cpus").exits(0).says("^advice +set GOMAXPROCS=1")
	if advice := d.run("--cpus 1", "exec allcores cpus --json").budget().Advice; advice != "" {
		d.Errorf("under exec, there is still advice: %s", advice)
	}
	d.run("", "exec allcores work primes --from 2 --to 1").exits(2)
	id := d.detach("", "exec allcores work io --units 1 --wait 5m")
	d.await("the command runs", func() bool {
		return strings.Count(d.command("docker", "top", id).exits(0).stdout.String(), "allcores work") == 2
	})
	d.sh("docker stop -t 60 $1 >/dev/null; docker wait $1", id).exits(0).prints("143\n")
}

func labInDocker(d *dock) {
	d.run("--cpus 1", "lab quota --runs 1").exits(0).says("Go's default under a limit of 1 .* GOMAXPROCS=1", "GOMAXPROCS=8 under a limit of 1 ")
}

func shardsInDocker(d *dock) {
	// With no other program in the image, the tool is allcores, counting primes up to each line of an input.
	for i := range 20 {
		d.write(fmt.Sprint("src/", i), fmt.Sprintln(10*i))
	}
	const tool = " -- allcores run allcores work primes %s --to {{}} :::: {}"
	flags := fmt.Sprintf("-v %s:/desk -w /desk -e TMPDIR=/dev/shm --user %d", d.dir, os.Getuid())
	d.run(flags, "golden record suite --from src"+fmt.Sprintf(tool, "")).exits(0)
	changed := fmt.Sprintf(tool, "--from 100")
	whole := d.run(flags, "golden check suite --json"+changed).exits(1).verdicts()
	for k := 1; k <= 3; k++ {
		d.run(flags, fmt.Sprintf("golden check suite --shard %d/3 --results out", k)+changed).exits(1)
	}
	if merged := d.allcores("golden", "merge", "suite", "out", "--json").exits(1).verdicts(); len(whole) != 20 || !reflect.DeepEqual(merged, whole) {
		d.Errorf("the shards give\n%+v, and the whole\n%+v", merged, whole)
	}
}

func limitsInDocker(d *dock) {
	waits := " allcores work io --units 1 --wait 20ms --workers {} :::" + strings.Repeat(" 1", 10)
	d.run("--pids-limit 300", "run -j 400"+waits).exits(0).prints(strings.Repeat("1\n", 10)).says("limit on processes")
	d.run("--memory 96m --memory-swap 96m", "run -j 1 allcores work io --wait {2} --units {1} --workers {1} ::: 1 200000 2 ::: 1s").
		exits(1).says("1 of 3 jobs failed", "200000 1s: signal 9")
	d.write("in.tar", tarOf(file("big", strings.Repeat("x", 3<<20))))
	mount := fmt.Sprintf("-v %s:/desk:ro ", d.dir)
	d.write("src/200000", "")
	d.run(mount+"--memory 96m --memory-swap 96m",
		"golden record /tmp/suite --expect-failures --from /desk/src allcores work io --wait 1s --units {} --workers {}").
		exits(2).says("for lack of memory")
	d.run(mount+"--read-only", "run --from /desk/in.tar allcores").exits(2).says("cannot use /tmp for scratch files.*read-only")
	d.run(mount+"--tmpfs /tmp:size=1m", "run --from /desk/in.tar allcores").exits(2).says("unpacks to 3.1 MB, and .* has room for 1.0 MB")
}

// borrowedSystem gives a container this machine's shell and C library, which the image lacks.
func borrowedSystem() (flags string) {
	for _, dir := range []string{"/bin", "/lib", "/lib64", "/usr/lib"} {
		if _, err := os.Stat(dir); err == nil {
			flags += " -v " + dir + ":" + dir + ":ro"
		}
	}
	return flags
}

func signalsInDocker(d *dock) {
	testenv.Tools(d.T, "script")
	d.write("count", countsSignals)
	flags := fmt.Sprintf("%s -v %s:/desk -w /desk", borrowedSystem(), d.dir)
	p := d.command("script", "-qec", "docker run -it --rm --network=none --cidfile id "+flags+" "+d.image+" exec ./count", "/dev/null")
	keys, err := p.StdinPipe()
	d.must(err)
	p.start()
	d.awaitProcess("pid")
	d.sendSignalsAndKeys(keys, func(s syscall.Signal) { d.sh("docker kill -s $1 $(cat id)", fmt.Sprint(int(s))).exits(0) })
	p.exits(0)
	if got := d.read("got"); got != "INT\nQUIT\nINT\n" {
		d.Errorf("the program got %q", got)
	}

	// These are the stop signals of the images of postgres, nginx and systemd.
	for name, number := range map[string]int{"SIGINT": 2, "SIGQUIT": 3, "SIGRTMIN+3": 37} {
		d.write("pid", "")
		d.write("sleeper", "#!/bin/sh\necho $$ >pid; exec /bin/sleep 999")
		id := d.detach(flags+" -t --ulimit core=0 --stop-signal "+name, "exec ./sleeper")
		d.awaitProcess("pid")
		d.sh("docker stop -t 60 $1 >/dev/null; docker wait $1", id).exits(0).prints(fmt.Sprintln(128 + number))
	}
}

func warmInDocker(d *dock) {
	if p := d.run("--user 54321"+borrowedSystem(), "run --warm -k /bin/echo ::: a b").exits(0).prints("a\nb\n"); p.stderr.String() != "" {
		d.Errorf("it says: %s", &p.stderr)
	}
}
