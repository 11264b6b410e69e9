package executor

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/forkserver"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

const (
	// The jobs of one copy share its address layout, and whatever its constructors have read or drawn. So a copy is
	// renewed after so many jobs, or so much time.
	mostJobsOfCopy = 1000
	longestCopyAge = time.Minute
	// Jobs start fresh once a slot has loaded this many copies in a row that each served only one job.
	mostWastedCopies = 3
)

// Warm forks each job from a loaded copy of its program. Where such a job might differ from a fresh one, it starts
// fresh processes.
type Warm struct {
	fresh *Fresh
	// onUnfit is called once, when the jobs begin to start fresh.
	onUnfit func(program string, why forkserver.Unfit)
	isUnfit atomic.Bool
	// slots are each used by one job at a time. A copy has the CPUs of its slot.
	slots [job.MaxSlots + 1]*warmSlot
}

type warmSlot struct {
	copy     *forkserver.Copy
	program  forkserver.Program
	loadedAt time.Time
	jobs     int
	wasted   int
}

// NewWarm returns an executor. Close must follow, once no job runs.
func NewWarm(fresh *Fresh, onUnfit func(program string, why forkserver.Unfit)) *Warm {
	return &Warm{fresh: fresh, onUnfit: onUnfit}
}

// Run implements job.Executor.
func (w *Warm) Run(ctx context.Context, spec *job.Spec) job.Result {
	if w.slots[spec.Slot] == nil {
		w.slots[spec.Slot] = new(warmSlot)
	}
	slot := w.slots[spec.Slot]
	if w.isUnfit.Load() {
		slot.close()
		return w.fresh.Run(ctx, spec)
	}

	err := slot.prepare(ctx, w.fresh.programOf(spec))
	if err == nil && slot.copy.Fits(spec.Args) {
		var p *process
		p, err = w.fresh.register(func() (*process, error) { return startFromCopy(spec, slot.copy) })
		if err == nil {
			return w.fresh.supervise(ctx, spec, p)
		}
		slot.close()
		if errors.Is(err, forkserver.ErrNoAnswer) || errors.Is(err, errCannotWait) {
			return startFailure(ctx, spec, err) // The job may have begun, and must not run twice.
		}
		if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
			// Somebody has killed the copy, and the next job gets another.
			slot.wasted++
			err = nil
		}
	}
	if err != nil && !isShortage(err) && ctx.Err() == nil {
		w.giveUp(spec, err)
	}
	return w.fresh.Run(ctx, spec)
}

func (w *Warm) giveUp(spec *job.Spec, err error) {
	why, isUnfit := errors.AsType[forkserver.Unfit](err)
	if !isUnfit {
		why = forkserver.Unfit{Reason: forkserver.KernelRefused, Cause: err}
	}
	if wasKnown := w.isUnfit.Swap(true); !wasKnown {
		w.onUnfit(spec.Args[0], why)
	}
}

// Close ends all copies.
func (w *Warm) Close() {
	for _, slot := range w.slots {
		if slot != nil {
			slot.close()
		}
	}
}

// LoadTime returns how much of a job a warm start would save, or 0 if its program is unfit for one.
func (f *Fresh) LoadTime(ctx context.Context, spec *job.Spec) time.Duration {
	return forkserver.LoadTime(ctx, f.programOf(spec))
}

func (f *Fresh) programOf(spec *job.Spec) forkserver.Program {
	return forkserver.Program{
		Path:       spec.Path,
		Dir:        spec.Dir,
		Name:       spec.Args[0],
		Args:       spec.Args[1:],
		Env:        spec.Env,
		HasStdin:   spec.StdinFile != "" || spec.Stdin != nil,
		NewSession: f.isolation == NewSession,
	}
}

// prepare gives the slot a copy for its next job.
func (s *warmSlot) prepare(ctx context.Context, program forkserver.Program) error {
	if s.copy != nil {
		isOld := s.jobs == mostJobsOfCopy || time.Since(s.loadedAt) > longestCopyAge
		isOther := !canServe(s.program, program) || s.copy.IsStale()
		if !isOld && !isOther {
			s.jobs++
			s.wasted = 0
			return nil
		}
		s.close()
		if isOther && s.jobs == 1 {
			s.wasted++
		}
	}
	if s.wasted >= mostWastedCopies {
		return forkserver.Unfit{Reason: forkserver.KeepsChanging}
	}

	var err error
	s.copy, err = forkserver.Load(ctx, program)
	s.program = program
	s.loadedAt = time.Now()
	s.jobs = 1
	return err
}

// canServe reports whether a copy that was loaded for one job can start another.
func canServe(loaded, wanted forkserver.Program) bool {
	isSameCall := loaded.Path == wanted.Path && loaded.Name == wanted.Name && len(loaded.Args) == len(wanted.Args)
	isSamePlace := loaded.Dir == wanted.Dir && slices.Equal(loaded.Env, wanted.Env)
	return isSameCall && isSamePlace && (loaded.HasStdin || !wanted.HasStdin)
}

func (s *warmSlot) close() {
	if s.copy != nil {
		s.copy.Close()
		s.copy = nil
	}
}
