//go:build !linux || !(amd64 || arm64)

package forkserver

import (
	"context"
	"time"
)

// A Copy is a loaded program. This system has none.
type Copy struct{}

// LoadTime is always 0.
func LoadTime(context.Context, Program) time.Duration { return 0 }

// Load always fails.
func Load(context.Context, Program) (*Copy, error) { return nil, Unfit{Reason: OtherSystem} }

// Fits is never called.
func (*Copy) Fits([]string) bool { return false }

// IsStale is never called.
func (*Copy) IsStale() bool { return true }

// Fork is never called.
func (*Copy) Fork([]string, []uintptr) (int, error) { return 0, Unfit{Reason: OtherSystem} }

// Close is never called.
func (*Copy) Close() {}
