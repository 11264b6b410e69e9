package job_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A trial is a loop over fake jobs, with a note of each event.
type trial struct {
	job.Loop

	mu     sync.Mutex
	events []string
}

// newTrial calls behave with each job's input.
func newTrial(behave func(input string) executor.Behaviour) *trial {
	tr := new(trial)
	tr.Executor = executor.Fake(func(spec *job.Spec) executor.Behaviour { return behave(spec.Args[0]) })
	tr.Build = func(record input.Record, _ int) (job.Spec, error) { return job.Spec{Args: record.Fields}, nil }
	tr.Listener = tr.note
	return tr
}

func contents(spool *store.Spool) string {
	var all strings.Builder
	_, _ = spool.WriteTo(&all) // A short read shows in the comparison.
	return all.String()
}

func (tr *trial) note(event job.Event) error {
	var note string
	switch event := event.(type) {
	case job.Lines:
		note = fmt.Sprintf("%s lines %q", event.Record.Fields[0], contents(event.Data))
	case job.Finished:
		note = fmt.Sprintf("%s %v %q", event.Record.Fields[0], event.Err(), contents(event.Stdout))
	case job.Halted:
		note = "halted"
	default:
		return nil
	}
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.events = append(tr.events, note)
	return nil
}

func (tr *trial) run(ctx context.Context, slots job.Limit, inputs ...string) error {
	return tr.Run(ctx, job.NewPool(slots, machine.Placement{}), input.Names(inputs))
}

func (tr *trial) expect(t *testing.T, err error, want ...string) {
	t.Helper()
	if err != nil || !slices.Equal(tr.events, want) {
		t.Errorf("got %v and\n%s\nwant\n%s", err, strings.Join(tr.events, "\n"), strings.Join(want, "\n"))
	}
}

// printsAfterSeconds prints its input, and takes that many seconds.
func printsAfterSeconds(input string) executor.Behaviour {
	seconds, _ := strconv.Atoi(input)
	return executor.Behaviour{Stdout: input, Takes: time.Duration(seconds) * time.Second}
}

func TestJobsFinishAsTheyEndOrInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(printsAfterSeconds)
		tr.expect(t, tr.run(t.Context(), 3, "3", "1", "2"), `1 <nil> "1"`, `2 <nil> "2"`, `3 <nil> "3"`)

		tr = newTrial(printsAfterSeconds)
		tr.KeepOrder = true
		tr.expect(t, tr.run(t.Context(), 3, "3", "1", "2"), `3 <nil> "3"`, `1 <nil> "1"`, `2 <nil> "2"`)
	})
}

func TestSlotsAreNeverShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(printsAfterSeconds)
		var taken sync.Map
		tr.Listener = func(event job.Event) error {
			switch event := event.(type) {
			case job.Starting:
				if _, isTaken := taken.Swap(event.Slot, true); isTaken || event.Slot < 1 || event.Slot > 4 {
					return fmt.Errorf("a job got slot %d", event.Slot)
				}
			case job.Ended:
				taken.Delete(event.Slot)
			}
			return nil
		}
		start := time.Now()
		tr.expect(t, tr.run(t.Context(), 4, slices.Repeat([]string{"1"}, 40)...))
		if elapsed := time.Since(start); elapsed != 10*time.Second {
			t.Errorf("40 jobs of a second took %v in 4 slots", elapsed)
		}
	})
}

func TestRetriesEndWithSuccessOrTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := map[string]int{}
		tr := newTrial(func(input string) executor.Behaviour {
			tries[input]++
			if input == "mends" && tries[input] == 2 {
				return executor.Behaviour{}
			}
			return executor.Behaviour{Code: tries[input]}
		})
		tr.Retry = job.RetryFailures(2)
		tr.expect(t, tr.run(t.Context(), 1, "mends", "never"),
			`mends exit 1 ""`, `mends <nil> ""`, `never exit 1 ""`, `never exit 2 ""`, `never exit 3 ""`)
	})
}

func TestFailFastStopsTheOthersAndStillReportsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(func(input string) executor.Behaviour {
			behaviour := printsAfterSeconds(input)
			if input == "2" {
				behaviour.Code = 1
			}
			return behaviour
		})
		tr.KeepOrder = true
		tr.Halt = job.Halt{Failures: 1}
		tr.expect(t, tr.run(t.Context(), 2, "9", "2", "1"), `9 stopped "9"`, `2 exit 1 "2"`, "halted")
	})
}

func TestHaltingSoonLetsTheRunningJobsFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(func(input string) executor.Behaviour {
			behaviour := printsAfterSeconds(input)
			if input != "9" {
				behaviour.Code = 1
			}
			return behaviour
		})
		tr.Halt = job.Halt{Failures: 2, IsSoon: true}
		tr.expect(t, tr.run(t.Context(), 2, "9", "1", "2", "3"), `1 exit 1 "1"`, `2 exit 1 "2"`, `9 <nil> "9"`, "halted")
	})
}

func TestStartsKeepTheirDistanceAndRetriesBackOff(t *testing.T) {
	for want, loop := range map[string]job.Loop{
		"[0s 1s 2s 3s]": {Delay: time.Second},
		"[0s 1s 3s 7s]": {RetryDelay: time.Second, Retry: job.RetryFailures(3)},
	} {
		synctest.Test(t, func(t *testing.T) {
			begin := time.Now()
			var starts []time.Duration
			var tr *trial
			tr = newTrial(func(string) executor.Behaviour {
				tr.mu.Lock()
				defer tr.mu.Unlock()
				starts = append(starts, time.Since(begin))
				return executor.Behaviour{Code: 1}
			})
			tr.Delay, tr.RetryDelay, tr.Retry = loop.Delay, loop.RetryDelay, loop.Retry
			inputs := []string{"a", "b", "c", "d"}
			if loop.Retry != nil {
				inputs = inputs[:1]
			}
			if err := tr.run(t.Context(), 4, inputs...); err != nil || fmt.Sprint(starts) != want {
				t.Errorf("the starts were at %v, want %s; %v", starts, want, err)
			}
		})
	}
}

func TestAJobThatCannotBeBuiltFailsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(printsAfterSeconds)
		build := tr.Build
		tr.Build = func(record input.Record, slot int) (job.Spec, error) {
			if record.Seq == 1 {
				return job.Spec{}, errors.New("bad")
			}
			return build(record, slot)
		}
		tr.expect(t, tr.run(t.Context(), 1, "1", "2"), `1 bad ""`, `2 <nil> "2"`)
	})
}

func TestJobsBeforeABadRecordStillRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(printsAfterSeconds)
		errBad := errors.New("bad record")
		err := tr.Run(t.Context(), job.NewPool(1, machine.Placement{}), func(yield func(input.Record, error) bool) {
			if yield(input.Record{Fields: []string{"1"}}, nil) {
				yield(input.Record{}, errBad)
			}
		})
		if !errors.Is(err, errBad) {
			t.Errorf("the error is %v", err)
		}
		tr.expect(t, nil, `1 <nil> "1"`)
	})
}

func TestLinesWaitForTheirJobsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(func(input string) executor.Behaviour {
			behaviour := printsAfterSeconds(input)
			behaviour.Stdout = "line\nrest"
			return behaviour
		})
		tr.Output = job.OutputByLine
		tr.KeepOrder = true
		tr.expect(t, tr.run(t.Context(), 3, "2", "1", "3"),
			`2 lines "line\n"`, `2 <nil> "rest"`, `1 <nil> "line\nrest"`, `3 lines "line\n"`, `3 <nil> "rest"`)
	})
}

func TestTooMuchOutputHasItsOwnKind(t *testing.T) {
	for _, mode := range []job.OutputMode{job.OutputWhole, job.OutputByLine} {
		tr := newTrial(func(string) executor.Behaviour { return executor.Behaviour{Stderr: "12345\n"} })
		tr.Output = mode
		tr.MaxOutput = 5
		result, err := tr.RunOne(t.Context(), input.Record{Fields: []string{"a"}})
		if err != nil || result.Kind != job.TooMuchOutput {
			t.Errorf("mode %d: got %+v, %v", mode, result, err)
		}
	}
}

func TestReadingStaysABoundedWayAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(printsAfterSeconds)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		read := make(chan int, 1)
		_ = tr.Run(ctx, job.NewPool(2, machine.Placement{}), func(yield func(input.Record, error) bool) {
			count := 0
			for yield(input.Record{Fields: []string{"1"}}, nil) {
				count++
			}
			read <- count
		})
		if count := <-read; count > 17_000 {
			t.Errorf("%d records were read before any job had finished", count)
		}
	})
}
