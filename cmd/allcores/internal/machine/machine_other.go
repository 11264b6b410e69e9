//go:build !linux

package machine

import "math"

func model() string { return "" }

// ReadUsage returns nothing.
func ReadUsage() Usage { return nil }

// FreeMemory returns 0, for not known.
func FreeMemory() int64 { return 0 }

// FreeTasks knows of no limit.
func FreeTasks(int) int { return math.MaxInt32 }
