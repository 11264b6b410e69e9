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

// mostTasks keeps the array's directory quick to list. Slurm's own limit is usually 1,000.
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
		if isReserved(name) {
			return fmt.Errorf("--sbatch %s is not allowed: allcores submits the array itself, and waits for it", option)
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

// isReserved reports whether an option of sbatch would change how the array is submitted or what sbatch prints. A long
// option may be abbreviated, and a short one may follow others that take no value, as in -vW.
func isReserved(name string) bool {
	if !strings.HasPrefix(name, "--") {
		const withoutValue, reserved = "HOksv", "aQW"
		return strings.IndexAny(strings.TrimLeft(name, "-"+withoutValue), reserved) == 0
	}
	reserved := []string{"--array", "--wrap", "--wait", "--quiet", "--test-only"}
	return slices.ContainsFunc(reserved, func(option string) bool { return strings.HasPrefix(option, name) })
}

// callSlurm runs one of Slurm's commands, without the variables that would change what it means.
func callSlurm(executor job.Executor, args ...string) ([]byte, error) {
	unwanted := []string{
		"SQUEUE_", "SCANCEL_", // These filter the jobs, so that a running task would seem to be gone.
		"SBATCH_WAIT=", "SBATCH_QUIET=",
		"SLURM_CPUS_PER_TASK=", // Tasks would take the CPUs of the submitter's own allocation for theirs.
	}
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(unwanted, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return job.OutputWith(context.Background(), executor, env, "", args...)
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
	output, err := callSlurm(executor, slices.Insert(sbatch, 1, "--parsable")...)
	if err != nil && strings.Contains(err.Error(), "Invalid job array specification") {
		err = fmt.Errorf("%w; --slurm must be below the cluster's MaxArraySize, which is usually 1,001", err)
	}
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
	return callSlurm(s.executor, args...)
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
	endedBySlurm := []state{"CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED"}
	return s.endedByItself() || slices.Contains(endedBySlurm, s)
}

// endedByItself is true where Slurm gives no reason for a task's end.
func (s state) endedByItself() bool { return s == forgotten || s == completed || s == failed }

// states returns the state of each task that Slurm still lists, by its index.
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
