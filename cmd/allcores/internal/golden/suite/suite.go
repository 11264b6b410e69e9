package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

var format = store.Format{Name: "a suite", Version: 1}

const (
	recordedDir  = "recorded"
	manifestFile = "manifest.jsonl"
	// localDir holds what belongs to one checkout.
	localDir = ".local"
)

// Settings are what record was told, and what a check goes by.
type Settings struct {
	// From is relative to the suite, and empty for a pipe.
	From     text.Exact `json:"from,omitempty"`
	Include  []string   `json:"include,omitempty"`
	Exclude  []string   `json:"exclude,omitempty"`
	Outputs  []string   `json:"outputs,omitempty"`
	Masks    []string   `json:"masks,omitempty"`
	HashOnly bool       `json:"hash_only,omitempty"`
}

// Filter chooses the files that are inputs.
func (s Settings) Filter() input.Filter { return input.Filter{Include: s.Include, Exclude: s.Exclude} }

// A Dir is the directory of a suite, which need not exist yet.
type Dir string

// Local returns a path in the part of the suite that git ignores.
func (d Dir) Local(name string) string { return filepath.Join(string(d), localDir, name) }

// Store returns the store of the recorded parts.
func (d Dir) Store() Store { return Store(filepath.Join(string(d), recordedDir)) }

func (d Dir) manifest() string { return filepath.Join(string(d.Store()), manifestFile) }

func (d Dir) recorded() store.AtomicDir {
	return store.AtomicDir{Path: string(d.Store()), WorkDir: d.Local("")}
}

// MakeLocal makes the directory that git ignores.
func (d Dir) MakeLocal() error {
	if err := os.MkdirAll(d.Local(""), 0o777); err != nil {
		return err
	}
	return os.WriteFile(d.Local(".gitignore"), []byte("*\n"), 0o666)
}

// Lock keeps two changes of a suite from undoing each other.
func (d Dir) Lock() (*store.Lock, error) {
	lock, err := store.TryLock(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, d.notASuite()
	}
	return lock, err
}

func (d Dir) notASuite() error {
	return fmt.Errorf("%s is not a suite: it has no %s/%s, which golden record writes", d, recordedDir, manifestFile)
}

// CheckRecordable refuses a directory in which recording would replace something, unless force allows that.
func (d Dir) CheckRecordable(force bool) (isNew bool, err error) {
	d.recorded().Recover()
	entries, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	hasManifest := exists(d.manifest())
	switch {
	case exists(string(d.Store())) && !hasManifest:
		return false, fmt.Errorf("%s is not part of a suite, and is in the way", d.Store())
	case force:
		return false, nil
	case hasManifest:
		return false, fmt.Errorf("%s is a suite already: --force replaces it, and check and accept update it", d)
	case slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() != localDir }):
		return false, fmt.Errorf("%s is not empty, and is not a suite: "+
			"choose another directory, or add the suite to it with --force", d)
	}
	return false, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// A Suite is the recorded outcomes.
type Suite struct {
	Dir Dir
	Settings
	// Outcomes always has one for Unowned.
	Outcomes map[text.Exact]*Outcome
	// Digest identifies the manifest from which the suite was read.
	Digest Hash
}

// New returns a suite without outcomes. It is not on disk yet.
func New(dir Dir, settings Settings) *Suite {
	return &Suite{Dir: dir, Settings: settings, Outcomes: map[text.Exact]*Outcome{Unowned: {}}}
}

type manifestHeader struct {
	store.Versioned
	Settings
}

// A manifestLine is an input's outcome, or one unowned file. In a line each, those read well in a diff.
type manifestLine struct {
	Unowned *File `json:"unowned,omitempty"`
	Outcome
}

// Open reads a suite's manifest.
func Open(dir Dir) (*Suite, error) {
	dir.recorded().Recover()
	manifest, digest, err := store.ReadLines[manifestHeader, manifestLine](dir.manifest(), format)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, dir.notASuite()
	}
	if err != nil {
		return nil, err
	}
	s := New(dir, manifest.Header.Settings)
	s.Digest = digest
	unowned := s.Outcomes[Unowned]
	for i := range manifest.Entries {
		line := &manifest.Entries[i]
		switch {
		case line.Unowned != nil:
			unowned.Files = append(unowned.Files, *line.Unowned)
		case line.Input == Unowned && line.Flaky:
			unowned.Flaky = true
		case s.Outcomes[line.Input] != nil || line.Status == Status{}:
			return nil, fmt.Errorf("%s is damaged: entry %d repeats an input, or lacks its input or status",
				dir.manifest(), i+2)
		default:
			s.Outcomes[line.Input] = &line.Outcome
		}
	}
	slices.SortFunc(unowned.Files, ByPath)
	return s, nil
}

// NewDraft returns an empty directory for the parts of a new version of the suite.
func (s *Suite) NewDraft() (*store.Draft, error) { return s.Dir.recorded().NewDraft() }

// Save makes a draft, which holds the outcomes' parts, the suite on disk.
func (s *Suite) Save(draft *store.Draft) error {
	// Whatever the repository around it says, git must keep every file, and keep it byte for byte.
	for name, content := range map[string]string{".gitignore": "!*\n", ".gitattributes": "* -text -ident\n"} {
		if err := os.WriteFile(filepath.Join(draft.Path, name), []byte(content), 0o666); err != nil {
			return err
		}
	}
	manifest := store.Lines[manifestHeader, manifestLine]{
		Header:  manifestHeader{Versioned: store.Versioned{Format: format.Version}, Settings: s.Settings},
		Entries: s.manifestLines(),
	}
	if err := manifest.Write(filepath.Join(draft.Path, manifestFile)); err != nil {
		return err
	}
	return draft.Commit()
}

func (s *Suite) manifestLines() []manifestLine {
	var lines []manifestLine
	for _, name := range slices.Sorted(maps.Keys(s.Outcomes)) {
		if name != Unowned {
			lines = append(lines, manifestLine{Outcome: *s.Outcomes[name]})
		}
	}
	unowned := s.Outcomes[Unowned]
	for _, file := range unowned.Files {
		lines = append(lines, manifestLine{Unowned: &file})
	}
	if unowned.Flaky {
		lines = append(lines, manifestLine{Outcome: Outcome{Flaky: true}})
	}
	return lines
}

// Source returns where the inputs are.
func (s *Suite) Source() (string, error) {
	if s.From == "" {
		return "", errors.New("the suite was recorded from a pipe: give its inputs with --from")
	}
	dir, err := store.Resolve(string(s.Dir))
	if err != nil {
		return "", err
	}
	from := filepath.FromSlash(string(s.From))
	if !filepath.IsAbs(from) {
		from = filepath.Join(dir, from)
	}
	if !exists(from) {
		return "", fmt.Errorf("the suite's inputs are not at %s: say where they are with --from", from)
	}
	return from, nil
}

// SetSource notes where the inputs are. The suite's directory must exist.
func (s *Suite) SetSource(from string) error {
	if input.IsPipe(from) {
		s.From = ""
		return nil
	}
	dir, err := store.Resolve(string(s.Dir))
	if err != nil {
		return err
	}
	// A link to the inputs stays one, since it may be what lies beside the suite in every checkout.
	from = filepath.Clean(from)
	parent, err := store.Resolve(filepath.Dir(from))
	if err != nil {
		return err
	}
	from = filepath.Join(parent, filepath.Base(from))
	if relative, err := filepath.Rel(dir, from); err == nil { // It fails between the drives of Windows.
		from = relative
	}
	s.From = text.Exact(filepath.ToSlash(from))
	return nil
}
