package executor

import (
	"context"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A Background is what a script has left running on purpose, such as a server. The zero Background is nothing.
type Background struct{ group jobObject }

// RunScript runs a spec until its own process exits. End must follow.
func (m Measured) RunScript(ctx context.Context, spec *job.Spec) (job.Result, Background) {
	p, err := m.Fresh.startSpec(ctx, spec)
	if err != nil {
		return startFailure(ctx, spec, err), Background{}
	}
	p.isKept = true
	result := m.Fresh.supervise(ctx, spec, p)
	if p.group.isEmpty() {
		p.group.release()
		return result, Background{}
	}
	return result, Background{group: p.group}
}

// IsEmpty reports whether the script has left nothing.
func (b *Background) IsEmpty() bool { return b.group == 0 }

// HasFailed is always false, because the exit codes of these processes are not collected on Windows.
func (*Background) HasFailed() bool { return false }

// End ends the processes. It returns when they are gone, so that the next server finds its port free.
func (b *Background) End() {
	if b.group == 0 {
		return
	}
	b.group.terminate()
	for deadline := time.Now().Add(LeftoverGrace); !b.group.isEmpty() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	b.group.release()
	b.group = 0
}
