package report

// This file puts the verdict of a contest into sentences.

import (
	"fmt"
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
	Command string // the winner's; empty if there is no winner
}

func explain(r *tune.Results, contest *tune.Contest) explanation {
	sweep := r.Sweeps[contest.Sweep]
	w := verdictWriter{verdict: r.Verdict(contest), objective: r.Objective, axes: sweep.Competing().Varying()}
	separate := sweep.Separate()
	if separate.Size() > 1 {
		w.scope = " for " + label(separate.Varying(), contest.Shared)
	}

	e := explanation{Verdict: text.Safe(w.headline()), Details: safeAll(w.details())}
	if w.verdict.Winner != nil {
		e.Command = text.Safe(w.verdict.Winner.Command)
	}
	return e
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
		return fmt.Sprintf("No measurable difference%s between the %d settings. Take %s, at %s.",
			w.scope, v.Usable, winner, value)
	default:
		return fmt.Sprintf("Best%s: %s, at %s.", w.scope, winner, value)
	}
}

func (w verdictWriter) details() []string {
	switch w.verdict.Outcome {
	case tune.NoDifference:
		return w.unclear()
	case tune.Decided:
		details := w.ties()
		if w.verdict.Gain != nil {
			details = append(details, w.gain(*w.verdict.Gain))
		}
		details = append(details, effectSentences(w.verdict.Effects)...)
		details = append(details, w.unclear()...)
		for _, scaling := range w.verdict.Scalings {
			details = append(details, scalingSentences(scaling)...)
		}
		return details
	default:
		return nil
	}
}

func (w verdictWriter) ties() []string {
	if len(w.verdict.Tied) == 0 {
		return nil
	}
	reason := "uses no more"
	if w.verdict.TiedUsesLess {
		reason = "is chosen for its slight lead"
	}
	return []string{fmt.Sprintf("It ties with %s, and %s.", w.list(w.verdict.Tied), reason)}
}

func (w verdictWriter) unclear() []string {
	if len(w.verdict.Unclear) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The samples are too few or too noisy to tell it from %s.", w.list(w.verdict.Unclear))}
}

func (w verdictWriter) gain(gain tune.Gain) string {
	role := "the baseline"
	if gain.IsDefault {
		role = "the default setting"
	}
	baseline := role + ", " + w.name(gain.Baseline)
	switch {
	case gain.Baseline.Standing == tune.Best:
		return "That is " + role + "."
	case gain.Baseline.Standing == tune.Tied:
		return fmt.Sprintf("There is no measurable gain over %s.", baseline)
	case gain.Ratio == nil:
		return fmt.Sprintf("It beats %s, by %s.", baseline, formatValue(w.objective, gain.Difference))
	case w.objective.Seconds:
		return fmt.Sprintf("It is %s as fast as %s.", formatRatio(*gain.Ratio), baseline)
	default:
		return fmt.Sprintf("It is %s as good as %s.", formatRatio(*gain.Ratio), baseline)
	}
}

// formatRatio writes a ratio with its interval, such as "1.80x (1.75x to 1.86x)".
func formatRatio(ratio stats.Ratio) string {
	if !ratio.HasInterval() {
		return text.Number(ratio.Value) + "x"
	}
	return fmt.Sprintf("%sx (%sx to %sx)", text.Number(ratio.Value), text.Number(ratio.Low), text.Number(ratio.High))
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
			sentences = append(sentences, fmt.Sprintf("%s matters: changing only it, to %s, is %s worse.",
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
		speedUp += "; no knee lies within the values tried."
	} else {
		speedUp += ". That is the knee: more gains less than " + kneeGain + "."
	}
	if scaling.LawStatus == stats.LawNotTried {
		return []string{speedUp}
	}
	return []string{speedUp, lawSentence(scaling)}
}

func lawSentence(scaling tune.Scaling) string {
	const notFitted = "The Universal Scalability Law is not fitted: "
	name := scaling.Axis.Name
	switch scaling.LawStatus {
	case stats.LawNeedsOneWorker:
		return notFitted + "it needs " + name + "=1."
	case stats.LawNeedsMorePoints:
		return notFitted + fmt.Sprintf("it needs %d counts within the %g CPUs.", stats.MinPointsForLaw, scaling.CPUs)
	case stats.LawDoesNotFit:
		return notFitted + "the measurements do not follow it."
	}

	law := scaling.Law
	fits := fmt.Sprintf("The Universal Scalability Law fits with contention %.3f and crosstalk %.5f. ",
		law.Contention, law.Crosstalk)
	fits += "As an extrapolation, "
	point, isPeak := law.Extrapolate()
	speedUp := text.Number(point.Speed)
	if isPeak {
		return fits + fmt.Sprintf("the speed-up peaks at %sx near %s=%.0f.", speedUp, name, point.Workers)
	}
	return fits + fmt.Sprintf("%s=%.0f would give %sx, given the CPUs.", name, point.Workers, speedUp)
}
