//go:build linux && (amd64 || arm64)

package forkserver

import (
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

const wordSize = 8

// arguments are those of a function or a system call.
type arguments [6]uint64

func wordsToBytes(words ...uint64) []byte {
	var bytes []byte
	for _, word := range words {
		bytes = binary.NativeEndian.AppendUint64(bytes, word)
	}
	return bytes
}

// A tracee is a process under ptrace. Only the thread that has started it may call its methods.
type tracee struct {
	pid      int
	isReaped bool
	// entry is the program's entry point, and atEntry has the registers with which it got there.
	entry   uint64
	atEntry registers
}

// atSystemCall is the signal with which a tracee stops before or after a system call.
const atSystemCall = unix.SIGTRAP | 0x80

func wait(pid int) (unix.WaitStatus, error) {
	for {
		var status unix.WaitStatus
		if _, err := unix.Wait4(pid, &status, 0, nil); !errors.Is(err, unix.EINTR) {
			return status, err
		}
	}
}

// awaitStop returns the signal of the next stop.
func (t *tracee) awaitStop() (unix.Signal, error) {
	status, err := wait(t.pid)
	if err != nil {
		return 0, err
	}
	if !status.Stopped() {
		t.isReaped = true
		return 0, Unfit{Reason: EndedEarly}
	}
	return status.StopSignal(), nil
}

// runUntil lets the tracee go on, by PtraceCont or PtraceSyscall, and passes it all signals up to a wanted one.
func (t *tracee) runUntil(resume func(pid, signal int) error, wanted ...unix.Signal) (registers, unix.Signal, error) {
	var signal unix.Signal
	for !slices.Contains(wanted, signal) {
		err := resume(t.pid, int(signal))
		if err == nil {
			signal, err = t.awaitStop()
		}
		if err != nil {
			return registers{}, 0, err
		}
	}
	r, err := t.registers()
	return r, signal, err
}

func (t *tracee) registers() (registers, error) {
	var r registers
	err := unix.PtraceGetRegs(t.pid, (*unix.PtraceRegs)(&r))
	return r, err
}

// runToEntry runs the tracee to the entry point, which must have a breakpoint.
func (t *tracee) runToEntry() (registers, error) {
	r, _, err := t.runUntil(unix.PtraceCont, unix.SIGTRAP)
	return r, t.checkAtEntry(r, err)
}

// checkAtEntry takes the result of a run that has ended in a trap. It returns the run's error, or an Unfit if the trap
// is not the breakpoint at the entry point.
func (t *tracee) checkAtEntry(r registers, err error) error {
	if err == nil && !r.isAtBreakpoint(t.entry) {
		return Unfit{Reason: EndedEarly} // The program has run into a trap of its own.
	}
	return err
}

func (t *tracee) setRegisters(r registers) error {
	return unix.PtraceSetRegs(t.pid, (*unix.PtraceRegs)(&r))
}

func (t *tracee) read(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	_, err := unix.PtracePeekData(t.pid, uintptr(address), data)
	return data, err
}

func (t *tracee) write(address uint64, data []byte) error {
	_, err := unix.PtracePokeData(t.pid, uintptr(address), data)
	return err
}

// beginCall makes a function the next thing that the tracee runs. step is for the stub, if it returns there.
func (t *tracee) beginCall(function, returnTo, step uint64, args arguments) error {
	r := t.atEntry
	*r.next() = function
	*r.step() = step
	if err := t.prepareCall(&r, r.stack()&^15, returnTo, args); err != nil {
		return err
	}
	return t.setRegisters(r)
}

// call runs a function, which returns to the breakpoint at the entry point.
func (t *tracee) call(function uint64, args arguments) (uint64, error) {
	if err := t.beginCall(function, t.entry, 0, args); err != nil {
		return 0, err
	}
	r, err := t.runToEntry()
	return r.result(), err
}

// stopAtClone runs the tracee up to its next clone, and skips that. It returns the registers after the call, and the
// call's arguments.
func (t *tracee) stopAtClone() (registers, arguments, error) {
	for {
		before, _, err := t.runUntil(unix.PtraceSyscall, atSystemCall)
		if err != nil {
			return registers{}, arguments{}, err
		}
		number, args := before.systemCall()
		if number == unix.SYS_CLONE {
			if err := t.skipSystemCall(before); err != nil {
				return registers{}, arguments{}, err
			}
		}
		after, _, err := t.runUntil(unix.PtraceSyscall, atSystemCall)
		if err != nil || number == unix.SYS_CLONE {
			return after, args, err
		}
	}
}
