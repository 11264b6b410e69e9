package tune

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Format is the version of the results file.
const Format = 1

// Results is all that one tuning found, and the content of a results file. The samples are the record: standings
// and summaries are computed from them, also when a file is read.
type Results struct {
	Format      int                 `json:"format"`
	Command     string              `json:"command"`
	Experiment  *Experiment         `json:"experiment,omitempty"`
	Machine     machine.Description `json:"machine"`
	Started     time.Time           `json:"started"`
	Elapsed     float64             `json:"elapsed_s"`
	Method      Method              `json:"method"`
	Interrupted bool                `json:"interrupted,omitempty"`
	OutOfBudget bool                `json:"out_of_budget,omitempty"`
	Objective   Objective           `json:"objective"`
	Sweeps      []Sweep             `json:"sweeps"`
	Best        *Summary            `json:"best"` // nil if no setting worked
	Settings    []*Setting          `json:"settings"`

	byKey    map[settingKey]*Setting
	contests []*Contest
	model    *model
}

// An Experiment is what the lab adds to results.
type Experiment struct {
	Name      string   `json:"name"`
	Question  string   `json:"question"`
	Findings  []string `json:"findings"`
	Published string   `json:"published"`
	LeftOut   []string `json:"left_out,omitempty"`
}

// A Method is how samples were dealt to settings.
type Method string

// The methods.
const (
	Race       Method = "race"
	Search     Method = "search"
	Exhaustive Method = "exhaustive"
)

// An Objective is what a sample's value is.
type Objective struct {
	Name     string `json:"name"`
	Seconds  bool   `json:"seconds"`
	Maximize bool   `json:"maximize"`
}

// WallTime is the default objective.
var WallTime = Objective{Name: "wall time", Seconds: true}

// Show writes a value.
func (o Objective) Show(value float64) string {
	if o.Seconds {
		return text.Seconds(value)
	}
	return text.Number(value)
}

// A Standing is how a setting compares with the best of its contest.
type Standing string

// The standings.
const (
	Best    Standing = "best"
	Tied    Standing = "tied"    // no measurable difference
	Unclear Standing = "unclear" // it looks behind, but that could be noise
	Behind  Standing = "behind"
	Failed  Standing = "failed"
	Untried Standing = "untried"
)

// A Summary is a setting without its samples.
type Summary struct {
	Sweep    int      `json:"sweep,omitempty"`
	Params   Params   `json:"params"`
	Command  string   `json:"command"` // ready to paste
	Standing Standing `json:"standing"`
	Error    string   `json:"error,omitempty"`
	Wall     float64  `json:"median_s"`
	// The objective's median, and its 95% interval; with fewer than six samples, their range.
	Median float64 `json:"median"`
	Low    float64 `json:"low"`
	High   float64 `json:"high"`
	// Gap is how much worse than the best it is, such as 0.1, with drift taken out.
	Gap float64 `json:"gap"`
}

// A Setting is one value from each axis.
type Setting struct {
	Summary
	Samples []Sample `json:"samples"`
}

// A Sample is one run of the command.
type Sample struct {
	Round      int                `json:"round"`
	Confirming bool               `json:"confirming,omitempty"`
	Value      float64            `json:"value"`
	Wall       float64            `json:"wall_s"`
	User       float64            `json:"user_s"`
	System     float64            `json:"system_s"`
	Throttled  float64            `json:"throttled_s"`
	PeakMemory int64              `json:"peak_memory_bytes"` // 0 if not known
	Switches   int64              `json:"context_switches"`
	Metrics    map[string]float64 `json:"metrics,omitempty"` // by unit, as a Go benchmark reports them
}

// Usable reports whether the setting has samples and never failed.
func (s *Setting) Usable() bool { return s != nil && s.Error == "" && len(s.Samples) > 0 }

// MedianOf returns the median of something that each sample has.
func (s *Setting) MedianOf(of func(Sample) float64) float64 { return median(s.each(of)) }

// Metric returns the median of a metric.
func (s *Setting) Metric(unit string) float64 {
	return s.MedianOf(func(s Sample) float64 { return s.Metrics[unit] })
}

func (s *Setting) each(of func(Sample) float64) []float64 {
	values := make([]float64, len(s.Samples))
	for i, sample := range s.Samples {
		values[i] = of(sample)
	}
	return values
}

type settingKey struct {
	sweep  int
	values string
}

// Find returns a setting, or nil if it was not tried.
func (r *Results) Find(sweep int, params Params) *Setting {
	return r.byKey[settingKey{sweep, r.Sweeps[sweep].key(params)}]
}

// Label names a setting.
func (r *Results) Label(s *Setting) string { return r.Sweeps[s.Sweep].Label(s.Params) }

// Along returns the usable settings that differ from one only on an axis, in the axis's order.
func (r *Results) Along(sweep int, from Params, axis Axis) (line []*Setting) {
	for _, value := range axis.Values {
		if s := r.Find(sweep, from.With(axis.Name, value)); s.Usable() {
			line = append(line, s)
		}
	}
	return line
}

// several is the file for more than one experiment.
type several struct {
	Format      int        `json:"format"`
	Experiments []*Results `json:"experiments"`
}

// Write writes a results file.
func Write(w io.Writer, all []*Results) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if len(all) == 1 {
		return encoder.Encode(all[0])
	}
	return encoder.Encode(several{Format, all})
}

// Read reads a results file.
func Read(r io.Reader) ([]*Results, error) {
	data, err := io.ReadAll(text.Decode(r))
	if err != nil {
		return nil, err
	}
	var file struct {
		Results
		Experiments []*Results `json:"experiments"`
	}
	// Decoding goes on past a field of another type, so a newer file's version is known despite the error.
	if err = json.Unmarshal(data, &file); err == nil || file.Format > Format {
		if err := text.CheckFormat("a results file", file.Format, Format); err != nil {
			return nil, err
		}
	}
	all := file.Experiments
	if all == nil {
		all = []*Results{&file.Results}
	}
	for i := 0; i < len(all) && err == nil; i++ {
		if err = all[i].validate(); err == nil {
			all[i].judge()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the results file is damaged: %w", err)
	}
	return all, nil
}

func (r *Results) validate() error {
	if r == nil || r.Settings == nil {
		return errors.New("it has no settings")
	}
	known := map[settingKey]bool{}
	for i, sweep := range r.Sweeps {
		if err := sweep.check(); err != nil {
			return err
		}
		for _, axis := range sweep.Axes {
			for _, value := range axis.Values {
				known[settingKey{i, axis.Name + "=" + value}] = true
			}
		}
	}
	r.byKey = map[settingKey]*Setting{}
	for i, s := range r.Settings {
		if s == nil || s.Sweep < 0 || s.Sweep >= len(r.Sweeps) || r.Find(s.Sweep, s.Params) != nil ||
			slices.ContainsFunc(r.Sweeps[s.Sweep].Axes, func(a Axis) bool { return !known[settingKey{s.Sweep, a.Name + "=" + s.Params[a.Name]}] }) {
			return fmt.Errorf("setting %d does not fit the axes", i+1)
		}
		r.byKey[settingKey{s.Sweep, r.Sweeps[s.Sweep].key(s.Params)}] = s
	}
	return nil
}
