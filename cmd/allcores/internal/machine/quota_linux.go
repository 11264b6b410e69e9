//go:build !portable

package machine

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cgroup"
)

const (
	// groupPrefix starts a quota group's name. The number of the process that made it follows.
	groupPrefix = "allcores-"
	// switchedSuffix ends the name if allcores has switched the parent's cpu controller on. The last such group to go
	// switches it off again.
	switchedSuffix = "-switched"
)

// NewQuotaGroup makes a group with a quota, and reads the quota back. Remove must follow.
func NewQuotaGroup(quota float64) (*QuotaGroup, error) {
	if err := CheckQuota(quota); err != nil {
		return nil, err
	}
	parent, ok := cgroup.Own("cpu")
	if !ok {
		return nil, fmt.Errorf("%w: no cpu controller is mounted", ErrNoGroup)
	}
	if isAnnex(parent) {
		parent = parentOf(parent)
	}
	if parent.V2 && !controlHas(parent, "cgroup.controllers", "cpu") {
		return nil, fmt.Errorf("%w: %s lacks the cpu controller", ErrNoGroup, parent.Dir())
	}
	group, err := newGroupIn(parent, quota)
	if err != nil && group != nil {
		return nil, errors.Join(err, group.Remove())
	}
	return group, err
}

// newGroupIn makes a quota group in parent. If it fails after making the directory, it returns the group with the
// error, and the caller must remove it.
func newGroupIn(parent cgroup.Group, quota float64) (*QuotaGroup, error) {
	unlock := lockGroup(parent)
	defer unlock()
	name := fmt.Sprintf("%s%d-*", groupPrefix, os.Getpid())
	switchesOn := parent.V2 && !controlHas(parent, "cgroup.subtree_control", "cpu")
	if switchesOn || slices.ContainsFunc(children(parent), isSwitched) {
		name += switchedSuffix
	}
	removeOrphans(parent)
	dir, err := os.MkdirTemp(parent.Dir(), name)
	if err != nil {
		return nil, fmt.Errorf("%w: cannot write to %s: %w", ErrNoGroup, parent.Dir(), errors.Unwrap(err))
	}
	group := &QuotaGroup{Group: child(parent, path.Base(dir)), Home: parent}
	if parent.V2 {
		err = group.enableControllers()
	}
	if err == nil {
		err = group.setQuota(quota)
	}
	if err != nil {
		return group, fmt.Errorf("%w: %w", ErrNoGroup, err)
	}
	return group, nil
}

func isSwitched(group cgroup.Group) bool { return strings.HasSuffix(group.Path, switchedSuffix) }

// enableControllers makes the parent hand its controllers to the group, in version 2. A parent that holds processes,
// unless it is the root, can hand a controller only to threaded children. So either its processes move to the annex, or
// the group becomes threaded.
func (g *QuotaGroup) enableControllers() error {
	parent := parentOf(g.Group)
	if annex, isOpen := openAnnex(parent); isOpen {
		g.Home = annex
		return repeatMemoryLimit(g.Group)
	}
	if !isRoot(parent) {
		if err := writeControl(g.Group, "cgroup.type", "threaded"); err != nil {
			return err
		}
	}
	return writeControl(parent, "cgroup.subtree_control", "+cpu")
}

func (g *QuotaGroup) setQuota(quota float64) error {
	// A command that runs as another user must still be able to read its limit.
	if err := os.Chmod(g.Dir(), 0o755); err != nil {
		return err
	}
	period := QuotaPeriod.Microseconds()
	allowance := int64(math.Round(quota * float64(period)))
	write := g.writeQuotaV1
	if g.V2 {
		write = g.writeQuotaV2
	}
	if err := write(allowance, period); err != nil {
		return err
	}
	if got := g.Quota(); math.Abs(got-quota) > 1e-5 {
		return fmt.Errorf("%s was given a quota of %g CPUs, but reports %g", g.Dir(), quota, got)
	}
	return nil
}

func (g *QuotaGroup) writeQuotaV1(allowance, period int64) error {
	if err := writeControl(g.Group, "cpu.cfs_period_us", fmt.Sprint(period)); err != nil {
		return err
	}
	return writeControl(g.Group, "cpu.cfs_quota_us", fmt.Sprint(allowance))
}

func (g *QuotaGroup) writeQuotaV2(allowance, period int64) error {
	return writeControl(g.Group, "cpu.max", fmt.Sprint(allowance, period))
}

// Enter moves this process into the group, so that its children start there. That works on both versions of cgroups
// and needs no clone3, which some containers refuse.
func (g *QuotaGroup) Enter() error { return writeControl(g.Group, "cgroup.procs", "0") }

// Leave moves this process back.
func (g *QuotaGroup) Leave() error { return writeControl(g.Home, "cgroup.procs", "0") }

// IsEmpty reports whether nothing runs in the group.
func (g *QuotaGroup) IsEmpty() bool { return len(threads(g.Group)) == 0 }

// Remove ends whatever still runs in the group, as the end of a container does, and removes it.
func (g *QuotaGroup) Remove() error {
	if own, _ := cgroup.Own("cpu"); own == g.Group {
		if err := g.Leave(); err != nil {
			return err
		}
	}
	err := removeGroup(g.Group)
	if g.V2 {
		return errors.Join(err, g.restoreParent())
	}
	return err
}

// restoreParent undoes enableControllers, unless another group still needs the controllers.
func (g *QuotaGroup) restoreParent() error {
	parent := parentOf(g.Group)
	unlock := lockGroup(parent)
	defer unlock()
	removeOrphans(parent)
	needsController := func(sibling cgroup.Group) bool { return !isAnnex(sibling) && sibling.Quota() > 0 }
	if slices.ContainsFunc(children(parent), needsController) {
		return nil
	}
	if isAnnex(g.Home) {
		return closeAnnex(g.Home)
	}
	if isSwitched(g.Group) {
		// This fails while another program's group uses the controller, which then has to stay.
		_ = writeControl(parent, "cgroup.subtree_control", "-cpu")
	}
	return nil
}

// removeOrphans removes the empty groups of allcores processes that were killed outright.
func removeOrphans(parent cgroup.Group) {
	for _, group := range children(parent) {
		var owner int
		if _, err := fmt.Sscanf(path.Base(group.Path), groupPrefix+"%d-", &owner); err != nil {
			continue
		}
		if err := unix.Kill(owner, 0); errors.Is(err, unix.ESRCH) {
			_ = os.Remove(group.Dir()) // It fails while anything runs there.
		}
	}
}
