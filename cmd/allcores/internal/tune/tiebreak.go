package tune

// Among settings that are equally fast, the one that uses the fewest resources wins. Otherwise noise would choose
// between 4 workers and 64, and choose differently each time.

import (
	"math"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// maxTieLoss is how much worse than the leader a setting may look, and still win by using less.
const maxTieLoss = 0.015

// BreakTie returns the setting that uses the fewest resources among those that tie with ranked[0]. A setting for which
// isBehind is true never ties.
func (r *Record) BreakTie(model *Model, ranked []*Setting, isBehind func(*Setting) bool) *Setting {
	leader := ranked[0]
	choice := leader
	for _, s := range ranked[1:] {
		difference := model.Difference(s, leader)
		// The noisier the samples, the less a setting may seem to lose, as its true loss must stay within Tolerance.
		allowedLoss := max(maxTieLoss/3, min(maxTieLoss, Tolerance-1.5*difference.StandardError))
		if difference.Size <= allowedLoss && !isBehind(s) && r.usesLess(s, choice) {
			choice = s
		}
	}
	return choice
}

// usesLess compares quota, then workers, then CPU time, and then how many axes are off their default.
func (r *Record) usesLess(a, b *Setting) bool {
	x, y := r.usageOf(a), r.usageOf(b)
	switch {
	case x.quota != y.quota:
		return x.quota < y.quota
	case x.workers != y.workers:
		return x.workers < y.workers
	case cpuTimesDiffer(x.cpuTime, y.cpuTime):
		return x.cpuTime < y.cpuTime
	default:
		return x.changedAxes < y.changedAxes
	}
}

// cpuTimesDiffer reports whether two CPU times differ by at least 10% and 5 ms. The kernel counts CPU time coarsely,
// so a smaller difference means nothing.
func cpuTimesDiffer(a, b float64) bool { return math.Abs(a-b) >= max(0.1*max(a, b), 0.005) }

type usage struct {
	quota       float64
	workers     float64
	cpuTime     float64
	changedAxes int
}

func (r *Record) usageOf(s *Setting) usage {
	u := usage{workers: 1, cpuTime: s.MedianOf(Sample.CPUTime)}
	for _, axis := range r.Sweeps[s.Sweep].Axes {
		value := s.Params[axis.Name]
		if value != axis.Default {
			u.changedAxes++
		}
		switch {
		case axis.Kind == space.Quota:
			u.quota = r.amount(value)
		case axis.CountsWorkers():
			u.workers *= r.amount(value)
		}
	}
	return u
}

// amount reads a number of CPUs or workers. "none", "auto" and 0 all tend to mean every CPU.
func (r *Record) amount(value string) float64 {
	number, err := strconv.ParseFloat(value, 64)
	if err != nil || number <= 0 {
		return float64(len(r.Machine.Allowed))
	}
	return number
}
