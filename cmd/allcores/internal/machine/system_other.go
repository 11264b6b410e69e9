//go:build !linux || portable

package machine

import (
	"math"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"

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

// ProcessesWith returns the processes that have an entry in their environment, as far as ps shows that.
func ProcessesWith(entry string) []int {
	if runtime.GOOS == "windows" {
		return nil // There, jobs end with the run that started them.
	}
	table, _ := exec.Command("ps", "axeww", "-o", "pid=", "-o", "command=").Output()
	var found []int
	for line := range strings.Lines(string(table)) {
		if words := strings.Fields(line); slices.Contains(words, entry) {
			pid, _ := strconv.Atoi(words[0])
			found = append(found, pid)
		}
	}
	return found
}

// FreeMemory returns 0, for not known.
func FreeMemory() int64 { return 0 }

// FreeTasks knows of no limit.
func FreeTasks(int) int { return math.MaxInt32 }

// MemoryKills knows of none.
func MemoryKills() int64 { return 0 }
