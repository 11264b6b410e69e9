package machine

import (
	"errors"
	"fmt"

	"github.com/allcores/allcores/cgroup"
)

// ErrNoGroup is the cause when this process has no cgroup in which it may set a quota.
var ErrNoGroup = errors.New("this user has no cgroup in which to set a quota")

// A QuotaGroup is a new cgroup with a quota. It lies inside the process's own, so all inherited limits still hold.
// Another process can remove it, given these fields.
type QuotaGroup struct {
	cgroup.Group
	// Home is where a process goes when it leaves the group.
	Home cgroup.Group
}

// CheckQuota refuses a quota above the one that this process already has, since it could not be used in full.
func CheckQuota(quota float64) error {
	inherited := ReadBudget()
	if inherited.Quota > 0 && quota > inherited.Quota {
		return fmt.Errorf("a quota of %g CPUs exceeds the inherited %g, set by %s",
			quota, inherited.Quota, inherited.SetBy.Dir())
	}
	return nil
}
