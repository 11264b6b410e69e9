package golden

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// largestCompared is the size up to which two versions of a part are read into memory.
const largestCompared = 16 << 20

// A comparison is a change with the content of both sides.
type comparison struct {
	change
	was, now string
	edits    []udiff.Edit // for text
	// opaque says why there is no content, and binary that it is not text.
	opaque string
	binary bool
}

func (p *part) size() int64 {
	if p == nil {
		return 0
	}
	return p.Size
}

func (p *part) kind() string {
	if p == nil {
		return "absent"
	}
	return cmp.Or(string(p.Kind), "file")
}

func (r *Results) compare(c change) comparison {
	result := comparison{change: c}
	read := func(from store, p *part) string {
		if p.size() == 0 {
			return ""
		}
		data, _ := os.ReadFile(from.path(*p))
		if xxh3.Hash128(data).Bytes() != p.Hash {
			result.opaque = from.path(*p) + " is missing or was edited"
		}
		return string(data)
	}
	switch {
	case r.suite.HashOnly:
		result.opaque = "the suite keeps only hashes"
	case max(c.before.size(), c.after.size()) > largestCompared:
		result.binary, result.opaque = true, "too large for a diff"
	default:
		result.was, result.now = read(r.suite.store(), c.before), read(r.store, c.after)
		if result.binary = strings.IndexByte(result.was, 0) >= 0 || strings.IndexByte(result.now, 0) >= 0; !result.binary && result.opaque == "" {
			result.edits = udiff.Lines(result.was, result.now)
		}
	}
	return result
}

// signature is equal for changes that one look can judge together. Where they are, and how often, does not count.
func (c comparison) signature(input text.Exact) Hash {
	p := c.part()
	var pieces []string
	add := func(was, now string) {
		for _, name := range []text.Exact{input, p.Path} {
			if name != "" {
				was, now = strings.ReplaceAll(was, string(name), "\x00"), strings.ReplaceAll(now, string(name), "\x00")
			}
		}
		pieces = append(pieces, fmt.Sprint(len(was), " ", was, now))
	}
	switch {
	case c.after == nil && !p.isStream(): // what a missing file held does not matter
	case c.opaque != "":
		add(fmt.Sprint(cmp.Or(c.before, new(part)).Blob), fmt.Sprint(cmp.Or(c.after, new(part)).Blob))
	case !c.binary:
		for _, edit := range c.edits {
			add(c.was[edit.Start:edit.End], edit.New)
		}
	case len(c.was) == len(c.now):
		for at := commonPrefix(c.was, c.now); at < len(c.was); at += commonPrefix(c.was[at:], c.now[at:]) {
			start := at
			for at < len(c.was) && c.was[at] != c.now[at] {
				at++
			}
			// A byte or two mean little by themselves, so what leads up to them must agree too.
			if start = max(0, start-8); len(pieces) == mostRuns {
				at = len(c.was)
			}
			add(c.was[start:at], c.now[start:at])
		}
	default:
		start := commonPrefix(c.was, c.now)
		was, now := c.was[start:], c.now[start:]
		for len(was) > 0 && len(now) > 0 && was[len(was)-1] == now[len(now)-1] {
			was, now = was[:len(was)-1], now[:len(now)-1]
		}
		add(was, now)
	}
	slices.Sort(pieces)
	role := string(p.area)
	if !p.isStream() {
		role = path.Ext(string(p.Path)) + " " + c.before.kind() + " " + c.after.kind()
	}
	return hashStrings(append(slices.Compact(pieces), role))
}

// mostRuns is how many runs of differing bytes are told apart, before the rest is taken as one.
const mostRuns = 1000

func hashStrings(pieces []string) Hash {
	hash := xxh3.New()
	for _, piece := range pieces {
		_, _ = fmt.Fprint(hash, len(piece), " ", piece) // a hash takes anything
	}
	return hash.Sum128().Bytes()
}

func commonPrefix[T string | []byte](a, b T) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// firstDifference returns the offset at which two files of any size part.
func firstDifference(pathA, pathB string) (offset int64, err error) {
	var readers [2]*bufio.Reader
	for i, name := range []string{pathA, pathB} {
		file, err := os.Open(name)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		readers[i] = bufio.NewReaderSize(file, blockSize)
	}
	for ; ; offset += blockSize {
		a, _ := readers[0].Peek(blockSize) // fewer at the end
		b, _ := readers[1].Peek(blockSize)
		if len(a) < blockSize || !bytes.Equal(a, b) {
			return offset + int64(commonPrefix(a, b)), nil
		}
		_, _ = readers[0].Discard(blockSize) // they were just seen
		_, _ = readers[1].Discard(blockSize)
	}
}

func (r *Results) changes(result *Result) []change {
	return changes(r.suite.outcomes[result.Input], result.Actual)
}

// group numbers the results that differ alike, the largest group first.
func (r *Results) group(ctx context.Context) error {
	var differing []*Result
	for i, result := range r.All {
		if r.All[i].Group = 0; result.Verdict == Changed || result.Verdict == New || result.Verdict == Missing {
			differing = append(differing, &r.All[i])
		}
	}
	signatures, err := allcores.Map(ctx, differing, func(_ context.Context, result *Result) (Hash, error) {
		if result.Verdict != Changed || result.Input == "" {
			return hashStrings([]string{string(result.Verdict), result.Detail}), nil
		}
		var pieces []string
		if before, after := r.suite.outcomes[result.Input].Status, result.Actual.Status; before != after {
			pieces = []string{before, after}
		}
		for _, c := range r.changes(result) {
			pieces = append(pieces, fmt.Sprint(r.compare(c).signature(result.Input)))
		}
		return hashStrings(pieces), nil
	})
	groups := alike(differing, signatures)
	for i, members := range groups {
		for _, result := range members {
			result.Group = i + 1
		}
	}
	return err
}

// alike gathers the items with the same key, the largest lot first, and otherwise in order.
func alike[T any, K comparable](items []T, keys []K) (lots [][]T) {
	position := map[K]int{}
	for i, item := range items {
		if _, seen := position[keys[i]]; !seen {
			position[keys[i]], lots = len(lots), append(lots, nil)
		}
		lots[position[keys[i]]] = append(lots[position[keys[i]]], item)
	}
	slices.SortStableFunc(lots, func(a, b []T) int { return len(b) - len(a) })
	return lots
}
