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

// isAtBreakpoint goes by the address of the breakpoint's instruction.
func (r *registers) isAtBreakpoint(address uint64) bool { return r.Pc == address }

// exitHandler is what the dynamic linker passes to a program's entry point.
func (r *registers) exitHandler() uint64 { return r.Regs[0] }

// step is the register in which the stub has its step. A function keeps it.
func (r *registers) step() *uint64 { return &r.Regs[19] }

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

// skipSystemCall makes the one that is about to begin fail.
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
