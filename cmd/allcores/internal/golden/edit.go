package golden

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/mask"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// EditOptions say how to change a suite's settings.
type EditOptions struct {
	Dir                       suite.Dir
	Masks, Ignore, KnownFlaky []string
	// Drop has the values to remove from the suite's masks, ignored files and known-flaky inputs.
	Drop []string
}

// Edited is what Edit has done.
type Edited struct {
	// Changed counts the inputs whose record has lost something to a mask or an ignored file.
	Changed, KnownFlaky int
	// DroppedFiles counts the stored files that are now ignored.
	DroppedFiles int
	Migrated     bool
}

// Edit changes the settings that need no new recording. The stored outputs become what a recording would have given.
func Edit(ctx context.Context, options EditOptions) (Edited, error) {
	lock, err := options.Dir.Lock(ctx)
	if err != nil {
		return Edited{}, err
	}
	defer lock.Release()
	s, err := suite.Open(options.Dir)
	if err != nil {
		return Edited{}, err
	}
	names, err := s.Names()
	if err != nil {
		return Edited{}, err
	}
	e := editor{suite: s}
	if err := e.changeSettings(options, names); err != nil {
		return Edited{}, err
	}
	if err := s.Dir.MakeLocal(); err != nil {
		return Edited{}, err
	}
	temp := store.TempDir{Parent: s.Dir.Local("")}
	defer temp.Remove() //nolint:errcheck // A later run sweeps up what is left.
	e.found.Dir, err = temp.Path()
	if err != nil {
		return Edited{}, err
	}

	revision := suite.Revision{Settings: e.settings, Found: e.found}
	if len(options.Masks)+len(options.Ignore) > 0 {
		revision.Updates, err = e.updates(ctx, names)
		if err != nil {
			return Edited{}, err
		}
	}
	edited := Edited{Changed: len(revision.Updates), Migrated: s.Store.IsFormat1}
	for _, update := range revision.Updates {
		edited.DroppedFiles += len(update.Old.Files) - len(update.New.Files)
	}
	for _, name := range names {
		if e.settings.IsKnownFlaky(text.Exact(name)) {
			edited.KnownFlaky++
		}
	}
	return edited, s.Revise(ctx, revision)
}

type editor struct {
	suite    *suite.Suite
	settings suite.Settings
	// masker has only the new masks. Masks apply in order and the new ones come last, so masking a stored output with
	// them gives what a new recording would.
	masker mask.Masker
	found  suite.Store
}

func (e *editor) changeSettings(options EditOptions, inputs []string) error {
	old := e.suite.Settings
	for _, value := range options.Drop {
		if !slices.Contains(slices.Concat(old.Masks, old.Ignore, old.KnownFlaky), value) {
			return fmt.Errorf("--drop %s: the suite has no such --mask, --ignore or --known-flaky", value)
		}
	}
	isDropped := func(value string) bool { return slices.Contains(options.Drop, value) }
	change := func(values, added []string) (all []string, kept int) {
		all = slices.DeleteFunc(slices.Clone(values), isDropped)
		kept = len(all)
		for _, value := range added {
			if !slices.Contains(all, value) {
				all = append(all, value)
			}
		}
		return all, kept
	}
	e.settings = old
	var keptMasks int
	e.settings.Masks, keptMasks = change(old.Masks, options.Masks)
	e.settings.Ignore, _ = change(old.Ignore, options.Ignore)
	e.settings.KnownFlaky, _ = change(old.KnownFlaky, options.KnownFlaky)

	patterns, err := mask.Compile(e.settings.Masks)
	if err != nil {
		return err
	}
	e.masker.Patterns = patterns[keptMasks:]
	if len(e.masker.Patterns) > 0 && old.HashOnly {
		return errors.New("the suite keeps only hashes, so its outputs cannot be masked now: " +
			"record it again with --force")
	}
	if err := e.settings.CheckGlobs(); err != nil || options.KnownFlaky == nil {
		return err
	}
	return e.settings.CheckKnownFlaky(inputs)
}

// updates returns an update for each outcome that the new settings change.
func (e *editor) updates(ctx context.Context, names []string) ([]suite.Update, error) {
	names = append(names, string(suite.Unowned))
	updates, err := allcores.Map(ctx, names, func(_ context.Context, name string) (suite.Update, error) {
		return e.update(text.Exact(name))
	})
	if err != nil {
		return nil, input.CauseOf(err)
	}
	hadOutput, emptied := 0, 0
	for _, update := range updates {
		if len(update.Old.Parts()) == 0 {
			continue
		}
		hadOutput++
		if len(update.New.Parts()) == 0 {
			emptied++
		}
	}
	if 2*emptied > hadOutput {
		return nil, fmt.Errorf("--ignore would leave %s without any output to compare: if that is meant, record again",
			text.Count(emptied, "input"))
	}
	return slices.DeleteFunc(updates, func(u suite.Update) bool { return u.Old == nil || u.Old.SameOutput(u.New) }), nil
}

func (e *editor) update(name text.Exact) (suite.Update, error) {
	old, err := e.suite.Load(name)
	if old == nil || err != nil {
		return suite.Update{}, err
	}
	if old.Damage != nil {
		return suite.Update{}, fmt.Errorf("%s is damaged: restore it, or check and accept first", old.Damage.Path)
	}
	// The new outcome is not marked as flaky, since the edit may remove the part that varied. If it does not, the next
	// check says so.
	edited := &suite.Outcome{Input: name, Status: old.Status}
	for _, part := range old.Parts() {
		if !part.IsStream() && e.settings.Ignores(string(part.Path)) {
			continue
		}
		if len(e.masker.Patterns) > 0 && part.Kind != suite.Deleted {
			part.Blob, err = e.mask(part)
			if err != nil {
				return suite.Update{}, err
			}
		}
		edited.Add(part)
	}
	return suite.Update{Input: name, Old: old, New: edited}, nil
}

func (e *editor) mask(part suite.Part) (suite.Blob, error) {
	open := func() (io.ReadCloser, error) { return store.OpenPlain(e.suite.Store.Path(part)) }
	blob, err := e.masker.Digest(open)
	if err != nil || blob == part.Blob {
		return blob, err
	}
	return blob, e.found.Write(part, func(to io.Writer) error { return e.masker.Copy(to, open) })
}
