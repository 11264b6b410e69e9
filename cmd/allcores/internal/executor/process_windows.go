package executor

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/forkserver"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A process is a job's own process. Its descendants can be ended only while it lives.
type process struct {
	cmd          *exec.Cmd
	start        time.Time
	pausedBefore time.Duration

	copying   sync.WaitGroup
	allCopied chan struct{}

	mu       sync.Mutex
	isClosed bool
	writeErr error
}

func startProcess(spec *job.Spec, _ Isolation) (*process, error) {
	p := &process{allCopied: make(chan struct{})}
	// WaitDelay is only for the goroutine that writes stdin. The output has pipes of its own.
	p.cmd = &exec.Cmd{Path: spec.Path, Args: spec.Args, Env: spec.Env, Dir: spec.Dir, WaitDelay: killGrace}
	if spec.StdinFile != "" {
		file, err := os.Open(spec.StdinFile)
		if err != nil {
			return nil, err
		}
		defer file.Close() // The process gets a handle of its own.
		p.cmd.Stdin = file
	} else if spec.Stdin != nil {
		p.cmd.Stdin = spec.Stdin.NewReader()
	}
	if spec.StdoutFile != nil {
		p.cmd.Stdout = spec.StdoutFile
	}
	if spec.StderrFile != nil {
		p.cmd.Stderr = spec.StderrFile
	}
	for stream, to := range map[*io.Writer]io.Writer{&p.cmd.Stdout: spec.Stdout, &p.cmd.Stderr: spec.Stderr} {
		if to == nil || *stream != nil {
			continue
		}
		readEnd, writeEnd, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer writeEnd.Close()
		*stream = writeEnd
		p.copying.Go(func() { p.copyOutput(to, readEnd) })
	}
	p.start = time.Now()
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.copying.Wait()
		close(p.allCopied)
	}()
	return p, nil
}

func (p *process) copyOutput(to io.Writer, from *os.File) {
	defer from.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if !p.write(to, buffer[:n]) {
			p.signal(syscall.SIGKILL)
			return
		}
	}
}

// write reports whether more output is wanted. Something that could not be ended may write long after the job.
func (p *process) write(to io.Writer, data []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isClosed || p.writeErr != nil {
		return false
	}
	_, p.writeErr = to.Write(data)
	return p.writeErr == nil
}

func startFromCopy(*job.Spec, *forkserver.Copy) (*process, error) { return nil, errors.ErrUnsupported }

func (p *process) waitForExit() job.Result {
	err := p.cmd.Wait()
	state := p.cmd.ProcessState
	if state == nil {
		return job.NotStarted(err)
	}
	return job.Result{
		Status: job.Status{Kind: job.Exited, Code: state.ExitCode()},
		Start:  p.start,
		Wall:   time.Since(p.start),
		User:   state.UserTime(),
		System: state.SystemTime(),
	}
}

func (p *process) isOver(patience time.Duration) bool {
	select {
	case <-p.allCopied:
		return true
	case <-time.After(patience):
		return false
	}
}

func (p *process) outputError() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writeErr
}

// signal can only end the process and its descendants, and only while its number is not free for another.
func (p *process) signal(syscall.Signal) {
	_ = p.cmd.Process.WithHandle(func(uintptr) {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.cmd.Process.Pid)).Run()
	})
	_ = p.cmd.Process.Kill()
}

func (p *process) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isClosed = true
}

// Windows has no process groups and no Ctrl-Z.

func (*process) findStrays() {}
func (*process) suspend()    {}
func (*process) resume()     {}

func watchForStops() (wasStopped func() bool) { return func() bool { return false } }
