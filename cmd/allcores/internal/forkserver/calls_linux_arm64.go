package forkserver

import "golang.org/x/sys/unix"

const newfstatat = unix.SYS_FSTATAT

// ownHarmlessCalls are those that only this machine has.
var ownHarmlessCalls []uint64

// asCommonCall has nothing to do, since this machine has none of the older calls.
func asCommonCall(number uint64, args arguments) (uint64, arguments) { return number, args }
