package machine

import "time"

// A LoadMeter tells how busy other programs keep the CPUs that this one may use.
type LoadMeter struct {
	start   time.Time
	allowed []int
	usage   Usage
	own     time.Duration
}

// NewLoadMeter starts to measure.
func NewLoadMeter(allowed []int) LoadMeter {
	return LoadMeter{start: time.Now(), allowed: allowed, usage: ReadUsage(), own: ownCPUTime()}
}

// Others returns how many CPUs other programs have used on average since the meter was made. It is 0 where that is not
// known.
func (m LoadMeter) Others() float64 {
	const shortest = 500 * time.Millisecond // The kernel counts in ticks of 10 ms.
	elapsed := time.Since(m.start)
	if elapsed < shortest {
		return 0
	}
	now := ReadUsage()
	busy := 0.0
	for _, id := range m.allowed {
		busy += now[id].Busy - m.usage[id].Busy
	}
	return max(0, busy-(ownCPUTime()-m.own).Seconds()) / elapsed.Seconds()
}
