// Package slurm runs shards as the tasks of a Slurm job array. The submitter and the tasks share nothing but files.
package slurm

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// mostTasks is what the submitter can keep files open for. Slurm's own limit is usually 1,000.
const mostTasks = 10_000

// Check refuses, before any work, what cannot be submitted.
func Check(tasks int, options []string) error {
	if tasks < 1 || tasks > mostTasks {
		return fmt.Errorf("--slurm takes from 1 to %d shards", mostTasks)
	}
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		if !strings.HasPrefix(name, "-") {
			return fmt.Errorf("--sbatch %s: join an option to its value, as in --sbatch=--time=30", option)
		}
		reserved := []string{"--array", "--wrap", "--wait", "--test-only", "-W"}
		if slices.Contains(reserved, name) || strings.HasPrefix(name, "-a") {
			return fmt.Errorf("--sbatch %s: allcores submits the array itself, and waits for it", option)
		}
	}
	for _, program := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf(
				"--slurm needs %s, which is not on the PATH: run this on a login node, or use --shard K/N",
				program,
			)
		}
	}
	return nil
}

// GivenCPUs returns how many CPUs Slurm has given this process, or 0. Not every cluster enforces that number.
func GivenCPUs() int {
	for _, name := range []string{"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"} {
		if cpus, _ := strconv.Atoi(os.Getenv(name)); cpus > 0 {
			return cpus
		}
	}
	return 0
}

// TaskIndex returns this process's number in its array.
func TaskIndex() int {
	index, _ := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_ID"))
	return index
}

// A submission is an array that Slurm has taken. No call to Slurm is interrupted, since an array whose number was
// lost could not be cancelled.
type submission struct {
	executor    job.Executor
	id, cluster string
}

func submit(executor job.Executor, sbatch []string) (submission, error) {
	output, err := job.Output(context.Background(), executor, "", slices.Insert(sbatch, 1, "--parsable")...)
	if err != nil {
		return submission{}, err
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n") // A site's wrapper may print a greeting first.
	id, cluster, _ := strings.Cut(lines[len(lines)-1], ";")
	if _, err := strconv.Atoi(id); err != nil {
		return submission{}, fmt.Errorf("sbatch gave no job number: %q", output)
	}
	return submission{executor: executor, id: id, cluster: cluster}, nil
}

func (s submission) call(args ...string) ([]byte, error) {
	if s.cluster != "" {
		args = append(args, "--clusters="+s.cluster)
	}
	return job.Output(context.Background(), s.executor, "", args...)
}

func (s submission) cancel() error {
	_, err := s.call("scancel", s.id)
	return err
}

// A state is Slurm's word for a task.
type state string

const (
	forgotten state = "" // Slurm no longer lists the task.
	pending   state = "PENDING"
	running   state = "RUNNING"
	completed state = "COMPLETED"
	failed    state = "FAILED"
)

func (s state) isOver() bool {
	return s.endedByItself() ||
		slices.Contains(
			[]state{"CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED"},
			s,
		)
}

// endedByItself is true where Slurm gives no reason for a task's end.
func (s state) endedByItself() bool { return s == forgotten || s == completed || s == failed }

// states returns those of the tasks that Slurm still lists.
func (s submission) states() (map[int]state, error) {
	output, err := s.call("squeue", "--noheader", "--array", "--all", "--states=all", "--format=%K %T", "--jobs="+s.id)
	// squeue has no other way to say that it has forgotten the whole array.
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
		return nil, err
	}
	states := map[int]state{}
	for line := range strings.Lines(string(output)) {
		var index int
		var word state
		if _, err := fmt.Sscan(line, &index, &word); err == nil {
			states[index] = word
		}
	}
	return states, nil
}
