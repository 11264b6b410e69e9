package allcores_test

import (
	"slices"
	"testing"

	"github.com/allcores/allcores"
)

func TestCPUSetReadsAndWritesText(t *testing.T) {
	var set allcores.CPUSet
	must(t, set.UnmarshalText([]byte("8,0-2,1")))
	equal(t, "sorted, without repeats", slices.Equal(set, []int{0, 1, 2, 8}), true)
	equal(t, "text", set.String(), "0-2,8")

	err := set.UnmarshalText([]byte("3-1"))
	equal(t, "a reversed range fails", err != nil, true)
	equal(t, "the set after a failure", set.String(), "0-2,8")
}

func TestAllowedCPUsAreThoseOfTheBudget(t *testing.T) {
	allowed := allcores.AllowedCPUs()
	want := allcores.CPUs().Allowed
	if len(allowed) == 0 || !slices.Equal(allowed, want) {
		t.Errorf("got %v, want %v", allowed, want)
	}
}
