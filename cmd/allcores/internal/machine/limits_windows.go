package machine

import (
	"math"
	"time"
)

// OpenFileLimit knows of no limit.
func OpenFileLimit() int { return math.MaxInt32 }

// ArgumentLimit returns the longest command line.
func ArgumentLimit() int { return 32 << 10 }

// ownCPUTime is not needed, since the load of the CPUs is not known here either.
func ownCPUTime() time.Duration { return 0 }
