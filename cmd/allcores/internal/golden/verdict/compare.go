package verdict

import (
	"bufio"
	"bytes"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/cause"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/mask"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
)

// largestCompared is the size up to which two versions of a part are read into memory.
const largestCompared = 16 << 20

// A Content says what can be shown of a change.
type Content int

// The kinds of content.
const (
	Text Content = iota
	Binary
	TooLarge
	// HashesOnly is for a suite that keeps no parts.
	HashesOnly
	// Lost is for a stored part that is missing or was edited.
	Lost
)

// A Comparison is a change with the content of both sides.
type Comparison struct {
	suite.Change
	Content Content
	// Was and Now are set for Text and Binary, and Edits for Text.
	Was, Now string
	Edits    []udiff.Edit
	// LostPath is the stored file that is Lost.
	LostPath string
}

// Compare reads both sides of a change.
func (r *Results) Compare(change suite.Change) Comparison {
	c := Comparison{Change: change}
	if r.Suite.HashOnly {
		c.Content = HashesOnly
		return c
	}
	if max(change.Sizes()) > largestCompared {
		c.Content = TooLarge
		return c
	}
	c.Was = c.read(r.Suite.Store, change.Before)
	c.Now = c.read(r.Store, change.After)
	switch {
	case c.Content == Lost:
	case strings.Contains(c.Was, "\x00") || strings.Contains(c.Now, "\x00"):
		c.Content = Binary
	default:
		c.Edits = cause.Lines(c.Was, c.Now)
	}
	return c
}

func (c *Comparison) read(from suite.Store, part *suite.Part) string {
	if part == nil || part.Size == 0 {
		return ""
	}
	data, err := os.ReadFile(from.Path(*part))
	if err != nil || xxh3.Hash128(data).Bytes() != part.Hash {
		c.Content = Lost
		c.LostPath = from.Path(*part)
	}
	return string(data)
}

// FirstDifference returns the offset of the first byte at which the two sides of a change differ, whatever their size.
func (r *Results) FirstDifference(change suite.Change) (int64, error) {
	const blockSize = 256 << 10
	var readers []*bufio.Reader
	for _, path := range []string{r.Suite.Store.Path(*change.Before), r.Store.Path(*change.After)} {
		file, err := os.Open(path)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		readers = append(readers, bufio.NewReaderSize(file, blockSize))
	}
	for offset := int64(0); ; offset += blockSize {
		// At the end, Peek gives what there is.
		was, _ := readers[0].Peek(blockSize)
		now, _ := readers[1].Peek(blockSize)
		if len(was) < blockSize || !bytes.Equal(was, now) {
			return offset + int64(cause.CommonPrefix(was, now)), nil
		}
		for _, reader := range readers {
			_, _ = reader.Discard(blockSize) // These bytes were just seen.
		}
	}
}

// A Relic is text that an older allcores put into recorded outputs. A suite that has one must be brought up to date.
type Relic string

// The relics, as records have them.
const (
	// RetiredDir is what jobs once had as their PWD.
	RetiredDir Relic = "/proc/self/cwd"
	// MaskedBinary is from when masks applied to binaries too.
	MaskedBinary Relic = mask.StandIn
)

// FindRelic looks for a relic in one input from each of the largest groups. It returns "" if there is none.
func (r *Results) FindRelic() Relic {
	const mostSearched = 10
	groups := r.GroupsOf(r.Findings)
	for _, group := range groups[:min(len(groups), mostSearched)] {
		for _, change := range group.Results[0].Changes() {
			if change.Before == nil || change.After == nil || max(change.Sizes()) > largestCompared {
				continue
			}
			var c Comparison
			was, now := c.read(r.Suite.Store, change.Before), c.read(r.Store, change.After)
			isGone := func(relic Relic) bool {
				return strings.Contains(was, string(relic)) && !strings.Contains(now, string(relic))
			}
			if isGone(RetiredDir) {
				return RetiredDir
			}
			if isGone(MaskedBinary) && strings.Contains(was, "\x00") {
				return MaskedBinary
			}
		}
	}
	return ""
}

// Conflict returns a file of the result's record that has the markers of an unfinished merge, or "".
func (r *Results) Conflict(result *Result) string {
	if result.Recorded == nil {
		return ""
	}
	if damage := result.Recorded.Damage; damage != nil && suite.HasConflict(damage.Path) {
		return damage.Path
	}
	for _, change := range result.Changes() {
		if change.Before == nil || !suite.HasConflict(r.Suite.Store.Path(*change.Before)) {
			continue
		}
		// A tool may well print such markers.
		if change.After == nil || !suite.HasConflict(r.Store.Path(*change.After)) {
			return r.Suite.Store.Path(*change.Before)
		}
	}
	return ""
}
