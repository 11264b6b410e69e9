package compare

// Two saved results were not interleaved, so their samples have no partners. They are compared as benchstat does it,
// by a rank-sum test.

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/sampler"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

// A Shift is how a median has changed.
type Shift struct {
	Old, New float64
	// P is the chance of such a difference between equal things.
	P        float64
	IsProven bool
	// CouldProve is false if there are too few samples to prove any difference.
	CouldProve bool
}

// A Match is a setting that both results have.
type Match struct {
	Old, New *tune.Setting
	// These are zero unless the two are comparable.
	Value, Memory Shift
}

// IsComparable is false if one has failed, or has ended in another way and so has done other work.
func (m Match) IsComparable() bool {
	return m.Old.Usable() && m.New.Usable() && slices.Equal(m.Old.ExitCodes(), m.New.ExitCodes())
}

// Saved is how one tuning, comparison or experiment has changed between two files.
type Saved struct {
	Old, New         *tune.Results
	Matches          []Match
	OnlyOld, OnlyNew []*tune.Setting
}

// MatchSaved matches the experiments of two files by name, and their settings by their values.
func MatchSaved(oldFile, newFile []*tune.Results) ([]*Saved, error) {
	var all []*Saved
	matches := 0
	for _, old := range oldFile {
		at := slices.IndexFunc(newFile, func(r *tune.Results) bool { return experimentName(r) == experimentName(old) })
		if at < 0 {
			continue
		}
		if err := convert(newFile[at], old.Objective); err != nil {
			return nil, err
		}
		saved := match(old, newFile[at])
		matches += len(saved.Matches)
		all = append(all, saved)
	}
	if matches == 0 {
		return nil, errors.New("they have no setting in common: for commands, compare -n gives them the same name")
	}
	for _, saved := range all {
		for i := range saved.Matches {
			saved.Matches[i].test(tune.ClaimRisk / float64(matches))
		}
	}
	return all, nil
}

// convert changes the samples of r to the objective's unit. It fails if r measures something else.
func convert(r *tune.Results, objective tune.Objective) error {
	factor, isConvertible := sampler.Conversion(r.Objective.Unit, objective.Unit)
	if !isConvertible {
		return fmt.Errorf("their units are %q and %q, which cannot be converted", objective.Unit, r.Objective.Unit)
	}
	r.Objective.Unit = objective.Unit
	if r.Objective != objective {
		return fmt.Errorf("they measure different things: %s, and %s", objective.Name, r.Objective.Name)
	}
	for _, s := range r.Settings {
		s.Median *= factor
		for i := range s.Samples {
			s.Samples[i].Value *= factor
		}
	}
	return nil
}

func experimentName(r *tune.Results) string {
	if r.Experiment == nil {
		return ""
	}
	return r.Experiment.Name
}

func match(old, now *tune.Results) *Saved {
	saved := &Saved{Old: old, New: now}
	keyOf := func(s *tune.Setting) string {
		if len(old.Settings) == 1 && len(now.Settings) == 1 {
			return "" // One command is compared with one, whatever they are called.
		}
		return fmt.Sprintf("%d %q", s.Sweep, s.Params)
	}
	unmatched := map[string]*tune.Setting{}
	for _, s := range now.Settings {
		unmatched[keyOf(s)] = s
	}
	for _, s := range old.Settings {
		partner := unmatched[keyOf(s)]
		if partner == nil {
			saved.OnlyOld = append(saved.OnlyOld, s)
			continue
		}
		delete(unmatched, keyOf(s))
		saved.Matches = append(saved.Matches, Match{Old: s, New: partner})
	}
	for _, key := range slices.Sorted(maps.Keys(unmatched)) {
		saved.OnlyNew = append(saved.OnlyNew, unmatched[key])
	}
	return saved
}

func (m *Match) test(risk float64) {
	if !m.IsComparable() {
		return
	}
	m.Value = newShift(m.Old.Collect(m.Old.Corrected), m.New.Collect(m.New.Corrected), risk)
	m.Memory = newShift(m.Old.Collect(tune.Sample.Memory), m.New.Collect(tune.Sample.Memory), risk)
	m.Memory.IsProven = m.Memory.IsProven && m.Memory.Old > 0 && m.Memory.New > 0 &&
		tune.IsMuchMoreMemory(max(m.Memory.Old, m.Memory.New), min(m.Memory.Old, m.Memory.New))
}

func newShift(old, now []float64, risk float64) Shift {
	shift := Shift{Old: stats.Median(old), New: stats.Median(now)}
	thresholds := &benchmath.Thresholds{CompareAlpha: risk}
	oldSample, newSample := benchmath.NewSample(old, thresholds), benchmath.NewSample(now, thresholds)
	shift.P = benchmath.AssumeNothing.Compare(oldSample, newSample).P
	shift.IsProven = shift.P < risk && shift.Old != shift.New

	// The least possible p comes from two series that do not overlap. Of all the ways to merge the series, two do that.
	leastP := 2.0
	for i := range min(len(old), len(now)) {
		leastP *= float64(i+1) / float64(len(old)+len(now)-i)
	}
	shift.CouldProve = leastP < risk
	return shift
}

// MeanRatio returns the geometric mean of new over old, or 0 if some value is not positive.
func (s *Saved) MeanRatio() float64 {
	var logs []float64
	for _, m := range s.Matches {
		if !m.IsComparable() {
			continue
		}
		if m.Value.Old <= 0 || m.Value.New <= 0 {
			return 0
		}
		logs = append(logs, math.Log(m.Value.New/m.Value.Old))
	}
	return math.Exp(stats.Mean(logs))
}

// IsSameMachine reports whether two results were taken on the same hardware, and the same share of it.
func IsSameMachine(a, b machine.Description) bool {
	return a.System == b.System && a.Model == b.Model && a.Logical == b.Logical && a.Cores == b.Cores &&
		a.Sockets == b.Sockets && a.Nodes == b.Nodes && a.Quota == b.Quota && len(a.Allowed) == len(b.Allowed)
}
