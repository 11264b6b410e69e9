package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
)

// withoutStdins returns the files that are not merely what --stdin gives to another one.
func (s *Sandbox) withoutStdins(files []string) ([]string, error) {
	isStdin := map[string]bool{}
	for _, name := range files {
		for _, stdin := range s.stdin.Of(name) {
			if !filepath.IsLocal(stdin) {
				return nil, fmt.Errorf("the --stdin of %s, %s, is not inside the directory of the inputs", name, stdin)
			}
			isStdin[stdin] = isStdin[stdin] || stdin != name
		}
	}
	return slices.DeleteFunc(files, func(name string) bool { return isStdin[name] }), nil
}

// stdinOf returns the file that an input's job reads, or "" if it has none.
func (s *Sandbox) stdinOf(name string) string {
	for _, stdin := range s.stdin.Of(name) {
		if info, err := s.root.Stat(stdin); err == nil && info.Mode().IsRegular() {
			return filepath.Join(s.dir, stdin)
		}
	}
	return ""
}

// WithoutStdin returns the inputs for which --stdin names no file. It fails if that is so for all.
func (s *Sandbox) WithoutStdin() ([]string, error) {
	if s.stdin == nil {
		return nil, nil
	}
	lacking := slices.DeleteFunc(slices.Clone(s.Inputs), func(name string) bool { return s.stdinOf(name) != "" })
	if len(lacking) == len(s.Inputs) {
		return nil, fmt.Errorf("no input has its --stdin %s, such as %s for %s",
			s.Settings.Stdin, s.stdin.Of(lacking[0])[0], lacking[0])
	}
	return lacking, nil
}
