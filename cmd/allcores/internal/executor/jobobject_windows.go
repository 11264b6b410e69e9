package executor

import (
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A jobObject holds a process and all its descendants, as a process group does elsewhere. Until it is released,
// Windows ends them all if allcores is killed.
type jobObject windows.Handle

var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

func newJobObject() (jobObject, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, os.NewSyscallError("CreateJobObject", err)
	}
	j := jobObject(handle)
	if err := j.setLimits(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE); err != nil {
		j.release()
		return 0, err
	}
	return j, nil
}

func (j jobObject) setLimits(flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	// A daemon may ask to leave, as it can leave a process group.
	limits.BasicLimitInformation.LimitFlags = flags | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	var pinner runtime.Pinner // The call takes the address as a number, so the struct must not move.
	pinner.Pin(&limits)
	defer pinner.Unpin()
	_, err := windows.SetInformationJobObject(windows.Handle(j), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return os.NewSyscallError("SetInformationJobObject", err)
}

// adopt takes a process that was started suspended, so that it has no child yet, and lets it run.
func (j jobObject) adopt(process windows.Handle) error {
	if err := windows.AssignProcessToJobObject(windows.Handle(j), process); err != nil {
		return os.NewSyscallError("AssignProcessToJobObject", err)
	}
	if status, _, _ := ntResumeProcess.Call(uintptr(process)); status != 0 {
		return os.NewSyscallError("NtResumeProcess", windows.NTStatus(status))
	}
	return nil
}

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION. Its times are in units of 100 ns.
type accounting struct {
	user, kernel, _, _       int64
	_, _, activeProcesses, _ uint32
}

// query returns the zero value if it fails, which it does only for a handle that is not valid.
func query[T any](j jobObject, class int32) T {
	var info T
	var pinner runtime.Pinner
	pinner.Pin(&info)
	defer pinner.Unpin()
	_ = windows.QueryInformationJobObject(windows.Handle(j), class,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), nil)
	return info
}

func (j jobObject) isEmpty() bool {
	return query[accounting](j, windows.JobObjectBasicAccountingInformation).activeProcesses == 0
}

// usage returns the totals for all processes of the job object. peakMemory counts committed memory.
func (j jobObject) usage() (user, system time.Duration, peakMemory int64) {
	const tick = 100 * time.Nanosecond
	times := query[accounting](j, windows.JobObjectBasicAccountingInformation)
	limits := query[windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION](j, windows.JobObjectExtendedLimitInformation)
	return time.Duration(times.user) * tick, time.Duration(times.kernel) * tick, int64(limits.PeakJobMemoryUsed)
}

func (j jobObject) terminate() {
	_ = windows.TerminateJobObject(windows.Handle(j), 1) // The wait for its processes shows whether that worked.
}

// release closes the job object, and leaves its remaining processes running.
func (j jobObject) release() {
	_ = j.setLimits(0) // If this fails, they are ended.
	_ = windows.CloseHandle(windows.Handle(j))
}
