//go:build !linux || portable

package machine

import (
	"math"

	"github.com/allcores/allcores"
)

func cpuModel() string { return "" }

// ReadUsage returns nothing.
func ReadUsage() Usage { return nil }

// CanPin says whether commands can be pinned.
const CanPin = false

// PinThread fails, because a child does not inherit its CPUs from the thread here.
func PinThread(allcores.CPUSet) error { return Unsupported("pinning a command") }

// Nice returns 0.
func Nice() int { return 0 }

// ProcessesWith finds none.
func ProcessesWith(string) []int { return nil }

// FreeMemory returns 0, for not known.
func FreeMemory() int64 { return 0 }

// FreeTasks knows of no limit.
func FreeTasks(int) int { return math.MaxInt32 }

// MemoryKills knows of none.
func MemoryKills() int64 { return 0 }
