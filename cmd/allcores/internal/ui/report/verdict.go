package report

// This file puts the verdict of a contest into sentences.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

// maxNamed is the number of settings that a sentence names before it only counts them.
const maxNamed = 3

// An explanation says who won a contest, by how much, and why.
type explanation struct {
	Verdict string
	Details []string
	Rulings []string // of a gate
	Command string   // the winner's; empty if there is no winner
	// Evidence comes after the command, as few readers need it.
	Evidence []string
	IsBad    bool
}

// safe returns the explanation with its text made safe to print, since names and errors come from the user's commands.
func (e explanation) safe() explanation {
	e.Verdict = text.Safe(e.Verdict)
	e.Details = safeAll(e.Details)
	e.Evidence = safeAll(e.Evidence)
	e.Rulings = safeAll(e.Rulings)
	e.Command = text.Safe(e.Command)
	return e
}

func explain(r *tune.Results, contest *tune.Contest) explanation {
	sweep := r.Sweeps[contest.Sweep]
	w := verdictWriter{verdict: r.Verdict(contest), objective: r.Objective, axes: sweep.Competing().Varying()}
	separate := sweep.Separate()
	if separate.Size() > 1 {
		w.scope = " for " + label(separate.Varying(), contest.Shared)
	}

	e := explanation{Verdict: w.headline(), Details: w.details(), Evidence: w.evidence(), Command: w.verdict.Command}
	if w.verdict.Winner == nil {
		e.IsBad = true
		return e.safe()
	}
	if r.Objective == tune.WallTime || r.Objective == tune.PeakMemory {
		e.Details = append(e.Details, w.otherOutput()...)
	}
	e.Evidence = append(e.Evidence, tradeOffSentence(r.TradeOff(contest), w.name)...)
	return e.safe()
}

type verdictWriter struct {
	verdict   tune.Verdict
	objective tune.Objective
	axes      []space.Axis // those that name a setting within the contest
	scope     string       // such as " for cpus=2", if there are several contests
}

func (w verdictWriter) name(s *tune.Setting) string { return label(w.axes, s.Params) }

func (w verdictWriter) list(settings []*tune.Setting) string {
	var names []string
	for _, s := range settings {
		names = append(names, w.name(s))
	}
	return text.List(names, maxNamed)
}

func (w verdictWriter) headline() string {
	v := w.verdict
	switch v.Outcome {
	case tune.NoSamples:
		return "No sample was finished" + w.scope + "."
	case tune.AllFailed:
		return "No setting worked" + w.scope + "."
	}

	winner := w.name(v.Winner)
	value := formatValue(w.objective, v.Winner.Median)
	switch v.Outcome {
	case tune.OnlySetting:
		return fmt.Sprintf("The %s%s is %s.", w.objective.Name, w.scope, value)
	case tune.TooFewSamples:
		return fmt.Sprintf("Too few samples to tell%s; %s leads with %s.", w.scope, winner, value)
	case tune.NoDifference:
		if len(v.Unclear) > 0 {
			return fmt.Sprintf("No difference is proven%s; %s leads with %s.", w.scope, winner, value)
		}
		return fmt.Sprintf("No measurable difference%s between the %d settings, at %s.", w.scope, v.Usable, value)
	default:
		return fmt.Sprintf("Best%s: %s, at %s%s.", w.scope, winner, value, w.lead())
	}
}

// lead returns the end of the first sentence, which says by how much the winner has won.
func (w verdictWriter) lead() string {
	lead := w.verdict.Lead
	if lead == nil {
		return ""
	}
	loser := w.name(lead.Over)
	if baseline := w.verdict.Baseline; baseline != nil && baseline.Setting == lead.Over {
		loser = w.baselineRole() + ", " + loser
	}
	switch {
	case lead.Ratio == nil:
		return fmt.Sprintf(", which is %s better than %s", formatValue(w.objective, lead.Difference), loser)
	case w.objective.Seconds:
		return fmt.Sprintf(", which is %s as %s", timesAs(*lead.Ratio, "fast"), loser)
	default:
		return fmt.Sprintf(", which is %s as %s", timesAs(*lead.Ratio, "good"), loser)
	}
}

func (w verdictWriter) baselineRole() string {
	if w.verdict.Baseline.IsDefault {
		return "the default setting"
	}
	return "the baseline"
}

func (w verdictWriter) details() []string {
	switch w.verdict.Outcome {
	case tune.NoDifference:
		if len(w.verdict.Unclear) > 0 {
			return append(w.unclear(), "For a proof, try more --runs or a quieter machine.")
		}
		return []string{"Keep the one that you have."}
	case tune.TooFewSamples:
		return []string{fmt.Sprintf("A proof takes at least %d samples of each, and more among many settings or "+
			"under noise.", stats.MinRounds)}
	case tune.Decided:
		return slices.Concat(w.baseline(), w.ties())
	default:
		return nil
	}
}

func (w verdictWriter) evidence() []string {
	if w.verdict.Outcome != tune.Decided {
		return nil
	}
	sentences := slices.Concat(effectSentences(w.verdict.Effects), w.unclear())
	for _, scaling := range w.verdict.Scalings {
		sentences = append(sentences, scalingSentences(scaling)...)
	}
	return sentences
}

// otherOutput warns of a winner that may have won by doing less.
func (w verdictWriter) otherOutput() []string {
	baseline := w.verdict.Baseline
	if baseline == nil {
		return nil
	}
	expected, isSteady := baseline.SteadyOutput()
	actual, _ := w.verdict.Winner.SteadyOutput()
	if !isSteady || actual == expected {
		return nil
	}
	return []string{fmt.Sprintf("Its stdout differs from that of %s%s; --same-output would rule it out.",
		w.name(baseline.Setting), bothSizes(actual, expected))}
}

func (w verdictWriter) ties() []string {
	if len(w.verdict.Tied) == 0 {
		return nil
	}
	reason := "needs no more resources"
	if w.verdict.TiedUsesLess {
		reason = "was chosen for its slight lead"
	}
	return []string{fmt.Sprintf("It ties with %s, and %s.", w.list(w.verdict.Tied), reason)}
}

func (w verdictWriter) unclear() []string {
	var dropouts, noisy []*tune.Setting
	for _, s := range w.verdict.Unclear {
		if w.verdict.HasDroppedOut(s) {
			dropouts = append(dropouts, s)
		} else {
			noisy = append(noisy, s)
		}
	}
	var sentences []string
	if noisy != nil {
		sentences = append(sentences, "The samples are too few or too noisy to tell it from "+w.list(noisy)+".")
	}
	if dropouts != nil {
		sentences = append(sentences, w.list(dropouts)+" dropped out early, with too few samples for a proof.")
	}
	return sentences
}

// baseline says so if the baseline has won or tied. If it is behind, the headline has said that already.
func (w verdictWriter) baseline() []string {
	switch baseline := w.verdict.Baseline; {
	case baseline == nil:
		return nil
	case baseline.Standing == tune.Best:
		return []string{"That is " + w.baselineRole() + ", so there is nothing to change."}
	case baseline.Standing == tune.Tied:
		return []string{"There is no measurable gain over " + w.baselineRole() + ", " + w.name(baseline.Setting) + "."}
	default:
		return nil
	}
}

// formatRatio writes a ratio with its interval, such as "1.80x (1.75x to 1.86x)".
func formatRatio(ratio stats.Ratio) string {
	if !ratio.HasInterval() {
		return text.Number(ratio.Value) + "x"
	}
	return fmt.Sprintf("%sx (%sx to %sx)", text.Number(ratio.Value), formatFactor(ratio.Low), text.Number(ratio.High))
}

func effectSentences(effects []tune.Effect) []string {
	if len(effects) < 2 { // With one axis, the table says it all.
		return nil
	}
	var sentences, idle []string
	for _, effect := range effects {
		name := effect.Axis.Name
		switch effect.Worst.Standing {
		case tune.Behind:
			sentences = append(sentences, fmt.Sprintf(
				"%s matters: with %[1]s=%s and all else the same, the result is %s worse.",
				name, effect.Worst.Params[name], text.Percent(effect.Worst.Gap)))
		case tune.Tied:
			idle = append(idle, name)
		}
	}
	if len(idle) > 0 {
		sentences = append(sentences,
			fmt.Sprintf("Changing only %s makes no measurable difference.", strings.Join(idle, ", or only ")))
	}
	return sentences
}

func scalingSentences(scaling tune.Scaling) []string {
	name := scaling.Axis.Name
	curve := scaling.Curve
	first, last := curve[0], curve[len(curve)-1]
	knee := curve.Knee()
	kneeGain := fmt.Sprintf("%.0f%%", 100*stats.KneeGain)
	if knee.Workers == first.Workers {
		return []string{fmt.Sprintf("Raising %s above %.0f gains less than %s.", name, first.Workers, kneeGain)}
	}

	speedUp := fmt.Sprintf("From %s=%.0f to %.0f the speed-up is %sx, an efficiency of %s",
		name, first.Workers, knee.Workers, text.Number(knee.Speed), text.Percent(curve.Efficiency(knee)))
	if knee == last {
		speedUp += ". It was still rising at the largest value tried."
	} else {
		speedUp += ". Going higher gains less than " + kneeGain + "."
	}
	if !scaling.HasLaw {
		return []string{speedUp}
	}
	return []string{speedUp, lawSentence(scaling)}
}

func lawSentence(scaling tune.Scaling) string {
	name := scaling.Axis.Name
	law := scaling.Law
	fits := fmt.Sprintf("The Universal Scalability Law fits with contention %.3f and crosstalk %.5f. ",
		law.Contention, law.Crosstalk)
	fits += "As an extrapolation, "
	point, isPeak := law.Extrapolate()
	speedUp := text.Number(point.Speed)
	if isPeak {
		return fits + fmt.Sprintf("the speed-up peaks at %sx near %s=%.0f.", speedUp, name, point.Workers)
	}
	return fits + fmt.Sprintf("%s=%.0f would give %sx, with enough CPUs.", name, point.Workers, speedUp)
}
