package cause

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func TestEditsTurnOneTextIntoTheOther(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		lines := random.IntN(30)
		if seed%30 == 0 {
			lines = mostLinesAtOnce + 1000
		}
		var was, now strings.Builder
		for range lines {
			line := strings.Repeat("x", random.IntN(3)) + "\n"
			if random.IntN(10) > 0 {
				was.WriteString(line)
			}
			if random.IntN(10) > 0 {
				now.WriteString(line)
			}
		}
		was.WriteString(strings.Repeat("x", random.IntN(2)))
		now.WriteString(strings.Repeat("x", random.IntN(2)))
		got, err := udiff.Apply(was.String(), Lines(was.String(), now.String()))
		if err != nil || got != now.String() {
			t.Fatalf("seed %d: the edits give another text, or %v", seed, err)
		}
	}
}

func TestALargeTextGetsAnEditForEachChange(t *testing.T) {
	var was, now strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&was, i)
		if i%10 == 0 {
			now.WriteString("changed ")
		}
		fmt.Fprintln(&now, i)
	}
	if edits := Lines(was.String(), now.String()); len(edits) != 5000 {
		t.Errorf("there are %d edits", len(edits))
	}
}
