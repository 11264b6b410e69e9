package input

import "slices"

// mostHeldBatches bounds the inputs that are held back to share out the end of a list.
const mostHeldBatches = 16

// A Batcher joins records of one field each into batches.
type Batcher struct {
	// Room limits the total Cost of the inputs in one batch.
	Room int
	Cost func(input string) int
	// Workers is the least number of batches, where there are that many inputs.
	Workers int
}

// A heldInput has been read, and is in no batch yet.
type heldInput struct {
	value     string
	seq, cost int
}

// Batches returns as few batches as fit, except that the end of the list is spread over all workers.
func (b Batcher) Batches(singles Records) Records {
	return func(yield func(Record, error) bool) {
		var held []heldInput
		heldCost := 0
		emit := func(most int) bool {
			batch, cost := b.take(held[:most])
			held = slices.Delete(held, 0, len(batch.Fields))
			heldCost -= cost
			return yield(batch, nil)
		}

		var readErr error
		for record, err := range singles {
			if err != nil {
				readErr = err
				break
			}
			cost := b.Cost(record.Fields[0])
			held = append(held, heldInput{value: record.Fields[0], seq: record.Seq, cost: cost})
			heldCost += cost
			// Enough stays behind to give every worker a part, should the list end now.
			if heldCost <= min(b.Workers, mostHeldBatches)*b.Room {
				continue
			}
			if !emit(len(held)) {
				return
			}
		}
		for workers := b.Workers; len(held) > 0; workers = max(1, workers-1) {
			share := (len(held) + workers - 1) / workers
			if !emit(share) {
				return
			}
		}
		if readErr != nil {
			yield(Record{}, readErr)
		}
	}
}

// take makes a batch of as many of the first inputs as fit, but of at least one.
func (b Batcher) take(inputs []heldInput) (batch Record, cost int) {
	count := 1
	cost = inputs[0].cost
	for count < len(inputs) && cost+inputs[count].cost <= b.Room {
		cost += inputs[count].cost
		count++
	}
	batch = Record{Seq: inputs[0].seq, Fields: make([]string, count), IsBatch: true}
	for i := range count {
		batch.Fields[i] = inputs[i].value
	}
	return batch, cost
}
