package race

// An Event is a step of a tuning's progress: a [StageStarted], a [RoundStarted] or a [SampleEnded].
type Event interface{ isEvent() }

// A Stage is a part of a tuning.
type Stage int

// The stages. After WarmingUp, an exhaustive plan has only Sampling, and any other plan the last two or three.
const (
	WarmingUp Stage = iota
	Sampling
	Searching
	Racing
	Confirming
)

// StageStarted says that the samples from now on belong to a stage.
type StageStarted struct{ Stage Stage }

// RoundStarted comes before the samples of a round. A search has no rounds.
type RoundStarted struct {
	// ExpectedSamples is a guess at the number of samples in the whole tuning, including those that have ended.
	ExpectedSamples int
}

// SampleEnded follows each sample. Warm-up runs do not count.
type SampleEnded struct{ Failed bool }

func (StageStarted) isEvent() {}
func (RoundStarted) isEvent() {}
func (SampleEnded) isEvent()  {}
