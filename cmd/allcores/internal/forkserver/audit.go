//go:build linux && (amd64 || arm64)

package forkserver

// The dynamic linker and the libraries' constructors run once for a copy, where fresh processes would each run them.
// That is the same only if all that they do is read, and change what a fork passes on. So each of their system calls is
// looked at before it happens, and any that is not known to be harmless ends the copy.
//
// Nor may they depend on the arguments, which differ from job to job. The copy's pointers to the arguments are replaced
// with an invalid address, so that reading one causes a segmentation fault.
//
// Every path that they try is noted, even one that does not exist. The copy is stale once any of those paths leads to
// another file, or to a changed one.

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// harmlessCalls are the system calls that are harmless whatever their arguments.
var harmlessCalls = append([]uint64{
	unix.SYS_BRK, unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MLOCK, unix.SYS_MUNLOCK,
	unix.SYS_GET_MEMPOLICY, unix.SYS_SET_MEMPOLICY, unix.SYS_MEMBARRIER, unix.SYS_FUTEX, unix.SYS_RSEQ,
	unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK,
	unix.SYS_PRLIMIT64, unix.SYS_GETRLIMIT, unix.SYS_SETRLIMIT, unix.SYS_UMASK, unix.SYS_GETPRIORITY,
	unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_YIELD, unix.SYS_GETCPU,
	unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID,
	unix.SYS_GETEGID, unix.SYS_GETRESUID, unix.SYS_GETRESGID, unix.SYS_CAPGET, unix.SYS_GETCWD,
	unix.SYS_UNAME, unix.SYS_SYSINFO, unix.SYS_GETRANDOM, unix.SYS_STATFS, unix.SYS_FSTATFS, unix.SYS_GETDENTS64,
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY, unix.SYS_GETRUSAGE, unix.SYS_TIMES,
	unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_RESTART_SYSCALL,
}, archHarmlessCalls...)

// harmlessProcessOptions are the harmless operations of prctl.
var harmlessProcessOptions = []uint64{
	unix.PR_CAPBSET_READ, unix.PR_CAP_AMBIENT, unix.PR_GET_SECUREBITS, unix.PR_GET_NO_NEW_PRIVS, unix.PR_GET_SECCOMP,
	unix.PR_GET_DUMPABLE, unix.PR_GET_NAME, unix.PR_SET_NAME, unix.PR_SET_VMA, unix.PR_SVE_GET_VL,
	unix.PR_GET_TAGGED_ADDR_CTRL,
}

// reasonsOfCalls has the calls for which there is more to say than HasOtherState.
var reasonsOfCalls = map[uint64]Reason{
	unix.SYS_EXIT_GROUP:   EndedEarly,
	unix.SYS_EXECVE:       EndedEarly,
	unix.SYS_WRITE:        Printed,
	unix.SYS_WRITEV:       Printed,
	unix.SYS_CLONE3:       StartsOthers,
	unix.SYS_CLONE:        StartsOthers,
	unix.SYS_SETITIMER:    HasTimers,
	unix.SYS_TIMER_CREATE: HasTimers,
	unix.SYS_MKDIRAT:      ChangesFiles,
	unix.SYS_UNLINKAT:     ChangesFiles,
}

// nowhere is an address in the first page, which Linux never maps.
const nowhere = 0x800

// hideArguments points argv[1] and all later arguments at nowhere. On the stack, they follow argc and argv[0].
func (l *loader) hideArguments() error {
	r, err := l.registers()
	if err != nil {
		return err
	}
	return l.write(r.stack()+2*wordSize, bytes.Repeat(wordsToBytes(nowhere), len(l.Args)))
}

// auditToEntry runs the copy to the breakpoint at the entry point, and audits each system call on the way.
func (l *loader) auditToEntry() (registers, error) {
	if err := l.hideArguments(); err != nil {
		return registers{}, err
	}
	for isEntering := true; ; isEntering = !isEntering {
		r, signal, err := l.runUntil(unix.PtraceSyscall, atSystemCall, unix.SIGTRAP, unix.SIGSEGV)
		if signal == unix.SIGSEGV {
			return r, Unfit{Reason: ReadArgument}
		}
		if err != nil || signal == unix.SIGTRAP {
			return r, l.checkAtEntry(r, err)
		}
		if isEntering {
			if err := l.audit(asCommonCall(r.systemCall())); err != nil {
				return r, err
			}
		}
	}
}

// audit returns an Unfit for a system call that is not harmless. If the call looks up a path, audit notes the path.
func (l *loader) audit(number uint64, args arguments) error {
	descriptor := int32(args[0])
	// Only stdin can be of another kind in a job: stdout and stderr are pipes, for the copy as for every job.
	isOtherStdin := descriptor == 0 && l.HasStdin
	isHarmless := slices.Contains(harmlessCalls, number)
	switch number {
	case unix.SYS_OPENAT:
		if args[2]&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != unix.O_RDONLY {
			return Unfit{Reason: ChangesFiles}
		}
		return l.notePath(descriptor, args[1])
	case newfstatat, unix.SYS_STATX, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT:
		if isOtherStdin {
			return Unfit{Reason: ReadStdin}
		}
		return l.notePath(descriptor, args[1])
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64:
		if descriptor == 0 {
			return Unfit{Reason: ReadStdin}
		}
		isHarmless = true
	case unix.SYS_LSEEK, unix.SYS_FSTAT:
		if isOtherStdin {
			return Unfit{Reason: ReadStdin}
		}
		isHarmless = true
	case unix.SYS_CLOSE:
		isHarmless = true // The list of open files shows what is missing in the end.
	case unix.SYS_FCNTL:
		isHarmless = args[1] == unix.F_GETFD || args[1] == unix.F_GETFL || args[1] == unix.F_SETFD && descriptor > 2
	case unix.SYS_IOCTL:
		isHarmless = args[1] == unix.TCGETS || args[1] == unix.TCGETS2 || args[1] == unix.TIOCGWINSZ
	case unix.SYS_MADVISE:
		isHarmless = args[2] != unix.MADV_DONTFORK && args[2] != unix.MADV_WIPEONFORK
	case unix.SYS_PRCTL:
		isHarmless = slices.Contains(harmlessProcessOptions, args[0])
	}
	if isHarmless {
		return nil
	}
	if reason, isKnown := reasonsOfCalls[number]; isKnown {
		return Unfit{Reason: reason}
	}
	return Unfit{Reason: HasOtherState}
}

// notePath watches the path at an address in the copy. A relative path starts at the directory with the descriptor dir.
func (l *loader) notePath(dir int32, address uint64) error {
	if address == nowhere {
		return Unfit{Reason: ReadArgument}
	}
	path := l.readString(address)
	if dir != unix.AT_FDCWD && !filepath.IsAbs(path) {
		if path == "" {
			return nil // The call is about the descriptor's own file, which was noted when it was opened.
		}
		dirPath, err := os.Readlink(procFile(l.pid, fmt.Sprint("fd/", dir)))
		if err != nil {
			return nil //nolint:nilerr // The descriptor is not open, so the copy's own call fails too.
		}
		path = strings.TrimSuffix(dirPath, "/") + "/" + path
	}
	path = l.inDir(path)
	if strings.HasPrefix(path, "/proc/") && strings.HasSuffix(path, "/cmdline") {
		return Unfit{Reason: ReadArgument}
	}
	isIn := func(top string) bool { return strings.HasPrefix(path, top) }
	if !slices.ContainsFunc([]string{"/proc/", "/sys/", "/dev/"}, isIn) {
		l.watch(path)
	}
	return nil
}

// inDir puts the program's directory before a relative path. It does not clean the result, since that would change the
// meaning of ".." after a symbolic link.
func (l *loader) inDir(path string) string {
	if l.Dir == "" || filepath.IsAbs(path) {
		return path
	}
	return l.Dir + "/" + path
}

// watch adds a path to those that IsStale checks.
func (l *loader) watch(path string) {
	if !slices.ContainsFunc(l.copy.files, func(file stampedFile) bool { return file.path == path }) {
		l.copy.files = append(l.copy.files, stampFile(path))
	}
}

// readString returns the C string at an address, or as much of it as can be read. If that is not all, the copy's own
// call fails too.
func (t *tracee) readString(address uint64) string {
	var all []byte
	for len(all) < unix.PathMax {
		at := address + uint64(len(all))
		word, err := t.read(at, int(wordSize-at%wordSize))
		before, _, isEnd := bytes.Cut(word, []byte{0})
		all = append(all, before...)
		if isEnd || err != nil {
			break
		}
	}
	return string(all)
}
