//go:build linux

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

func numbers(n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintln(&lines, i+1)
	}
	return lines.String()
}

func TestFewOpenFiles(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.sh("seq 200 | { ulimit -n 40; allcores run -k -j 100 --log log echo; }").exits(0).prints(numbers(200)).says("limit on open files")
	d.recordNumbers()
	d.sh("ulimit -n 32; allcores golden check suite -j 12 sed s/1/one/").exits(1).says("8 same, 4 changed")
}

func TestFewProcesses(t *testing.T) {
	testenv.Root(t) // for a user whose processes are all the test's
	testenv.Tools(t, "prlimit")
	d := newDesk(t).asPlainUser()
	d.user.Uid++
	d.env = append(d.env, "GOMAXPROCS=2")
	d.sh(`seq 100 | prlimit --nproc=40 $1 run -k -j 100 sh -c 'sleep 0.02; echo $0' {}`, static).exits(0).prints(numbers(100)).says("limit on processes")
}

// inSmallScratch runs a script with one megabyte of scratch space.
func inSmallScratch(t *testing.T, script string) *process {
	t.Helper()
	testenv.Root(t)
	d := newDesk(t)
	if d.command("unshare", "-m", "mount", "-t", "tmpfs", "none", d.tmp).Run() != nil {
		testenv.Lacks(t, "the right to mount")
	}
	return d.command("unshare", "-m", "sh", "-ec", "mount -t tmpfs -o size=1m none $TMPDIR; "+script)
}

func TestFullScratchDisk(t *testing.T) {
	t.Parallel()
	inSmallScratch(t, "allcores run -j1 head /dev/zero -c ::: 5M 3").exits(1).prints("\x00\x00\x00").says("5M: cannot hold its output.*no space")
	inSmallScratch(t, "seq 999999 >big; tar -czf in.tgz big; allcores run --from in.tgz echo").exits(2).prints("").says("unpacking in.tgz: big: .*no space")
	// A tool that fails only because the disk is full must not become the record.
	inSmallScratch(t, "mkdir src; touch src/1k src/5M; allcores golden record suite --from src --output {}.o dd if=/dev/zero of={}.o bs={} count=1 status=none").
		exits(2).says("is full")
	// Nor may one that exits with 0 all the same, whether it lacks bytes or inodes.
	const record = "mkdir src; touch src/a; allcores golden record suite --from src sh -c "
	inSmallScratch(t, record+"'head -c 5M /dev/zero >$0.o 2>&-; true'").exits(2).says("is full")
	inSmallScratch(t, "mount -o remount,nr_inodes=50 $TMPDIR; "+record+"'touch $(seq 99) 2>&-; true'").exits(2).says("is full")
}

func TestExportOnAFullDiskKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	inSmallScratch(t, `cd $TMPDIR; echo earlier >old.json; cat /dev/zero >filler || true
		allcores tune -p n=1..40 --runs 1 --exhaustive --json old.json true {n} >&2 || echo $?; cat old.json; ls -A`).
		exits(0).prints("2\nearlier\nfiller\nold.json\n").says("cannot write old.json: no space")
}
