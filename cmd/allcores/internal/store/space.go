package store

import "math"

// Room is an amount of space on a file system. What is not known counts as very much.
type Room struct{ Bytes, Files int64 }

var unknownRoom = Room{Bytes: math.MaxInt64, Files: math.MaxInt64}
