package proc

import (
	"errors"
	"io"
	"math"
	"os/exec"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

type process struct {
	cmd      *exec.Cmd
	start    time.Time
	writeErr atomic.Pointer[error]
}

func start(cmd *Command) (*process, error) {
	p := &process{start: time.Now()}
	p.cmd = &exec.Cmd{
		Path: cmd.Path, Args: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, WaitDelay: leakGrace,
		Stdout: p.guard(cmd.Stdout), Stderr: p.guard(cmd.Stderr),
	}
	return p, p.cmd.Start()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

// guard ends the process when its output cannot be written.
func (p *process) guard(sink io.Writer) io.Writer {
	if sink == nil {
		return nil
	}
	return writerFunc(func(data []byte) (int, error) {
		n, err := sink.Write(data)
		if err != nil && p.writeErr.CompareAndSwap(nil, &err) {
			p.signal(syscall.SIGKILL)
		}
		return n, err
	})
}

// signal can only end the process and its descendants, and only while its number is not free for another.
func (p *process) stop(signal syscall.Signal) { p.signal(signal) }

func (p *process) signal(syscall.Signal) {
	_ = p.cmd.Process.WithHandle(func(uintptr) {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.cmd.Process.Pid)).Run()
	})
	_ = p.cmd.Process.Kill()
}

func (p *process) wait(_ *Command, exited func()) Result {
	err := p.cmd.Wait()
	exited()
	state := p.cmd.ProcessState
	if state == nil {
		return Failed(err)
	}
	result := Result{
		Exit: state.ExitCode(), Leaked: errors.Is(err, exec.ErrWaitDelay),
		Start: p.start, Wall: time.Since(p.start), User: state.UserTime(), System: state.SystemTime(),
	}
	if writeErr := p.writeErr.Load(); writeErr != nil {
		result.Err = *writeErr
	}
	return result
}

// FreeFiles knows of no limit.
func FreeFiles() int { return math.MaxInt32 }

func argumentLimit() int { return 32 << 10 }
