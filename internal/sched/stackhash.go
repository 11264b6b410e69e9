package sched

// A writer is fastest if it keeps to one shard, whose memory then stays in its CPU's cache. Go gives a goroutine no
// identity to choose a shard by. But goroutines have separate stacks, so a hash of a local variable's address sends
// most of them to different shards. A stack can move, which only changes the choice.
//
// If every writer tried the shards in order, an unordered stream of tiny items would take 1.7 times as long, and a
// pool with 8 submitters 1.1 times.

import "unsafe"

// reseedEvery makes only about one collision in so many change a queue's seed, since every writer reads that.
const reseedEvery = 64

// preferredShard returns the index of the shard that the calling goroutine should try first.
func preferredShard(seed uint32, shards int) int {
	const (
		stackShift = 11 // The smallest stack has 2 kB, so the lower bits do not tell stacks apart.
		// Multiplying by a large odd number mixes the lower bits into the upper ones.
		stackMixer = 0x9E3779B1
		seedMixer  = 0x85EBCA6A // This one is even, so that adding 1 to its multiples gives odd numbers.
	)
	var onStack byte
	stack := uint32(uintptr(unsafe.Pointer(&onStack)) >> stackShift)
	hash := stack * stackMixer * (seed*seedMixer + 1)
	// This scales the hash to the number of shards, by its upper bits and without a division.
	return int(uint64(hash) * uint64(shards) >> 32)
}
