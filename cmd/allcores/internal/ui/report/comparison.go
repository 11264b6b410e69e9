package report

// This file puts a comparison of commands into sentences: first which is faster and by how much, then memory and
// output, and last the gate's rulings.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/compare"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
)

func explainComparison(r *tune.Results) explanation {
	c := r.Comparison()
	w := comparisonWriter{Comparison: c, contest: r.Contests()[0]}
	e := explanation{Verdict: w.headline(), IsBad: c.Ruling >= tune.Undecided}
	if len(c.Rivals) == 0 && c.Ruling == tune.Undecided {
		e.Rulings = []string{"Undecided: not every command has run."}
	}
	if len(c.Rivals) > 1 {
		e.Details = w.timesAgainstBaseline()
	}
	e.Details = slices.Concat(e.Details, w.memory(), w.outputs())
	for _, rival := range c.Rivals {
		e.Rulings = append(e.Rulings, w.rulings(rival)...)
	}
	return e.safe()
}

type comparisonWriter struct {
	tune.Comparison
	contest *tune.Contest
}

// commandName returns a command's name for use in a sentence. A name of several words is quoted, to set it apart.
func commandName(s *tune.Setting) string { return quoteName(compare.Label(s)) }

func quoteName(name string) string {
	const longest = 60
	name = shorten(name, longest)
	if strings.ContainsAny(name, " ,") {
		return "'" + name + "'"
	}
	return name
}

func (w comparisonWriter) headline() string {
	ranked := w.contest.Ranked
	winner := w.contest.Winner()
	if failed := slices.IndexFunc(ranked, (*tune.Setting).HasFailed); failed >= 0 && len(w.Rivals) == 0 {
		return commandName(ranked[failed]) + " failed: " + ranked[failed].Error
	}
	switch {
	case winner == nil:
		return "No sample was finished."
	case len(w.Rivals) == 0:
		return w.alone(winner)
	case len(w.Rivals) == 1:
		return timeSentence(commandName(w.Baseline), commandName(w.Rivals[0].Setting), w.Rivals[0].Time.Ratio, "")
	}

	second := ranked[1]
	ratio := w.contest.Ratio(second, winner)
	if !ratio.HasInterval() {
		return fmt.Sprintf("Too few runs for a proof among %d commands: %s leads. Leave out --runs, or raise it.",
			1+len(w.Rivals), commandName(winner))
	}
	leaders := slices.DeleteFunc(slices.Clone(ranked), func(s *tune.Setting) bool {
		return !s.Usable() || s.Standing == tune.Behind
	})
	if len(leaders) > 1 {
		return fmt.Sprintf("No one command is proven fastest: the samples cannot tell %s apart.", commandNames(leaders))
	}
	return fmt.Sprintf("%s is fastest: the next, %s, takes %s.",
		commandName(winner), commandName(second), timesAs(ratio, "long"))
}

func commandNames(settings []*tune.Setting) string {
	var names []string
	for _, s := range settings {
		names = append(names, commandName(s))
	}
	return text.List(names, maxNamed)
}

func (w comparisonWriter) alone(s *tune.Setting) string {
	sentence := fmt.Sprintf("%s takes %s", commandName(s), text.Seconds(s.Median))
	if len(s.Samples) > 1 {
		sentence += fmt.Sprintf(" (%s to %s)", text.Seconds(s.Low), text.Seconds(s.High))
	}
	if peak := s.MedianOf(tune.Sample.Memory); peak > 0 {
		sentence += ", and " + formatMemory(peak) + " of memory"
	}
	return sentence + "."
}

// timeSentence names the faster of two commands, given the ratio of the new one's time to the old one's.
func timeSentence(old, now string, ratio stats.Ratio, where string) string {
	switch {
	case ratio.Value == 0:
		return "No time could be measured."
	case !ratio.HasInterval():
		return fmt.Sprintf("Too few runs to tell, as a proof takes %d or more: %s seems to take %s as %s.",
			stats.MinRounds, now, timesAs(ratio, "long"), old)
	case ratio.Low > 1:
		return fmt.Sprintf("%s is faster: %s%s takes %s.", old, where, now, timesAs(ratio, "long"))
	case ratio.High < 1:
		return fmt.Sprintf("%s is faster: %s%s takes %s.", now, where, old, timesAs(ratio.Inverse(), "long"))
	default:
		return fmt.Sprintf("No measurable difference in time: %s%s takes %s to %s times as long as %s.",
			where, now, formatFactor(ratio.Low), formatFactor(ratio.High), old)
	}
}

// timesAs writes a ratio with its interval, such as "2.40 times as long (2.31 to 2.48)".
func timesAs(ratio stats.Ratio, adjective string) string {
	phrase := formatFactor(ratio.Value) + " times as " + adjective
	if !ratio.HasInterval() {
		return phrase
	}
	return fmt.Sprintf("%s (%s to %s)", phrase, formatFactor(ratio.Low), formatFactor(ratio.High))
}

// formatFactor writes a factor. Just above 1 it adds a digit, so that a small difference does not read as none.
func formatFactor(factor float64) string {
	if factor > 1 && factor < 1.01 {
		return fmt.Sprintf("%.3f", factor)
	}
	return text.Number(factor)
}

// timesAgainstBaseline has a sentence for each of the first few rivals. The table has them all.
func (w comparisonWriter) timesAgainstBaseline() []string {
	const most = 5
	var sentences []string
	for _, rival := range w.Rivals[:min(most, len(w.Rivals))] {
		name := commandName(rival.Setting)
		switch ratio := rival.Time.Ratio; {
		case !ratio.HasInterval():
		case !rival.Time.Differs():
			sentences = append(sentences,
				name+" is not measurably different from the baseline, "+commandName(w.Baseline)+".")
		case ratio.Value > 1:
			sentences = append(sentences, name+" is slower than the baseline: it takes "+timesAs(ratio, "long")+".")
		default:
			sentences = append(sentences,
				name+" is faster than the baseline: it is "+timesAs(ratio.Inverse(), "fast")+".")
		}
	}
	return sentences
}

func (w comparisonWriter) memory() []string {
	if len(w.Rivals) == 0 || w.Rivals[0].Memory.Value == 0 {
		return nil
	}
	base := w.Baseline.MedianOf(tune.Sample.Memory)
	var sentences []string
	for _, rival := range w.Rivals {
		peak := rival.MedianOf(tune.Sample.Memory)
		if rival.Memory.Differs() && tune.IsMuchMoreMemory(max(peak, base), min(peak, base)) {
			sentences = append(sentences, fmt.Sprintf("%s needs %s of memory, and %s needs %s.",
				commandName(rival.Setting), formatMemory(peak), commandName(w.Baseline), formatMemory(base)))
		}
	}
	if len(w.Rivals) == 1 && sentences == nil {
		return []string{fmt.Sprintf("Their peak memory is %s and %s.",
			formatMemory(base), formatMemory(w.Rivals[0].MedianOf(tune.Sample.Memory)))}
	}
	return sentences[:min(len(sentences), maxNamed)]
}

func (w comparisonWriter) outputs() []string {
	var different []*tune.Setting
	for _, rival := range w.Rivals {
		if rival.Output == tune.Different {
			different = append(different, rival.Setting)
		}
	}
	switch {
	case len(w.Rivals) == 0:
		return nil
	case len(different) == 1:
		return []string{fmt.Sprintf("The stdout of %s differs from that of %s%s.", commandName(different[0]),
			commandName(w.Baseline), bothSizes(different[0].Samples[0].Output, w.Baseline.Samples[0].Output))}
	case len(different) > 1:
		return []string{"The stdout of " + commandNames(different) + " differs from the baseline's."}
	case w.Rivals[0].Output == tune.Unsteady:
		return []string{"The stdout of " + commandName(w.Baseline) + " differs from run to run."}
	case !slices.ContainsFunc(w.Rivals, func(rival tune.Rival) bool { return rival.Output != tune.Same }):
		return []string{"Their stdout is the same."}
	default:
		return nil
	}
}

// bothSizes writes the sizes of two outputs in parentheses. It returns "" if they would read the same.
func bothSizes(output, other tune.Output) string {
	if text.Size(output.Bytes) == text.Size(other.Bytes) {
		return ""
	}
	return fmt.Sprintf(" (%s against %s)", text.Size(output.Bytes), text.Size(other.Bytes))
}

func (w comparisonWriter) rulings(rival tune.Rival) []string {
	name := commandName(rival.Setting)
	sentences := []string{
		limitSentence(w.OnTime(rival), name, "--max-slowdown", w.MaxSlowdown, rival.Time),
		limitSentence(w.OnMemory(rival), name, "--max-memory-growth", w.MaxMemoryGrowth, rival.Memory),
	}
	if w.OnOutput(rival) != tune.NotAsked {
		sentences = append(sentences, map[tune.Likeness]string{
			tune.Same:      "Passed: " + name + " prints what the baseline does.",
			tune.Different: "Failed: " + name + " does not print what the baseline does.",
			tune.Unsteady:  "Undecided: --same-output needs a baseline that always prints the same.",
			tune.Unseen:    "Undecided: --same-output needs to see the output, which --output has sent elsewhere.",
			tune.Empty: "Undecided: nothing was printed, so --same-output proves nothing. " +
				"If the commands write a file, add --conclude 'cat FILE; rm FILE'.",
		}[rival.Output])
	}
	if w.OnStatus(rival) == tune.Broken {
		sentences = append(sentences, "Failed: "+name+" does not exit as the baseline does.")
	}
	return slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" })
}

// limitSentence explains the ruling on a limit. It returns "" if there is no limit.
func limitSentence(ruling tune.Ruling, name, flag string, limit *float64, growth tune.Growth) string {
	if limit == nil {
		return ""
	}
	demand := fmt.Sprintf("%s %.4g%%", flag, 100**limit)
	switch {
	case ruling == tune.Met:
		return fmt.Sprintf("Passed: %s is within %s, at %s or less.", name, demand, formatChange(growth.High))
	case growth.Low > 1+*limit:
		return fmt.Sprintf("Failed: %s is beyond %s, at %s or more.", name, demand, formatChange(growth.Low))
	case ruling == tune.Broken:
		return fmt.Sprintf("Failed: %s is beyond %s on single inputs.", name, demand)
	case growth.Value == 0:
		return fmt.Sprintf("Undecided: %s could not be measured for %s.", name, demand)
	case !growth.HasInterval():
		return fmt.Sprintf("Undecided: %s has too few runs for %s.", name, demand)
	case growth.High > 1+*limit:
		return fmt.Sprintf("Undecided: %s lies between %s and %s, and %s is in that range. More runs may decide it.",
			name, formatChange(growth.Low), formatChange(growth.High), demand)
	case growth.OfMeans > 1+*limit:
		return fmt.Sprintf("Undecided: %s is usually within %s, but a few runs bring its total to %s.",
			name, demand, formatChange(growth.OfMeans))
	default:
		return fmt.Sprintf("Undecided: on some inputs, %s looks beyond %s. A larger --budget may decide it.",
			name, demand)
	}
}

// formatChange writes a ratio such as 1.052 as "+5.2%".
func formatChange(ratio float64) string {
	if ratio >= 1 {
		return "+" + text.Percent(ratio-1)
	}
	return text.Percent(ratio - 1)
}
