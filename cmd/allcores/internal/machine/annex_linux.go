//go:build !portable

package machine

// Runtimes such as Java size their heap by the memory limit of their own cgroup, and never look at its parent. So a
// quota group must repeat that limit. In version 2, a group can hand the memory controller to its children only while
// it holds no process itself. Its processes therefore wait in one more child, the annex, which shows them the same
// limits, until the last quota group has gone. All of this happens under the parent's lock.

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/allcores/allcores/cgroup"
)

const (
	annexName = groupPrefix + "annex"
	// mostMoves bounds the rounds of moving, during which processes may start others.
	mostMoves = 20
)

func isAnnex(group cgroup.Group) bool { return path.Base(group.Path) == annexName }

// openAnnex returns the parent's annex. If there is none yet, it makes one and moves the parent's processes there. It
// returns false if there is no memory limit to repeat, or the parent cannot be emptied.
func openAnnex(parent cgroup.Group) (cgroup.Group, bool) {
	annex := child(parent, annexName)
	if readControl(annex, "memory.max") != "" {
		return annex, true
	}
	isPlain := strings.TrimSpace(readControl(parent, "cgroup.type")) == "domain"
	if !isPlain || !controlHas(parent, "cgroup.controllers", "memory") || tightestLimit(parent, "memory.max") == 0 {
		return annex, false
	}
	if err := os.Mkdir(annex.Dir(), 0o755); err != nil {
		return annex, false
	}
	if err := fillAnnex(parent, annex); err != nil {
		_ = closeAnnex(annex) // The quota can still be set, in a threaded group.
		return annex, false
	}
	return annex, true
}

// fillAnnex moves the parent's processes into a new annex, and gives the annex the parent's limits.
func fillAnnex(parent, annex cgroup.Group) error {
	err := moveAllUntil(parent, annex, func() error {
		return writeControl(parent, "cgroup.subtree_control", "+cpu +memory")
	})
	if err != nil {
		return err
	}
	if err := repeatMemoryLimit(annex); err != nil {
		return err
	}
	return writeControl(annex, "cpu.max", readControl(parent, "cpu.max"))
}

// closeAnnex switches the parent's controllers off, moves the processes back, and removes the annex.
func closeAnnex(annex cgroup.Group) error {
	parent := parentOf(annex)
	if err := writeControl(parent, "cgroup.subtree_control", "-cpu -memory"); err != nil {
		return err
	}
	err := moveAllUntil(annex, parent, func() error { return os.Remove(annex.Dir()) })
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

// moveAllUntil moves all processes out of a group, and then runs a step that needs the group to be empty. It tries both
// again while the step fails with EBUSY.
func moveAllUntil(from, to cgroup.Group, step func() error) error {
	var err error
	for round := range mostMoves {
		for pid := range strings.FieldsSeq(readControl(from, "cgroup.procs")) {
			_ = writeControl(to, "cgroup.procs", pid) // It may have ended. Otherwise the step fails.
		}
		err = step()
		if !errors.Is(err, syscall.EBUSY) {
			break
		}
		time.Sleep(time.Duration(round) * time.Millisecond) // A process that is exiting cannot be moved.
	}
	return err
}

// repeatMemoryLimit writes the tightest memory limit of the group's ancestors into the group itself.
func repeatMemoryLimit(group cgroup.Group) error {
	limit := tightestLimit(parentOf(group), "memory.max")
	if limit == 0 {
		return nil
	}
	return writeControl(group, "memory.max", strconv.FormatInt(limit, 10))
}
