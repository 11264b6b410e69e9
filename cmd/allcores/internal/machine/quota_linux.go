package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cgroup"
)

// groupPrefix starts a quota group's name. The number of the process that made it follows.
const groupPrefix = "allcores-"

// NewQuotaGroup makes a group with a quota, and reads the quota back. Remove must follow.
func NewQuotaGroup(quota float64) (*QuotaGroup, error) {
	inherited := ReadBudget()
	if inherited.Quota > 0 && quota > inherited.Quota {
		return nil, fmt.Errorf("a quota of %g CPUs exceeds the inherited %g, set by %s",
			quota, inherited.Quota, inherited.SetBy.Dir())
	}
	parent, ok := cgroup.Own("cpu")
	if !ok {
		return nil, fmt.Errorf("%w: no cpu controller is mounted", ErrNoGroup)
	}
	if parent.V2 && !slices.Contains(strings.Fields(readControl(parent, "cgroup.controllers")), "cpu") {
		return nil, fmt.Errorf("%w: %s lacks the cpu controller", ErrNoGroup, parent.Dir())
	}
	unlock := lockGroup(parent)
	removeOrphans(parent)
	dir, err := os.MkdirTemp(parent.Dir(), fmt.Sprintf("%s%d-", groupPrefix, os.Getpid()))
	unlock()
	if err != nil {
		return nil, fmt.Errorf("%w: cannot write to %s: %w", ErrNoGroup, parent.Dir(), errors.Unwrap(err))
	}
	group := &QuotaGroup{Group: child(parent, path.Base(dir)), parent: parent}
	if err := group.setQuota(quota); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrNoGroup, err), group.Remove())
	}
	return group, nil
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
		return fmt.Errorf("%s took a quota of %g but shows %g", g.Dir(), quota, got)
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
	// A group that holds processes can hand a controller only to threaded children. The root is exempt.
	if !isRoot(g.parent) {
		if err := writeControl(g.Group, "cgroup.type", "threaded"); err != nil {
			return err
		}
	}
	if err := writeControl(g.parent, "cgroup.subtree_control", "+cpu"); err != nil {
		return err
	}
	return writeControl(g.Group, "cpu.max", fmt.Sprint(allowance, period))
}

// Enter moves this process into the group, so that its children start there. That works on both versions of cgroups
// and needs no clone3, which some containers refuse.
func (g *QuotaGroup) Enter() error { return writeControl(g.Group, "cgroup.procs", "0") }

// Leave moves this process back.
func (g *QuotaGroup) Leave() error { return writeControl(g.parent, "cgroup.procs", "0") }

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
	if g.V2 && !isRoot(g.parent) {
		unlock := lockGroup(g.parent)
		defer unlock()
		// While the parent has other children, switching the controller off would take their quotas away.
		if len(children(g.parent)) == 0 {
			_ = writeControl(g.parent, "cgroup.subtree_control", "-cpu") // It fails where it was never switched on.
		}
	}
	return err
}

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
