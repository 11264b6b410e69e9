//go:build linux && (amd64 || arm64)

package forkserver

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	longestLoad = 10 * time.Second
	// argumentRoom is how many bytes a job's arguments may take.
	argumentRoom = 64 << 10
)

// A loader makes one copy.
type loader struct {
	tracee
	plan
	copy *Copy
	// toClose has the descriptors that are needed only for loading.
	toClose []int
}

// Load starts a copy, with the CPUs and the nice value of the calling thread. Close must follow. Its error is an Unfit.
func Load(ctx context.Context, program Program) (*Copy, error) {
	return load(ctx, program, (*loader).prepare)
}

// LoadTime returns about how much time a warm start would save each job, or 0 for a program that is unfit.
func LoadTime(ctx context.Context, program Program) time.Duration {
	audited, err := Load(ctx, program)
	if err != nil {
		return 0
	}
	audited.Close()
	// The audit slows a load down, so a second load without it is timed.
	var took time.Duration
	start := time.Now()
	timed, err := load(ctx, program, func(l *loader) error {
		if _, err := l.setBreakpoint(); err != nil {
			return err
		}
		_, err := l.runToEntry()
		took = time.Since(start)
		return err
	})
	if err != nil {
		return 0
	}
	timed.Close()
	return took
}

// load starts a copy, and leaves the rest to prepare.
func load(ctx context.Context, program Program, prepare func(*loader) error) (*Copy, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	ctx, cancel := context.WithTimeout(ctx, longestLoad)
	defer cancel()

	l := &loader{copy: &Copy{trigger: -1, socket: -1}}
	l.Program = program
	err := l.startAndPrepare(ctx, prepare)
	for _, descriptor := range l.toClose {
		_ = unix.Close(descriptor)
	}
	if err == nil {
		return l.copy, nil
	}
	l.copy.isReaped = l.isReaped
	l.copy.Close()
	if ctx.Err() != nil {
		return nil, Unfit{Reason: TooSlow}
	}
	if _, isUnfit := errors.AsType[Unfit](err); isUnfit {
		return nil, err
	}
	return nil, Unfit{Reason: KernelRefused, Cause: err}
}

// startAndPrepare checks the program, starts the copy and calls prepare. It kills the copy if ctx ends meanwhile.
func (l *loader) startAndPrepare(ctx context.Context, prepare func(*loader) error) error {
	path := l.inDir(l.Path)
	l.watch(path)
	if err := checkBinary(path); err != nil {
		return err
	}
	if err := l.start(); err != nil {
		return err
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = unix.Kill(l.pid, unix.SIGKILL) })
	err := prepare(l)
	if !stopWatching() {
		return ctx.Err()
	}
	return err
}

// start starts the copy under ptrace, and leaves it stopped at its first instruction, which is the dynamic linker's.
func (l *loader) start() error {
	files, err := l.openFiles()
	if err != nil {
		return err
	}
	args := append([]string{l.Name}, l.Args...)
	system := &syscall.SysProcAttr{Ptrace: true, Setpgid: !l.NewSession, Setsid: l.NewSession}
	l.pid, err = syscall.ForkExec(l.Path, args, &syscall.ProcAttr{Dir: l.Dir, Env: l.Env, Files: files, Sys: system})
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		return Unfit{Reason: PtraceDenied, Cause: err}
	}
	if err != nil {
		return err
	}
	l.copy.pid = l.pid
	if _, err := l.awaitStop(); err != nil {
		return err
	}
	return unix.PtraceSetOptions(l.pid, unix.PTRACE_O_EXITKILL|unix.PTRACE_O_TRACESYSGOOD)
}

// openFiles opens the copy's standard streams and its two sockets. It returns them indexed by their descriptor in the
// copy.
func (l *loader) openFiles() ([]uintptr, error) {
	stdin, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	l.toClose = append(l.toClose, stdin)
	var output [2]int
	if err := unix.Pipe2(output[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	l.toClose = append(l.toClose, output[:]...)

	files := []uintptr{uintptr(stdin), uintptr(output[1]), uintptr(output[1])}
	for _, ends := range []struct {
		own    *int
		number *uint64
	}{{&l.copy.trigger, &l.trigger}, {&l.copy.socket, &l.socket}} {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		*ends.own = pair[0]
		l.toClose = append(l.toClose, pair[1])
		// A descriptor that jobs inherit from allcores keeps its number.
		for isInherited(len(files)) {
			files = append(files, uintptr(len(files)))
		}
		*ends.number = uint64(len(files))
		files = append(files, uintptr(pair[1]))
	}
	timeout := unix.NsecToTimeval(longestAnswer.Nanoseconds())
	return files, unix.SetsockoptTimeval(l.copy.socket, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout)
}

func isInherited(descriptor int) bool {
	flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

// prepare takes a copy that has just started through the audit, and leaves it waiting for jobs.
func (l *loader) prepare() error {
	files, err := openFilesOf(l.pid)
	if err != nil {
		return err
	}
	instruction, err := l.setBreakpoint()
	if err != nil {
		return err
	}
	l.atEntry, err = l.auditToEntry()
	if err != nil {
		return err
	}
	if err := checkProcess(l.pid, files); err != nil {
		return err
	}
	l.locked, err = checkMappings(l.pid)
	if err != nil {
		return err
	}
	c, err := findLibc(l.pid)
	if err != nil {
		return err
	}

	code, err := l.allocate(c, stubSize, unix.PROT_READ|unix.PROT_EXEC)
	if err != nil {
		return err
	}
	data, err := l.allocate(c, dataSize+argumentRoom, unix.PROT_READ|unix.PROT_WRITE)
	if err != nil {
		return err
	}
	l.arguments = data + dataSize
	if err := l.write(l.entry, instruction); err != nil {
		return err
	}
	return l.serve(c, code, &page{address: data})
}

// readAuxVector finds the entry point and the random bytes in the auxiliary vector, which the kernel gives a program.
func (l *loader) readAuxVector() error {
	vector, err := os.ReadFile(procFile(l.pid, "auxv"))
	const entryKey, randomKey = 9, 25 // These are AT_ENTRY and AT_RANDOM.
	for pair := range slices.Chunk(vector, 2*wordSize) {
		value := binary.NativeEndian.Uint64(pair[wordSize:])
		switch binary.NativeEndian.Uint64(pair) {
		case entryKey:
			l.entry = value
		case randomKey:
			l.randomBytes = value
		}
	}
	return err
}

// setBreakpoint puts a breakpoint at the entry point, and returns the bytes that it replaces.
func (l *loader) setBreakpoint() ([]byte, error) {
	if err := l.readAuxVector(); err != nil {
		return nil, err
	}
	instruction, err := l.read(l.entry, len(breakpoint))
	if err != nil {
		return nil, err
	}
	return instruction, l.write(l.entry, breakpoint)
}

// allocate maps memory in the copy, and returns its address.
func (l *loader) allocate(c libc, size, protection uint64) (uint64, error) {
	const none = ^uint64(0) // -1 is both "no file" and MAP_FAILED.
	address, err := l.call(c.mmap, arguments{0, size, protection, unix.MAP_PRIVATE | unix.MAP_ANONYMOUS, none, 0})
	if err == nil && address == none {
		err = errors.New("it cannot map memory")
	}
	return address, err
}

// serve calls fork in the copy, puts the stub in the place of its system call, and detaches from the copy.
func (l *loader) serve(c libc, code uint64, data *page) error {
	var err error
	l.stack = l.atEntry.stack()
	l.layout, err = readLayout(l.pid)
	if err != nil {
		return err
	}
	// fork returns to the stub. That is written only after the clone has been skipped, so no stray child can run
	// the program.
	handler := l.atEntry.exitHandler()
	entering := call{number: enter, args: arguments{handler, 0, handler}, result: l.stack}
	afterFork := data.addStep(entering, l.entry, 0, 0)
	if err := l.beginCall(c.fork, code, afterFork, arguments{}); err != nil {
		return err
	}
	l.afterClone, l.clone, err = l.stopAtClone()
	if err != nil {
		return err
	}
	if l.clone[0]&unix.CLONE_VM != 0 { // A handler of fork starts a thread.
		return Unfit{Reason: StartsOthers}
	}

	r := l.afterClone
	*r.step() = data.addServer(l.plan)
	*r.next() = code
	if err := l.write(code, stubCode()[:]); err != nil {
		return err
	}
	if err := l.write(data.address, wordsToBytes(data.words...)); err != nil {
		return err
	}
	if err := l.setRegisters(r); err != nil {
		return err
	}
	l.copy.argumentsStart = l.arguments
	return unix.PtraceDetach(l.pid)
}

func readLayout(pid int) (layout, error) {
	stat, err := os.ReadFile(procFile(pid, "stat"))
	if err != nil {
		return layout{}, err
	}
	_, afterName, _ := strings.CutLast(string(stat), ")")
	fields := strings.Fields(afterName)
	var l layout
	// The keys are the field numbers of proc_pid_stat(5). The name is field 2, so fields[0] is field 3.
	for number, value := range map[int]*uint64{
		26: &l.startCode, 27: &l.endCode, 28: &l.startStack, 45: &l.startData, 46: &l.endData, 47: &l.startBrk,
		50: &l.envStart, 51: &l.envEnd,
	} {
		if number-3 >= len(fields) {
			return layout{}, errors.ErrUnsupported
		}
		*value, err = strconv.ParseUint(fields[number-3], 10, 64)
		if err != nil {
			return layout{}, err
		}
	}
	return l, nil
}
