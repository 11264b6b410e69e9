package suite

import (
	"encoding/hex"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Each input has a status file, which is all that the suite holds of it besides the parts themselves:
//
//	exit 0
//
//	file a.o
//	executable bin/a
//
// It lists the input's files, except the plain ones that --output names. In a suite of hashes, it lists all parts,
// each with its size and hash before its path.

const (
	statusArea Area = "status"
	// unownedFile is the status file of the files that belong to no input.
	unownedFile = "unowned.txt"

	flakyWord = "flaky"
	plainWord = "file"
	// inputWord starts a line with the input's name, if the status file's own name had to be shortened.
	inputWord = "input"
)

func (s Store) statusPath(name text.Exact) string {
	if name == Unowned {
		return filepath.Join(s.Dir, unownedFile)
	}
	return s.Path(Part{statusArea, File{Path: name}})
}

// formatStatus returns a status file. declared has the input's paths from --output.
func formatStatus(outcome *Outcome, declared []string, hashOnly bool) []byte {
	var lines []string
	if outcome.Input != Unowned {
		status, _ := outcome.Status.MarshalText() // It cannot fail.
		// The blank line lets git merge a change of the status with one of the list.
		lines = append(lines, string(status), "")
	}
	if isShortened(string(outcome.Input)) {
		lines = append(lines, inputWord+" "+escapePath(string(outcome.Input), escapeName))
	}
	if outcome.Flaky {
		lines = append(lines, flakyWord)
	}
	for _, part := range outcome.Parts() {
		path := string(part.Path)
		isImplied := part.IsStream() || part.Kind == Plain && Covers(declared, path) && !isShortened(path)
		if isImplied && !hashOnly {
			continue
		}
		words := []string{partWord(part)}
		if hashOnly {
			words = append(words, strconv.FormatInt(part.Size, 10), hex.EncodeToString(part.Hash[:]))
		}
		if !part.IsStream() {
			words = append(words, escapePath(path, escapeName))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return []byte(strings.TrimRight(strings.Join(lines, "\n"), "\n") + "\n")
}

func partWord(part Part) string {
	switch {
	case part.IsStream():
		return string(part.Area)
	case part.Kind == Plain:
		return plainWord
	default:
		return string(part.Kind)
	}
}

// parseStatus is the reverse of formatStatus. It skips lines that it cannot read. isWhole is false if there was such a
// line, if two lines disagree about a file, or if an input's status is missing.
func parseStatus(name text.Exact, content string, hashOnly bool) (outcome *Outcome, isWhole bool) {
	outcome = &Outcome{Input: name}
	isWhole = true
	for line := range strings.Lines(content) {
		line = strings.TrimSpace(line)
		word, rest, _ := strings.Cut(line, " ")
		var status Status
		switch {
		case line == "", word == inputWord && isShortened(string(name)):
		case line == flakyWord:
			outcome.Flaky = true
		case outcome.Status == Status{} && name != Unowned && status.UnmarshalText([]byte(line)) == nil:
			outcome.Status = status
		default:
			part, isPart := parsePart(word, rest, hashOnly)
			if isPart {
				outcome.Add(part)
			}
			isWhole = isWhole && isPart
		}
	}
	slices.SortStableFunc(outcome.Files, ByPath)
	outcome.Files = slices.CompactFunc(outcome.Files, func(a, b File) bool {
		isWhole = isWhole && (a.Path != b.Path || a == b)
		return a.Path == b.Path
	})
	return outcome, isWhole && (name == Unowned || outcome.Status != Status{})
}

func parsePart(word, rest string, hashOnly bool) (Part, bool) {
	part := Part{Area: FilesArea}
	if hashOnly {
		var size, hash string
		size, rest, _ = strings.Cut(rest, " ")
		hash, rest, _ = strings.Cut(rest, " ")
		var err error
		part.Size, err = strconv.ParseInt(size, 10, 64)
		if err != nil || part.Hash.UnmarshalText([]byte(hash)) != nil {
			return part, false
		}
	}
	switch word {
	case string(StdoutArea), string(StderrArea):
		part.Area = Area(word)
		return part, hashOnly && rest == ""
	case plainWord:
	case string(Executable), string(Link), string(Special), string(Deleted):
		part.Kind = Kind(word)
	default:
		return part, false
	}
	file, err := url.PathUnescape(rest)
	part.Path = text.Exact(file)
	return part, err == nil && file != "." && file == path.Clean(file) && filepath.IsLocal(file)
}

// readStatus returns an outcome with what its status file says, or nil for an input that has none.
func (s *Suite) readStatus(name text.Exact) (*Outcome, error) {
	path := s.Store.statusPath(name)
	content, err := readText(path)
	if isAbsent(err) && name == Unowned {
		return new(Outcome), nil
	}
	if isAbsent(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	outcome, isWhole := parseStatus(name, content, s.HashOnly)
	if !isWhole {
		outcome.Damage = &Damage{Kind: Unreadable, Path: path}
	}
	return outcome, nil
}

func readText(path string) (string, error) {
	file, err := store.OpenPlain(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	const longest = 1 << 30 // A link may lead to something endless.
	raw, err := io.ReadAll(io.LimitReader(file, longest))
	return text.DecodeString(string(raw)), err
}

// longNameIn returns the input whose status is stored under a shortened name.
func (s *Suite) longNameIn(stored string) (string, bool) {
	content, _ := readText(filepath.Join(s.Store.Dir, string(statusArea), stored)) // Without it, there is no name.
	for line := range strings.Lines(content) {
		escaped, isName := strings.CutPrefix(strings.TrimSpace(line), inputWord+" ")
		name, err := url.PathUnescape(escaped)
		if isName && err == nil && escapePath(name, storedName) == stored {
			return name, true
		}
	}
	return "", false
}
