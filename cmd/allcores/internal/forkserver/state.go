//go:build linux && (amd64 || arm64)

package forkserver

// A fork does not pass on all of a process, and it shares some things that each fresh process would have for itself.
// This file looks for both, in what the libraries' constructors have left.

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func procFile(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// surroundings are what a copy must leave as it got them.
type surroundings struct {
	files          map[string]string
	dir            string
	group, session int
}

func surroundingsOf(pid int) (surroundings, error) {
	entries, err := os.ReadDir(procFile(pid, "fd"))
	if err != nil {
		return surroundings{}, err
	}
	s := surroundings{files: map[string]string{}}
	// These fail only for a process that is gone, which the next step notices.
	for _, entry := range entries {
		s.files[entry.Name()], _ = os.Readlink(procFile(pid, "fd/"+entry.Name()))
	}
	s.dir, _ = os.Readlink(procFile(pid, "cwd"))
	s.group, _ = unix.Getpgid(pid)
	s.session, _ = unix.Getsid(pid)
	return s, nil
}

func (s surroundings) checkUnchanged(pid int) error {
	now, err := surroundingsOf(pid)
	switch {
	case err != nil:
		return err
	case !maps.Equal(now.files, s.files):
		return Unfit{Reason: HasFiles}
	case now.dir != s.dir || now.group != s.group || now.session != s.session:
		return Unfit{Reason: HasOtherState}
	default:
		return nil
	}
}

// checkProcess refuses what the files under /proc show.
func checkProcess(pid int) error {
	for _, check := range []struct {
		file     string
		reasonIn func(line string) (Reason, bool)
	}{
		{fmt.Sprintf("task/%d/children", pid), func(string) (Reason, bool) { return HasChildren, true }},
		{"status", reasonInStatus},
		{"timers", func(string) (Reason, bool) { return HasTimers, true }},
	} {
		content, err := os.ReadFile(procFile(pid, check.file))
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(content)) {
			if reason, isUnfit := check.reasonIn(line); isUnfit {
				return Unfit{Reason: reason}
			}
		}
	}
	return nil
}

func reasonInStatus(line string) (Reason, bool) {
	name, value, _ := strings.Cut(line, ":")
	value = strings.TrimSpace(value)
	switch name {
	case "Threads":
		return HasThreads, value != "1"
	case "SigPnd", "ShdPnd":
		return HasOtherState, strings.Trim(value, "0") != ""
	case "x86_Thread_features": // A shadow stack would not let fork return to the stub.
		return HasOtherState, strings.Contains(value, "shstk")
	default:
		return 0, false
	}
}

// A region is a range of a process's memory.
type region struct{ start, end uint64 }

// mostLocked leaves out a process that has locked all its memory, since that also holds for what it maps later.
const mostLocked = 8

// checkMappings returns those that are locked in memory, as for keys. A child must lock them again.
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
		const shared, mayWrite, isLocked, notForked = "sh", "mw", "lo", "dc"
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
		if slices.Contains(flags, notForked) || len(locked) > mostLocked {
			return nil, Unfit{Reason: HasOtherState}
		}
		first = ""
	}
	return locked, nil
}

// checkIntervalTimers looks for alarm's and its kin, which /proc does not show. scratch is memory of the tracee.
func (t *tracee) checkIntervalTimers(c libc, scratch uint64) error {
	for _, timer := range []uint64{unix.ITIMER_REAL, unix.ITIMER_VIRTUAL, unix.ITIMER_PROF} {
		if _, err := t.call(c.getitimer, arguments{timer, scratch}); err != nil {
			return err
		}
		setting, err := t.read(scratch, 4*wordSize)
		if err != nil {
			return err
		}
		if slices.Max(setting) != 0 {
			return Unfit{Reason: HasTimers}
		}
	}
	return nil
}
