package stats

// The two distributions here are both cases of the incomplete beta function. They do not come from gonum's distuv,
// since that imports its matrix package, whose initialisation would add to the start-up time of every subcommand.

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// studentTail returns the chance that Student's t is above a positive value.
func studentTail(t, df float64) float64 {
	return mathext.RegIncBeta(df/2, 0.5, df/(df+t*t)) / 2
}

// student95 returns the number of standard errors on each side of a 95% interval.
func student95(df float64) float64 {
	x := mathext.InvRegIncBeta(df/2, 0.5, 0.05)
	return math.Sqrt(df * (1 - x) / x)
}

// binomialTail returns the chance of more than k successes in n trials, for k below n.
func binomialTail(n int, chance float64, k int) float64 {
	return mathext.RegIncBeta(float64(k+1), float64(n-k), chance)
}
