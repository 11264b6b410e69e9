package main

import "golang.org/x/sys/unix"

// AdoptOrphans implements executor.Host.
func (*host) AdoptOrphans(f func() error) error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	defer unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) //nolint:errcheck // The same call has just worked.
	return f()
}
