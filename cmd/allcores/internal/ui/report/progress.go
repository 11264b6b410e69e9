package report

import (
	"github.com/allcores/allcores/cmd/allcores/internal/tune/race"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// TuneProgress returns a listener that shows a tuning's events on a progress line, labelled with the stage.
func TuneProgress(line *ui.Progress) func(race.Event) {
	count := LabProgress(line)
	return func(event race.Event) {
		if started, ok := event.(race.StageStarted); ok {
			line.SetLabel(stageLabel(started.Stage))
		}
		count(event)
	}
}

// LabProgress returns a listener that counts samples on a progress line, and leaves its label alone.
func LabProgress(line *ui.Progress) func(race.Event) {
	return func(event race.Event) {
		switch event := event.(type) {
		case race.RoundStarted:
			line.Total.Store(int64(event.ExpectedSamples))
		case race.SampleEnded:
			line.Done.Add(1)
			if event.Failed {
				line.Failed.Add(1)
			}
		}
	}
}

func stageLabel(stage race.Stage) string {
	switch stage {
	case race.WarmingUp:
		return "warming up"
	case race.Searching:
		return "searching"
	case race.Racing:
		return "racing"
	case race.Confirming:
		return "confirming"
	default:
		return "sampling"
	}
}
