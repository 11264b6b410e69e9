// Package sched hands the items of loops, pools and streams to workers.
//
// Each call has a group of workers. A worker needs a slot of a limit in order to run. It takes a span of items from
// the group's source, runs the span in batches, and steals from other workers' spans when the source is empty.
//
// README.md defines these terms, states the protocol, and shows why it loses no wake-up and cannot deadlock. Read it
// first: the order of the atomic operations in this package is part of that protocol.
package sched
