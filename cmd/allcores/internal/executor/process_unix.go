//go:build unix

package executor

// A process is started without os/exec, whose goroutines and allocations cost a short job a fifth of its time. One
// goroutine polls for its exit, its output and room for its input.

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/forkserver"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A process is a job's own process, and what that starts.
type process struct {
	pid          int
	start        time.Time
	pausedBefore time.Duration
	waitForGroup bool
	streams      streams
	// exit becomes readable when the process has exited, and reap then returns its result.
	exit descriptor
	reap func() job.Result

	mu       sync.Mutex
	isReaped bool
	// group is the job's process group. It becomes 0 once that is seen to be empty, as its number may be used again.
	group int
	// strays are further targets for kill: groups that descendants have made for themselves, as timeout and shells
	// with job control do, and single processes.
	strays []int
	// outputIDs identify the pipes for stdout and stderr in the second stage.
	outputIDs []uint64
}

func startProcess(spec *job.Spec, isolation Isolation) (*process, error) {
	p, err := fork(spec, isolation)
	if err != nil {
		return nil, err
	}
	return p.follow()
}

func startFromCopy(spec *job.Spec, loaded *forkserver.Copy) (*process, error) {
	p, err := newProcess(spec, func(files []uintptr) (int, error) { return loaded.Fork(spec.Args, files) })
	if err != nil {
		return nil, err
	}
	return p.follow()
}

// follow prepares to wait for a process that has just started. If that fails, it kills the process.
func (p *process) follow() (*process, error) {
	if err := p.watchExit(); err != nil {
		p.abandon()
		// err is not wrapped: if it looked like a shortage, a job that has begun would be started again.
		return nil, fmt.Errorf("%w: %s", errCannotWait, err.Error())
	}
	return p, nil
}

// fork starts the process. The extra files get the descriptors from 3 on.
func fork(spec *job.Spec, isolation Isolation, extraFiles ...uintptr) (*process, error) {
	return newProcess(spec, func(files []uintptr) (int, error) {
		return syscall.ForkExec(spec.Path, spec.Args, &syscall.ProcAttr{
			Dir:   spec.Dir,
			Env:   spec.Env,
			Files: append(files, extraFiles...),
			Sys:   &syscall.SysProcAttr{Setpgid: isolation == NewGroup, Setsid: isolation == NewSession},
		})
	})
}

// newProcess opens a job's streams, and has start make a child with those, in a process group of its own.
func newProcess(spec *job.Spec, start func(files []uintptr) (pid int, err error)) (*process, error) {
	p := &process{waitForGroup: spec.WaitForGroup, exit: closed}
	files, err := p.streams.open(spec)
	if err == nil {
		p.start = time.Now()
		p.pid, err = start(files)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	p.group = p.pid
	return p, nil
}

// watchExit sets exit and reap.
func (p *process) watchExit() error {
	// The descriptor is opened afterwards, because emulators that have this call may still refuse CLONE_PIDFD. The
	// number cannot go to another process before this one is reaped.
	if exit, ok := openProcess(p.pid); ok {
		p.exit = exit
		p.reap = p.wait
		return nil
	}
	// Only Linux 5.3 and later have process descriptors. Elsewhere, a goroutine closes a pipe.
	exited, err := openPipe()
	if err != nil {
		return err
	}
	result := make(chan job.Result, 1)
	go func() {
		result <- p.wait()
		exited.write.close()
	}()
	p.exit = exited.read
	p.reap = func() job.Result { return <-result }
	return nil
}

// abandon ends a process that cannot be followed.
func (p *process) abandon() {
	p.signal(syscall.SIGKILL)
	p.wait()
	p.close()
}

// waitForExit is the first stage of a job.
func (p *process) waitForExit() job.Result {
	for hasExited := false; !hasExited; {
		hasExited, _ = p.streams.poll(p.exit, p.nextWait())
		if p.streams.err != nil {
			p.findStrays()
			p.signal(syscall.SIGKILL)
			break
		}
	}
	result := p.reap()
	p.mu.Lock()
	p.isReaped = true
	p.mu.Unlock()
	p.exit.close()
	// The job's ends of the pipes were open here too, so that a quiet job woke this thread once and not three times.
	p.streams.closeJobEnds()
	return result
}

// nextWait returns the milliseconds for the next poll, or -1 for no limit.
//
// Go's monitor thread takes the processor from a goroutine that has not yielded for 10 ms, also inside a system call.
// Each time, it then wakes some fifty times in quick succession, and interrupts the jobs. So a young job is waited for
// in shorter steps. That makes a check of short compilations 8% faster. For a long job, the wake-ups hardly matter.
func (p *process) nextWait() int {
	const young, step = 100 * time.Millisecond, 5
	if time.Since(p.start) > young {
		return -1
	}
	runtime.Gosched()
	return step
}

// isOver reports whether the second stage of a job has ended. It waits for that for about as long as patience.
func (p *process) isOver(patience time.Duration) bool {
	if p.streams.drain(patience) {
		if p.streams.err != nil || !p.waitForGroup || p.isGroupEmpty() {
			return true
		}
		time.Sleep(patience)
		return false
	}
	p.isGroupEmpty() // This forgets a group that has become empty, so that no signal goes to a reused number.
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outputIDs = p.streams.outputIDs()
	return false
}

// addUsage does nothing, because wait4 already includes the descendants that the process has waited for.
func (*process) addUsage(*job.Result) {}

func (p *process) isGroupEmpty() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group == 0 {
		return true
	}
	err := syscall.Kill(-p.group, 0)
	// kill also succeeds for a group of zombies. A job that waits for its group must not wait for those.
	if errors.Is(err, syscall.ESRCH) || p.waitForGroup && !hasLivingMember(p.group) {
		p.group = 0
	}
	return p.group == 0
}

func (p *process) outputError() error { return p.streams.err }

// findStrays looks for parts of the job outside its process group. It can find descendants only while their parents
// live. Once the job's own process has exited, it finds those that hold the job's output.
func (p *process) findStrays() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isReaped {
		p.strays = append(p.strays, writersOf(p.outputIDs, p.start, p.group)...)
		return
	}
	for _, pid := range descendants(p.pid) {
		group, err := unix.Getpgid(pid)
		if err == nil && group == pid && group != p.group {
			p.strays = append(p.strays, -group)
		}
	}
}

// signal sends a signal to all known parts of the job. That fails for those that have ended, which is fine.
func (p *process) signal(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group != 0 {
		_ = syscall.Kill(-p.group, signal)
	}
	for _, stray := range p.strays {
		_ = syscall.Kill(stray, signal)
	}
}

// suspend uses SIGSTOP, since the kernel drops SIGTSTP for a job in a session of its own.
func (p *process) suspend() {
	p.signal(syscall.SIGSTOP) // This comes first, so that the job starts no more strays.
	p.findStrays()
	p.signal(syscall.SIGSTOP)
}

func (p *process) resume() {
	p.signal(syscall.SIGCONT)
	// The strays may now end, and their numbers go to other processes.
	p.mu.Lock()
	defer p.mu.Unlock()
	p.strays = nil
}

func (p *process) close() {
	p.exit.close()
	p.streams.close()
}

// wait reaps the process.
func (p *process) wait() job.Result {
	var status syscall.WaitStatus
	var usage syscall.Rusage
	_, err := syscall.Wait4(p.pid, &status, 0, &usage)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(p.pid, &status, 0, &usage)
	}
	if err != nil {
		return job.NotStarted(os.NewSyscallError("wait", err))
	}
	result := job.Result{
		Kind:       job.Exited,
		Code:       status.ExitStatus(),
		Start:      p.start,
		Wall:       time.Since(p.start),
		User:       time.Duration(usage.Utime.Nano()),
		System:     time.Duration(usage.Stime.Nano()),
		Switches:   int64(usage.Nvcsw + usage.Nivcsw), //nolint:unconvert // The type is narrower on 32-bit systems.
		PeakMemory: peakMemory(&usage),
	}
	if status.Signaled() {
		result.Status = job.Status{Kind: job.Signaled, Code: job.NoCode, Signal: status.Signal()}
	}
	return result
}

func peakMemory(usage *syscall.Rusage) int64 {
	peak := int64(usage.Maxrss) //nolint:unconvert // The type is narrower on 32-bit systems.
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10 // All others count in kilobytes.
}
