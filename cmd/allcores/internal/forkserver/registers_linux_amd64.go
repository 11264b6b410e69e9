package forkserver

import (
	"debug/elf"

	"golang.org/x/sys/unix"
)

const nativeMachine = elf.EM_X86_64

var breakpoint = []byte{0xcc}

type registers unix.PtraceRegs

func (r *registers) stack() uint64  { return r.Rsp }
func (r *registers) result() uint64 { return r.Rax }

// isAtBreakpoint reports whether the tracee has stopped at the breakpoint with this address. The trap leaves the
// instruction pointer just past it.
func (r *registers) isAtBreakpoint(address uint64) bool { return r.Rip == address+1 }

// exitHandler is what the dynamic linker passes to a program's entry point.
func (r *registers) exitHandler() uint64 { return r.Rdx }

// step is the register that points to the stub's current step. It is callee-saved, so it survives the call of fork.
func (r *registers) step() *uint64 { return &r.R12 }

// next is the register that points to the next instruction.
func (r *registers) next() *uint64 { return &r.Rip }

func (r *registers) systemCall() (number uint64, args arguments) {
	return r.Orig_rax, arguments{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}
}

// prepareCall sets up the call of a function, for a stack that is aligned to 16 bytes.
func (t *tracee) prepareCall(r *registers, stack, returnTo uint64, args arguments) error {
	r.Rdi, r.Rsi, r.Rdx, r.Rcx, r.R8, r.R9 = args[0], args[1], args[2], args[3], args[4], args[5]
	r.Rsp = stack - wordSize
	return t.write(r.Rsp, wordsToBytes(returnTo))
}

// skipSystemCall makes the system call that is about to begin fail without running.
func (t *tracee) skipSystemCall(r registers) error {
	r.Orig_rax = ^uint64(0)
	return t.setRegisters(r)
}
