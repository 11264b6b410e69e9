package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// hashFile returns false if path is not a regular file or cannot be read. That is not an error, since a program may be
// executable without being readable.
func hashFile(path string) (suite.Hash, bool) {
	if !isFile(path) {
		return suite.Hash{}, false
	}
	blob, err := suite.HashFile(path)
	return blob.Hash, err == nil
}

// toolFiles returns the programs and files that the command names.
func (c *Corpus) toolFiles() []string {
	files := slices.Clone(c.localPrograms)
	for _, word := range c.tool.Command.Literals() {
		switch {
		case strings.HasPrefix(word, "/dev/"), strings.HasPrefix(word, "/proc/"):
		case filepath.IsAbs(word):
			files = append(files, word)
		case word == filepath.Base(word):
			if program, err := template.Find(word); err == nil {
				files = append(files, program)
			}
		}
	}
	// A compiler may be a thin driver around a library, and a new build may change only that.
	for _, file := range files {
		if store.IsProgram(file) {
			files = append(files, store.OwnLibraries(file)...)
		}
	}
	return files
}

// stampTool returns the stamp of each of the tool's files that exists.
func (c *Corpus) stampTool() map[string]store.Stamp {
	stamps := map[string]store.Stamp{}
	for _, file := range c.toolFiles() {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			stamps[file] = store.StampOf(info)
		}
	}
	return stamps
}

// CheckToolUnchanged refuses results that may come from two builds, as when make ran at the same time.
func (c *Corpus) CheckToolUnchanged() error {
	now := c.stampTool()
	for file, before := range c.toolStamps {
		// Jobs may add to a file that the command names, such as a log.
		hasOnlyGrown := before.Mode&0o111 == 0 && now[file].Size > before.Size
		if now[file] != before && !hasOnlyGrown {
			return fmt.Errorf("%s changed while the jobs ran, so their results are not those of one build", file)
		}
	}
	return nil
}

// Build hashes the tool's files, so that shards of different builds are not merged.
func (c *Corpus) Build() suite.Hash {
	all := xxh3.New()
	for _, file := range c.toolFiles() {
		hash, _ := hashFile(file)
		_, _ = all.Write(hash[:]) // A hash takes anything.
	}
	return all.Sum128().Bytes()
}

// Stamp changes with the command, and whenever one of the tool's files does. Unlike Build, it reads none of them.
func (c *Corpus) Stamp() string {
	stamp := xxh3.HashString(c.tool.Command.Hash(""))
	for file, one := range c.toolStamps {
		stamp += xxh3.HashStringSeed(file, one.Hash())
	}
	return strconv.FormatUint(stamp, 16)
}

// ProgramStamps returns the stamp of each of the tool's executable files, by its path.
func (c *Corpus) ProgramStamps() map[string]uint64 {
	stamps := map[string]uint64{}
	for file, stamp := range c.toolStamps {
		isCode := stamp.Mode&0o111 != 0 || strings.Contains(filepath.Base(file), ".so")
		if isCode && utf8.ValidString(file) { // JSON could not hold another path as a key.
			stamps[file] = stamp.Hash()
		}
	}
	return stamps
}

// checkNamesakes refuses a word of the command that names one file in the current directory and a different file among
// the inputs. The user may mean the first, as with a tool's name after a wrapper, but jobs would get the second.
func (s *Sandbox) checkNamesakes() error {
	for _, word := range s.tool.Command.Literals() {
		absolute, _ := filepath.Abs(word)
		isAmongInputs := s.Files.findFile(filepath.ToSlash(filepath.Clean(word))) != nil
		if !isAmongInputs || slices.Contains(s.localPrograms, absolute) {
			continue
		}
		inside, _ := hashFile(filepath.Join(s.dir, word))
		here, isHere := hashFile(word)
		if isHere && here != inside {
			return fmt.Errorf("jobs would get the %s that is among the inputs, which differs from the one here: "+
				"write %s for this one, or run from another directory", word, absolute)
		}
	}
	return nil
}

// checkNotMade refuses a program that was taken from the current directory, if jobs make one of the same name.
func (s *Sandbox) checkNotMade(made []suite.File) error {
	for _, file := range made {
		if file.Kind != suite.Executable {
			continue
		}
		absolute, _ := filepath.Abs(string(file.Path))
		if slices.Contains(s.localPrograms, absolute) {
			return fmt.Errorf("jobs make %s, but the command runs the one that is here already: remove %s",
				file.Path, absolute)
		}
	}
	return nil
}
