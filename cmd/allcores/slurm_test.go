//go:build linux

package main

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// The node claims more CPUs than it has, so that all tasks of a test run at once.
const slurmConf = `ClusterName=test
SlurmctldHost=HOST(127.0.0.1)
SlurmctldPort=%d
SlurmdPort=%d
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=DIR/munge.socket
SlurmUser=root
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool
SlurmctldPidFile=DIR/slurmctld.pid
SlurmdPidFile=DIR/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MessageTimeout=2
KillWait=1
SlurmdParameters=config_overrides
NodeName=HOST NodeAddr=127.0.0.1 CPUs=32
PartitionName=all Nodes=ALL Default=YES State=UP
`

func (d *desk) freePort() int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	d.must(err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// startSlurm returns the variable that leads to a private cluster.
func startSlurm(t *testing.T) string {
	testenv.Tools(t, "munged", "slurmctld", "slurmd", "sbatch", "bash")
	testenv.Root(t)
	d := newDesk(t)
	host, err := os.Hostname()
	d.must(err)
	host, _, _ = strings.Cut(host, ".")
	d.write("slurm.conf", strings.NewReplacer("HOST", host, "DIR", d.dir).Replace(fmt.Sprintf(slurmConf, d.freePort(), d.freePort())))
	d.env = append(d.env, "SLURM_CONF="+d.path("slurm.conf"))
	d.sh("mkdir state spool; umask 077; head -c 128 /dev/urandom >munge.key").exits(0)
	daemon := func(script string) {
		p := d.sh("exec " + script).start()
		t.Cleanup(func() {
			if _ = p.Wait(); t.Failed() { // the end of the test has sent it a signal
				t.Logf("%s: %.3000s", script, &p.stderr)
			}
		})
	}
	daemon("munged -F -f --key-file=$PWD/munge.key --socket=$PWD/munge.socket --pid-file=$PWD/munge.pid --seed-file=$PWD/munge.seed")
	d.await("munge listens", func() bool { _, err := os.Stat(d.path("munge.socket")); return err == nil })
	daemon("slurmctld -D")
	daemon("slurmd -D")
	d.await("the node is idle", func() bool { return d.sh(`[ "$(sinfo -h -o %T)" = idle ]`).Run() == nil })
	return d.env[len(d.env)-1]
}

func TestSlurm(t *testing.T) {
	t.Parallel()
	cluster := startSlurm(t)
	for name, test := range map[string]func(*desk){
		"run": runOnSlurm, "golden": goldenOnSlurm, "cancelled task": cancelledTaskOnSlurm, "interrupt": interruptOnSlurm,
		"requeue": requeueOnSlurm, "killed task": killedTaskOnSlurm, "even shards": evenShardsOnSlurm, "settings": settingsOnSlurm,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.env = append(d.env, cluster)
			test(d)
		})
	}
}

func runOnSlurm(d *desk) {
	const format = "'%s' \"$x\"\r\n"
	var want strings.Builder
	for _, name := range oddNames {
		fmt.Fprintf(&want, format, name)
	}
	d.allcores(slices.Concat([]string{"run", "--slurm", "3", "-k", "printf", format, ":::"}, oddNames)...).exits(0).prints(want.String())
	d.sh(`seq 8 | allcores run --slurm 2 --sbatch --cpus-per-task=1 --sbatch '--job-name=a b' --log log sh -c 'echo $0 $SLURM_JOB_NAME; [ $1 != 5 ]' {%} {}`).
		exits(1).prints(strings.Repeat("1 a b\n", 8)).says("1 of 8 jobs failed", "^  5: exit 1")
	d.write("in.tar", tarOf(file("a", "A"), file("b", "B")))
	d.sh("allcores run --slurm 2 -k --from - cat <in.tar").exits(0).prints("AB")
	d.sh("allcores run --slurm 2 --sbatch --partition=none true ::: a").exits(2).says("invalid partition")
	if entries, _ := os.ReadDir(d.dir); len(d.log("log")) != 8 || len(entries) != 2 {
		d.Errorf("the log has %d entries, and the directory %v", len(d.log("log")), entries)
	}
	// The tasks cannot read the header, and must not part a pair.
	d.sh(`printf 'id,n\na,1\nb,2\n' | allcores run --slurm 2 --csv --header --stdout out/{id} echo {n}; cat out/*`).exits(0).prints("1\n2\n")
	d.sh("seq 6 | allcores run --slurm 2 -k -N 2 echo {2} {1}").exits(0).prints("2 1\n4 3\n6 5\n")
}

func (d *desk) recordNumbers() {
	d.sh("mkdir src; for i in $(seq 12); do echo $i >src/$i; done; allcores golden record suite --from src cat").exits(0)
}

func goldenOnSlurm(d *desk) {
	d.recordNumbers()
	d.sh("allcores golden check suite --slurm 3 cat").exits(0).says("12 same")
	d.sh("allcores golden check suite --slurm 3 --junit out.xml sed s/7/seven/").exits(1).says("11 same, 1 changed", `^\+seven$`)
	d.sh("grep -c '<failure' out.xml; allcores golden accept suite; allcores golden check suite sed s/7/seven/").exits(0).prints("1\n")
}

// stuckInTask2 is cat, but in the second task it waits while the file "stuck" exists.
const stuckInTask2 = `#!/bin/sh
cd "${0%/*}"
if [ $SLURM_ARRAY_TASK_ID = 2 -a -e stuck ]; then echo $SLURM_ARRAY_JOB_ID >array; echo $$ >pid; exec sleep 999; fi
cat "src/$1"
`

func cancelledTaskOnSlurm(d *desk) {
	d.recordNumbers()
	d.write("tool", stuckInTask2)
	d.write("stuck", "")
	p := d.allcores("golden", "check", "suite", "--slurm", "3", "./tool").start()
	job := d.awaitProcess("pid")
	d.sh("scancel $(cat array)_2; rm stuck").exits(0)
	p.exits(2).says("task 2 of 3: CANCELLED")
	d.awaitEnd(job)
	advice := regexp.MustCompile(`(?m)^  (sbatch.*)\n.*\n  (allcores golden merge.*)`).FindStringSubmatch(p.stderr.String())
	if advice == nil {
		d.Fatalf("no advice in %s", &p.stderr)
	}
	d.sh(advice[2]).exits(2).says("missing: 2|shard 2/3 .* was stopped")
	d.sh(strings.Replace(advice[1], "sbatch", "sbatch --wait", 1) + "; " + advice[2]).exits(0).says("12 same")
}

func interruptOnSlurm(d *desk) {
	d.recordNumbers()
	d.write("tool", stuckInTask2)
	d.write("stuck", "")
	const run = "seq 12 | exec allcores run --slurm 2 --log log --resume ./tool"
	p := d.allcores(strings.Fields(run)[5:]...)
	p.Stdin = strings.NewReader(d.sh("seq 12").exits(0).stdout.String())
	p.start()
	job := d.awaitProcess("pid")
	p.signal(syscall.SIGINT).exits(130).says("cancelled Slurm job")
	d.awaitEnd(job)
	d.sh("squeue -h -j $(cat array); rm stuck").exits(0).prints("")
	if lines := strings.Fields(p.stdout.String() + d.sh(run).exits(0).stdout.String()); len(lines) != 12 {
		d.Errorf("the two runs printed %v", lines)
	}
}

func TestSlurmWithoutSbatch(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.env = append(d.env, "PATH="+d.dir)
	d.allcores("run", "--slurm", "2", "/bin/true").exits(2).says(`\Aallcores: --slurm needs sbatch, which is not on the PATH`)
}

// stuckAt4 notes each run, and prints its input. For 4, it waits while the file "stuck" exists.
const stuckAt4 = `#!/bin/sh
echo $1 >>ran
echo $1
if [ $1 = 4 -a -e stuck ]; then echo ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID >task; echo $PPID >parent; echo $$ >pid; exec sleep 999; fi
`

// startStuck gives two tasks three jobs each. It returns once the second task is stuck at its second job.
func (d *desk) startStuck(flags string) (*process, int) {
	d.write("tool", stuckAt4)
	d.write("stuck", "")
	p := d.sh("exec allcores run --slurm 2 --sbatch=-c1 " + flags + " ./tool ::: 1 2 3 4 5 6").start()
	job := d.awaitProcess("pid")
	d.await("the first task's output has appeared", func() bool { return p.stdout.String() == "1\n3\n5\n" })
	d.must(os.Remove(d.path("stuck")))
	return p, job
}

func (d *desk) onlyTheStuckJobRanTwice() {
	d.Helper()
	d.sh("echo $(sort ran)").exits(0).prints("1 2 3 4 4 5 6\n")
}

func requeueOnSlurm(d *desk) {
	d.write("2", "an input that changes after its job")
	p, job := d.startStuck("--log log")
	d.sh("echo more >>2; scontrol requeue $(cat task)").exits(0)
	d.awaitEnd(job)
	// Slurm would hold the task back for two minutes. Within the same second, the node would refuse to start it.
	d.await("the task is pending", func() bool { return d.sh(`[ $(squeue -h -o %T -j $(cat task)) = PENDING ]`).Run() == nil })
	d.sh("scontrol update JobId=$(cat task) StartTime=now+3").exits(0)
	p.exits(0).prints("1\n3\n5\n2\n4\n6\n")
	d.onlyTheStuckJobRanTwice()
	d.sh("rm 2; allcores run --log log --resume ./tool ::: 1 2 3 4 5 6").exits(0).prints("")
}

func killedTaskOnSlurm(d *desk) {
	p, job := d.startStuck("")
	d.must(syscall.Kill(d.awaitProcess("parent"), syscall.SIGKILL))
	d.must(syscall.Kill(job, syscall.SIGKILL))
	p.exits(2).prints("1\n3\n5\n2\n").says("task 2 of 2: it was killed")
	again := regexp.MustCompile(`(?m)^  sbatch(.*)`).FindStringSubmatch(p.stderr.String())
	d.sh("sbatch --wait" + again[1] + " >&2; cat allcores-slurm-*/2.out").exits(0).prints("2\n4\n6\n")
	d.onlyTheStuckJobRanTwice()

	d.sh("rm ran pid parent").exits(0)
	p, job = d.startStuck("--log log")
	d.must(syscall.Kill(d.awaitProcess("parent"), syscall.SIGKILL))
	p.exits(2).prints("1\n3\n5\n2\n").says("task 2 of 2: .* may still run", "the same command with --resume")
	d.must(syscall.Kill(job, syscall.SIGKILL))
	d.sh("allcores run --slurm 2 -k --log log --resume ./tool ::: 1 2 3 4 5 6").exits(0).prints("4\n6\n")
	d.onlyTheStuckJobRanTwice()
}

func evenShardsOnSlurm(d *desk) {
	for _, order := range []string{"", "-k"} {
		d.sh(`seq 24 | allcores run --slurm 4 $1 sh -c 'echo $SLURM_ARRAY_TASK_ID' {} | sort | uniq -c | xargs`, order).
			exits(0).prints("6 1 6 2 6 3 6 4\n")
	}
	d.recordNumbers()
	d.write("tool", "#!/bin/sh\necho $SLURM_ARRAY_TASK_ID >>${0%/*}/tasks; cat $1")
	d.sh("allcores golden check suite --slurm 4 ./tool >&2; sort tasks | uniq -c | xargs").exits(0).prints("3 1 3 2 3 3 3 4\n")
}

func settingsOnSlurm(d *desk) {
	d.sh(`export SQUEUE_PARTITION=none SQUEUE_NAMES=other SBATCH_WAIT=1
		allcores run --slurm 1 sh -c 'sleep 6; echo $0; exit 1' {} ::: late`).exits(1).prints("late\n")
	for _, option := range []string{"--quiet", "--qui", "-vQ", "-W", "-a1"} {
		d.allcores("run", "--slurm", "1", "--sbatch="+option, "true", ":::", "a").exits(2).says("allcores submits the array itself")
	}
	d.sh("seq 1001 | allcores run --slurm 1001 true").exits(2).says("below the cluster's MaxArraySize")
	if entries, _ := os.ReadDir(d.dir); len(entries) > 0 {
		d.Errorf("these were left: %v", entries)
	}
}

func TestSlurmWhoseControllerStopsAnswering(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	cluster := startSlurm(t)
	d.env = append(d.env, cluster)
	p := d.sh(`exec allcores run --slurm 1 sh -c 'echo $$ >pid; until [ -e go ]; do sleep 0.1; done; echo $0' {} ::: a`).start()
	d.awaitProcess("pid")
	d.sh(`cp "${SLURM_CONF%/*}/slurmctld.pid" controller`).exits(0)
	controller := d.awaitProcess("controller")
	d.must(syscall.Kill(controller, syscall.SIGSTOP))
	defer func() {
		d.must(syscall.Kill(controller, syscall.SIGCONT))
		// The task's slurmstepd would try for ever to tell a controller that has gone.
		d.await("Slurm has seen the end", func() bool { return d.sh(`[ -z "$(squeue -h)" ]`).Run() == nil })
	}()
	d.await("it has noticed", func() bool { return strings.Contains(p.stderr.String(), "Slurm does not answer") })
	d.write("go", "")
	p.exits(0).prints("a\n")
}
