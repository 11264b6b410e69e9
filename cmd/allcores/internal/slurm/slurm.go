// Package cluster runs shards as the tasks of a Slurm job array. They share nothing but files.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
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
		if slices.Contains([]string{"--array", "--wrap", "--wait", "--test-only"}, name) || strings.HasPrefix(name, "-a") || name == "-W" {
			return fmt.Errorf("--sbatch %s: allcores submits the array itself, and waits for it", option)
		}
	}
	for _, program := range []string{"sbatch", "squeue", "scancel"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("--slurm needs %s, which is not on the PATH: run this on a login node, or use --shard K/N", program)
		}
	}
	return nil
}

// GivenCPUs returns how many CPUs Slurm has given this process, or 0. Not every cluster enforces that.
func GivenCPUs() int {
	for _, name := range []string{"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"} {
		if n, _ := strconv.Atoi(os.Getenv(name)); n > 0 {
			return n
		}
	}
	return 0
}

// TaskIndex returns this process's number in its array.
func TaskIndex() int {
	index, _ := strconv.Atoi(os.Getenv("SLURM_ARRAY_TASK_ID"))
	return index
}

// A job is an array that Slurm has taken.
type job struct{ id, cluster string }

// submit is not interrupted, since an array whose number was lost could not be cancelled.
func submit(args []string) (job, error) {
	output, err := proc.Output(context.Background(), "", slices.Insert(args, 1, "--parsable")...)
	if err != nil {
		return job{}, err
	}
	lines := strings.Split(strings.TrimSpace(string(output)), "\n") // a site's wrapper may greet first
	id, cluster, _ := strings.Cut(lines[len(lines)-1], ";")
	if _, err := strconv.Atoi(id); err != nil {
		return job{}, fmt.Errorf("sbatch gave no job number: %q", output)
	}
	return job{id, cluster}, nil
}

func (j job) call(args ...string) ([]byte, error) {
	if j.cluster != "" {
		args = append(args, "--clusters="+j.cluster)
	}
	return proc.Output(context.Background(), "", args...)
}

func (j job) cancel() error {
	_, err := j.call("scancel", j.id)
	return err
}

// A state is Slurm's word for a task. It is empty for one that Slurm no longer lists.
type state string

func (s state) isOver() bool {
	return slices.Contains([]state{"", "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "PREEMPTED"}, s)
}

// states returns those of the tasks that Slurm still lists.
func (j job) states() (map[int]state, error) {
	output, err := j.call("squeue", "--noheader", "--array", "--all", "--states=all", "--format=%K %T", "--jobs="+j.id)
	if err != nil && !strings.Contains(err.Error(), "Invalid job id") {
		return nil, err
	}
	states := map[int]state{}
	for line := range strings.Lines(string(output)) {
		var index int
		var s state
		if _, err := fmt.Sscan(line, &index, &s); err == nil {
			states[index] = s
		}
	}
	return states, nil
}

// ErrUnfinished is the cause when tasks ended before their work did. Their directory then stays.
var ErrUnfinished = errors.New("not every task finished")
