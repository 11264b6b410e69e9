package verdict

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/cause"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Shown is a change that stands for some that are alike.
type Shown struct {
	Comparison
	// Alike counts the others.
	Alike int
}

// Show yields the changes of a result. Files that have changed alike are shown once, by the smallest.
func (r *Results) Show(result *Result) iter.Seq[Shown] {
	changes := result.Changes()
	// The reason for a new status is on stderr, and must not be cut off behind a long diff.
	isStderr := func(change suite.Change) bool { return change.Part().Area == suite.StderrArea }
	if at := slices.IndexFunc(changes, isStderr); at > 0 && result.ChangesStatus() {
		changes[0], changes[at] = changes[at], changes[0]
	}
	signatures := make([]piece, len(changes))
	if len(changes) > 1 {
		sign := func(_ context.Context, change suite.Change) (piece, error) {
			return fold("", r.Compare(change).pieces(result.Input)), nil
		}
		signatures, _ = allcores.Map(context.Background(), changes, sign) // Nothing here can fail.
	}
	alike := map[piece][]suite.Change{}
	for i, change := range changes {
		alike[signatures[i]] = append(alike[signatures[i]], change)
	}
	return func(yield func(Shown) bool) {
		for _, signature := range distinct(slices.Clone(signatures)) {
			bySize := func(a, b suite.Change) int { return cmp.Compare(a.Size(), b.Size()) }
			smallest := slices.MinFunc(alike[signature], bySize)
			if !yield(Shown{Comparison: r.Compare(smallest), Alike: len(alike[signature]) - 1}) {
				return
			}
		}
	}
}

// ShowCause is like Show, but leaves out the changes and lines that have nothing to do with one group's cause.
func (r *Results) ShowCause(result *Result, group int) iter.Seq[Shown] {
	if len(result.Groups)+len(result.Approved) < 2 {
		return r.Show(result)
	}
	f := focus{input: result.Input, cause: r.Causes[group-1], isOther: map[suite.Hash]bool{}}
	for _, key := range result.Approved {
		f.isOther[key] = true
	}
	for _, other := range result.Groups {
		f.isOther[r.Causes[other-1].Key] = other != group
	}
	return func(yield func(Shown) bool) {
		isAnyShown := false
		for shown := range r.Show(result) {
			if !f.narrow(&shown.Comparison) {
				continue
			}
			isAnyShown = true
			if !yield(shown) {
				return
			}
		}
		if !isAnyShown && f.cause.IsEdit() {
			r.Show(result)(yield)
		}
	}
}

// A focus selects the changes of a result that belong to one of its causes.
type focus struct {
	input   text.Exact
	cause   Cause
	isOther map[suite.Hash]bool
}

// narrow drops the edits that are out of focus, and reports whether anything is left to show.
func (f focus) narrow(c *Comparison) bool {
	if pieces := c.pieces(f.input); !slices.ContainsFunc(pieces, piece.isEdit) {
		return slices.ContainsFunc(pieces, f.has)
	}
	var edits []udiff.Edit
	for _, lines := range c.Edits {
		for _, line := range cause.ByLine(c.Was, lines) {
			isInFocus := func(edit cause.Edit) bool { return f.has(newPiece(roleOf(c.Part()), edit, f.input)) }
			if slices.ContainsFunc(cause.EditsOf(c.Was, line), isInFocus) {
				edits = append(edits, line)
			}
		}
	}
	c.Edits = edits
	return edits != nil
}

func (f focus) has(p piece) bool {
	unnamed := piece{role: p.role, edit: p.edit.Without(string(f.input)), other: p.other}
	if !f.cause.IsEdit() {
		return !f.isOther[p.key()] && !f.isOther[unnamed.key()]
	}
	edit := cause.Edit{Was: string(f.cause.Was), Now: string(f.cause.Now)}
	return p.role == string(f.cause.Role) && (p.edit.Has(edit) || unnamed.edit.Has(edit))
}
