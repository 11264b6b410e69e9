//go:build unix

package proc

import (
	"cmp"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A process is started without os/exec, whose goroutines and allocations cost a short job a fifth of its time.
// The goroutine that waits for it also reads its output.
type process struct {
	pid, group int
	start      time.Time
	exit       int       // a descriptor that becomes readable when the process ends, or none
	pipes      [2][2]int // for stdout and stderr, the read and the write end
	// strays are the groups that descendants have made for themselves, as timeout and shells with job control do.
	strays atomic.Pointer[[]int]
}

const none = -1

var (
	devNull = sync.OnceValues(func() (int, error) { return unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0) })
	buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}
)

func start(cmd *Command, extraFiles ...uintptr) (_ *process, err error) {
	null, err := devNull()
	if err != nil {
		return nil, err
	}
	p := &process{exit: none, pipes: [2][2]int{{none, none}, {none, none}}}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	files := append([]uintptr{uintptr(null), uintptr(null), uintptr(null)}, extraFiles...)
	for i, sink := range []io.Writer{cmd.Stdout, cmd.Stderr} {
		if sink != nil {
			if err := openPipe(&p.pipes[i]); err != nil {
				return nil, err
			}
			files[1+i] = uintptr(p.pipes[i][1])
		}
	}
	attributes := &syscall.ProcAttr{Dir: cmd.Dir, Env: cmd.Env, Files: files, Sys: isolation(&p.exit)}
	p.start = time.Now()
	p.pid, err = syscall.ForkExec(cmd.Path, cmd.Args, attributes)
	p.group = p.pid
	return p, err
}

// stop is the first signal. It finds the strays, which it can only while their parents live.
func (p *process) stop(signal syscall.Signal) {
	var strays []int
	for _, pid := range descendants(p.pid) {
		if group, _ := unix.Getpgid(pid); group == pid && group != p.group {
			strays = append(strays, group)
		}
	}
	p.strays.Store(&strays)
	p.signal(signal)
}

func (p *process) signal(signal syscall.Signal) {
	for _, group := range append([]int{p.group}, *cmp.Or(p.strays.Load(), new([]int))...) {
		_ = syscall.Kill(-group, signal) // fails once all have ended
	}
}

func (p *process) close() {
	closeAll(&p.exit, &p.pipes[0][0], &p.pipes[0][1], &p.pipes[1][0], &p.pipes[1][1])
}

func closeAll(descriptors ...*int) {
	for _, fd := range descriptors {
		if *fd != none {
			_ = unix.Close(*fd) // nothing was written to it from here
			*fd = none
		}
	}
}

func (p *process) wait(cmd *Command, exited func()) (result Result) {
	defer p.close()
	reap := p.reap
	if p.exit == none {
		reap = p.reapInBackground()
	}
	// The write ends stay open until the exit, so that a quiet process wakes this thread once and not three times.
	_, writeErr := p.copyOutput(cmd, time.Time{})
	result = reap()
	exited()
	closeAll(&p.exit, &p.pipes[0][1], &p.pipes[1][1])
	if writeErr == nil {
		result.Leaked, writeErr = p.copyOutput(cmd, time.Now().Add(leakGrace))
	}
	result.Err = cmp.Or(writeErr, result.Err)
	return result
}

// copyOutput copies until the process has exited. After that, it copies until the output ends or is late.
func (p *process) copyOutput(cmd *Command, deadline time.Time) (late bool, err error) {
	sinks := [2]io.Writer{cmd.Stdout, cmd.Stderr}
	for p.exit != none || p.pipes[0][0] != none || p.pipes[1][0] != none {
		watched := [3]unix.PollFd{
			{Fd: int32(p.pipes[0][0]), Events: unix.POLLIN}, {Fd: int32(p.pipes[1][0]), Events: unix.POLLIN},
			{Fd: int32(p.exit), Events: unix.POLLIN},
		}
		patience := -1
		if !deadline.IsZero() {
			patience = int(max(0, time.Until(deadline).Milliseconds()))
		}
		if _, err := unix.Poll(watched[:], patience); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			p.signal(syscall.SIGKILL)
			return false, os.NewSyscallError("poll", err)
		}
		for i, sink := range sinks {
			// Past the deadline, a pipe without writers is still read to its end: the sink may have been slow.
			if late = late || patience == 0 && p.pipes[i][0] != none && watched[i].Revents&unix.POLLHUP == 0; watched[i].Revents == 0 {
				continue
			}
			if err := copyOnce(sink, &p.pipes[i][0], watched[i].Revents); err != nil {
				p.signal(syscall.SIGKILL)
				return false, err
			}
		}
		if late || watched[2].Revents != 0 {
			break
		}
	}
	return late, nil
}

func copyOnce(sink io.Writer, from *int, events int16) error {
	if events&unix.POLLIN == 0 {
		closeAll(from)
		return nil
	}
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	switch n, err := unix.Read(*from, buffer[:]); {
	case n > 0:
		_, err = sink.Write(buffer[:n])
		return err
	case err == nil:
		closeAll(from)
	case !errors.Is(err, unix.EINTR):
		return os.NewSyscallError("read", err)
	}
	return nil
}

func (p *process) reap() Result {
	var status syscall.WaitStatus
	var usage syscall.Rusage
	err := error(syscall.EINTR)
	for errors.Is(err, syscall.EINTR) {
		_, err = syscall.Wait4(p.pid, &status, 0, &usage)
	}
	result := Result{
		Exit: status.ExitStatus(), Err: os.NewSyscallError("wait", err), Start: p.start, Wall: time.Since(p.start),
		User: time.Duration(usage.Utime.Nano()), System: time.Duration(usage.Stime.Nano()),
		PeakMemory: peakMemory(&usage), Switches: int64(usage.Nvcsw + usage.Nivcsw), //nolint:unconvert // 32-bit systems
	}
	if status.Signaled() {
		result.Signal = status.Signal()
	}
	return result
}

func peakMemory(usage *syscall.Rusage) int64 {
	if runtime.GOOS == "darwin" {
		return int64(usage.Maxrss) //nolint:unconvert // 32-bit systems
	}
	return int64(usage.Maxrss) << 10 //nolint:unconvert // likewise
}

// reapInBackground stands in for a process descriptor, which only Linux 5.3 and later have.
func (p *process) reapInBackground() (reap func() Result) {
	var ends [2]int
	if err := openPipe(&ends); err != nil {
		p.signal(syscall.SIGKILL)
		closeAll(&p.pipes[0][0], &p.pipes[1][0])
		return func() Result { p.reap(); return Failed(err) }
	}
	p.exit = ends[0]
	result := make(chan Result, 1)
	go func() {
		result <- p.reap()
		closeAll(&ends[1])
	}()
	return func() Result { return <-result }
}

// FreeFiles returns how many descriptors this process may have open.
func FreeFiles() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // cannot fail for a known limit
	return int(min(limit.Cur, 1<<30))
}

// argumentLimit is the least that systems allow for arguments and environment together, given the stack's limit.
func argumentLimit() int {
	var stack syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_STACK, &stack) // cannot fail for a known limit
	return int(min(max(stack.Cur/4, 128<<10), 256<<10))
}
