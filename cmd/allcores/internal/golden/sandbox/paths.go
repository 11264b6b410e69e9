package sandbox

// A recording can test nothing and still pass every check: if its jobs write where nothing is compared, or all fail
// for want of a file that is not in the copy. This file finds the paths in a command that cause that.

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// pathIn returns the word itself, or the value of an option such as -Idir or --out=file.
func pathIn(word string) string {
	if _, value, hasValue := strings.Cut(word, "="); hasValue {
		return value
	}
	if len(word) > 2 && word[0] == '-' {
		return word[2:]
	}
	return strings.TrimPrefix(word, "@")
}

// CheckRelativePaths refuses a word that names something in the current directory which the copy lacks. It is for a
// recording in which jobs have failed.
func (s *Sandbox) CheckRelativePaths() error {
	for _, word := range s.tool.Command.Literals() {
		path := pathIn(word)
		if path == "" || filepath.IsAbs(path) {
			continue
		}
		absolute, _ := filepath.Abs(path)
		_, findErr := template.Find(path)
		isOnPath := path == filepath.Base(path) && findErr == nil
		isProgram := isOnPath || slices.Contains(s.localPrograms, absolute)
		_, hereErr := os.Lstat(path)
		_, copyErr := os.Lstat(filepath.Join(s.dir, path))
		if !isProgram && hereErr == nil && copyErr != nil {
			return fmt.Errorf("jobs fail, and %s is here but not in the copy of the inputs, where they run: "+
				"write %s in its place; if the jobs are meant to fail without it, record from another directory",
				path, strings.TrimSuffix(word, path)+`"$PWD"/`+path)
		}
	}
	return nil
}

// CheckWritesInside refuses a command that has written an input's output outside the copy. It looks at the paths that
// depend on the input, and into the directories that all jobs name, as with --out-dir=/tmp/out.
func (s *Sandbox) CheckWritesInside() error {
	for _, name := range s.Inputs {
		for _, path := range s.tool.Command.OwnPathsOf(name) {
			if !filepath.IsLocal(path) && s.wasWrittenSinceStart(s.fromCopy(path)) {
				return outsideError(name, path)
			}
		}
	}
	// A file that is the same for any input, such as a log, is not an input's output. But a directory may hold those.
	for _, dir := range s.tool.Command.CommonNames() {
		if !filepath.IsLocal(dir.Path) {
			if err := s.checkDirNotWritten(dir.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkDirNotWritten refuses a directory outside the copy in which a file that is named after an input has appeared.
func (s *Sandbox) checkDirNotWritten(dir string) error {
	entries, _ := os.ReadDir(s.fromCopy(dir)) // Most words name no directory.
	if len(entries) == 0 {
		return nil
	}
	inputs := map[string]string{}
	for _, name := range s.Inputs {
		inputs[stemOf(name)] = name
	}
	for _, entry := range entries {
		name, isNamesake := inputs[stemOf(entry.Name())]
		path := filepath.Join(dir, entry.Name())
		if isNamesake && s.wasWrittenSinceStart(s.fromCopy(path)) {
			return outsideError(name, path)
		}
	}
	return nil
}

// stemOf returns a file's base name without any extensions.
func stemOf(name string) string {
	stem, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(name), "."), ".")
	return stem
}

// fromCopy resolves a path as a job would.
func (s *Sandbox) fromCopy(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.dir, path)
}

func outsideError(input, path string) error {
	return fmt.Errorf("the job for %s writes %s, which is outside the copy of the inputs, "+
		"and would never be compared: give the output a relative path", input, path)
}

func (s *Sandbox) wasWrittenSinceStart(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !info.ModTime().Before(s.started)
}

// CheckNoStaleTargets refuses a command such as "make {.}.o" if its target is among the inputs. All files of the copy
// have the same time, so make would find the target up to date, and never run the tool.
func (s *Sandbox) CheckNoStaleTargets() error {
	isBuildTool := func(word string) bool { return slices.Contains([]string{"make", "gmake"}, filepath.Base(word)) }
	if !slices.ContainsFunc(s.tool.Command.Literals(), isBuildTool) {
		return nil
	}
	for _, name := range s.Inputs {
		for _, word := range s.tool.Command.OwnPathsOf(name) {
			if word != name && s.Files.findFile(word) != nil && s.isUntouched(word) {
				return fmt.Errorf("%s is among the inputs, so make finds it up to date: remove it, or name it with --output, "+
					"which removes it from the copy", word)
			}
		}
	}
	return nil
}

func (s *Sandbox) isUntouched(name string) bool {
	info, err := s.root.Lstat(name)
	return err == nil && info.ModTime().Equal(fixedTime)
}
