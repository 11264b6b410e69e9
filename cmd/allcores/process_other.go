//go:build !linux || portable

package main

import "github.com/allcores/allcores/cmd/allcores/internal/machine"

// AdoptOrphans implements executor.Host.
func (*host) AdoptOrphans(func() error) error { return machine.Unsupported("adopting orphans") }
