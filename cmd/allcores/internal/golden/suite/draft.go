package suite

import (
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A Draft is a new version of a suite, which Commit puts in the place of the old one in one step.
type Draft struct {
	Store Store

	settings Settings
	outputs  Paths
	dir      *store.Draft
}

// NewDraft returns an empty draft. Discard must follow, also after Commit.
func NewDraft(dir Dir, settings Settings) (*Draft, error) {
	outputs, err := ParsePaths("--output", settings.Outputs...)
	if err != nil {
		return nil, err
	}
	if err := dir.MakeLocal(); err != nil {
		return nil, err
	}
	draft, err := dir.recorded().NewDraft()
	if err != nil {
		return nil, err
	}
	return &Draft{Store: Store{Dir: draft.Path}, settings: settings, outputs: outputs, dir: draft}, nil
}

// Add writes an outcome. storeOf says where each of its parts is, which may be the draft's own store. Several
// goroutines may call it at once.
func (d *Draft) Add(outcome *Outcome, storeOf func(Part) Store) error {
	for _, part := range outcome.Parts() {
		if from := storeOf(part); from != d.Store && !d.settings.HashOnly {
			if err := d.Store.Adopt(from, part); err != nil {
				return err
			}
		}
	}
	var declared []string
	if outcome.Input != Unowned {
		declared = d.outputs.Of(string(outcome.Input))
	} else if len(outcome.Files) == 0 && !outcome.Flaky {
		return nil
	}
	return createWith(d.Store.statusPath(outcome.Input), formatStatus(outcome, declared, d.settings.HashOnly))
}

// ownFiles are the files that every suite has besides its manifest. They make git keep every file of the suite byte for
// byte, whatever the settings of the repository around it.
var ownFiles = map[string]string{".gitignore": "!*\n", ".gitattributes": "* -text -ident\n"}

// Commit makes the draft the suite.
func (d *Draft) Commit() error {
	for name, content := range ownFiles {
		if err := createWith(filepath.Join(d.Store.Dir, name), []byte(content)); err != nil {
			return err
		}
	}
	header := manifestHeader{Format: format.Version, Settings: d.settings}
	noEntries := slices.Values([]format1Line(nil))
	if err := store.WriteLines(filepath.Join(d.Store.Dir, manifestFile), header, noEntries); err != nil {
		return err
	}
	return d.dir.Commit()
}

// Discard removes the draft, or after Commit the version that it has replaced.
func (d *Draft) Discard() { d.dir.Discard() }
