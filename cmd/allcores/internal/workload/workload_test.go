package workload_test

import (
	"errors"
	"io"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/workload"
)

type variant struct {
	name     string
	workload workload.Workload
	answer   string
}

// inGo are those whose work is all in this process, with the answers that are known from elsewhere.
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

func prepare(tb testing.TB, w workload.Workload) *workload.Trial {
	tb.Helper()
	trial, err := w.Prepare(tb.Context(), &workload.Env{Cache: tb.TempDir(), Console: ui.New(io.Discard, io.Discard)})
	if err != nil {
		tb.Fatal(err)
	}
	return trial
}

func (v variant) check(t *testing.T) {
	trial := prepare(t, v.workload)
	if _, err := trial.Answer(); !errors.Is(err, workload.ErrWrongAnswer) {
		t.Errorf("without any work, the check gives %v", err)
	}
	if m, err := trial.Measure(t.Context()); err != nil || v.answer != "" && m.Answer != v.answer || m.Metrics["ns/op"] <= 0 {
		t.Errorf("got %+v and %v, want %s", m, err, v.answer)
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
			trial := prepare(b, v.workload)
			b.ReportAllocs()
			b.ResetTimer()
			for range b.N { // with b.Loop, the first run of -cpu has the wrong GOMAXPROCS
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
