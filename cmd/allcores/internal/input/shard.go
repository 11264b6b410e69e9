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
	index, count, _ := strings.Cut(string(text), "/")
	s.Index, _ = strconv.Atoi(index)
	if s.Count, _ = strconv.Atoi(count); s.Index < 1 || s.Index > s.Count {
		return fmt.Errorf("%q is not K/N with K from 1 to N; if your system counts from 0, add 1", text)
	}
	return nil
}

// MarshalText is the reverse of UnmarshalText.
func (s Shard) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Has goes by the name alone. The hash is part of the interface: all machines and releases must agree.
func (s Shard) Has(values ...string) bool {
	return s.Count <= 1 || xxh3.HashString(strings.Join(values, "\x00"))%uint64(s.Count) == uint64(s.Index-1)
}
