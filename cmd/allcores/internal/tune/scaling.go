package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	regression "github.com/aclements/go-moremath/fit"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const (
	kneeWithin  = 1.05
	leastForFit = 5    // counts
	worstMisfit = 0.08 // of any point
)

type speedUp struct{ workers, times float64 }

// Scaling describes how the objective follows an axis that counts workers, with the other axes as in one setting.
func (r *Results) Scaling(through *Setting, axis Axis) []string {
	var curve []speedUp
	for _, s := range r.Along(through.Sweep, through.Params, axis) {
		if n, err := strconv.Atoi(s.Params[axis.Name]); err == nil && n > 0 && s.Low > 0 {
			point := speedUp{float64(n), 1 / s.Median}
			if r.Objective.Maximize {
				point.times = s.Median
			}
			curve = append(curve, point)
		}
	}
	if len(curve) < 2 || !axis.countsWorkers() {
		return nil
	}
	slices.SortFunc(curve, func(a, b speedUp) int { return cmp.Compare(a.workers, b.workers) })
	first := curve[0]
	for i := range curve {
		curve[i].times /= first.times
	}
	peak := slices.MaxFunc(curve, func(a, b speedUp) int { return cmp.Compare(a.times, b.times) })
	knee := curve[slices.IndexFunc(curve, func(p speedUp) bool { return p.times*kneeWithin >= peak.times })]
	if knee.workers == first.workers {
		return []string{fmt.Sprintf("Raising %s above %.0f gains less than 5%%.", axis.Name, first.workers)}
	}
	sentence := fmt.Sprintf("From %s=%.0f to %.0f the speed-up is %sx, an efficiency of %s", axis.Name, first.workers, knee.workers,
		text.Number(knee.times), text.Percent(knee.times*first.workers/knee.workers))
	if knee == curve[len(curve)-1] {
		sentence += "; no knee lies within the values tried."
	} else {
		sentence += ". That is the knee: more gains less than 5%."
	}
	if len(curve) < leastForFit {
		return []string{sentence}
	}
	place := placement(r.Sweeps[through.Sweep].Axes, through.Params)
	cpus := min(float64(cmp.Or(len(place.Pin), r.Machine.Workers)), cmp.Or(place.Quota, math.Inf(1)))
	return []string{sentence, scalabilityLaw(curve, peak, cpus, axis.Name)}
}

// scalabilityLaw fits S(n) = n / (1 + contention (n-1) + crosstalk n (n-1)).
func scalabilityLaw(curve []speedUp, peak speedUp, cpus float64, name string) string {
	const withheld = "The Universal Scalability Law is not fitted: "
	if curve[0].workers != 1 {
		return withheld + "it needs " + name + "=1."
	}
	if peak.times <= cpus*1.1 { // work that computes; beyond the CPUs the curve shows the machine, not the program
		curve = slices.DeleteFunc(slices.Clone(curve), func(p speedUp) bool { return p.workers > cpus })
	}
	if len(curve) < leastForFit {
		return withheld + fmt.Sprintf("it needs %d counts within the %g CPUs.", leastForFit, cpus)
	}
	var xs, ys, weights []float64
	for _, p := range curve {
		efficiency := p.times / p.workers
		xs, ys, weights = append(xs, p.workers), append(ys, 1/efficiency-1), append(weights, efficiency*efficiency)
	}
	term := func(power float64) func(xs, out []float64) {
		return func(xs, out []float64) {
			for i, n := range xs {
				out[i] = math.Pow(n, power) * (n - 1)
			}
		}
	}
	terms := regression.LinearLeastSquares(xs, ys, weights, term(0), term(1))
	contention, crosstalk := terms[0], terms[1]
	if crosstalk <= 0 {
		contention, crosstalk = regression.LinearLeastSquares(xs, ys, weights, term(0))[0], 0
	} else if contention < 0 {
		contention, crosstalk = 0, regression.LinearLeastSquares(xs, ys, weights, term(1))[0]
	}
	contention = max(0, contention)
	law := func(n float64) float64 { return n / (1 + contention*(n-1) + crosstalk*n*(n-1)) }
	if contention >= 1 || slices.ContainsFunc(curve, func(p speedUp) bool { return !(math.Abs(law(p.workers)/p.times-1) <= worstMisfit) }) {
		return withheld + "the measurements do not follow it."
	}
	sentence := fmt.Sprintf("The Universal Scalability Law fits with contention %.3f and crosstalk %.5f. As an extrapolation, ", contention, crosstalk)
	farthest := 4 * xs[len(xs)-1]
	if best := math.Round(math.Sqrt((1 - contention) / crosstalk)); best <= farthest {
		return sentence + fmt.Sprintf("the speed-up peaks at %sx near %s=%.0f.", text.Number(law(max(1, best))), name, max(1, best))
	}
	return sentence + fmt.Sprintf("%s=%.0f would give %sx, given the CPUs.", name, farthest, text.Number(law(farthest)))
}
