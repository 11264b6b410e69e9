package runner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// Finished is the jobs that a log shows to have succeeded, by a hash of their inputs.
type Finished struct {
	keys    []xxh3.Uint128 // sorted; a job that was given twice is there twice
	Foreign int            // entries of other commands
}

func inputKey(inputs ...string) xxh3.Uint128 { return xxh3.HashString128(strings.Join(inputs, "\x00")) }

func compareKeys(a, b xxh3.Uint128) int {
	return cmp.Or(cmp.Compare(a.Hi, b.Hi), cmp.Compare(a.Lo, b.Lo))
}

// ReadFinished reads what a command has finished.
func ReadFinished(name string, c *Command) (*Finished, error) {
	f, command := new(Finished), c.Hash()
	for id, err := range readLog[identity](name) {
		switch job := id.job(); {
		case err != nil:
			return nil, err
		case id.Command != command:
			f.Foreign++
		case id.OK && job.Batch:
			for _, input := range job.Inputs {
				f.keys = append(f.keys, inputKey(input))
			}
		case id.OK:
			f.keys = append(f.keys, inputKey(job.Inputs...))
		}
	}
	slices.SortFunc(f.keys, compareKeys)
	return f, nil
}

// tally returns a function that reports whether a job has finished, and uses up one entry for it.
func (f *Finished) tally() func(inputs []string) bool {
	if f == nil {
		return func([]string) bool { return false }
	}
	taken := make([]uint32, len(f.keys)) // at the first of equal keys, how many of them are used up
	return func(inputs []string) bool {
		key := inputKey(inputs...)
		first, found := slices.BinarySearchFunc(f.keys, key, compareKeys)
		if !found || first+int(taken[first]) == len(f.keys) || f.keys[first+int(taken[first])] != key {
			return false
		}
		taken[first]++
		return true
	}
}
