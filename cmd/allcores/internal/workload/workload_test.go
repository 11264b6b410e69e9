package workload_test

import (
	"errors"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/workload"
)

type variant struct {
	name     string
	workload workload.Workload
	answer   string
}

// inGo lists the variants whose work is all in this process, with those answers that are known from elsewhere.
var inGo = []variant{
	{"primes/none", &workload.Primes{Split: "none", To: new(10_000)}, "1229"},
	{"primes/static", &workload.Primes{Split: "static", To: new(10_000)}, "1229"},
	{"primes/allcores", &workload.Primes{Split: "allcores", To: new(10_000)}, "1229"},
	{"workers/string", &workload.Workers{Unit: "string", Units: 3000}, ""},
	{"workers/bytes", &workload.Workers{Unit: "bytes", Units: 3000}, ""},
	{"workers/buffer", &workload.Workers{Unit: "buffer", Units: 3000}, ""},
	{"workers/count", &workload.Workers{Unit: "count", Units: 3000}, "149985004500"},
	{"io", &workload.IO{Workers: "adaptive"}, "200"},
	{"dispatch/channel", &workload.Dispatch{Via: "channel"}, "100000"},
	{"dispatch/goroutines", &workload.Dispatch{Via: "goroutines", Tasks: 5000}, "5000"},
	{"dispatch/pool", &workload.Dispatch{Via: "pool"}, "100000"},
	{"quota", &workload.Quota{Primes: 1000, Repeat: 1}, "7919"},
	{"float/go", &workload.Float{Via: "go", Terms: 1e8}, "3.434328e+19"},
	{"float/reduce", &workload.Float{Via: "reduce", Terms: 1e8}, "3.434328e+19"},
	{"pingpong", &workload.PingPong{Via: "channel", CPU: "same"}, "8000"},
	{"memory", &workload.Memory{MiB: 64, Passes: 1}, "35184367894528"},
	{"cache", &workload.Cache{Mode: "chase", KiB: 256, Steps: 1 << 20}, "2146959360"},
}

func newTrial(tb testing.TB, w workload.Workload) *workload.Trial {
	tb.Helper()
	trial, err := w.NewTrial(tb.Context(), &workload.Env{Cache: tb.TempDir(), Host: testenv.NewHost()})
	if err != nil {
		tb.Fatal(err)
	}
	return trial
}

func (v variant) check(t *testing.T) {
	trial := newTrial(t, v.workload)
	if _, err := trial.Answer(); !errors.Is(err, workload.ErrWrongAnswer) {
		t.Errorf("without any work, the check gives %v", err)
	}
	m, err := trial.Measure(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if v.answer != "" && m.Answer != v.answer {
		t.Errorf("the answer is %s, want %s", m.Answer, v.answer)
	}
	if m.Metrics["ns/op"] <= 0 {
		t.Errorf("the metrics are %v", m.Metrics)
	}
}

func TestWorkersAreDescribedOnRequest(t *testing.T) {
	primes := &workload.Primes{Split: workload.SplitStatic, From: 1, To: new(300), Workers: 3, Stats: true}
	m, err := newTrial(t, primes).Measure(t.Context())
	if err != nil || len(m.Workers) != 3 {
		t.Fatalf("got %+v and %v", m, err)
	}
	for _, worker := range m.Workers {
		if worker.Items != 100 {
			t.Errorf("a worker tested %d numbers, want 100", worker.Items)
		}
	}
}

func TestAnswers(t *testing.T) {
	for _, v := range inGo {
		t.Run(v.name, v.check)
	}
}

func TestAnswersInC(t *testing.T) {
	testenv.Linux(t)
	testenv.Tools(t, "cc", "c++")
	for _, v := range []variant{
		{"float", &workload.Float{Via: "c", Terms: 1e8}, "3.434328e+19"},
		{"dispatch", &workload.Dispatch{Via: "cpp"}, "100000"},
		{"pipe", &workload.PingPong{Via: "pipe", CPU: "same"}, "8000"},
		{"condvar", &workload.PingPong{Via: "condvar", CPU: "same"}, "8000"},
	} {
		t.Run(v.name, v.check)
	}
}

// Try: go test ./internal/workload -run - -bench Work/primes -cpu 1,2,4,8
func BenchmarkWork(b *testing.B) {
	for _, v := range inGo {
		b.Run(v.name, func(b *testing.B) {
			trial := newTrial(b, v.workload)
			b.ReportAllocs()
			b.ResetTimer()
			for range b.N { // With b.Loop, the first run of -cpu has the wrong GOMAXPROCS.
				if err := trial.Run(b.Context(), &workload.Measurement{Metrics: map[string]float64{}}); err != nil {
					b.Fatal(err)
				}
			}
			b.StopTimer()
			if _, err := trial.Answer(); err != nil {
				b.Fatal(err)
			}
		})
	}
}
