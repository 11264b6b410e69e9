// Package sched hands work to workers. README.md states the protocol and why it cannot deadlock.
package sched

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores/internal/adapt"
	"github.com/allcores/allcores/internal/cpu"
)

// Config is what the options of one call add up to.
type Config struct {
	Workers     int // 0 for the default
	Queue       int
	Adaptive    *Adaptive
	MeasureLoad func() adapt.Load
	Placement   *Placement
	Observer    Observer
	Err         error // from an option with a bad value
	KeepGoing   bool
	Unordered   bool
}

// An Option changes a Config.
type Option interface{ ~func(*Config) }

const defaultQueue = 4096

func configure[O Option](c *Config, opts []O) {
	c.Queue = defaultQueue
	for _, opt := range opts {
		if opt != nil {
			opt(c)
		}
	}
}

// Require records an error unless an option's value is at least least.
func (c *Config) Require(option string, value, least int) {
	if value < least {
		c.Err = errors.Join(c.Err, fmt.Errorf("allcores: %s(%d): the value must be at least %d", option, value, least))
	}
}

// Place returns the placement for an option to change.
func (c *Config) Place() *Placement {
	if c.Placement == nil {
		c.Placement = new(Placement)
	}
	return c.Placement
}

var epoch = time.Now()

// clock reads only the monotonic clock, at half the cost of time.Now.
func clock() time.Duration { return time.Since(epoch) }

type cachedBudget struct {
	workers  int
	capacity float64
	readAt   time.Duration
}

var lastBudget atomic.Pointer[cachedBudget]

func budget(now time.Duration) *cachedBudget {
	b := lastBudget.Load()
	// Abs, because testing/synctest has a clock of its own, far in the past.
	if b == nil || (now-b.readAt).Abs() > time.Second {
		fresh := cpu.ReadBudget()
		b = &cachedBudget{workers: fresh.Workers(), capacity: fresh.Capacity(), readAt: now}
		lastBudget.Store(b)
	}
	return b
}

func defaultWorkers(now time.Duration) int { return min(runtime.GOMAXPROCS(0), budget(now).workers) }
