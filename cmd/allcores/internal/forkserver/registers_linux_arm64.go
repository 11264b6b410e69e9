package forkserver

import (
	"debug/elf"
	"unsafe"

	"golang.org/x/sys/unix"
)

const nativeMachine = elf.EM_AARCH64

var breakpoint = []byte{0x00, 0x00, 0x20, 0xd4}

type registers unix.PtraceRegs

func (r *registers) stack() uint64  { return r.Sp }
func (r *registers) result() uint64 { return r.Regs[0] }

// isAtBreakpoint reports whether the tracee has stopped at the breakpoint with this address.
func (r *registers) isAtBreakpoint(address uint64) bool { return r.Pc == address }

// exitHandler is what the dynamic linker passes to a program's entry point.
func (r *registers) exitHandler() uint64 { return r.Regs[0] }

// step is the register that points to the stub's current step. It is callee-saved, so it survives the call of fork.
func (r *registers) step() *uint64 { return &r.Regs[19] }

// next is the register that points to the next instruction.
func (r *registers) next() *uint64 { return &r.Pc }

func (r *registers) systemCall() (number uint64, args arguments) {
	return r.Regs[8], arguments(r.Regs[:6])
}

// prepareCall sets up the call of a function, for a stack that is aligned to 16 bytes.
func (*tracee) prepareCall(r *registers, stack, returnTo uint64, args arguments) error {
	copy(r.Regs[:], args[:])
	r.Regs[30] = returnTo
	r.Sp = stack
	return nil
}

// skipSystemCall makes the system call that is about to begin fail without running.
func (t *tracee) skipSystemCall(registers) error {
	const systemCallSet = 0x404 // This is NT_ARM_SYSTEM_CALL.
	number := int32(-1)
	set := unix.Iovec{Base: (*byte)(unsafe.Pointer(&number)), Len: 4}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETREGSET, uintptr(t.pid), systemCallSet,
		uintptr(unsafe.Pointer(&set)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
