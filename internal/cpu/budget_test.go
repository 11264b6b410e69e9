package cpu

import "testing"

func TestWorkersRoundUp(t *testing.T) {
	for quota, want := range map[float64]int{0: 4, 0.01: 1, 1: 1, 1.5: 2, 1e30: 4} {
		budget := Budget{Allowed: Set{2, 3, 8, 9}, Quota: quota}
		if budget.Workers() != want {
			t.Errorf("quota %v: got %d workers, want %d", quota, budget.Workers(), want)
		}
	}
}
