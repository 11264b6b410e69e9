//go:build linux && (amd64 || arm64)

package forkserver

// This file checks the state that the libraries' constructors have left, for faults that no single system call shows.

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

func procFile(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// openFilesOf returns what each descriptor of a process leads to.
func openFilesOf(pid int) (map[string]string, error) {
	entries, err := os.ReadDir(procFile(pid, "fd"))
	files := map[string]string{}
	for _, entry := range entries {
		// This fails only for a process that is gone, which the next step notices.
		files[entry.Name()], _ = os.Readlink(procFile(pid, "fd/"+entry.Name()))
	}
	return files, err
}

// checkProcess returns an Unfit if the open files differ from those before loading, or the process has a shadow stack.
func checkProcess(pid int, before map[string]string) error {
	now, err := openFilesOf(pid)
	if err != nil {
		return err
	}
	if !maps.Equal(now, before) {
		return Unfit{Reason: HasFiles}
	}
	status, err := os.ReadFile(procFile(pid, "status"))
	for line := range strings.Lines(string(status)) {
		// A shadow stack would not let fork return to the stub.
		if strings.HasPrefix(line, "x86_Thread_features:") && strings.Contains(line, "shstk") {
			return Unfit{Reason: HasOtherState}
		}
	}
	return err
}

// A region is a range of a process's memory.
type region struct{ start, end uint64 }

// mostLocked is how many locked regions the steps have room for.
const mostLocked = 8

// checkMappings returns an Unfit if the process has writable shared memory. Otherwise it returns the regions that are
// locked in memory, such as those that hold keys. A fork does not inherit the locks, so each child takes them again.
func checkMappings(pid int) (locked []region, err error) {
	content, err := os.ReadFile(procFile(pid, "smaps"))
	if err != nil {
		return nil, err
	}
	// A mapping's lines start with its range, and end with its flags.
	var first string
	for line := range strings.Lines(string(content)) {
		if first == "" {
			first = line
		}
		list, isLast := strings.CutPrefix(line, "VmFlags:")
		if !isLast {
			continue
		}
		const shared, mayWrite, isLocked = "sh", "mw", "lo"
		flags := strings.Fields(list)
		if slices.Contains(flags, shared) && slices.Contains(flags, mayWrite) {
			return nil, Unfit{Reason: SharesMemory}
		}
		if slices.Contains(flags, isLocked) {
			var r region
			if _, err := fmt.Sscanf(first, "%x-%x", &r.start, &r.end); err != nil {
				return nil, err
			}
			locked = append(locked, r)
		}
		if len(locked) > mostLocked {
			return nil, Unfit{Reason: HasOtherState}
		}
		first = ""
	}
	return locked, nil
}
