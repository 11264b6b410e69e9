package adapt_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/allcores/allcores/internal/adapt"
)

const ms = time.Millisecond

// A load says what an item costs when it starts as one of so many.
type load func(item, running int) (cpu, wait time.Duration)

// A machine simulates a loop, on a clock of its own.
type machine struct {
	cpus      int
	items     int
	load      load
	jitter    float64 // jitter is the share by which an item's time may vary.
	ceiling   int     // ceiling is for the controller. If it is 0, the count is fixed.
	fixed     int     // fixed is the number of workers without a controller.
	memoryFor int     // memoryFor is how many items fit in memory, or 0 without a limit.
}

// A job is an item that has started.
type job struct{ end, cpu time.Duration }

// start returns the job for an item that starts now, as one of crowd items that run at once.
func (m machine) start(r *rand.Rand, now time.Duration, item, crowd int) job {
	cpu, wait := m.load(item, crowd)
	withSharedCPUs := cpu * time.Duration(crowd) / time.Duration(m.cpus)
	lasts := max(cpu+wait, withSharedCPUs)
	noise := 1 + m.jitter*(2*r.Float64()-1)
	return job{end: now + time.Duration(float64(lasts)*noise), cpu: cpu}
}

// run returns the simulated time, and the most items that ran at once.
func (m machine) run(seed uint64) (took time.Duration, most int) {
	r := rand.New(rand.NewPCG(seed, 0))
	now := adapt.Sample{Capacity: float64(m.cpus)}
	var controller adapt.Controller
	workers := m.fixed
	nextSample := time.Duration(math.MaxInt64)
	if m.ceiling > 0 {
		controller = adapt.New(m.cpus, m.ceiling).Resume(now)
		workers = controller.Workers()
		nextSample = controller.Interval()
	}

	var running []job // The job that ends first comes first.
	started := 0
	for now.Finished < m.items {
		for len(running) < workers && started < m.items {
			crowd := min(workers, len(running)+m.items-started)
			next := m.start(r, now.At, started, crowd)
			index, _ := slices.BinarySearchFunc(running, next, func(a, b job) int { return cmp.Compare(a.end, b.end) })
			running = slices.Insert(running, index, next)
			started++
		}
		most = max(most, len(running))

		// The clock jumps to the next event, which is the end of a job or a sample.
		if running[0].end <= nextSample {
			now.At = running[0].end
			now.CPUTime += running[0].cpu
			now.Finished++
			running = running[1:]
			continue
		}
		now.At = nextSample
		now.Active = len(running)
		if m.memoryFor > 0 {
			now.MemoryShare = float64(len(running)) / float64(m.memoryFor)
		}
		controller = controller.Next(now)
		workers = controller.Workers()
		nextSample = now.At + controller.Interval()
	}
	return now.At, most
}

// steady is a load whose items all cost the same.
func steady(cpu, wait time.Duration) load {
	return func(int, int) (time.Duration, time.Duration) { return cpu, wait }
}

// service is a load whose throughput falls with more than knee callers.
func service(knee float64, latency time.Duration) load {
	return func(_, running int) (time.Duration, time.Duration) {
		overload := max(1, float64(running)/knee)
		return 10 * time.Microsecond, time.Duration(overload * overload * float64(latency))
	}
}

// phases is a load that changes at one item.
func phases(change int, before, after load) load {
	return func(item, running int) (time.Duration, time.Duration) {
		if item < change {
			return before(item, running)
		}
		return after(item, running)
	}
}

func TestKeepsUpWithTheBestFixedCount(t *testing.T) {
	cpuThenService := phases(5000, steady(ms, 0), service(32, 10*ms))
	serviceThenCPU := phases(8000, service(32, 10*ms), steady(ms, 0))
	recovery := phases(3000, service(8, 10*ms), service(64, 10*ms))
	for _, test := range []struct {
		name string
		machine
		share float64
	}{
		{"a short burst of waits", machine{cpus: 2, items: 3000, load: steady(0, 20*ms), fixed: 1000}, 0.25},
		{"long waits", machine{cpus: 2, items: 20_000, load: steady(0, time.Second), fixed: 1000}, 0.8},
		{"CPU-bound", machine{cpus: 2, items: 10_000, load: steady(ms, 0), fixed: 2}, 0.97},
		{"CPU-bound on 128", machine{cpus: 128, items: 64_000, load: steady(10*ms, 0), fixed: 128}, 0.97},
		{"mixed", machine{cpus: 2, items: 20_000, load: steady(ms/2, 10*ms), fixed: 64}, 0.9},
		{"a service for 32", machine{cpus: 2, items: 15_000, load: service(32, 10*ms), fixed: 32}, 0.85},
		{"a service for 20", machine{cpus: 8, items: 10_000, load: service(20, 10*ms), fixed: 20}, 0.8},
		{"a service for 200", machine{cpus: 4, items: 50_000, load: service(200, 30*ms), fixed: 200}, 0.75},
		{"a service for 3", machine{cpus: 16, items: 5000, load: service(3, 5*ms), fixed: 3}, 0.6},
		{"CPU, then a service", machine{cpus: 2, items: 13_000, load: cpuThenService, fixed: 32}, 0.85},
		{"a service, then CPU", machine{cpus: 2, items: 13_000, load: serviceThenCPU, fixed: 32}, 0.85},
		{"a service that recovers", machine{cpus: 2, items: 30_000, load: recovery, fixed: 12}, 1.5},
	} {
		t.Run(test.name, func(t *testing.T) {
			var shares []float64
			for seed := range uint64(9) {
				test.jitter = 0.05 * float64(seed)
				test.ceiling = 0
				best, _ := test.run(seed)
				test.ceiling = 1000
				took, _ := test.run(seed)
				shares = append(shares, float64(best)/float64(took))
			}
			t.Logf("%.2f", shares)
			slices.Sort(shares)
			worst := shares[0]
			median := shares[len(shares)/2]
			if median < test.share || worst < 0.85*test.share {
				t.Errorf("want a median of %v of the fixed count's throughput", test.share)
			}
		})
	}
}

func TestStaysWithinWhatHelps(t *testing.T) {
	for name, test := range map[string]struct {
		machine
		most int
	}{
		"the ceiling": {machine{cpus: 8, items: 5000, load: steady(0, 10*ms), ceiling: 5}, 5},
		"full CPUs":   {machine{cpus: 4, items: 20_000, load: steady(ms, 0), ceiling: 1000, jitter: 0.2}, 8},
		"memory":      {machine{cpus: 2, items: 5000, load: steady(0, 100*ms), ceiling: 1000, memoryFor: 10}, 10},
	} {
		_, most := test.run(1)
		if most > test.most {
			t.Errorf("%s: %d ran at once, want at most %d", name, most, test.most)
		}
	}
}
