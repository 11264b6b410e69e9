//go:build linux

package main

import (
	"fmt"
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
	if _, err := os.Stat(dir); err == nil || !strings.Contains(dir, "allcores-") {
		d.Errorf("the cgroup %q is still there", dir)
	}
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
		p.signal(syscall.SIGTERM).exits(143)
		d.awaitEnd(job)
		d.groupIsGone(decode[cpusReport](d, d.read("budget")).QuotaCgroup)
	}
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
