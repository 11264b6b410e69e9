package stats

// Sampling that stops as soon as the result looks good finds what it looks for, sooner or later, in any noise. So it
// may stop for that reason only at a checkpoint, and each checkpoint gets a share of the risk. The shares add up to 1.

// checkpoint returns the first checkpoint that has at least so many rounds, and its number from 1.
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

// RiskShare returns the share of the risk for sampling that has stopped after so many rounds. If something else has
// ended it between two checkpoints, such as the time budget, it takes the share of the one that it did not reach.
func RiskShare(rounds int) float64 {
	_, number := checkpoint(rounds)
	return 1 / float64(number*(number+1))
}
