package executor

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"github.com/allcores/allcores/cmd/allcores/internal/forkserver"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

// A process is a job's own process, with its descendants.
type process struct {
	cmd          *exec.Cmd
	group        jobObject
	waitForGroup bool
	// isKept is true if a Background takes the group over.
	isKept       bool
	start        time.Time
	pausedBefore time.Duration

	copying   sync.WaitGroup
	allCopied chan struct{}

	mu       sync.Mutex
	isClosed bool
	writeErr error
	readErr  error
}

func startProcess(spec *job.Spec, _ Isolation) (*process, error) {
	p := &process{waitForGroup: spec.WaitForGroup, allCopied: make(chan struct{})}
	var err error
	p.cmd, err = WindowsCommand(spec)
	if err != nil {
		return nil, err
	}
	// This is only for the goroutine that writes stdin. The output has pipes of its own.
	p.cmd.WaitDelay = killGrace
	// In a group of its own, the job does not get Ctrl-C, and so cannot seem to have failed by itself.
	p.cmd.SysProcAttr.CreationFlags = windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP
	if spec.StdinFile != "" {
		file, err := os.Open(spec.StdinFile)
		if err != nil {
			return nil, err
		}
		defer file.Close() // The process gets a handle of its own.
		p.cmd.Stdin = file
	} else if spec.Stdin != nil {
		p.cmd.Stdin = stdinReader{block: spec.Stdin.NewReader(), process: p}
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
	if err := p.startInGroup(); err != nil {
		return nil, err
	}
	go func() {
		p.copying.Wait()
		close(p.allCopied)
	}()
	return p, nil
}

// A stdinReader remembers why a block could not be read. The job sees only an early end, and may well succeed.
type stdinReader struct {
	block   io.Reader
	process *process
}

func (r stdinReader) Read(buffer []byte) (int, error) {
	n, err := r.block.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		r.process.mu.Lock()
		defer r.process.mu.Unlock()
		r.process.readErr = err
	}
	return n, err
}

func (p *process) startInGroup() error {
	var err error
	p.group, err = newJobObject()
	if err != nil {
		return err
	}
	p.start = time.Now()
	if err := p.cmd.Start(); err != nil {
		p.group.release()
		return err
	}
	var adoptErr error
	err = p.cmd.Process.WithHandle(func(handle uintptr) { adoptErr = p.group.adopt(windows.Handle(handle)) })
	if err = errors.Join(err, adoptErr); err != nil {
		_ = p.cmd.Process.Kill() // It has not run yet.
		_ = p.cmd.Wait()
		p.group.release()
	}
	return err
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
	result := job.Result{
		Kind:   job.Exited,
		Code:   state.ExitCode(),
		Start:  p.start,
		Wall:   time.Since(p.start),
		User:   state.UserTime(),
		System: state.SystemTime(),
	}
	if signal, hasCrashed := crashes[windows.NTStatus(state.ExitCode())]; hasCrashed {
		result.Status = job.Status{Kind: job.Signaled, Code: job.NoCode, Signal: signal}
	}
	return result
}

// crashes has the statuses with which Windows ends a program, and the signals that other systems use for the same.
var crashes = map[windows.NTStatus]syscall.Signal{
	windows.STATUS_ACCESS_VIOLATION:       syscall.SIGSEGV,
	windows.STATUS_STACK_OVERFLOW:         syscall.SIGSEGV,
	windows.STATUS_IN_PAGE_ERROR:          syscall.SIGBUS,
	windows.STATUS_ILLEGAL_INSTRUCTION:    syscall.SIGILL,
	windows.STATUS_PRIVILEGED_INSTRUCTION: syscall.SIGILL,
	windows.STATUS_INTEGER_DIVIDE_BY_ZERO: syscall.SIGFPE,
	windows.STATUS_INTEGER_OVERFLOW:       syscall.SIGFPE,
	windows.STATUS_BREAKPOINT:             syscall.SIGTRAP,
	windows.STATUS_STACK_BUFFER_OVERRUN:   syscall.SIGABRT, // abort ends with this one.
	windows.STATUS_HEAP_CORRUPTION:        syscall.SIGABRT,
}

func (p *process) isOver(patience time.Duration) bool {
	select {
	case <-p.allCopied:
	case <-time.After(patience):
		return false
	}
	if p.waitForGroup && !p.group.isEmpty() {
		time.Sleep(patience)
		return false
	}
	return true
}

// addUsage counts the descendants too.
func (p *process) addUsage(result *job.Result) {
	user, system, peakMemory := p.group.usage()
	result.User = max(result.User, user)
	result.System = max(result.System, system)
	result.PeakMemory = peakMemory
}

func (p *process) outputError() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return errors.Join(p.readErr, p.writeErr)
}

// signal ends the job at once, whatever the signal, because Windows has no way to ask it to end.
func (p *process) signal(syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isClosed {
		p.group.terminate()
	}
}

func (p *process) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isClosed = true
	if !p.isKept {
		p.group.release()
	}
}

// No process strays from a job object by accident, and Windows has no Ctrl-Z.

func (*process) findStrays() {}
func (*process) suspend()    {}
func (*process) resume()     {}

func watchForStops() (wasStopped func() bool) { return func() bool { return false } }
