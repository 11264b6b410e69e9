package suite

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// The committed files are the expectation, and nothing repeats them: no list of all inputs, and no hash of a stored
// file. So an edit by hand counts, and git merges two versions of a suite whenever it merges their outputs. An input's
// outcome is read when it is needed, which keeps a check of one input as cheap in a large suite as in a small one.

var format = store.Format{Name: "a suite", Version: 2}

// A Suite is the recorded outcomes.
type Suite struct {
	Dir Dir
	Settings
	// Digest identifies the manifest, which in format 2 has only the settings.
	Digest Hash
	Store  Store

	outputs Paths
	hashes  *hashIndex
	// listed has the outcomes of a suite of format 1, and is otherwise nil.
	listed map[text.Exact]*Outcome
	// opened is the directory of the stored files, which every change of the suite replaces.
	opened fs.FileInfo
}

type manifestHeader struct {
	store.Versioned
	Settings
}

// Open reads a suite's settings.
func Open(dir Dir) (*Suite, error) {
	recorded := dir.recorded()
	recorded.Recover()
	opened, _ := os.Stat(recorded.Path) // Reading the manifest explains a failure.
	manifest, digest, err := store.ReadLines[manifestHeader, format1Line](dir.manifest(), format)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, dir.notASuite()
	}
	if err != nil {
		if HasConflict(dir.manifest()) {
			return nil, fmt.Errorf("%s has the conflict markers of an unfinished merge: "+
				"keep one side, and then check and accept", dir.manifest())
		}
		return nil, err
	}
	s := &Suite{
		Dir:      dir,
		Settings: manifest.Header.Settings,
		Digest:   digest,
		Store:    Store{Dir: recorded.Path, IsFormat1: manifest.Header.Format == 1},
		hashes:   &hashIndex{path: dir.Local("hashes")},
		opened:   opened,
	}
	s.outputs, err = ParsePaths("--output", s.Outputs...)
	if err != nil {
		return nil, err
	}
	if s.Store.IsFormat1 {
		return s, s.readFormat1(manifest.Entries)
	}
	if len(manifest.Entries) > 0 {
		return nil, fmt.Errorf("%s is damaged: in format 2, it has one line", dir.manifest())
	}
	return s, nil
}

// CheckNotReplaced refuses work that may have read two versions of the suite.
func (s *Suite) CheckNotReplaced() error {
	now, err := os.Stat(s.Store.Dir)
	if err != nil || !os.SameFile(now, s.opened) {
		return fmt.Errorf("%s was changed while it was being checked: check it again", s.Dir)
	}
	return nil
}

// Source returns where the inputs are.
func (s *Suite) Source() (string, error) {
	if s.From == "" {
		return "", errors.New("the suite was recorded from a pipe: give its inputs with --from")
	}
	from, err := s.Dir.Absolute(s.From)
	if err != nil {
		return "", err
	}
	if !exists(from) {
		return "", fmt.Errorf("the suite's inputs are not at %s: say where they are with --from", from)
	}
	return from, nil
}

// Names returns the inputs of which the suite has a status or a stream, in order.
func (s *Suite) Names() ([]string, error) {
	var names []string
	for name := range s.listed {
		if name != Unowned {
			names = append(names, string(name))
		}
	}
	if s.listed != nil {
		slices.Sort(names)
		return names, nil
	}
	for _, area := range []Area{statusArea, StdoutArea, StderrArea} {
		known := len(names)
		err := s.Store.walk(area, ".", func(stored string) error {
			name, isWhole := unescapePath(stored)
			if !isWhole && area == statusArea {
				name, isWhole = s.longNameIn(stored)
			}
			if _, isKnown := slices.BinarySearch(names[:known], name); isWhole && !isKnown {
				names = append(names, name)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		slices.Sort(names)
	}
	return names, nil
}

// Load reads and hashes what the suite expects of an input. It returns nil for one that has no status, but never for
// Unowned. Several goroutines may call it at once.
func (s *Suite) Load(name text.Exact) (*Outcome, error) {
	if s.listed != nil {
		return s.loadFormat1(name)
	}
	outcome, err := s.readStatus(name)
	if outcome == nil || err != nil || s.HashOnly {
		return outcome, err
	}
	if err := s.addDeclared(outcome); err != nil {
		return nil, err
	}
	if name != Unowned {
		outcome.Stdout, _, err = s.blobOf(Part{StdoutArea, File{Path: name}})
		if err != nil {
			return nil, err
		}
		outcome.Stderr, _, err = s.blobOf(Part{StderrArea, File{Path: name}})
		if err != nil {
			return nil, err
		}
	}
	outcome.Files, err = s.withBlobs(outcome.Files)
	return outcome, err
}

// withBlobs hashes files, and leaves out those that are not stored: deleting one is the way to stop expecting it.
func (s *Suite) withBlobs(files []File) ([]File, error) {
	stored := files[:0]
	for _, file := range files {
		var isStored bool
		var err error
		if file.Kind != Deleted {
			file.Blob, isStored, err = s.blobOf(Part{FilesArea, file})
		}
		if err != nil {
			return nil, err
		}
		if isStored || file.Kind == Deleted {
			stored = append(stored, file)
		}
	}
	return stored, nil
}

// addDeclared adds the files that --output gives to an input. Its status does not list those.
func (s *Suite) addDeclared(outcome *Outcome) error {
	if outcome.Input == Unowned {
		return nil
	}
	listed := len(outcome.Files)
	for _, output := range s.outputs.Of(string(outcome.Input)) {
		err := s.Store.walk(FilesArea, output, func(stored string) error {
			path, isWhole := unescapePath(stored)
			file := File{Path: text.Exact(path)}
			if _, isListed := slices.BinarySearchFunc(outcome.Files[:listed], file, ByPath); isWhole && !isListed {
				outcome.Files = append(outcome.Files, file)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	slices.SortFunc(outcome.Files, ByPath)
	return nil
}

// blobOf hashes a stored part.
func (s *Suite) blobOf(part Part) (blob Blob, isStored bool, err error) {
	blob, err = s.hashes.blobOf(s.Store.Path(part))
	if isAbsent(err) {
		return Blob{}, false, nil
	}
	return blob, err == nil, err
}

// isAbsent is also true if a directory lies in a file's place, or a file in that of its directory.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR)
}

// SaveHashes saves the hashes of large files for the next check.
func (s *Suite) SaveHashes() { s.hashes.save() }

// HasConflict reports whether a file has the markers that git leaves where it could not merge.
func HasConflict(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const mostSearched = 16 << 20
	lines := bufio.NewScanner(io.LimitReader(file, mostSearched))
	lines.Buffer(nil, 1<<20) // A longer line ends the search, which only costs the user a hint.
	hasStart := false
	for lines.Scan() {
		hasStart = hasStart || bytes.HasPrefix(lines.Bytes(), []byte("<<<<<<< "))
		if hasStart && bytes.HasPrefix(lines.Bytes(), []byte(">>>>>>> ")) {
			return true
		}
	}
	return false
}
