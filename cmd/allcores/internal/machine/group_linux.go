//go:build !portable

package machine

// This file has the basic operations on a cgroup.

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allcores/allcores/cgroup"
	"golang.org/x/sys/unix"
)

// removeGroup removes a group. While the group is busy, it kills what runs there, removes the groups inside it, and
// tries again, for some seconds.
func removeGroup(group cgroup.Group) error {
	var err error
	for pause := time.Millisecond; pause < 5*time.Second; pause *= 2 {
		err = os.Remove(group.Dir())
		if !errors.Is(err, unix.EBUSY) {
			break
		}
		for _, id := range threads(group) {
			_ = unix.Kill(id, unix.SIGKILL) // It may have ended already.
		}
		for _, inner := range children(group) {
			_ = removeGroup(inner) // The next round shows whether it worked.
		}
		time.Sleep(pause)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// lockGroup keeps other allcores processes from adding a child to the group.
func lockGroup(group cgroup.Group) (unlock func()) {
	dir, err := os.Open(group.Dir())
	if err != nil {
		return func() {}
	}
	_ = unix.Flock(int(dir.Fd()), unix.LOCK_EX) // Both cgroup file systems support it.
	return func() { _ = dir.Close() }
}

func threads(group cgroup.Group) []int {
	file := "tasks"
	if group.V2 {
		file = "cgroup.threads"
	}
	var ids []int
	for field := range strings.FieldsSeq(readControl(group, file)) {
		// A thread of another PID namespace is listed as 0, and kill(0) would signal our own process group.
		if id, _ := strconv.Atoi(field); id > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

// isRoot reports whether a group is the root of version 2, the only group there without the file cgroup.type.
func isRoot(group cgroup.Group) bool { return readControl(group, "cgroup.type") == "" }

func child(parent cgroup.Group, name string) cgroup.Group {
	parent.Path = path.Join(parent.Path, name)
	return parent
}

func children(parent cgroup.Group) []cgroup.Group {
	var groups []cgroup.Group
	entries, _ := os.ReadDir(parent.Dir())
	for _, entry := range entries {
		if entry.IsDir() {
			groups = append(groups, child(parent, entry.Name()))
		}
	}
	return groups
}

func writeControl(group cgroup.Group, file, value string) error {
	return os.WriteFile(group.Dir()+"/"+file, []byte(value), 0o644)
}

func parentOf(group cgroup.Group) cgroup.Group {
	group.Path = path.Dir(group.Path)
	return group
}

func controlHas(group cgroup.Group, file, word string) bool {
	return slices.Contains(strings.Fields(readControl(group, file)), word)
}

// readNumber returns the number in one of a group's files. It returns false if the file is missing or says "no limit".
func readNumber(group cgroup.Group, file string) (int64, bool) {
	// Version 2 writes "no limit" as "max". Version 1 writes a number that needs all 64 bits, and so fails to parse
	// too.
	number, err := strconv.ParseInt(strings.TrimSpace(readControl(group, file)), 10, 63)
	return number, err == nil
}

// tightestLimit returns the lowest number that a group or an ancestor has in a file, or 0 if none has one.
func tightestLimit(own cgroup.Group, file string) int64 {
	var least int64
	for group := range own.Lineage() {
		limit, ok := readNumber(group, file)
		if ok && (least == 0 || limit < least) {
			least = limit
		}
	}
	return least
}
