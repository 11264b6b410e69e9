package input

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"
)

// A Shard is one of several parts of the inputs. The zero Shard is all of them.
type Shard struct{ Index, Count int }

// UnmarshalText reads "K/N", with K from 1.
func (s *Shard) UnmarshalText(text []byte) error {
	indexText, countText, _ := strings.Cut(string(text), "/")
	index, indexErr := strconv.Atoi(indexText)
	count, countErr := strconv.Atoi(countText)
	if indexErr != nil || countErr != nil || index < 1 || index > count {
		return fmt.Errorf("%q is not K/N with K from 1 to N; if your system counts from 0, add 1", text)
	}
	*s = Shard{Index: index, Count: count}
	return nil
}

// MarshalText is the reverse of UnmarshalText.
func (s Shard) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Has reports whether a job belongs to the shard, by a hash of its inputs alone. The hash must never change, because
// all machines and releases must agree on it.
func (s Shard) Has(fields ...string) bool {
	if s.Count <= 1 {
		return true
	}
	return xxh3.HashString(strings.Join(fields, "\x00"))%uint64(s.Count) == uint64(s.Index-1)
}

// HasTurn reports whether a position, counted from 0, belongs to the shard. All shards must have the same list.
func (s Shard) HasTurn(position int) bool { return s.Count <= 1 || position%s.Count == s.Index-1 }

// Of returns the shard's part of some records.
func (s Shard) Of(records Records) Records {
	if s.Count <= 1 {
		return records
	}
	return Where(records, func(record Record) bool {
		if record.Stdin != nil { // All shards cut the same stream, so they can simply take turns.
			return s.HasTurn(record.Seq - 1)
		}
		return s.Has(record.Fields...)
	})
}
