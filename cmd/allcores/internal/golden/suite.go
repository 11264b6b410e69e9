package golden

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Format is the version of suites and of a check's results.
const Format = 1

const (
	recordedDir  = "recorded"
	localDir     = ".local" // what belongs to one checkout
	manifestFile = "manifest.jsonl"
)

// A Spec is what record was told, and check goes by.
type Spec struct {
	versioned
	From     text.Exact `json:"from,omitempty"` // relative to the suite; empty for a pipe
	Include  []string   `json:"include,omitempty"`
	Exclude  []string   `json:"exclude,omitempty"`
	Outputs  []string   `json:"outputs,omitempty"`
	Masks    []string   `json:"masks,omitempty"`
	HashOnly bool       `json:"hash_only,omitempty"`
}

func (s Spec) filter() input.Filter { return input.Filter{Include: s.Include, Exclude: s.Exclude} }

// A Suite is the recorded outcomes.
type Suite struct {
	Dir string
	Spec
	outcomes map[text.Exact]*Outcome
	digest   Hash
}

// A manifestLine is an input's outcome, or one unowned file: in a line each, they read well in a diff.
type manifestLine struct {
	Unowned *File `json:"unowned,omitempty"`
	Outcome
}

func (s *Suite) local(name string) string { return filepath.Join(s.Dir, localDir, name) }
func (s *Suite) shelf() *shelf            { return newShelf(string(s.store()), s.local("")) }
func (s *Suite) store() store             { return store(filepath.Join(s.Dir, recordedDir)) }
func (s *Suite) manifest() string         { return filepath.Join(string(s.store()), manifestFile) }

// Open reads a suite's manifest.
func Open(dir string) (*Suite, error) {
	s := &Suite{Dir: dir, outcomes: map[text.Exact]*Outcome{"": {}}}
	s.shelf().restore()
	lines, digest, err := readLines[manifestLine](s.manifest(), "a suite", &s.Spec)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a suite: it has no %s/%s, which golden record writes", dir, recordedDir, manifestFile)
	}
	unowned := s.outcomes[""]
	for i := range lines {
		switch line := &lines[i]; {
		case line.Unowned != nil:
			unowned.Files, unowned.Flaky = append(unowned.Files, *line.Unowned), unowned.Flaky || line.Flaky
		case line.Input == "" && line.Flaky:
			unowned.Flaky = true
		case s.outcomes[line.Input] != nil || line.Status == "":
			return nil, fmt.Errorf("%s is damaged: entry %d repeats an input, or lacks its input or status", s.manifest(), i+2)
		default:
			s.outcomes[line.Input] = &line.Outcome
		}
	}
	slices.SortFunc(unowned.Files, byPath)
	s.digest = digest
	return s, err
}

// save makes a staged store, which holds the outcomes' parts, the suite.
func (s *Suite) save(shelf *shelf, staged store) error {
	var lines []manifestLine
	for _, name := range slices.Sorted(maps.Keys(s.outcomes)) {
		if name != "" {
			lines = append(lines, manifestLine{Outcome: *s.outcomes[name]})
		}
	}
	for _, file := range s.outcomes[""].Files {
		lines = append(lines, manifestLine{Unowned: &file})
	}
	if s.outcomes[""].Flaky {
		lines = append(lines, manifestLine{Outcome: Outcome{Flaky: true}})
	}
	s.Format = Format
	dir := string(staged)
	if err := cmp.Or(
		// Whatever the repository around it says, git must keep every file, and keep it byte for byte.
		os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("!*\n"), 0o666),
		os.WriteFile(filepath.Join(dir, ".gitattributes"), []byte("* -text -ident\n"), 0o666),
		writeLines(filepath.Join(dir, manifestFile), s.Spec, lines),
	); err != nil {
		return err
	}
	return shelf.replace(staged)
}

// makeLocal makes the directory that git ignores.
func (s *Suite) makeLocal() error {
	return cmp.Or(os.MkdirAll(s.local(""), 0o777), os.WriteFile(s.local(".gitignore"), []byte("*\n"), 0o666))
}

// lock keeps two changes of a suite from undoing each other.
func lock(dir string) (unlock func(), err error) {
	file, err := scratch.Lock(dir)
	return func() { _ = file.Close() }, err
}

// source returns where the inputs are.
func (s *Suite) source() (string, error) {
	if s.From == "" {
		return "", errors.New("the suite was recorded from a pipe: give its inputs with --from")
	}
	from := filepath.FromSlash(string(s.From))
	dir, err := scratch.Resolve(s.Dir)
	if !filepath.IsAbs(from) {
		from = filepath.Join(dir, from)
	}
	if _, statErr := os.Stat(from); statErr != nil {
		return "", fmt.Errorf("the suite's inputs are not at %s: say where they are with --from", from)
	}
	return from, err
}

func (s *Suite) setSource(from string) error {
	if s.From = ""; isPipe(from) {
		return nil
	}
	dir, err := scratch.Resolve(s.Dir)
	// A link to the inputs stays one, since it may be what lies beside the suite in every checkout.
	parent, parentErr := scratch.Resolve(filepath.Dir(filepath.Clean(from)))
	from = filepath.Join(parent, filepath.Base(filepath.Clean(from)))
	if relative, err := filepath.Rel(dir, from); err == nil { // fails between the drives of Windows
		from = relative
	}
	s.From = text.Exact(filepath.ToSlash(from))
	return cmp.Or(err, parentErr)
}

func isPipe(from string) bool {
	info, err := os.Stat(from)
	return from == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}
