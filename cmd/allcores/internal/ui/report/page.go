// Package report shows tuning results: in a terminal, as a web page, and in formats for other tools.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// A page is what every format for people says about one tuning, with users' text made printable.
type page struct {
	Name       string // of an experiment
	Title      string
	Verdicts   []tune.Explanation
	Findings   []string
	Published  string
	Caveats    []string
	Tables     []table
	Method     string
	Machine    string
	experiment bool
}

type table struct {
	sweep  int
	Title  string
	Header []string
	Axes   int // how many of the first columns are axes
	Rows   []row
	// failure is what is said of a setting that did not run.
	failure string
}

type row struct {
	Cells    []string
	Bar      float64 // from 0 to 1
	Standing tune.Standing
	Error    string
}

func newPage(r *tune.Results) page {
	p := page{Title: text.Safe(r.Command), Caveats: r.Caveats(), Machine: text.Safe(r.Machine.String()), Method: method(r)}
	if e := r.Experiment; e != nil {
		p.Name, p.Title, p.Findings, p.Published, p.experiment = text.Safe(e.Name), text.Safe(e.Question), safeAll(e.Findings), text.Safe(e.Published), true
		p.Caveats = append(p.Caveats, safeAll(e.LeftOut)...)
	}
	bySweep := make([][]*tune.Setting, len(r.Sweeps))
	for _, c := range r.Contests() {
		if !p.experiment {
			e := r.Explain(c)
			p.Verdicts = append(p.Verdicts, tune.Explanation{Verdict: text.Safe(e.Verdict), Command: text.Safe(e.Command), Details: safeAll(e.Details)})
			bySweep[c.Sweep] = append(bySweep[c.Sweep], c.Ranked...)
		}
	}
	if p.experiment { // read as a curve, not as a ranking
		for _, s := range r.Settings {
			bySweep[s.Sweep] = append(bySweep[s.Sweep], s)
		}
	}
	for i, settings := range bySweep {
		if settings != nil {
			p.Tables = append(p.Tables, newTable(r, i, settings))
		}
	}
	return p
}

func safeAll(lines []string) (safe []string) {
	for _, line := range lines {
		safe = append(safe, text.Safe(line))
	}
	return safe
}

func method(r *tune.Results) string {
	samples := 0
	for _, s := range r.Settings {
		samples += len(s.Samples)
	}
	how := map[tune.Method]string{tune.Race: "raced", tune.Search: "searched and raced"}[r.Method]
	return fmt.Sprintf("%s of %s, %s in shuffled rounds, in %s.", text.Count(samples, "sample"), text.Count(len(r.Settings), "setting"),
		cmp.Or(how, "taken"), text.Seconds(r.Elapsed))
}

// A column is one measure of a setting.
type column struct {
	name string
	show func(*tune.Setting) string
}

func columns(r *tune.Results, settings []*tune.Setting) []column {
	all := []column{
		{r.Objective.Name, func(s *tune.Setting) string { return r.Objective.Show(s.Median) }},
		{"±", func(s *tune.Setting) string {
			if len(s.Samples) < 2 || s.Median == 0 {
				return ""
			}
			return text.Percent(max(s.High-s.Median, s.Median-s.Low) / max(s.Median, -s.Median))
		}},
		{"vs best", showGap},
	}
	optional := func(name string, of func(tune.Sample) float64, show func(float64) string) {
		if slices.ContainsFunc(settings, func(s *tune.Setting) bool { return s.MedianOf(of) > 0 }) {
			all = append(all, column{name, func(s *tune.Setting) string { return show(s.MedianOf(of)) }})
		}
	}
	if r.Experiment == nil {
		optional("CPU", func(s tune.Sample) float64 { return s.User + s.System }, text.Seconds)
		optional("memory", func(s tune.Sample) float64 { return float64(s.PeakMemory) }, func(bytes float64) string {
			if bytes == 0 {
				return "?"
			}
			return text.Size(int64(bytes))
		})
	}
	optional("throttled", func(s tune.Sample) float64 { return s.Throttled }, text.Seconds)
	for _, unit := range units(settings) {
		name, show := unit, text.Number
		if what, isTime := strings.CutSuffix(unit, "-ns/op"); isTime {
			name, show = what, func(ns float64) string { return text.Seconds(ns / 1e9) }
		}
		if unit != "ns/op" {
			all = append(all, column{name, func(s *tune.Setting) string { return show(s.Metric(unit)) }})
		}
	}
	if r.Method != tune.Exhaustive || r.Interrupted {
		all = append(all, column{"runs", func(s *tune.Setting) string { return text.Int(len(s.Samples)) }})
	}
	return all
}

func showGap(s *tune.Setting) string {
	if s.Standing == tune.Best || s.Standing == tune.Tied {
		return string(s.Standing)
	}
	gap := strings.Replace("+"+text.Percent(s.Gap), "+-", "-", 1)
	if s.Gap >= 1 {
		gap = text.Number(1+s.Gap) + "x"
	}
	if s.Standing == tune.Unclear {
		gap += "?"
	}
	return gap
}

// units lists the metrics that any of the settings has.
func units(settings []*tune.Setting) []string {
	seen := map[string]float64{}
	for _, s := range settings {
		if len(s.Samples) > 0 {
			maps.Copy(seen, s.Samples[0].Metrics)
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

func newTable(r *tune.Results, sweep int, settings []*tune.Setting) table {
	axes, measures := r.Sweeps[sweep].Varying(), columns(r, settings)
	t := table{sweep: sweep, Title: text.Safe(r.Sweeps[sweep].Title), Axes: len(axes), failure: " failed: "}
	if r.Experiment != nil {
		t.failure = ": left out: "
	}
	for _, axis := range axes {
		t.Header = append(t.Header, text.Safe(axis.Name))
	}
	for _, c := range measures {
		t.Header = append(t.Header, text.Safe(c.name))
	}
	largest := 0.0
	for _, s := range settings {
		if s.Usable() {
			largest = max(largest, s.Median)
		}
	}
	for _, s := range settings {
		line := row{Standing: s.Standing, Error: text.Safe(s.Error), Cells: make([]string, len(t.Header))}
		for i, axis := range axes {
			line.Cells[i] = text.Safe(s.Params[axis.Name])
		}
		if line.Cells[t.Axes] = string(s.Standing); s.Usable() {
			for i, c := range measures {
				line.Cells[t.Axes+i] = c.show(s)
			}
			if largest > 0 {
				line.Bar = max(0, s.Median/largest)
			}
		}
		t.Rows = append(t.Rows, line)
	}
	return t
}

// Failures says why settings failed, with those that failed alike together.
func (t table) Failures() (lines []string) {
	var reasons []string
	names := map[string][]string{}
	for _, line := range t.Rows {
		if line.Error == "" {
			continue
		}
		if names[line.Error] == nil {
			reasons = append(reasons, line.Error)
		}
		var label []string
		for i, value := range line.Cells[:t.Axes] {
			label = append(label, t.Header[i]+"="+value)
		}
		names[line.Error] = append(names[line.Error], strings.Join(label, " "))
	}
	for _, reason := range reasons[:min(len(reasons), 20)] {
		lines = append(lines, text.List(names[reason], 3)+t.failure+reason)
	}
	return lines
}
