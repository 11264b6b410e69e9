package forkserver

import "golang.org/x/sys/unix"

const newfstatat = unix.SYS_FSTATAT

// archHarmlessCalls are the harmless system calls that only this architecture has.
var archHarmlessCalls []uint64

// asCommonCall has nothing to do, since this architecture has none of the older calls.
func asCommonCall(number uint64, args arguments) (uint64, arguments) { return number, args }
