package verdict

import (
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/cause"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A piece is one thing that differs in a part, without where it is or how often it comes.
type piece struct {
	// role tells stdout from stderr, and files of one extension from others.
	role string
	// edit is set for a short edit of text. Any other piece is known only by a hash.
	edit  cause.Edit
	other suite.Hash
}

const (
	longestEdit = 1000
	// An input with more pieces than this has been written anew. Its causes are not worth telling apart.
	mostPieces = 100
)

func (p piece) isEdit() bool { return p.other == suite.Hash{} }

func (p piece) key() suite.Hash {
	edit := p.edit.Canonical()
	return hashStrings(p.role, edit.Was, edit.Now, string(p.other[:]))
}

// fold makes one piece of several, in whatever order they come.
func fold(role string, pieces []piece) piece {
	var keys []string
	for _, p := range pieces {
		key := p.key()
		keys = append(keys, string(key[:]))
	}
	slices.Sort(keys)
	return piece{role: role, other: hashStrings(slices.Compact(keys)...)}
}

func roleOf(part *suite.Part) string {
	if part.IsStream() {
		return string(part.Area)
	}
	return "file" + path.Ext(string(part.Path))
}

// piecesOf returns the distinct pieces of a result.
func (r *Results) piecesOf(result *Result) []piece {
	switch result.Verdict {
	case Missing:
		return []piece{{other: hashStrings(string(Missing))}}
	case New:
		return []piece{{other: hashStrings(string(New), fmt.Sprint(result.Actual.Status))}}
	}
	var pieces []piece
	for _, change := range result.Changes() {
		if result.ChangesStatus() && change.After == nil && change.Part().Area == suite.StdoutArea {
			// A tool that now fails prints nothing, and what it printed before does not matter.
			pieces = append(pieces, piece{other: hashStrings("no stdout")})
			continue
		}
		pieces = append(pieces, r.Compare(change).pieces(result.Input)...)
	}
	pieces = distinct(pieces)
	// The unowned files, or a damaged record, get a group of their own.
	if result.Input == suite.Unowned || result.Recorded.Damage != nil {
		return []piece{fold(suite.NameOf(result.Input), pieces)}
	}
	// A rewritten output gets one cause, which it shares only with outputs that have all the same pieces.
	if len(pieces) > mostPieces {
		for i := range pieces {
			pieces[i].edit = pieces[i].edit.Without(string(result.Input))
		}
		return []piece{fold("", pieces)}
	}
	return pieces
}

func distinct(pieces []piece) []piece {
	isSeen := make(map[piece]bool, len(pieces))
	return slices.DeleteFunc(pieces, func(p piece) bool {
		wasSeen := isSeen[p]
		isSeen[p] = true
		return wasSeen
	})
}

// pieces returns the pieces of one change.
func (c Comparison) pieces(input text.Exact) []piece {
	role := roleOf(c.Part())
	whole := func(facts ...string) []piece { return []piece{{role: role, other: hashStrings(facts...)}} }
	kinds := ""
	if !c.Part().IsStream() && kindOf(c.Before) != kindOf(c.After) {
		kinds = kindOf(c.Before) + kindOf(c.After)
	}
	switch {
	case c.After == nil && kinds != "":
		return whole(kinds) // What a missing file held does not matter.
	case c.Content == Binary:
		return whole(append(c.differingBytes(input), kinds)...)
	case c.Content != Text:
		return whole(kinds, blobOf(c.Before), blobOf(c.After))
	case kinds != "":
		facts := []string{kinds}
		for _, edit := range c.Edits {
			named := cause.Edit{Was: c.Was[edit.Start:edit.End], Now: edit.New}.Without(string(input))
			facts = append(facts, named.Was, named.Now)
		}
		return whole(facts...)
	}

	var pieces []piece
	isSeen := map[cause.Edit]bool{}
	for _, lines := range c.Edits {
		for _, edit := range cause.EditsOf(c.Was, lines) {
			if isSeen[edit] {
				continue
			}
			isSeen[edit] = true
			pieces = append(pieces, newPiece(role, edit, input))
			if len(pieces) > 10*mostPieces {
				return whole(blobOf(c.Before), blobOf(c.After))
			}
		}
	}
	return pieces
}

func newPiece(role string, edit cause.Edit, input text.Exact) piece {
	if len(edit.Was)+len(edit.Now) > longestEdit {
		edit = edit.Without(string(input))
		return piece{role: role, other: hashStrings(edit.Was, edit.Now)}
	}
	// The strings are cloned, so that the piece does not keep the whole output in memory.
	return piece{role: role, edit: cause.Edit{Was: strings.Clone(edit.Was), Now: strings.Clone(edit.Now)}}
}

func kindOf(part *suite.Part) string {
	if part == nil {
		return "\x00"
	}
	return "\x01" + string(part.Kind)
}

func blobOf(part *suite.Part) string {
	if part == nil {
		return ""
	}
	return fmt.Sprint(part.Blob)
}

// differingBytes describes the change of a binary, as a set.
func (c Comparison) differingBytes(input text.Exact) []string {
	runs := []cause.Edit{differingMiddle(c.Was, c.Now)}
	if len(c.Was) == len(c.Now) {
		runs = differingRuns(c.Was, c.Now)
	}
	var facts []string
	for _, run := range runs {
		run = run.Without(string(input))
		facts = append(facts, fmt.Sprint(len(run.Was), " ", run.Was, run.Now))
	}
	slices.Sort(facts)
	return slices.Compact(facts)
}

// differingRuns compares two binaries of the same size, byte by byte.
func differingRuns(was, now string) []cause.Edit {
	// A byte or two mean little by themselves, so what leads up to them must agree too.
	const lead = 8
	// After so many runs, the rest is taken as one.
	const mostRuns = 1000
	var runs []cause.Edit
	for at := cause.CommonPrefix(was, now); at < len(was); at += cause.CommonPrefix(was[at:], now[at:]) {
		start := max(0, at-lead)
		for at < len(was) && (was[at] != now[at] || len(runs) == mostRuns) {
			at++
		}
		runs = append(runs, cause.Edit{Was: was[start:at], Now: now[start:at]})
	}
	return runs
}

func differingMiddle(was, now string) cause.Edit {
	start := cause.CommonPrefix(was, now)
	middle := cause.Edit{Was: was[start:], Now: now[start:]}
	for middle.Was != "" && middle.Now != "" && middle.Was[len(middle.Was)-1] == middle.Now[len(middle.Now)-1] {
		middle.Was = middle.Was[:len(middle.Was)-1]
		middle.Now = middle.Now[:len(middle.Now)-1]
	}
	return middle
}

func hashStrings(texts ...string) suite.Hash {
	var all []byte
	for _, one := range texts {
		all = binary.AppendUvarint(all, uint64(len(one)))
		all = append(all, one...)
	}
	return xxh3.Hash128(all).Bytes()
}
