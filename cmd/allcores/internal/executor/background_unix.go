//go:build unix

package executor

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A Background is what a script has left running on purpose, such as a server. The zero Background is nothing.
type Background struct {
	// group is the script's process group, or 0 if that is empty.
	group int
	// adopted has the processes that have become this one's children, which includes a daemon with a group of its own.
	adopted []int
	// hasFailed is true once an adopted process has exited with an error.
	hasFailed bool
}

// RunScript runs a spec until its own process exits, and returns what it left running. The caller must call End on
// that, and must start no other job meanwhile. The script's output must go to files or nowhere, because RunScript
// would wait for any process that holds an output pipe.
func (m Measured) RunScript(ctx context.Context, spec *job.Spec) (job.Result, Background) {
	var result job.Result
	var left Background
	hasRun := false
	run := func() error {
		hasRun = true
		p, err := m.Fresh.startSpec(ctx, spec)
		if err != nil {
			result = startFailure(ctx, spec, err)
			return nil
		}
		result = m.Fresh.supervise(ctx, spec, p)
		if !p.isGroupEmpty() {
			left.group = p.pid
		}
		return nil
	}

	before := children(os.Getpid())
	_ = m.Host.AdoptOrphans(run) // If orphans cannot be adopted, only the process group is tracked.
	if !hasRun {
		_ = run()
	}
	left.adopted = slices.DeleteFunc(children(os.Getpid()), func(pid int) bool { return slices.Contains(before, pid) })
	return result, left
}

// IsEmpty reports whether the script has left nothing.
func (b *Background) IsEmpty() bool { return b.group == 0 && len(b.adopted) == 0 }

// HasFailed reports whether one of the processes has exited with an error. Only Linux can tell.
func (b *Background) HasFailed() bool {
	b.forgetEnded()
	return b.hasFailed
}

// End asks the processes to end, and kills them if they have not soon after. It returns when they are gone, so that
// the next server finds its port free.
func (b *Background) End() {
	// A server may take its time to shut down in order, and nothing is measured meanwhile.
	const grace = 5 * time.Second
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		b.signal(signal)
		for deadline := time.Now().Add(grace); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
			b.forgetEnded()
			if b.IsEmpty() {
				return
			}
		}
	}
}

func (b *Background) signal(signal syscall.Signal) {
	var targets []int
	if b.group != 0 {
		targets = append(targets, -b.group)
	}
	for _, pid := range b.adopted {
		for _, member := range append(descendants(pid), pid) {
			// Members of b.group are signalled already. To many servers, a second signal means "skip the clean-up".
			if group, err := syscall.Getpgid(member); err == nil && group != b.group {
				targets = append(targets, member)
			}
		}
	}
	for _, target := range targets {
		_ = syscall.Kill(target, signal) // This fails for one that has ended.
	}
}

func (b *Background) forgetEnded() {
	b.adopted = slices.DeleteFunc(b.adopted, func(pid int) bool {
		var status syscall.WaitStatus
		reaped, err := syscall.Wait4(pid, &status, syscall.WNOHANG, nil)
		// A sample may stop its server with a signal, so a status of 128 or more is no failure.
		b.hasFailed = b.hasFailed || reaped == pid && status.ExitStatus() > 0 && status.ExitStatus() < 128
		return reaped == pid || errors.Is(err, syscall.ECHILD)
	})
	if b.group != 0 && (syscall.Kill(-b.group, 0) != nil || !hasLivingMember(b.group)) {
		b.group = 0
	}
}
