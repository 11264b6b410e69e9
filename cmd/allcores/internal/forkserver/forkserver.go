// Package forkserver loads a program once, holds that copy just before the program's own code starts, and forks a
// process from it for each job. Each job thus skips the kernel's exec, the dynamic linker and the libraries'
// constructors.
//
// ptrace is used only to load the copy (load.go, audit.go). That ends with a call of the C library's fork, which is
// stopped at its system call. From there the copy runs a few instructions of ours (stub_*.s), which carry out a list of
// system calls (steps.go): wait for a job, clone, and in the child take over the job's arguments and descriptors. The
// child then returns into fork as if that had been an ordinary one. So the library's own state is right, and the fork
// handlers run, in which other libraries reseed their random numbers. fork returns to the program's entry point.
//
// Driving each job by ptrace was rejected: it ties a slot to one thread, and costs several context switches a job.
package forkserver

import "errors"

// A Program is all that the jobs of one copy have in common.
type Program struct {
	Path, Dir string
	// Name is the first argument. Args are the first job's other arguments, and each later job must have as many.
	Name string
	Args []string
	Env  []string
	// HasStdin is true if a job may have another stdin than the null device, which is the copy's.
	HasStdin bool
	// NewSession gives each job a session of its own, and not only a process group.
	NewSession bool
}

// A Reason is why a program's jobs cannot be forked from a copy.
type Reason int

// The reasons.
const (
	OtherSystem Reason = iota
	NotNative
	Script
	Static
	Privileged
	NoGlibc
	PtraceDenied
	// KernelRefused is for any other system call that a copy needs.
	KernelRefused
	EndedEarly
	TooSlow
	Printed
	ReadStdin
	ReadArgument
	StartsOthers
	ChangesFiles
	HasTimers
	HasFiles
	SharesMemory
	// HasOtherState is for any other state that a fork might not pass on.
	HasOtherState
	// KeepsChanging and InBatches are for callers whose jobs have too little in common.
	KeepsChanging
	InBatches
)

// Unfit is the error for a program that needs fresh processes. Cause may be nil.
type Unfit struct {
	Reason Reason
	Cause  error
}

func (u Unfit) Error() string { return "the program cannot start warm" }
func (u Unfit) Unwrap() error { return u.Cause }

// ErrNoAnswer is the one error of Fork after which the job may have begun.
var ErrNoAnswer = errors.New("its warm copy does not answer")
