package sched

import (
	"errors"
	"fmt"

	"github.com/allcores/allcores/internal/adapt"
)

// Config is what the options of one call add up to.
type Config struct {
	Workers     int               // Workers is the limit, or under Adaptive its ceiling. It is 0 for the default.
	Queue       int               // Queue is how many items a pool or stream may hold beyond one for each worker.
	Adaptive    *Adaptive         // Adaptive is nil if the limit is fixed.
	MeasureLoad func() adapt.Load // MeasureLoad is nil if Adaptive should watch this process.
	Placement   *Placement        // Placement is nil if workers are ordinary goroutines.
	Observer    Observer          // Observer is nil if nobody wants statistics.
	Within      *Limit            // Within is nil unless the call shares a limit with others.
	Err         error             // Err describes the options that had a bad value.
	NoWorkers   error             // NoWorkers is set by an option with 0 workers, and returned only if there is work.
	HasQueue    bool              // HasQueue is true if an option has set Queue.
	KeepGoing   bool
	Unordered   bool
}

// An Option changes a Config. It is a constraint so that package allcores can declare the type that users see, and
// pass a slice of that type without a copy.
type Option interface{ ~func(*Config) }

const defaultQueue = 4096

// configure fills a zero Config from the defaults and the options.
func configure[O Option](c *Config, opts []O) {
	c.Queue = defaultQueue
	for _, opt := range opts {
		if opt != nil {
			opt(c)
		}
	}
}

// Require records an error if an option's value is below the least that makes sense.
func (c *Config) Require(option string, value, least int) {
	if value < least {
		c.Err = errors.Join(c.Err, tooSmall(option, value, least))
	}
}

// RequireWorkers is Require for a number of workers.
func (c *Config) RequireWorkers(option string, workers int) {
	if workers == 0 {
		c.NoWorkers = tooSmall(option, workers, 1)
		return
	}
	c.Require(option, workers, 1)
}

// isOnlyWithoutWorkers reports whether the only fault in the options is that they allow 0 workers. Such options are
// valid for a call that has no items.
func (c *Config) isOnlyWithoutWorkers() bool {
	return c.Err == nil && c.NoWorkers != nil
}

func tooSmall(name string, value, least int) error {
	return fmt.Errorf("allcores: %s(%d): the value must be at least %d", name, value, least)
}

// EnsurePlacement gives the call a placement if it has none, which locks its workers to threads, and returns it.
func (c *Config) EnsurePlacement() *Placement {
	if c.Placement == nil {
		c.Placement = new(Placement)
	}
	return c.Placement
}
