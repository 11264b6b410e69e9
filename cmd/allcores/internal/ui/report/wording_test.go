package report

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/lab"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/stats"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// explainAll words every contest of a tuning without noise, in which each setting has the value that f gives.
func explainAll(t *testing.T, objective tune.Objective, f func(space.Params) float64, axes ...space.Axis) string {
	t.Helper()
	sweep := space.Sweep{Axes: axes}
	record := tune.Record{Objective: objective, Sweeps: []space.Sweep{sweep}}
	record.Machine.Workers = 16
	for params := range sweep.All(nil) {
		s := &tune.Setting{Params: params}
		for round := range 20 {
			s.Samples = append(s.Samples, tune.Sample{Round: round, Value: f(params)})
		}
		record.Settings = append(record.Settings, s)
	}
	r, err := tune.NewResults(record)
	if err != nil {
		t.Fatal(err)
	}
	var sentences []string
	for _, e := range newPage(r).Verdicts {
		sentences = slices.Concat(sentences, []string{e.Verdict}, e.Details, e.Evidence)
	}
	return strings.Join(sentences, "\n")
}

func number(params space.Params, name string) float64 {
	value, _ := strconv.ParseFloat(params[name], 64)
	return value
}

func requireSentences(t *testing.T, got string, want ...string) {
	t.Helper()
	if got != strings.Join(want, "\n") {
		t.Errorf("got\n%s\nwant\n%s", got, strings.Join(want, "\n"))
	}
}

func TestATieAKneeAndAnIdleAxis(t *testing.T) {
	got := explainAll(t, tune.WallTime, func(p space.Params) float64 { return 1 / min(4, number(p, "workers")) },
		space.NewAxis(space.Param, "workers", space.Counts(1, 2, 4, 8, 16)...),
		space.NewAxis(space.Param, "colour", "red", "blue"))
	requireSentences(t, got,
		"Best: workers=4 colour=red, at 250 ms, which is 4.00 times as fast (4.00 to 4.00) as the baseline, "+
			"workers=1 colour=red.",
		"It ties with workers=4 colour=blue, workers=8 colour=red, workers=8 colour=blue and 2 more, and needs no more resources.",
		"workers matters: with workers=1 and all else the same, the result is 300% worse.",
		"Changing only colour makes no measurable difference.",
		"From workers=1 to 4 the speed-up is 4.00x, an efficiency of 100%. Going higher gains less than 5%.")
}

func TestEachQuotaHasAVerdict(t *testing.T) {
	got := explainAll(t, tune.WallTime, func(p space.Params) float64 { return max(number(p, "cpus"), number(p, "X")) },
		space.NewAxis(space.Quota, "cpus", "1", "3"), space.NewAxis(space.Env, "X", "1", "2"))
	requireSentences(t, got,
		"Best for cpus=1: X=1, at 1.00 s, which is 2.00 times as fast (2.00 to 2.00) as X=2.",
		"That is the default setting, so there is nothing to change.",
		"No measurable difference for cpus=3 between the 2 settings, at 3.00 s.",
		"Keep the one that you have.")
}

func TestValuesAroundZeroGetADifferenceAndNoRatio(t *testing.T) {
	got := explainAll(t, tune.Objective{Maximize: true}, func(p space.Params) float64 { return number(p, "x") },
		space.NewAxis(space.Param, "x", "-2", "3"))
	requireSentences(t, got, "Best: x=3, at 3.00, which is 5.00 better than the baseline, x=-2.")
}

func TestFindingsBecomeSentences(t *testing.T) {
	comparison := func(found, reported lab.Order) lab.Finding {
		ratio := stats.Ratio{Value: 2, Low: 1.5, High: 2.5}
		return lab.Comparison{
			Subject: "a", Object: "b", SubjectTime: 1, ObjectTime: 2, Ratio: ratio, Found: found, Reported: reported,
			Advice: &lab.Advice{IfFaster: "Use a.", IfSlower: "Use b."},
		}
	}
	cost := stats.Interval{Center: 2e-6, Low: 1e-6, High: 3e-6}
	experiment := WordOutcome(&lab.Outcome{
		Results: new(tune.Results),
		Findings: []lab.Finding{
			comparison(lab.Faster, lab.Faster),
			comparison(lab.Slower, lab.Equal),
			comparison(lab.Equal, lab.Unknown),
			comparison(lab.Unknown, lab.Slower),
			lab.GoroutineCost{Condition: "Here", Seconds: cost, Found: lab.Slower, Reported: lab.Slower},
			lab.BandwidthKnee{Workers: 1, GBPerSecond: 12, SpareCPUs: 3},
			lab.ComputingKnee{Workers: 10},
			lab.HelpfulControls{Names: []string{"nice"}},
			lab.StringAllocations{Count: 3000, Pause: 0.002},
			lab.Throttling{Subject: "A", Throttled: 0.1, Wall: 0.4},
		},
		Omissions: []lab.Omission{{Subject: "Quotas", Cause: errors.New("no cgroup"), Advice: "Use Docker."}},
	}).Experiment
	var rows []string
	for _, row := range experiment.Comparisons {
		rows = append(rows, row.Here+" | "+row.Published)
	}
	requireSentences(t, strings.Join(slices.Concat(experiment.Answer, rows, experiment.Findings, experiment.LeftOut), "\n"),
		"A is 2.00 times as fast as b.",
		"Use a.",
		"A takes 2.00 times as long as b.",
		"Use b.",
		"A takes about as long as b.",
		"A took 1.00 s, and b 2.00 s. The samples vary too much to prove a difference: try more --runs.",
		"Here, each goroutine beyond the CPUs costs 2.00 µs.",
		"The gain ends at 1 worker and 12.0 GB/s: memory is the limit, with 3 CPUs to spare.",
		"If the work also computes, the gain ends at 10 workers.",
		"These thread controls made it faster, so try them on your own work: nice.",
		"2.00x faster (1.50 to 2.50) | faster",
		"2.00x slower (1.50 to 2.50) | the same",
		"the same | ",
		"not proven | slower",
		"slower (1.00 µs to 3.00 µs) | slower",
		"The strings took 3,000 allocations, and their collection paused the program for 2.00 ms.",
		"A had its threads throttled for 100 ms in a run of 400 ms.",
		"Quotas are left out: no cgroup. Use Docker.")
}

func TestEventsMoveTheProgressLine(t *testing.T) {
	line := new(ui.Progress)
	listen := TuneProgress(line)
	listen(race.StageStarted{Stage: race.Racing})
	listen(race.RoundStarted{ExpectedSamples: 9})
	listen(race.SampleEnded{})
	listen(race.SampleEnded{Failed: true})
	if line.Total.Load() != 9 || line.Done.Load() != 2 || line.Failed.Load() != 1 {
		t.Errorf("%d of %d are done, and %d failed", line.Done.Load(), line.Total.Load(), line.Failed.Load())
	}
}
