package tune

// A comparison is a tuning whose settings are whole commands. Its question is not which is best, but how each
// compares with the first, the baseline: in time, in memory and in output. A gate turns that into a pass or a failure.

import (
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

// A Gate is what a comparison demands of each command. The zero Gate demands only that all of them work.
type Gate struct {
	SameOutput bool `json:"same_output,omitempty"`
	// These are shares, such as 0.05 for 5%, or nil for no limit.
	MaxSlowdown     *float64 `json:"max_slowdown,omitempty"`
	MaxMemoryGrowth *float64 `json:"max_memory_growth,omitempty"`
}

// HasLimit reports whether the gate limits time or memory.
func (g Gate) HasLimit() bool { return g.MaxSlowdown != nil || g.MaxMemoryGrowth != nil }

// A Ruling says whether a demand is met. A worse ruling is larger, so max combines several into one.
type Ruling int

// The rulings.
const (
	NotAsked Ruling = iota
	Met
	Undecided
	Broken
)

// A Growth is how many times more of something a command takes than the baseline.
type Growth struct {
	// Ratio compares a typical run of each. Its Value is 0 if it is not known.
	stats.Ratio
	// OfMeans is the ratio of the means. Unlike Ratio, it shows a few very slow runs.
	OfMeans float64
}

// Against rules on a limit, which may be nil.
func (g Growth) Against(limit *float64) Ruling {
	switch {
	case limit == nil:
		return NotAsked
	case g.Value == 0:
		return Undecided
	case g.Low > 1+*limit:
		return Broken
	case g.High <= 1+*limit && g.OfMeans <= 1+*limit:
		return Met
	default:
		return Undecided
	}
}

// Differs reports whether the ratio is proven not to be 1.
func (g Growth) Differs() bool { return g.Value != 0 && (g.Low > 1 || g.High < 1) }

// A Likeness is how a command's stdout compares with the baseline's.
type Likeness int

// The likenesses.
const (
	Unseen    Likeness = iota // --output sent stdout where allcores does not read it.
	Unsteady                  // The baseline's stdout differs from run to run.
	Empty                     // Neither printed anything.
	Same                      // Every sample of both printed the same.
	Different                 // Some sample printed something else.
)

// A Rival is a command that is compared with the baseline.
type Rival struct {
	*Setting
	Time, Memory Growth
	Output       Likeness
	// EndsDifferently is true if its exit codes differ from the baseline's. That can happen only with --ignore-failure.
	EndsDifferently bool
}

// A Comparison is the answer to a record that has a gate.
type Comparison struct {
	Gate
	Baseline *Setting
	// Rivals has the usable commands, if the baseline is usable too.
	Rivals []Rival
	Ruling Ruling
}

// Comparison compares each command with the first.
func (r *Results) Comparison() Comparison {
	c := Comparison{Gate: *r.Gate, Baseline: r.Settings[0]}
	times := r.contests[0].evidence
	memory := r.memoryEvidence()
	for _, s := range r.Settings {
		switch {
		case s.HasFailed():
			c.Ruling = Broken
		case !s.Usable():
			c.Ruling = max(c.Ruling, Undecided)
		case s != c.Baseline && c.Baseline.Usable():
			rival := Rival{
				Setting:         s,
				Time:            timeGrowth(times, s, c.Baseline),
				Memory:          memoryGrowth(memory, s, c.Baseline),
				Output:          likeness(s, c.Baseline),
				EndsDifferently: !slices.Equal(s.ExitCodes(), c.Baseline.ExitCodes()),
			}
			c.Rivals = append(c.Rivals, rival)
			c.Ruling = max(c.Ruling, c.OnTime(rival), c.OnMemory(rival), c.OnOutput(rival), c.OnStatus(rival))
		}
	}
	return c
}

// OnTime rules on a rival's time.
func (g Gate) OnTime(r Rival) Ruling { return r.Time.Against(g.MaxSlowdown) }

// OnMemory rules on a rival's memory.
func (g Gate) OnMemory(r Rival) Ruling { return r.Memory.Against(g.MaxMemoryGrowth) }

// OnOutput rules on a rival's stdout. Empty output proves nothing, since the commands must then write their results
// somewhere else.
func (g Gate) OnOutput(r Rival) Ruling {
	switch {
	case !g.SameOutput:
		return NotAsked
	case r.Output == Same:
		return Met
	case r.Output == Different:
		return Broken
	default:
		return Undecided
	}
}

// OnStatus keeps a command from passing a gate by giving up early.
func (g Gate) OnStatus(r Rival) Ruling {
	if r.EndsDifferently && (g.SameOutput || g.HasLimit()) {
		return Broken
	}
	return NotAsked
}

func timeGrowth(e Evidence, s, baseline *Setting) Growth {
	if !e.All.Logarithmic() {
		return Growth{}
	}
	return Growth{Ratio: e.Ratio(s, baseline), OfMeans: ratioOfMeans(s, baseline, Sample.WallTime)}
}

// memoryEvidence is the contest's evidence, with each sample's peak memory for its value.
func (r *Results) memoryEvidence() Evidence {
	var all []stats.Series[*Setting]
	for _, s := range r.Settings {
		series := stats.Series[*Setting]{Key: s, Values: s.Collect(Sample.Memory), Excluded: s.HasFailed()}
		for _, sample := range s.Samples {
			series.Rounds = append(series.Rounds, sample.Round)
		}
		all = append(all, series)
	}
	e := r.contests[0].evidence
	e.All = stats.Fit(all, false)
	e.proving = e.All
	return e
}

func memoryGrowth(e Evidence, s, baseline *Setting) Growth {
	if !e.All.Logarithmic() { // Some peak is not known.
		return Growth{}
	}
	center := e.All.Distance(s.MedianOf(Sample.Memory), baseline.MedianOf(Sample.Memory))
	ratio := e.Interval(s, baseline).Around(center).Ratio()
	return Growth{Ratio: ratio, OfMeans: ratioOfMeans(s, baseline, Sample.Memory)}
}

func ratioOfMeans(s, baseline *Setting, measure func(Sample) float64) float64 {
	return stats.Mean(s.Collect(measure)) / stats.Mean(baseline.Collect(measure))
}

func likeness(s, baseline *Setting) Likeness {
	expected, isSteady := baseline.SteadyOutput()
	actual, rivalIsSteady := s.SteadyOutput()
	switch {
	case expected == Output{} || actual == Output{}:
		return Unseen
	case !isSteady:
		return Unsteady
	case !rivalIsSteady || actual != expected:
		return Different
	case expected.Bytes == 0:
		return Empty
	default:
		return Same
	}
}

// Ratio returns how many times worse one usable setting of a contest is than another. Its Value is 0 if some values
// are not positive.
func (c *Contest) Ratio(s, other *Setting) stats.Ratio {
	if !c.evidence.All.Logarithmic() {
		return stats.Ratio{}
	}
	return c.evidence.Ratio(s, other)
}

// CouldDifferBy reports whether the model leaves room for a difference of some size between two usable settings.
// That is no proof either way. It only says whether more samples are worth taking.
func (c *Contest) CouldDifferBy(a, b *Setting, size float64) bool {
	const risk = 0.025
	model := c.evidence.All
	return !model.Difference(a, b).Exceeds(-size, risk) || !model.Difference(b, a).Exceeds(-size, risk)
}
