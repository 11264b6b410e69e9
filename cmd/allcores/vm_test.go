//go:build linux

package main

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// TestInAVirtualMachine runs the tests of cgroups and placement on cgroup v2 and 16 emulated CPUs.
func TestInAVirtualMachine(t *testing.T) {
	kernel := os.Getenv("ALLCORES_TEST_KERNEL")
	if kernel == "" || runtime.GOARCH != "amd64" {
		testenv.Lacks(t, "amd64, and a Linux kernel named by ALLCORES_TEST_KERNEL")
	}
	testenv.Tools(t, "qemu-system-x86_64", "cpio", "busybox", "systemd-run", "setpriv")
	d := newDesk(t)
	console := d.command("sh", sourceRoot+"/cmd/allcores/testdata/vm/boot.sh", sourceRoot, static, kernel).exits(0).stdout.String()
	if !strings.Contains(console, "all passed") || !strings.Contains(console, "--- PASS: TestVMDesktop") {
		t.Fatal(console)
	}
}

// The tests below run only there.
func inVM(t *testing.T) *desk {
	t.Helper()
	if os.Getenv("ALLCORES_TEST_BINARY") == "" {
		t.Skip("runs inside TestInAVirtualMachine")
	}
	return newDesk(t)
}

func TestVMTopology(t *testing.T) {
	d := inVM(t)
	d.allcores("cpus").exits(0).says("^workers +16$", "16 logical CPUs, 8 cores, 2 sockets, 2 NUMA nodes")
	d.sh(`cd /sys/fs/cgroup; mkdir odd; echo 3,9-10 >odd/cpuset.cpus; echo $$ >odd/cgroup.procs
		allcores cpus; allcores work primes --to 100 --pin 9,10; allcores exec --pin 0 true`).
		exits(2).says("^workers +3$", "^allowed +3,9-10$", "^25$", "may use only 3,9-10")
	d.must(os.Remove("/sys/fs/cgroup/odd"))

	d.sh("allcores tune --exhaustive --runs 1 --json r.json true").exits(0)
	axes := decode[tune.Results](d, d.read("r.json")).Sweeps[0].Axes
	if pins := strings.Join(axes[1].Values, " "); !strings.Contains(pins, "0,2,4,6,8,10,12,14") || !strings.Contains(pins, "0-7") {
		t.Errorf("the default sweep is %v", axes)
	}
}

func onDesktop(t *testing.T) *desk {
	t.Helper()
	d := inVM(t).asPlainUser()
	d.env = append(d.env, "XDG_RUNTIME_DIR=/run/user/54321")
	d.await("systemd listens", func() bool { _, err := os.Stat("/run/user/54321/systemd/private"); return err == nil })
	return d
}

// A login's own cgroup belongs to root, and only the user's systemd can give out another.
func TestVMDesktopUserGetsAQuotaFromSystemd(t *testing.T) {
	d := onDesktop(t)
	budget := d.sh(`echo --json | allcores run --cpus 2.5 allcores cpus`).budget()
	if d.groupIsGone(budget.QuotaCgroup); budget.summary() != "3 workers, quota 2.5" {
		t.Errorf("got %+v", budget)
	}
	d.allcores("exec", "--cpus", "1", "sh", "-c", `echo "$0" $GOMAXPROCS`, "$HOME %h").exits(0).prints("$HOME %h 1\n")
}

// showLimits prints those that a runtime finds in its own cgroup.
const showLimits = `#!/bin/sh
cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
echo $(cat cpu.max memory.max)
`

func TestVMQuotaAndMemoryLimitOutlastAReload(t *testing.T) {
	d := onDesktop(t)
	d.write("show", showLimits)
	for _, delegate := range []string{"no", "yes"} {
		d.sh(`systemd-run --user -q --scope -p CPUWeight=100 -p MemoryMax=200M -p Delegate=$1 \
			allcores exec --cpus 0.3 sh -c 'systemctl --user daemon-reload; ./show'`, delegate).
			exits(0).prints("30000 100000 209715200\n")
	}
}

func TestVMParentIsLeftAsItWas(t *testing.T) {
	d := inVM(t)
	d.write("show", showLimits)
	// The second run starts while the first lasts, and outlives it.
	const twoRuns = `group=/sys/fs/cgroup/parent; mkdir $group; echo $$ >$group/cgroup.procs; eval "$1"; rm -f first second done
		allcores run --cpus 1 sh -c ': >first; until [ -e second ]; do sleep 0.1; done' {} ::: a & first=$!
		until [ -e first ]; do sleep 0.1; done
		allcores run --cpus 2 sh -c ': >second; until [ -e done ]; do sleep 0.1; done; ./show 2>&-' {} ::: a &
		wait $first; : >done; wait
		echo [$(cat $group/cgroup.subtree_control)] $(find $group -type d | wc -l) $(cat /proc/self/cgroup)`
	for prepare, want := range map[string]string{
		":": "200000 100000\n[] 1 0::/parent\n",
		"echo +cpu >$group/cgroup.subtree_control": "200000 100000\n[cpu] 1 0::/parent\n",
		"echo 300M >$group/memory.max":             "200000 100000 314572800\n[] 1 0::/parent\n",
	} {
		d.sh(twoRuns, prepare).exits(0).prints(want)
		d.must(os.Remove("/sys/fs/cgroup/parent"))
	}
}
