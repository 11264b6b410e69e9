// Package tune holds what a tuning found: its samples, the file that keeps them, and the judgement that follows
// from them.
//
// The samples are the record. Medians, standings and the winner are computed from them by [NewResults], both after a
// run and when a file is read, so the two always agree.
//
// The other jobs of a tuning have packages of their own:
//
//	space    axes, their values, and settings
//	stats    the model of noise and drift, the proofs and the scaling fit
//	race     which setting to sample next, and when to stop
//	sampler  one sample from one process
//
// This package imports space and stats. race and sampler import this one, and not each other.
package tune

import (
	"errors"
	"fmt"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

// A Record is what a results file holds of one tuning.
type Record struct {
	Format      int                 `json:"format"` // NewResults sets it.
	Command     string              `json:"command"`
	Experiment  *Experiment         `json:"experiment,omitempty"`
	Gate        *Gate               `json:"gate,omitempty"` // A comparison has one, and nothing else does.
	Machine     machine.Description `json:"machine"`
	Started     time.Time           `json:"started"`
	Elapsed     float64             `json:"elapsed_s"`
	Method      Method              `json:"method"`
	Interrupted bool                `json:"interrupted,omitempty"`
	OutOfBudget bool                `json:"out_of_budget,omitempty"`
	OtherLoad   float64             `json:"other_load,omitempty"` // the mean number of CPUs that other programs used
	Objective   Objective           `json:"objective"`
	Sweeps      []space.Sweep       `json:"sweeps"`
	Best        *Summary            `json:"best"` // NewResults sets it, to nil if no setting worked.
	Settings    []*Setting          `json:"settings"`
}

// An Experiment is what the lab adds to a record. All of it is text for people, and nothing is decided by it.
type Experiment struct {
	Name     string `json:"name"`
	Question string `json:"question"`
	// Answer answers the question in a few sentences. Comparisons and Findings give the evidence for it.
	Answer      []string        `json:"answer,omitempty"`
	Comparisons []ComparisonRow `json:"comparisons,omitempty"`
	Findings    []string        `json:"findings"`
	Published   string          `json:"published"`
	LeftOut     []string        `json:"left_out,omitempty"`
}

// A ComparisonRow sets what an experiment has found beside what others have published, in words.
type ComparisonRow struct {
	Subject   string `json:"subject"`
	Object    string `json:"object"`
	Here      string `json:"here"`
	Published string `json:"published,omitempty"`
}

// A Method is how the samples were divided among the settings.
type Method string

// The methods, as results files store them.
const (
	Race       Method = "race"       // Every setting was entered, and losers dropped out early.
	Search     Method = "search"     // Only some settings were tried, and the best of them raced.
	Exhaustive Method = "exhaustive" // Every setting was sampled equally.
	Sequential Method = "sequential" // Every setting was sampled equally, until the answer was known.
)

// An Objective says what a sample's value is.
type Objective struct {
	Name    string `json:"name"` // a heading for people
	Seconds bool   `json:"seconds"`
	Bytes   bool   `json:"bytes,omitempty"`
	// Unit is the unit of the number that the command prints, if it has one.
	Unit     string `json:"unit,omitempty"`
	Maximize bool   `json:"maximize"`
}

// The objectives that are not a number which the command prints.
var (
	WallTime      = Objective{Name: "wall time", Seconds: true}
	OperationTime = Objective{Name: "time per operation", Seconds: true}
	PeakMemory    = Objective{Name: "peak memory", Bytes: true}
)

// A FatalError ends the whole tuning. Any other error from a sample fails only that sample's setting.
type FatalError struct{ Err error }

func (e FatalError) Error() string { return e.Err.Error() }

// ErrNoMemoryPeak ends a tuning that needs the peak memory on a system that cannot measure it.
var ErrNoMemoryPeak = FatalError{errors.New("the command's peak memory cannot be measured here")}

// IsFatal reports whether an error wraps a FatalError.
func IsFatal(err error) bool {
	_, isFatal := errors.AsType[FatalError](err)
	return isFatal
}

// Prefers reports whether one value is better than another.
func (o Objective) Prefers(a, b float64) bool {
	if o.Maximize {
		return a > b
	}
	return a < b
}

// Results is a record with its judgement.
type Results struct {
	Record

	settings map[settingKey]*Setting
	contests []*Contest
}

// A settingKey identifies a setting, or a contest, among all sweeps.
type settingKey struct {
	sweep  int
	values string
}

// NewResults checks a record and judges it. It fills in the summary of each setting.
func NewResults(record Record) (*Results, error) {
	if record.Settings == nil {
		return nil, errors.New("it has no settings")
	}
	if len(record.Sweeps) == 0 {
		return nil, errors.New("it has no sweeps")
	}
	for _, sweep := range record.Sweeps {
		if err := sweep.Validate(); err != nil {
			return nil, err
		}
	}
	settings, err := indexSettings(record)
	if err != nil {
		return nil, err
	}

	if record.Gate != nil && len(record.Settings) == 0 {
		return nil, errors.New("it has no commands")
	}

	r := &Results{Record: record, settings: settings}
	r.Format = Format
	r.judge()
	return r, nil
}

// indexSettings refuses a setting that occurs twice, or that has a value which its axis lacks.
func indexSettings(record Record) (map[settingKey]*Setting, error) {
	type axisValue struct {
		sweep       int
		axis, value string
	}
	known := map[axisValue]bool{}
	for i, sweep := range record.Sweeps {
		for _, axis := range sweep.Axes {
			for _, value := range axis.Values {
				known[axisValue{i, axis.Name, value}] = true
			}
		}
	}
	fitsAxes := func(s *Setting) bool {
		if s == nil || s.Sweep < 0 || s.Sweep >= len(record.Sweeps) {
			return false
		}
		for _, axis := range record.Sweeps[s.Sweep].Axes {
			if !known[axisValue{s.Sweep, axis.Name, s.Params[axis.Name]}] {
				return false
			}
		}
		return true
	}

	settings := map[settingKey]*Setting{}
	for i, s := range record.Settings {
		if !fitsAxes(s) || settings[record.key(s.Sweep, s.Params)] != nil {
			return nil, fmt.Errorf("setting %d does not fit the axes", i+1)
		}
		settings[record.key(s.Sweep, s.Params)] = s
	}
	return settings, nil
}

func (r *Record) key(sweep int, params space.Params) settingKey {
	return settingKey{sweep: sweep, values: r.Sweeps[sweep].Key(params)}
}

// Contests returns the contests, in the order of the axes.
func (r *Results) Contests() []*Contest { return r.contests }

// Find returns a setting, or nil if it was not tried.
func (r *Results) Find(sweep int, params space.Params) *Setting {
	return r.settings[r.key(sweep, params)]
}

// Along returns the usable settings that equal from on all axes but the given one, in the order of that axis's values.
func (r *Results) Along(sweep int, from space.Params, axis space.Axis) []*Setting {
	var line []*Setting
	for _, value := range axis.Values {
		s := r.Find(sweep, from.With(axis.Name, value))
		if s.Usable() {
			line = append(line, s)
		}
	}
	return line
}
