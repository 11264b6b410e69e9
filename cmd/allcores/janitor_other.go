//go:build !linux || portable

package main

import "github.com/allcores/allcores/cmd/allcores/internal/machine"

// Only Linux has quota groups, and so something to remove.

//nolint:unused // Windows has no caller.
func startJanitor(*machine.QuotaGroup) error { return machine.Unsupported("a CPU quota") }

func runIfJanitor([]string) (isJanitor bool, err error) { return false, nil }
