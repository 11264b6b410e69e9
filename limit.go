package allcores

import (
	"errors"

	"github.com/allcores/allcores/internal/sched"
)

// A Limit is a number of callbacks that may run at once, in all calls that are given [Within] it. It stands for
// something that the whole program shares, such as the connections to a database.
type Limit struct {
	limit *sched.Limit
}

// NewLimit returns a limit of n callbacks.
func NewLimit(n int) *Limit {
	return &Limit{limit: sched.NewLimit(n)}
}

// Within makes each callback of a call wait for a place in l. Calls get their turns item by item, so a long one does
// not keep a short one waiting. The call has as many workers as l has places, unless [Workers] or [Adaptive] allow
// fewer.
//
// A nested loop or stream is within l too, unless it has Workers, Adaptive or a Within of its own. Its callbacks then
// do not count towards l, and the callback that has made the call keeps its one place in l.
//
// A callback lends its place to the calls within l that get its context, for as long as they run. So nesting under
// one limit cannot deadlock, provided that the context is passed on. Two limits that are taken in opposite
// orders can, as two locks do.
//
// The callback is expected to wait for such a call. If it goes on beside it, after [Submit] or a go statement, the two
// use one place at the same time. So start background work before or after the limited call.
func Within(l *Limit) Option {
	return func(c *sched.Config) {
		if l == nil || l.limit == nil {
			c.Err = errors.Join(c.Err, errors.New("allcores: Within needs a limit from NewLimit"))
			return
		}
		c.RequireWorkers("NewLimit", l.limit.Size())
		c.Within = l.limit
	}
}
