package golden

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	command "github.com/allcores/allcores/cmd/allcores/internal/template"
)

func hashFile(path string) (_ Hash, isFile bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return Hash{}, false
	}
	blob, err := new(masker).digest(func(use func(io.Reader) error) error {
		file, err := os.Open(path) // a program may be executable without being readable
		if err != nil {
			return err
		}
		defer file.Close()
		return use(file)
	})
	return blob.Hash, err == nil
}

// build hashes the programs and files that the command names, so that shards of different builds are not merged.
func (s *session) build() Hash {
	files := slices.Clone(s.programs)
	for _, word := range s.Command.Literals() {
		if filepath.IsAbs(word) && !strings.HasPrefix(word, "/dev/") && !strings.HasPrefix(word, "/proc/") {
			files = append(files, word)
		} else if program, err := command.Find(word); err == nil && word == filepath.Base(word) {
			files = append(files, program)
		}
	}
	all := xxh3.New()
	for _, file := range files {
		hash, _ := hashFile(file)
		_, _ = all.Write(hash[:]) // a hash takes anything
	}
	return all.Sum128().Bytes()
}

// checkNamesakes refuses a word, such as the tool's name after a wrapper, by which the user may mean the file where
// they stand, while jobs would get another from the inputs.
func (b *sandbox) checkNamesakes() error {
	for _, word := range b.Command.Literals() {
		absolute, _ := filepath.Abs(word)
		packed := find(b.before, filepath.ToSlash(filepath.Clean(word)))
		if packed == nil || slices.Contains(b.programs, absolute) {
			continue
		}
		inside, _ := hashFile(filepath.Join(b.command.Dir, word))
		if here, isFile := hashFile(word); isFile && here != inside {
			return fmt.Errorf("jobs would get the %s that is among the inputs, which differs from the one here: "+
				"write %s for this one, or run from another directory", word, absolute)
		}
	}
	return nil
}

// checkNotMade refuses a program that was taken from where the user stands, if jobs make one of the same name.
func (b *sandbox) checkNotMade(made []File) error {
	for _, file := range made {
		if file.Kind != Executable {
			continue
		}
		if absolute, _ := filepath.Abs(string(file.Path)); slices.Contains(b.programs, absolute) {
			return fmt.Errorf("jobs make %s, but the command runs the one that is here already: remove %s", file.Path, absolute)
		}
	}
	return nil
}
