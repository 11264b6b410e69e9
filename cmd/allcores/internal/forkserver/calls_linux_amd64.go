package forkserver

import "golang.org/x/sys/unix"

const newfstatat = unix.SYS_NEWFSTATAT

// archHarmlessCalls are the harmless system calls that only this architecture has.
var archHarmlessCalls = []uint64{unix.SYS_ARCH_PRCTL, unix.SYS_TIME}

// asCommonCall turns an older system call into one that all architectures have, and that audit treats the same way.
func asCommonCall(number uint64, args arguments) (uint64, arguments) {
	const here = 1<<32 + unix.AT_FDCWD // A descriptor has 32 bits.
	switch number {
	case unix.SYS_OPEN:
		return unix.SYS_OPENAT, arguments{here, args[0], args[1]}
	case unix.SYS_ACCESS, unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_READLINK:
		return newfstatat, arguments{here, args[0]}
	case unix.SYS_MKDIR, unix.SYS_RMDIR, unix.SYS_UNLINK, unix.SYS_CREAT, unix.SYS_RENAME:
		return unix.SYS_UNLINKAT, args
	case unix.SYS_FORK, unix.SYS_VFORK:
		return unix.SYS_CLONE, args
	case unix.SYS_ALARM:
		return unix.SYS_SETITIMER, args
	default:
		return number, args
	}
}
