package tune

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

const (
	exhaustiveRuns = 10
	maxSettings    = 100_000 // that are listed
	maxRaced       = 500     // without a budget, a larger contest is searched
)

// An Executor runs the settings of one sweep.
type Executor interface {
	// Sample runs a setting once. An error fails the setting.
	Sample(ctx context.Context, params Params) (Sample, error)
	// CommandLine says how a user would run the setting.
	CommandLine(params Params) string
}

// A Plan is what to tune, and how.
type Plan struct {
	Command    string
	Sweeps     []Sweep
	Executors  []Executor // one for each sweep
	Objective  Objective
	Exhaustive bool
	Runs       int           // for each setting; in a race, the most in each stage; 0 for the default
	Warmup     int           // unrecorded runs of each setting, besides one that always comes first
	Cold       bool          // leave out that one, as samples are long; only for Exhaustive
	Budget     time.Duration // no sample starts after it; 0 for none
	Seed       uint64
	Progress   *ui.Progress
	Label      string // for Progress, in place of the stage
}

// A session is a plan being carried out.
type session struct {
	Plan
	ctx     context.Context
	results *Results
	random  *rand.Rand
	round   int
	warmed  map[*Setting]bool
}

// An entry is a contest while it is being run.
type entry struct {
	sweep    int
	shared   Params
	settings []*Setting
	alive    []*Setting
}

// Run takes samples as the plan says. When ctx ends, it returns those so far.
func Run(ctx context.Context, plan Plan) (*Results, error) {
	s := &session{Plan: plan, ctx: ctx, random: rand.New(rand.NewPCG(plan.Seed, 0)), warmed: map[*Setting]bool{}}
	s.Progress = cmp.Or(s.Progress, new(ui.Progress))
	s.results = &Results{
		Format: Format, Command: plan.Command, Machine: machine.Describe(cpu.ReadBudget()), Started: time.Now(), Method: Race,
		Objective: plan.Objective, Sweeps: plan.Sweeps, Settings: []*Setting{}, byKey: map[settingKey]*Setting{},
	}
	var entries []*entry
	size := 0.0
	for i, sweep := range plan.Sweeps {
		if err := sweep.check(); err != nil {
			return nil, err
		}
		if size += sweep.size(); sweep.separate().size() > maxSettings || plan.Exhaustive && size > maxSettings {
			return nil, fmt.Errorf("%.3g settings are too many to try them all: the most is %d", size, maxSettings)
		}
		for shared := range sweep.separate().all(Params{}) {
			entries = append(entries, &entry{sweep: i, shared: shared})
		}
	}
	if len(entries) > 0 {
		s.run(entries, size)
	}
	r := s.results
	r.Elapsed, r.Interrupted = time.Since(r.Started).Seconds(), ctx.Err() != nil
	r.judge()
	return r, nil
}

func (s *session) run(entries []*entry, size float64) {
	first := entries[0]
	params := s.Sweeps[first.sweep].defaults(first.shared)
	s.Progress.SetLabel(cmp.Or(s.Label, "warming up"))
	if !s.Cold {
		_, _ = s.Executors[first.sweep].Sample(s.ctx, params) // if it fails, it will again
	}
	sampleTime := time.Since(s.results.Started).Seconds()

	switch {
	case s.Exhaustive || size == 1:
		s.results.Method = Exhaustive
		s.Progress.SetLabel(cmp.Or(s.Label, "sampling"))
		all := s.list(entries)
		for left := cmp.Or(s.Runs, exhaustiveRuns); left > 0 && s.hasTime(1); left-- {
			s.runRound(all, left, 1, false)
		}
		return
	case s.Budget > 0 && size*float64(3+s.Warmup)*sampleTime > raceEnds*s.Budget.Seconds() && size > 2*shortlist*float64(len(entries)),
		s.Budget == 0 && size > maxRaced*float64(len(entries)), size > maxSettings:
		s.results.Method = Search
		s.Progress.SetLabel("searching")
		for i, e := range entries {
			s.search(e, searchEnds*float64(i+1)/float64(len(entries)))
		}
	default:
		s.list(entries)
	}
	s.race(entries)
	s.confirm(entries)
}

// list enters every setting.
func (s *session) list(entries []*entry) []*Setting {
	for _, e := range entries {
		for params := range s.Sweeps[e.sweep].competing().all(e.shared) {
			e.alive = append(e.alive, s.setting(e, params))
		}
	}
	return s.results.Settings
}

func (s *session) setting(e *entry, params Params) *Setting {
	found := s.results.Find(e.sweep, params)
	if found == nil {
		found = &Setting{Summary: Summary{Sweep: e.sweep, Params: params, Command: s.Executors[e.sweep].CommandLine(params)}, Samples: []Sample{}}
		s.results.byKey[settingKey{e.sweep, s.Sweeps[e.sweep].key(params)}] = found
		s.results.Settings, e.settings = append(s.results.Settings, found), append(e.settings, found)
	}
	return found
}

// hasTime reports whether sampling may go on in a stage that ends at this share of the budget.
func (s *session) hasTime(share float64) bool {
	if s.Budget > 0 && time.Since(s.results.Started).Seconds() >= share*s.Budget.Seconds() {
		s.results.OutOfBudget = s.results.OutOfBudget || share > searchEnds
		return false
	}
	return s.ctx.Err() == nil
}

// runRound samples each setting once, in a new order. roundsLeft is a guess, for the progress bar.
func (s *session) runRound(settings []*Setting, roundsLeft int, until float64, confirming bool) {
	s.round++
	order := slices.DeleteFunc(slices.Clone(settings), func(s *Setting) bool { return s.Error != "" })
	s.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	total := s.Progress.Done.Load() + int64(roundsLeft*len(order))
	if s.Budget > 0 && s.round > 1 {
		total = min(total, int64(math.Ceil(float64(s.Progress.Done.Load())*float64(s.Budget)/float64(1+time.Since(s.results.Started)))))
	}
	s.Progress.Total.Store(total)
	for _, setting := range order {
		if s.hasTime(until) {
			s.sample(setting, confirming)
		}
	}
}

func (s *session) sample(setting *Setting, confirming bool) {
	runs := 1
	if !s.warmed[setting] {
		runs, s.warmed[setting] = 1+s.Warmup, true
	}
	var sample Sample
	var err error
	for ; runs > 0 && err == nil; runs-- {
		sample, err = s.Executors[setting.Sweep].Sample(s.ctx, setting.Params)
	}
	switch s.Progress.Done.Add(1); {
	case s.ctx.Err() != nil:
	case err != nil:
		setting.Error = err.Error()
		s.Progress.Failed.Add(1)
	default:
		sample.Round, sample.Confirming = s.round, confirming
		setting.Samples = append(setting.Samples, sample)
	}
}
