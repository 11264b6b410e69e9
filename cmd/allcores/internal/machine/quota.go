package machine

import (
	"errors"

	"github.com/allcores/allcores/cgroup"
)

// ErrNoGroup is the cause when this process has no cgroup in which it may set a quota.
var ErrNoGroup = errors.New("this user has no cgroup in which to set a quota")

// A QuotaGroup is a new cgroup with a quota. It lies inside the process's own, so all inherited limits still hold.
type QuotaGroup struct {
	cgroup.Group
	parent cgroup.Group
}
