package race

// This file carries out a plan: it chooses the method, keeps the record and the clock, and takes the samples.

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

const (
	defaultExhaustiveRuns = 10
	// maxRaced is the size of the largest contest that is raced whole when there is no budget.
	maxRaced = 500
)

// A deadline is the share of the time budget at which a stage ends.
type deadline float64

const (
	searchDeadline deadline = 0.5
	raceDeadline   deadline = 0.75
	finalDeadline  deadline = 1
)

// Run takes samples as the plan says, and returns them judged. When ctx ends, it returns those so far.
func Run(ctx context.Context, plan Plan) (*tune.Results, error) {
	s, err := newSession(plan)
	if err != nil {
		return nil, err
	}
	sampling, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s.abort = abort
	s.run(sampling)
	if ctx.Err() == nil && sampling.Err() != nil {
		return nil, context.Cause(sampling)
	}
	return s.results(ctx.Err() != nil)
}

func (s *session) results(isInterrupted bool) (*tune.Results, error) {
	s.record.Elapsed = s.elapsed().Seconds()
	s.record.Interrupted = isInterrupted
	s.record.OtherLoad = math.Round(100*s.load.Others()) / 100
	return tune.NewResults(s.record)
}

// saveNowAndThen saves the results so far, but rarely enough that saving takes at most a twentieth of the time. It runs
// between two samples, so it disturbs neither.
func (s *session) saveNowAndThen() {
	const leastPause = 100 * time.Millisecond
	start := time.Now()
	if s.plan.Save == nil || start.Before(s.nextSave) {
		return
	}
	if results, err := s.results(true); err == nil { // Run returns the same error in the end.
		s.plan.Save(results)
	}
	s.nextSave = time.Now().Add(max(leastPause, 20*time.Since(start)))
}

// A session is a plan that is being carried out.
type session struct {
	plan     Plan
	record   tune.Record
	contests []*contest
	random   *rand.Rand

	stage   Stage
	round   int
	samples int // how many have ended
	warmed  map[*tune.Setting]bool

	sampledTime time.Duration // the wall time of all samples together
	load        machine.LoadMeter
	nextSave    time.Time
	reference   tune.Sample // what SameOutput compares with
	abort       context.CancelCauseFunc
}

// A contest is the settings that compete with each other: those of a sweep that agree on its separate axes.
type contest struct {
	Target
	sweepIndex int
	shared     space.Params // the values of the separate axes

	settings   []*tune.Setting // all that were entered, in order
	byKey      map[string]*tune.Setting
	contenders []*tune.Setting // those that are still being sampled
}

// find returns a setting, or nil if it was not entered.
func (c *contest) find(params space.Params) *tune.Setting { return c.byKey[c.Sweep.Key(params)] }

// baseline returns the setting that has each competing axis at its default.
func (c *contest) baseline() space.Params { return c.Sweep.Defaults(c.shared) }

func newSession(plan Plan) (*session, error) {
	if len(plan.Targets) == 0 {
		return nil, errors.New("there is nothing to tune")
	}
	if err := plan.validate(); err != nil {
		return nil, err
	}
	s := &session{
		plan:   plan,
		random: rand.New(rand.NewPCG(plan.Seed, 0)),
		warmed: map[*tune.Setting]bool{},
		record: tune.Record{
			Command:    plan.Command,
			Machine:    machine.Describe(),
			Started:    time.Now(),
			Objective:  plan.Objective,
			Experiment: plan.Experiment,
			Gate:       plan.Gate,
			Settings:   []*tune.Setting{}, // A file must have this list, even if it is empty.
		},
	}
	s.load = machine.NewLoadMeter(s.record.Machine.Allowed)
	for i, target := range plan.Targets {
		s.record.Sweeps = append(s.record.Sweeps, target.Sweep)
		for shared := range target.Sweep.Separate().All(space.Params{}) {
			c := &contest{Target: target, sweepIndex: i, shared: shared, byKey: map[string]*tune.Setting{}}
			s.contests = append(s.contests, c)
		}
	}
	return s, nil
}

func (s *session) run(ctx context.Context) {
	s.startStage(WarmingUp)
	if !s.plan.SkipFirstRun {
		s.runFirst(ctx)
	}

	s.record.Method = s.chooseMethod(s.elapsed())
	switch s.record.Method {
	case tune.Exhaustive:
		s.enterAll()
		s.sampleEqually(ctx)
	case tune.Sequential:
		s.enterAll()
		s.sampleUntilAnswered(ctx)
	case tune.Search:
		s.search(ctx)
		s.race(ctx)
		s.confirm(ctx)
	case tune.Race:
		s.enterAll()
		s.race(ctx)
		s.confirm(ctx)
	}
}

// runFirst runs the baseline once, unrecorded, to fill the caches. Unless SameOutput needs this run as its reference, a
// failure is ignored, since the first recorded sample will fail in the same way.
func (s *session) runFirst(ctx context.Context) {
	first := s.contests[0]
	sample, err := first.Sampler.Sample(ctx, first.baseline())
	if !s.plan.SameOutput {
		return
	}
	if err := s.setReference(sample, err); err != nil {
		s.abort(err)
	}
}

// chooseMethod searches only if a race of all settings would take too long.
func (s *session) chooseMethod(sampleTime time.Duration) tune.Method {
	size := s.plan.size()
	contests := float64(len(s.contests))
	switch {
	case s.plan.Gate != nil && !s.plan.Exhaustive:
		return tune.Sequential
	case s.plan.Exhaustive || size == 1:
		return tune.Exhaustive
	case size > maxListed:
		return tune.Search
	case s.plan.Budget == 0 && size > maxRaced*contests:
		return tune.Search
	case s.plan.Budget == 0:
		return tune.Race
	}

	const typicalRounds = 3 // A losing setting drops out after about this many rounds.
	raceTime := size * float64(typicalRounds+s.plan.Warmup) * sampleTime.Seconds()
	fitsBudget := raceTime <= float64(raceDeadline)*s.plan.Budget.Seconds()
	searchSavesLittle := size <= 2*shortlistSize*contests
	if fitsBudget || searchSavesLittle {
		return tune.Race
	}
	return tune.Search
}

// enterAll makes every setting a contender.
func (s *session) enterAll() {
	for _, c := range s.contests {
		for params := range c.Sweep.Competing().All(c.shared) {
			if c.find(params) == nil {
				c.contenders = append(c.contenders, s.enter(c, params))
			}
		}
	}
}

// enter adds a new setting to its contest and to the record.
func (s *session) enter(c *contest, params space.Params) *tune.Setting {
	setting := &tune.Setting{
		Sweep:   c.sweepIndex,
		Params:  params,
		Command: c.Sampler.CommandLine(params),
		Samples: []tune.Sample{},
	}
	if c.Describe != nil {
		c.Describe(&setting.Summary)
	}
	c.byKey[c.Sweep.Key(params)] = setting
	c.settings = append(c.settings, setting)
	s.record.Settings = append(s.record.Settings, setting)
	return setting
}

func (s *session) sampleEqually(ctx context.Context) {
	s.startStage(Sampling)
	for left := s.plan.rounds(defaultExhaustiveRuns); left > 0 && s.hasTime(ctx, finalDeadline); left-- {
		s.runRound(ctx, s.record.Settings, left, finalDeadline)
	}
}

// runRound samples each setting once, in a new order. roundsLeft is a guess, which only the progress depends on.
func (s *session) runRound(ctx context.Context, settings []*tune.Setting, roundsLeft int, until deadline) {
	s.round++
	order := slices.DeleteFunc(slices.Clone(settings), (*tune.Setting).HasFailed)
	s.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	s.emit(RoundStarted{ExpectedSamples: s.expectedSamples(roundsLeft * len(order))})
	for _, setting := range order {
		if !s.hasTime(ctx, until) {
			return
		}
		s.sample(ctx, setting)
	}
}

// expectedSamples adds the planned samples to those so far, as far as the budget allows at the pace so far.
func (s *session) expectedSamples(planned int) int {
	expected := float64(s.samples + planned)
	if s.plan.Budget > 0 && s.round > 1 {
		affordable := float64(s.samples) * float64(s.plan.Budget) / float64(1+s.elapsed())
		expected = min(expected, math.Ceil(affordable))
	}
	return int(expected)
}

// sample adds one sample to a setting, or marks the setting as failed.
func (s *session) sample(ctx context.Context, setting *tune.Setting) {
	sample, err := s.measure(ctx, setting)
	if err == nil {
		err = s.checkDemands(setting, sample)
	}
	switch {
	case ctx.Err() != nil:
		// The sample may have been cut short, which says nothing about the setting.
	case tune.IsFatal(err):
		s.abort(err)
	case err != nil:
		setting.Error = err.Error()
	default:
		s.record.Objective.Unit = sample.Unit
		sample.Round = s.round
		sample.Confirming = s.stage == Confirming
		setting.Samples = append(setting.Samples, sample)
		s.sampledTime += time.Duration(sample.Wall * float64(time.Second))
		s.saveNowAndThen()
	}
	s.samples++
	s.emit(SampleEnded{Failed: setting.HasFailed()})
}

// measure runs a setting once, after its warm-up runs if it has not had them.
func (s *session) measure(ctx context.Context, setting *tune.Setting) (tune.Sample, error) {
	sampler := s.plan.Targets[setting.Sweep].Sampler
	if !s.warmed[setting] {
		s.warmed[setting] = true
		for range s.plan.Warmup {
			if _, err := sampler.Sample(ctx, setting.Params); err != nil {
				return tune.Sample{}, err
			}
		}
	}
	return sampler.Sample(ctx, setting.Params)
}

// hasTime reports whether another sample may start. If the budget forbids one, it notes that in the record, except
// during a search, which is meant to use all its time.
func (s *session) hasTime(ctx context.Context, until deadline) bool {
	isLate := s.plan.Budget > 0 && s.elapsed().Seconds() >= float64(until)*s.plan.Budget.Seconds()
	if isLate && s.stage != Searching {
		s.record.OutOfBudget = true
	}
	return !isLate && ctx.Err() == nil
}

func (s *session) elapsed() time.Duration { return time.Since(s.record.Started) }

// fit models all samples of a contest so far.
func (s *session) fit(c *contest) *tune.Model { return tune.Fit(c.settings, s.plan.Objective) }

func (s *session) startStage(stage Stage) {
	s.stage = stage
	s.emit(StageStarted{Stage: stage})
}

func (s *session) emit(event Event) {
	if s.plan.OnEvent != nil {
		s.plan.OnEvent(event)
	}
}
