package runner

import (
	"iter"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
)

// batches joins jobs of one input each into as few as fit the limit on arguments, but at least width.
func (c *Command) batches(singles iter.Seq2[Job, error], width int) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		room, costOf := proc.ArgumentRoom(c.Env)-c.length("x")-64, c.inputCost() // 64 for the digits of {#} and {%}
		type single struct {
			input     string
			seq, cost int
		}
		var held []single
		heldCost := 0
		cut := func(most int) bool {
			n, cost := 1, held[0].cost
			for ; n < most && cost+held[n].cost <= room; n++ {
				cost += held[n].cost
			}
			batch := Job{Seq: held[0].seq, Inputs: make([]string, n), Batch: true}
			for i := range n {
				batch.Inputs[i] = held[i].input
			}
			held, heldCost = slices.Delete(held, 0, n), heldCost-cost
			return yield(batch, nil)
		}
		var failure error
		for job, err := range singles {
			if failure = err; err != nil {
				break
			}
			cost := costOf(job.Inputs[0])
			held, heldCost = append(held, single{job.Inputs[0], job.Seq, cost}), heldCost+cost
			// Enough is held back to give every worker a part of the end.
			if heldCost > min(width, 16)*room && !cut(len(held)) {
				return
			}
		}
		for left := width; len(held) > 0; left = max(1, left-1) {
			if !cut((len(held) + left - 1) / left) {
				return
			}
		}
		if failure != nil {
			yield(Job{}, failure)
		}
	}
}

// inputCost returns a bound on what one more input adds to a batch. Expanding each input to see would be too slow.
func (c *Command) inputCost() func(input string) int {
	const sample = 1000
	fixed := 1 + (c.length(slices.Repeat([]string{"x"}, 1+sample)...)-c.length("x"))/sample
	uses := len(c.template.Placeholders())
	// A path may get "./" before it, and in a script a quote takes four bytes.
	return func(input string) int { return fixed + uses*(len(input)+2+3*strings.Count(input, "'")) }
}

// length is what a batch's arguments take, with their pointers.
func (c *Command) length(inputs ...string) (bytes int) {
	args, _ := c.Args(Job{Inputs: inputs, Batch: true}, 1) // the job itself reports the error
	for _, arg := range args {
		bytes += len(arg) + proc.ArgumentOverhead
	}
	return bytes
}
