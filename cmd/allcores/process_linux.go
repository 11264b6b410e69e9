//go:build !portable

package main

import (
	"sync"

	"golang.org/x/sys/unix"
)

// adoptions counts the calls of AdoptOrphans that are under way, since the setting is one for the whole process.
var adoptions struct {
	sync.Mutex
	count int
}

// AdoptOrphans implements executor.Host.
func (*host) AdoptOrphans(f func() error) error {
	if err := countAdoption(1); err != nil {
		return err
	}
	defer countAdoption(-1) //nolint:errcheck // The same call has just worked.
	return f()
}

func countAdoption(change int) error {
	adoptions.Lock()
	defer adoptions.Unlock()
	count := adoptions.count + change
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, uintptr(min(1, count)), 0, 0, 0); err != nil {
		return err
	}
	adoptions.count = count
	return nil
}
