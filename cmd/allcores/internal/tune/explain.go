package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/internal/cpu"
)

// evidentGap is too large to call no difference, even where it is not proven.
const evidentGap = 0.25

// An Explanation is a contest's result in plain sentences.
type Explanation struct {
	Verdict string
	Command string // the winner's; empty if there is none
	Details []string
}

// Explain says who won a contest, by how much, and why.
func (r *Results) Explain(c *Contest) Explanation {
	sweep, winner, scope := r.Sweeps[c.Sweep], c.Winner(), ""
	if separate := sweep.separate(); separate.size() > 1 {
		scope = " for " + separate.Label(c.Shared)
	}
	if winner == nil {
		if c.Ranked[0].Standing == Untried {
			return Explanation{Verdict: "No sample was finished" + scope + "."}
		}
		return Explanation{Verdict: "No setting worked" + scope + "."}
	}
	label := func(s *Setting) string { return sweep.competing().Label(s.Params) }
	e := Explanation{Command: winner.Command}
	var tied, unclear []string
	reason := "uses no more"
	for _, s := range c.Ranked {
		switch s.Standing {
		case Tied:
			if tied = append(tied, label(s)); r.usesLess(s, winner) {
				reason = "is chosen for its slight lead"
			}
		case Unclear:
			unclear = append(unclear, label(s))
		}
	}
	value, scaled := r.Objective.Show(winner.Median), sweep.competing().Axes
	switch usable := len(c.all.levels); {
	case len(c.Ranked) == 1:
		e.Verdict = fmt.Sprintf("The %s%s is %s.", r.Objective.Name, scope, value)
		return e
	case usable > 1 && (c.all.df == 0 || len(tied)+len(unclear) == usable-1 && c.Ranked[1].Gap > evidentGap):
		e.Verdict = fmt.Sprintf("Too few samples to tell%s; %s leads with %s.", scope, label(winner), value)
		return e
	case usable > 1 && len(tied)+len(unclear) == usable-1:
		e.Verdict = fmt.Sprintf("No measurable difference%s between the %d settings. Take %s, at %s.", scope, usable, label(winner), value)
		scaled = nil
	default:
		e.Verdict = fmt.Sprintf("Best%s: %s, at %s.", scope, label(winner), value)
		if tied != nil {
			e.Details = append(e.Details, fmt.Sprintf("It ties with %s, and %s.", text.List(tied, 3), reason))
		}
		e.Details = append(e.Details, r.gain(c)...)
		e.Details = append(e.Details, r.axisEffects(c)...)
	}
	if unclear != nil {
		e.Details = append(e.Details, fmt.Sprintf("The samples are too few or too noisy to tell it from %s.", text.List(unclear, 3)))
	}
	for _, axis := range scaled {
		e.Details = append(e.Details, r.Scaling(winner, axis)...)
	}
	return e
}

// Show writes a ratio with its interval, such as "1.80x (1.75x to 1.86x)".
func (r Ratio) Show() string {
	if math.IsInf(r.High, 0) {
		return text.Number(r.Value) + "x"
	}
	return fmt.Sprintf("%sx (%sx to %sx)", text.Number(r.Value), text.Number(r.Low), text.Number(r.High))
}

func (r *Results) gain(c *Contest) []string {
	sweep := r.Sweeps[c.Sweep]
	base := r.Find(c.Sweep, sweep.defaults(c.Shared))
	if !base.Usable() || base.Standing == Unclear {
		return nil
	}
	role := "the default setting"
	if slices.ContainsFunc(sweep.competing().Axes, func(a Axis) bool { return a.Kind == Param }) {
		role = "the baseline" // the command's own default for a parameter is not known
	}
	name := role + ", " + sweep.competing().Label(base.Params)
	switch {
	case base.Standing == Best:
		return []string{"That is " + role + "."}
	case base.Standing == Tied:
		return []string{fmt.Sprintf("There is no measurable gain over %s.", name)}
	case c.all.scale > 0: // a ratio would mean nothing
		return []string{fmt.Sprintf("It beats %s, by %s.", name, r.Objective.Show(math.Abs(base.Median-c.Winner().Median)))}
	}
	better := "good"
	if r.Objective.Seconds {
		better = "fast"
	}
	return []string{fmt.Sprintf("It is %s as %s as %s.", c.evidence(base, c.Winner()).difference(base, c.Winner()).ratio().Show(), better, name)}
}

// An Effect is the most that is lost by changing one axis of a contest's winner.
type Effect struct {
	Axis  Axis
	Worst *Setting // nil if no other value was tried there
}

// Effects returns the effects of the axes that vary, the largest first.
func (r *Results) Effects(c *Contest) (effects []Effect) {
	for _, axis := range r.Sweeps[c.Sweep].competing().Axes {
		effect := Effect{Axis: axis}
		for _, s := range r.Along(c.Sweep, c.Winner().Params, axis) {
			if s != c.Winner() && (effect.Worst == nil || s.Gap > effect.Worst.Gap) {
				effect.Worst = s
			}
		}
		if effect.Worst != nil {
			effects = append(effects, effect)
		}
	}
	slices.SortStableFunc(effects, func(a, b Effect) int { return cmp.Compare(b.Worst.Gap, a.Worst.Gap) })
	return effects
}

func (r *Results) axisEffects(c *Contest) (sentences []string) {
	effects := r.Effects(c)
	if len(effects) < 2 {
		return nil
	}
	var idle []string
	for _, effect := range effects {
		switch name, worst := effect.Axis.Name, effect.Worst; worst.Standing {
		case Behind:
			sentences = append(sentences, fmt.Sprintf("%s matters: changing only it, to %s, is %s worse.", name, worst.Params[name], text.Percent(worst.Gap)))
		case Tied:
			idle = append(idle, name)
		default:
		}
	}
	if idle != nil {
		sentences = append(sentences, fmt.Sprintf("Changing only %s makes no measurable difference.", strings.Join(idle, ", or only ")))
	}
	return sentences
}

// Caveats returns what the reader should know before trusting the results.
func (r *Results) Caveats() (caveats []string) {
	if r.Interrupted {
		caveats = append(caveats, "The run was interrupted: these are the samples so far.")
	} else if r.OutOfBudget {
		caveats = append(caveats, "The time budget cut the sampling short.")
	}
	if r.Method == Search {
		caveats = append(caveats, fmt.Sprintf("The search tried %s of %s settings, so a better one may exist.",
			text.Int(len(r.Settings)), text.Number(r.Sweeps[0].size())))
	}
	if slices.ContainsFunc(r.Settings, func(s *Setting) bool {
		return s.Usable() && s.Wall < 10*cpu.QuotaPeriod.Seconds() && placement(r.Sweeps[s.Sweep].Axes, s.Params).Quota > 0
	}) {
		caveats = append(caveats, "A sample under a second feels a quota only in part, since it starts with a full 100 ms period to spend.")
	}
	return caveats
}
