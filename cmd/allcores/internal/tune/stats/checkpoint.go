package stats

// Sampling that may stop whenever the result looks significant will sooner or later find a difference in pure noise.
// So it may stop for that reason only at a checkpoint, and each checkpoint gets a share of the risk. The shares add up
// to 1. The literature calls this a group sequential test with alpha spending.

// checkpoint returns the first checkpoint at or after the given round, and its number, counted from 1.
func checkpoint(rounds int) (at, number int) {
	for _, at = range []int{MinRounds, 8, 10, 14, 20} {
		number++
		if at >= rounds {
			return at, number
		}
	}
	for at < rounds {
		at += at / 2
		number++
	}
	return at, number
}

// IsCheckpoint reports whether sampling may stop after so many rounds because of what they show.
func IsCheckpoint(rounds int) bool {
	at, _ := checkpoint(rounds)
	return at == rounds
}

// RiskShare returns the share of the risk for sampling that stopped after the given number of rounds. If it stopped
// between two checkpoints, as when the time budget ran out, it gets the share of the next checkpoint.
func RiskShare(rounds int) float64 {
	_, number := checkpoint(rounds)
	return 1 / float64(number*(number+1))
}
