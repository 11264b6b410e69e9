package store

import "math"

// Room is an amount of space on a file system. An unknown amount is math.MaxInt64.
type Room struct{ Bytes, Files int64 }

var unknownRoom = Room{Bytes: math.MaxInt64, Files: math.MaxInt64}
