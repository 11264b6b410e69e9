package machine

import "math"

// OpenFileLimit knows of no limit.
func OpenFileLimit() int { return math.MaxInt32 }

// ArgumentLimit returns the longest command line.
func ArgumentLimit() int { return 32 << 10 }
