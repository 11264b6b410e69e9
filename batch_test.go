package allcores_test

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores"
)

// arrivals yields each value at that second, and an error in place of a negative one.
func arrivals(seconds ...int) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		start := time.Now()
		for _, second := range seconds {
			var err error
			if second < 0 {
				err = errBoom
			}
			time.Sleep(time.Until(start.Add(time.Duration(second) * time.Second)))
			if !yield(second, err) {
				return
			}
		}
	}
}

func TestABatchGoesOutWhenFullOrDue(t *testing.T) {
	for wait, want := range map[time.Duration]string{
		5 * time.Second: "[[1 2 3]@3s [4 8]@9s [20]@20s boom [21]@26s [40]@40s]",
		-1:              "[[1 2 3]@3s [4 8 20]@20s boom [21 40]@40s]",
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var got []string
			for batch, err := range allcores.Batch(arrivals(1, 2, 3, 4, 8, 20, -1, 21, 40), 3, wait) {
				if err != nil {
					got = append(got, err.Error())
				} else {
					got = append(got, fmt.Sprint(batch, "@", time.Since(start)))
				}
			}
			equal(t, "batches", fmt.Sprint(got), want)
		})
	}
}

func TestBatchReadsOneBatchAheadAndEndsWithItsConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		read := 0
		hasEnded := false
		endless := func(yield func(int, error) bool) {
			defer func() { hasEnded = true }()
			for read = 1; read < math.MaxInt && yield(read-1, nil); {
				read++
			}
		}
		var all []int
		for batch, err := range allcores.Batch(endless, 10, time.Hour) {
			must(t, err)
			all = append(all, batch...)
			synctest.Wait()
			equal(t, "read", read, len(all)+10)
			if len(all) == 100 {
				break
			}
		}
		equal(t, "in order", slices.Equal(all, numbers(100)), true)
		equal(t, "the input has ended", hasEnded, true)
	})
}

func TestBatchRepeatsAPanicOfItsInput(t *testing.T) {
	end := endOf(func() error {
		for batch, err := range allcores.Batch(func(func(int, error) bool) { explode() }, 10, time.Hour) {
			t.Errorf("got %v and %v", batch, err)
		}
		return nil
	})
	panicked, _ := end.panicked.(error)
	is(t, panicked, errBoom)
}

func TestBatchRefusesABadSize(t *testing.T) {
	refusals := 0
	for _, err := range allcores.Batch(arrivals(0), 0, 0) {
		if err != nil {
			refusals++
		}
	}
	equal(t, "refusals", refusals, 1)
}
