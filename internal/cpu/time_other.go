//go:build !unix && !windows

package cpu

import "time"

// ProcessTime returns 0, since this system does not tell how much CPU time a process has used.
func ProcessTime() time.Duration {
	return 0
}
