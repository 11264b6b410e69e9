package stats

import (
	"math"
	"slices"
	"testing"
)

func requireNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	isNear := math.Abs(got-want) <= tolerance
	if !isNear {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestDistributionsMatchTheTables(t *testing.T) {
	for df, want := range map[float64]float64{1: 12.706, 5: 2.571, 30: 2.042, 1e5: 1.960} {
		requireNear(t, "the tail beyond the 95% point of t", studentTail(want, df), 0.025, 1e-4)
	}
	requireNear(t, "the chance of 3 or 4 heads in 4 tosses", binomialTail(4, 0.5, 2), 5.0/16, 1e-12)
	requireNear(t, "the chance of what never happens", binomialTail(4, 0, 0), 0, 0)
}

func TestSummaries(t *testing.T) {
	requireNear(t, "an odd median", Median([]float64{9, 1, 2}), 2, 0)
	requireNear(t, "an even median", Median([]float64{9, 1, 2, 4}), 3, 0)
	requireNear(t, "a trimmed mean", TrimmedMean([]float64{1, 2, 3, 4, 1000}), 3, 1e-12)
	requireNear(t, "a slope", Slope([]float64{1, 2, 4}, []float64{5, 8, 14}), 3, 1e-12)

	few := MedianInterval([]float64{3, 1, 2})
	if few != (Interval{Center: 2, Low: 1, High: 3}) {
		t.Errorf("three values give %v, and not their range", few)
	}
	many := MedianInterval([]float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 1000})
	if many.Center != 6 || many.Low <= 1 || many.High >= 1000 {
		t.Errorf("eleven values give %v", many)
	}
}

// The machine halves its speed after the slow series has dropped out, so the fast ones have the larger medians.
func TestDriftIsTakenOut(t *testing.T) {
	rounds := []int{1, 2, 3, 4, 5, 6}
	m := Fit([]Series[string]{
		{Key: "slow", Rounds: rounds[:2], Values: []float64{15, 15}},
		{Key: "fast", Rounds: rounds, Values: []float64{10, 10, 20, 20, 20, 20}},
		{Key: "next", Rounds: rounds, Values: []float64{11, 11, 22, 22, 22, 22}},
		{Key: "failed", Rounds: rounds[:1], Values: []float64{1}, Excluded: true},
	}, false)
	ranked := m.Rank([]string{"failed", "slow", "next", "fast"})
	if !slices.Equal(ranked, []string{"fast", "next", "slow"}) {
		t.Fatalf("the order is %q", ranked)
	}
	requireNear(t, "the ratio", math.Exp(m.Difference("slow", "fast").Size), 1.5, 1e-9)
	requireNear(t, "the slow median at the fast one's speed", 15*m.DriftFactor("slow")/m.DriftFactor("fast"), 30, 1e-9)
	requireNear(t, "the drift", math.Exp(m.Drift()), 2, 1e-9)
}

func TestSingleSamplesProveNothing(t *testing.T) {
	m := Fit([]Series[string]{
		{Key: "low", Rounds: []int{1}, Values: []float64{-1}},
		{Key: "high", Rounds: []int{1}, Values: []float64{100}},
	}, true)
	d := m.Difference("low", "high")
	if m.Logarithmic() || d.Size <= 0 || d.Exceeds(0, 0.05) {
		t.Errorf("the difference is %+v", d)
	}
}

func TestADifferenceMustExceedItsNoise(t *testing.T) {
	d := Difference{Size: 3, StandardError: 1, DF: 5}
	if !d.Exceeds(0, 0.025) || d.Exceeds(1, 0.025) || d.Exceeds(0, 0.01) {
		t.Error("t = 3 with 5 degrees of freedom has a tail of 1.5%, and t = 2 one of 5.1%")
	}
}

func curveOf(speed func(workers float64) float64, counts ...float64) Curve {
	var points []Point
	for _, workers := range counts {
		points = append(points, Point{Workers: workers, Speed: 7 * speed(workers)})
	}
	return NewCurve(points)
}

func TestTheLawIsFittedOnlyWhereItHolds(t *testing.T) {
	amdahl := Law{Contention: 0.1}.SpeedUp
	law, fits := curveOf(amdahl, 16, 8, 4, 2, 1).FitLaw(16)
	point, isPeak := law.Extrapolate()
	if !fits || isPeak || point.Workers != 64 {
		t.Errorf("Amdahl's law gives %+v, %t and %+v", law, fits, point)
	}
	requireNear(t, "the contention", law.Contention, 0.1, 1e-9)

	plateau := curveOf(func(workers float64) float64 { return min(4, workers) }, 1, 2, 4, 8, 16, 32)
	requireNear(t, "the knee", plateau.Knee().Workers, 4, 0)
	for why, curve := range map[string]Curve{
		"too few points":          curveOf(amdahl, 1, 2, 4, 8),
		"no single worker":        curveOf(amdahl, 2, 4, 8, 16, 32),
		"too few within the CPUs": curveOf(amdahl, 1, 2, 4, 64, 128),
		"another shape":           plateau,
	} {
		if _, fits := curve.FitLaw(32); fits {
			t.Errorf("the law is fitted despite %s", why)
		}
	}
}

func TestRankSumsMatchTheTables(t *testing.T) {
	// For each number of samples, the tables give the largest count whose tail is within 2.5%.
	for n, critical := range map[int]int{6: 5, 10: 23, 20: 127, 30: 317} {
		tail := 0.0
		chances := rankSumChances(n)
		for _, chance := range chances[:critical+1] {
			tail += chance
		}
		if tail > 0.025 || tail+chances[critical+1] <= 0.025 {
			t.Errorf("with %d samples, the tail up to %d is %v", n, critical, tail)
		}
	}
}

func TestAProofTakesSixRoundsAndNoTies(t *testing.T) {
	slow := []float64{20, 21, 22, 23, 24, 25}
	fast := []float64{10, 11, 12, 13, 14, 15}
	ones := slices.Repeat([]float64{1}, 6)
	if got := PairedInterval(slow, fast, 0.004); got != (Interval{Center: 10, Low: 5, High: 15}) {
		t.Errorf("six clear rounds give %+v", got)
	}
	if got := PairedInterval(slow[:5], fast[:5], 0.025); got.IsBounded() {
		t.Errorf("five rounds give %+v", got)
	}
	if got := PairedInterval(ones, ones, 0.025); got != (Interval{}) {
		t.Errorf("equal samples give %+v", got)
	}
}

func TestTheCheckpointsShareTheRisk(t *testing.T) {
	total := 0.0
	for rounds := range 100_000 {
		if IsCheckpoint(rounds) {
			total += RiskShare(rounds)
		}
	}
	requireNear(t, "the sum of the shares", total, 0.97, 0.03)
}
