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
		// A thread of another PID namespace is listed as 0, which to kill means the caller's own process group.
		if id, _ := strconv.Atoi(field); id > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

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

// tightestLimit returns the lowest number that a group or an ancestor has in a file, or 0 if none has one.
func tightestLimit(own cgroup.Group, file string) int64 {
	var least int64
	for group := range own.Lineage() {
		// Version 1 writes "no limit" as a number that needs all 64 bits.
		limit, err := strconv.ParseInt(strings.TrimSpace(readControl(group, file)), 10, 63)
		if err == nil && (least == 0 || limit < least) {
			least = limit
		}
	}
	return least
}
