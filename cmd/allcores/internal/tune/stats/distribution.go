package stats

// Student's t and the binomial distribution are both computed from the incomplete beta function. gonum's distuv has
// them too, but it imports gonum's matrix package, whose initialisation would slow the start of every subcommand.

import (
	"gonum.org/v1/gonum/mathext"
)

// studentTail returns the chance that Student's t is above a positive value.
func studentTail(t, df float64) float64 {
	return mathext.RegIncBeta(df/2, 0.5, df/(df+t*t)) / 2
}

// binomialTail returns the chance of more than k successes in n trials, for k below n.
func binomialTail(n int, chance float64, k int) float64 {
	return mathext.RegIncBeta(float64(k+1), float64(n-k), chance)
}

// rankSumChances returns the distribution of the Mann-Whitney U statistic for two equal series of n samples each.
// Element k is the chance that the first series has the lower value in exactly k of the n*n pairs.
func rankSumChances(n int) []float64 {
	// The counts of orders are the coefficients of the product of (1 - x^(n+i)) / (1 - x^i), for i from 1 to n. They
	// fit an int64 for n up to 33.
	orders := make([]int64, n*n+1)
	orders[0] = 1
	for i := 1; i <= n; i++ {
		for k := len(orders) - 1; k >= n+i; k-- {
			orders[k] -= orders[k-n-i]
		}
		for k := i; k < len(orders); k++ {
			orders[k] += orders[k-i]
		}
	}
	var total int64
	for _, count := range orders {
		total += count
	}
	chances := make([]float64, len(orders))
	for k, count := range orders {
		chances[k] = float64(count) / float64(total)
	}
	return chances
}
