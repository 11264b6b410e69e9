//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// placed prints a shell's CPUs and nice value, as the kernel has them.
const placed = `while read -r key value; do [ $key != Cpus_allowed_list: ] || cpus=$value; done </proc/$$/status
read -r stat </proc/$$/stat; set -- $stat; echo $cpus ${19}`

type cpusReport ui.CPUs

func (p *process) budget() cpusReport {
	p.desk.Helper()
	return decode[cpusReport](p.desk, p.exits(0).stdout.String())
}

func (r cpusReport) summary() string {
	if r.Quota == nil {
		return fmt.Sprintf("%d workers, no quota", r.Workers)
	}
	return fmt.Sprintf("%d workers, quota %g", r.Workers, *r.Quota)
}

func needQuotas(t *testing.T) {
	t.Helper()
	testenv.Root(t)
	if err := inQuotaGroup(1.5, func(*machine.QuotaGroup) error { return nil }); err != nil {
		testenv.Lacks(t, "the right to set a quota of 1.5 CPUs (%v)", err)
	}
}

func (d *desk) groupIsGone(dir string) {
	d.Helper()
	if !strings.Contains(dir, "allcores-") {
		d.Fatalf("the cgroup %q is not one of allcores", dir)
	}
	d.await(dir+" is removed", func() bool { _, err := os.Stat(dir); return err != nil })
}

func TestPinAndNiceHoldFromTheStart(t *testing.T) {
	t.Parallel()
	testenv.CPUs(t, 2)
	d, allowed := newDesk(t), allcores.AllowedCPUs()
	first, last := fmt.Sprint(allowed[0]), fmt.Sprint(allowed[len(allowed)-1])
	d.allcores("exec", "--pin", last, "--nice", "19", "sh", "-c", placed+" $GOMAXPROCS").exits(0).prints(last + " 19 1\n")
	d.allcores("exec", "--pin", last, "allcores", "cpus", "-n").exits(0).prints("1\n")
	d.allcores("tune", "--pin", last, "--nice", "19", "--runs", "1", "sh", "-c", placed+" >tuned").exits(0)
	if got := d.read("tuned"); got != last+" 19\n" {
		t.Errorf("a sample ran under %q", got)
	}
	// Both jobs wait until both run, and so have different slots.
	d.allcores("run", "--pin", first+","+last, "--nice", "19", "sh", "-c", ": >$0; until [ -e 1 -a -e 2 ]; do :; done; "+placed+" $0", "{%}", ":::", "a", "b").
		exits(0).says("^"+first+" 19 1$", "^"+last+" 19 2$")
}

func TestPlainUserIsRefused(t *testing.T) {
	t.Parallel()
	d := newDesk(t).asPlainUser()
	var limit syscall.Rlimit
	const rlimitNice = 13
	if d.must(syscall.Getrlimit(rlimitNice, &limit)); limit.Cur >= 40 {
		testenv.Lacks(t, "a user who may not lower nice")
	}
	for _, command := range []string{"exec --nice -20 touch ran", "run --nice -20 touch ::: ran", "tune --nice -20 touch ran", "work primes --nice -20"} {
		d.allcores(strings.Fields(command)...).exits(2).says(`\Aallcores: [^\n]*without root[^\n]*\n\z`)
	}
	if d.user != nil { // any other user may have a cgroup of their own
		for _, command := range []string{"exec --cpus 1 touch ran", "run --cpus 1 touch ::: ran", "tune --cpus 1 touch ran"} {
			d.allcores(strings.Fields(command)...).exits(2).says(`\Aallcores: this user has no cgroup in which to set a quota[^\n]*\n\z`)
		}
	}
	if len(d.files(".")) > 0 {
		t.Error("the command ran without its placement")
	}
}

func TestQuotaIsSetAndRemoved(t *testing.T) {
	needQuotas(t)
	testenv.CPUs(t, 2)
	d := newDesk(t)
	for command, want := range map[string]string{
		"allcores exec --cpus 0.5 allcores cpus --json":                              "1 workers, quota 0.5",
		"allcores exec --cpus 1.5 allcores cpus --json":                              "2 workers, quota 1.5",
		"allcores exec --cpus 1.5 allcores exec --cpus 1 allcores cpus --json":       "1 workers, quota 1",
		"allcores run --cpus 0.5 allcores cpus ::: --json":                           "1 workers, quota 0.5",
		"allcores tune --cpus 1 --runs 1 sh -c 'allcores cpus --json >f' >&2; cat f": "1 workers, quota 1",
	} {
		budget := d.sh(command).budget()
		if d.groupIsGone(budget.QuotaCgroup); budget.summary() != want {
			t.Errorf("%s: %s, want %s", command, budget.summary(), want)
		}
	}
	d.sh(`allcores exec --cpus 1.5 allcores exec --cpus 1 sh -c 'echo $GOMAXPROCS'`).exits(0).prints("1\n")
	d.sh("allcores exec --cpus 0.5 allcores exec --cpus 1 true").exits(2).says("exceeds the inherited 0.5")
	d.sh("allcores exec --cpus 1 --keep-env allcores cpus").exits(0).says("GOMAXPROCS=2$", "^advice +set GOMAXPROCS=1")
}

func TestQuotaIsRemovedAfterASignal(t *testing.T) {
	needQuotas(t)
	for _, subcommand := range [][]string{{"exec"}, {"run", ":::", "x"}, {"tune"}} {
		d := newDesk(t)
		p := d.allcores(slices.Concat(subcommand[:1], []string{"--cpus", "1", "sh", "-c", "allcores cpus --json >budget; echo $$ >pid; exec sleep 999"}, subcommand[1:])...).start()
		job := d.awaitProcess("pid")
		status := 128 + int(syscall.SIGTERM)
		if subcommand[0] == "exec" { // It has become the program.
			status = -int(syscall.SIGTERM)
		}
		p.signal(syscall.SIGTERM).exits(status)
		d.awaitEnd(job)
		d.groupIsGone(decode[cpusReport](d, d.read("budget")).QuotaCgroup)
	}
}

func TestQuotaIsRemovedWithLeftoversAfterSIGKILL(t *testing.T) {
	needQuotas(t)
	d := newDesk(t)
	const script = "allcores cpus --json >budget; sleep 999 >&- 2>&- & echo $! >pid; wait"
	p := d.allcores("exec", "--cpus", "1", "sh", "-c", script).start()
	leftover := d.awaitProcess("pid")
	p.signal(syscall.SIGKILL).exits(-int(syscall.SIGKILL))
	d.awaitEnd(leftover)
	d.groupIsGone(decode[cpusReport](d, d.read("budget")).QuotaCgroup)
}

// countsSignals writes a line for each SIGINT or SIGQUIT, and exits after SIGUSR1.
const countsSignals = `#!/bin/sh
trap 'echo INT >>got' INT; trap 'echo QUIT >>got' QUIT; trap 'exit 0' USR1
echo $$ >pid
while :; do sleep 0.05 || :; done
`

func TestEachSignalArrivesOnceAtATerminal(t *testing.T) {
	needQuotas(t)
	testenv.Tools(t, "script")
	d := newDesk(t)
	d.write("count", countsSignals)
	p := d.command("script", "-qec", "echo $$ >outer; exec allcores exec --cpus 1 ./count", "/dev/null")
	keys, err := p.StdinPipe()
	d.must(err)
	p.start()
	d.awaitProcess("pid")
	outer := d.awaitProcess("outer")
	d.sendSignalsAndKeys(keys, func(s syscall.Signal) { d.must(syscall.Kill(outer, s)) })
	p.exits(0)
	if got := d.read("got"); got != "INT\nQUIT\nINT\n" {
		t.Errorf("the program got %q", got)
	}
}

// sendSignalsAndKeys is for countsSignals.
func (d *desk) sendSignalsAndKeys(keys io.Writer, send func(syscall.Signal)) {
	arrived := func(count int) {
		d.await(fmt.Sprint("signal ", count, " arrives"), func() bool { return strings.Count(d.read("got"), "\n") >= count })
	}
	send(syscall.SIGINT)
	arrived(1)
	send(syscall.SIGQUIT)
	arrived(2)
	_, err := io.WriteString(keys, "\x03")
	d.must(err)
	arrived(3)
	send(syscall.SIGUSR1)
}

func TestThreadVariablesAreSetOnlyWhereNeeded(t *testing.T) {
	needQuotas(t)
	testenv.CPUs(t, 2)
	d := newDesk(t)
	const show = ` sh -c 'echo omp=$OMP_NUM_THREADS blas=$OPENBLAS_NUM_THREADS python=$PYTHON_CPU_COUNT'`
	d.sh(fmt.Sprint("allcores exec --pin ", allcores.AllowedCPUs()[0], show)).exits(0).prints("omp= blas= python=1\n")
	d.sh("allcores exec --cpus 1" + show).exits(0).prints("omp=1 blas= python=1\n")
}

func TestQuotaOfAParentCounts(t *testing.T) {
	needQuotas(t)
	testenv.CPUs(t, 2)
	d := newDesk(t)
	parent, err := machine.NewQuotaGroup(0.5)
	d.must(err)
	defer func() { d.must(parent.Remove()) }()
	budget := d.sh(`mkdir $1/child; [ $2 = false ] || [ $(cat $1/cgroup.type) = domain ] || echo threaded >$1/child/cgroup.type
		echo $$ >$1/child/cgroup.procs; exec allcores cpus --json`, parent.Dir(), fmt.Sprint(parent.V2)).budget()
	if budget.summary() != "1 workers, quota 0.5" || budget.QuotaCgroup != parent.Dir() || budget.GoDefault != len(budget.Allowed) {
		t.Errorf("got %+v", budget)
	}
}

func TestQuotaInADelegatedGroup(t *testing.T) {
	needQuotas(t)
	d := newDesk(t).asPlainUser()
	group, err := machine.NewQuotaGroup(1.5)
	d.must(err)
	defer func() { d.must(group.Remove()) }()
	for _, name := range []string{".", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control", "tasks"} {
		_ = os.Chown(filepath.Join(group.Dir(), name), int(d.user.Uid), int(d.user.Gid)) // each version has only some
	}
	p := d.sh("until [ -e go ]; do sleep 0.01; done; allcores exec --cpus 0.5 allcores cpus --json").start()
	d.must(os.WriteFile(group.Dir()+"/cgroup.procs", fmt.Append(nil, p.Process.Pid), 0))
	d.write("go", "")
	budget := p.budget()
	if d.groupIsGone(budget.QuotaCgroup); budget.summary() != "1 workers, quota 0.5" {
		t.Errorf("got %+v", budget)
	}
}

func TestQuotaThrottlesSamples(t *testing.T) {
	needQuotas(t)
	d := newDesk(t)
	d.sh(`allcores tune --cpus 0.1,none --exhaustive --runs 1 --json r.json sh -c 'sleep 0.6 & while kill -0 $!; do :; done 2>&-'`).exits(0).says("for cpus=0.1", "for cpus=none")
	for _, s := range decode[tune.Results](d, d.read("r.json")).Settings {
		if sample := s.Samples[0]; s.Params["cpus"] == "0.1" && (sample.Throttled == 0 || sample.Throttled > 2*sample.Wall*float64(runtime.NumCPU()) || sample.User+sample.System > sample.Wall/2) {
			t.Errorf("under a quota of 0.1: %+v", sample)
		}
	}
}
