package joblog_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

var errStop = errors.New("stopped by the test")

// A scenario is a list of jobs that is run, stopped and resumed, with one log and one stdout.
type scenario struct {
	t      *testing.T
	dir    string
	inputs []string
	loop   job.Loop
	slots  job.Limit
	stdout bytes.Buffer

	mu        sync.Mutex
	random    *rand.Rand
	successes map[string]int
}

func newScenario(t *testing.T, seed uint64) *scenario {
	s := &scenario{t: t, dir: t.TempDir(), random: rand.New(rand.NewPCG(seed, 13)), successes: map[string]int{}}
	for range 1 + s.random.IntN(30) {
		s.inputs = append(s.inputs, strconv.Itoa(s.random.IntN(40))) // Some come twice.
	}
	s.slots = job.Limit(1 + s.random.IntN(5))
	s.loop = job.Loop{
		Executor:  executor.Fake(s.behave),
		Build:     func(record input.Record, _ int) (job.Spec, error) { return job.Spec{Args: record.Fields}, nil },
		Retry:     job.RetryFailures(s.random.IntN(3)),
		KeepOrder: s.random.IntN(2) == 0,
		Halt:      job.Halt{Failures: s.random.IntN(4) / 3},
	}
	return s
}

// isQuiet chooses the inputs whose jobs print nothing.
func isQuiet(name string) bool { return strings.HasSuffix(name, "0") }

// behave makes a quarter of the attempts fail, after printing something else.
func (s *scenario) behave(spec *job.Spec) executor.Behaviour {
	s.mu.Lock()
	defer s.mu.Unlock()
	behaviour := executor.Behaviour{Takes: time.Duration(s.random.IntN(5)) * time.Second}
	if s.random.IntN(4) == 0 {
		behaviour.Stdout = "failed\n"
		behaviour.Code = 1
		return behaviour
	}
	for _, name := range spec.Args {
		if !isQuiet(name) {
			behaviour.Stdout += name + "\n"
		}
	}
	behaviour.Effect = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, name := range spec.Args {
			s.successes[name]++
		}
	}
	return behaviour
}

func (s *scenario) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// resume runs what is left, and stops at a random event. It reports whether nothing was left.
func (s *scenario) resume() (isDone bool) {
	path := filepath.Join(s.dir, "log")
	log, err := joblog.Open(s.t.Context(), path, joblog.Options{Resume: true})
	s.must(err)
	history, err := joblog.ReadHistory(path, joblog.Origin{Command: "command", Dir: text.Exact(s.dir)}, joblog.Matching{})
	s.must(err)
	records := history.Pending(input.Names(s.inputs), false, func() {})
	if s.random.IntN(4) == 0 {
		records = input.Batcher{Room: 3, Cost: func(string) int { return 1 }, Workers: 2}.Batches(records)
	}
	records, err = input.ReadAll(records)
	s.must(err)
	isDone = true
	for _, err := range records {
		s.must(err)
		isDone = false
	}

	ctx, stop := context.WithCancelCause(s.t.Context())
	defer stop(nil)
	var eventsLeft atomic.Int64
	eventsLeft.Store(s.random.Int64N(40) + 1)
	stopper := func(job.Event) error {
		if eventsLeft.Add(-1) == 0 {
			stop(errStop)
		}
		return nil
	}
	printer := ui.NewJobPrinter(ui.New(&s.stdout, io.Discard), ui.PrintOptions{})
	loop := s.loop
	loop.Listener = job.Listeners(stopper, printer.Listen, log.Listener(joblog.Origin{Command: "command", Dir: text.Exact(s.dir)}))
	if err := loop.Run(ctx, job.NewPool(s.slots, machine.Placement{}), records); !errors.Is(err, errStop) {
		s.must(err)
	}
	s.must(log.Close())
	return isDone
}

func TestEachJobSucceedsOnceHoweverOftenItsRunIsStopped(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			s := newScenario(t, seed)
			for runs := 0; !s.resume(); runs++ {
				if runs == 1000 {
					t.Fatalf("seed %d: the jobs never end", seed)
				}
			}
			listed, printed := map[string]int{}, map[string]int{}
			for _, name := range s.inputs {
				listed[name]++
			}
			for name := range strings.FieldsSeq(s.stdout.String()) {
				printed[name]++
			}
			for name, count := range listed {
				if s.successes[name] != count || !isQuiet(name) && printed[name] != count {
					t.Errorf("seed %d: %s is listed %d times, succeeded %d times, and was printed %d times",
						seed, name, count, s.successes[name], printed[name])
				}
			}
		})
	}
}

func entryFor(name string) string {
	return fmt.Sprintf(`{"format":2,"command":"c","input":%q,"ok":true,"seq":1,"stdout_bytes":0}`+"\n", name)
}

// FuzzDamageLosesOnlyItsOwnEntries overwrites a part of a log with NULs, or cuts that part out up to an entry's start.
func FuzzDamageLosesOnlyItsOwnEntries(f *testing.F) {
	f.Add(uint8(0), uint8(70), true)
	f.Add(uint8(len(entryFor("a"))-1), uint8(1), true)
	f.Add(uint8(60), uint8(10), false)
	f.Fuzz(func(t *testing.T, start, length uint8, isZeroed bool) {
		names := strings.Fields("a b c d e f g h i j k l")
		size := len(entryFor("a"))
		var whole []byte
		for _, name := range names {
			whole = append(whole, entryFor(name)...)
		}
		from, to := int(start), int(start)+int(length)
		if isZeroed {
			clear(whole[from:to])
		} else {
			to += size - to%size
			whole = slices.Delete(whole, from, to)
		}
		path := filepath.Join(t.TempDir(), "log")
		if err := os.WriteFile(path, whole, 0o666); err != nil {
			t.Fatal(err)
		}
		history, err := joblog.ReadHistory(path, joblog.Origin{Command: "c", Dir: "/"}, joblog.Matching{})
		if err != nil {
			t.Fatal(err)
		}
		for i, name := range names {
			// An entry that has lost only its newline is still whole.
			isHit := from < to && from < (i+1)*size-1 && to > i*size
			if history.IsDone(name) == isHit {
				t.Errorf("bytes %d to %d are lost, and %s counts as done: %t", from, to, name, !isHit)
			}
		}
	})
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	for _, content := range []string{"text\n", "\x7fELF\x00\x00\x01", `{"format":1,"from":"src"}` + "\n"} {
		path := filepath.Join(t.TempDir(), "precious")
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := joblog.Open(t.Context(), path, joblog.Options{})
		after, _ := os.ReadFile(path)
		if err == nil || string(after) != content {
			t.Errorf("%q became %q, with the error %v", content, after, err)
		}
	}
}

func TestALongLogStillNoticesANewFile(t *testing.T) {
	dir := t.TempDir()
	var log strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&log, `{"format":2,"command":"c","dir":%q,"input":"%d","ok":true}`+"\n", dir, i)
	}
	for name, content := range map[string]string{"log": log.String(), "7": ""} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	history, err := joblog.ReadHistory(filepath.Join(dir, "log"), joblog.Origin{Command: "c", Dir: text.Exact(dir)}, joblog.Matching{})
	if err != nil || history.IsDone("7") || !history.IsDone("19999") {
		t.Errorf("the new file was missed, or a job was: %v", err)
	}
}
