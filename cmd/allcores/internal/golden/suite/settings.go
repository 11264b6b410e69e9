package suite

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Settings are what record and edit were told, and what a check goes by. They never name a program.
type Settings struct {
	// From and Start are relative to the suite. From is empty for a pipe. Start is where record was started.
	From  text.Exact `json:"from,omitempty"`
	Start text.Exact `json:"start,omitempty"`

	Include    []string `json:"include,omitempty"`
	Exclude    []string `json:"exclude,omitempty"`
	Outputs    []string `json:"outputs,omitempty"`
	Stdin      string   `json:"stdin,omitempty"`
	Masks      []string `json:"masks,omitempty"`
	Ignore     []string `json:"ignore,omitempty"`
	KnownFlaky []string `json:"known_flaky,omitempty"`
	HashOnly   bool     `json:"hash_only,omitempty"`
}

// Filter chooses the files that are inputs.
func (s Settings) Filter() input.Filter { return input.Filter{Include: s.Include, Exclude: s.Exclude} }

// Ignores reports whether a file that a job writes is never compared.
func (s Settings) Ignores(file string) bool { return input.Matches(s.Ignore, file) }

// IsKnownFlaky reports whether an input's output may differ without failing a check.
func (s Settings) IsKnownFlaky(name text.Exact) bool {
	return name != Unowned && input.Matches(s.KnownFlaky, string(name))
}

// CheckGlobs refuses a malformed glob.
func (s Settings) CheckGlobs() error {
	return input.Filter{Include: slices.Concat(s.Include, s.Exclude, s.Ignore, s.KnownFlaky)}.Check()
}

// CheckKnownFlaky refuses a glob that covers no input, and globs that leave none to fail a check.
func (s Settings) CheckKnownFlaky(inputs []string) error {
	for _, glob := range s.KnownFlaky {
		if !slices.ContainsFunc(inputs, input.Filter{Include: []string{glob}}.Chooses) {
			return fmt.Errorf("no input matches --known-flaky %s", glob)
		}
	}
	if len(s.KnownFlaky) > 0 && !slices.ContainsFunc(inputs, input.Filter{Exclude: s.KnownFlaky}.Chooses) {
		return errors.New("--known-flaky covers every input, so no change of output would fail a check")
	}
	return nil
}

// ErrByPosition refuses the placeholders that do not depend on the input alone.
var ErrByPosition = errors.New("{#} and {%} change with the other inputs and the order of jobs, " +
	"so a suite cannot use them")

// Paths are names of files that depend on the input, such as {.}.o.
type Paths []template.Path

// ParsePaths reads the values of a flag.
func ParsePaths(flag string, values ...string) (Paths, error) {
	var parsed Paths
	for _, value := range values {
		one, err := template.ParsePath(value)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, value, err)
		}
		if one.UsesPosition() {
			return nil, fmt.Errorf("%s %s: %w", flag, value, ErrByPosition)
		}
		parsed = append(parsed, one)
	}
	return parsed, nil
}

// Of returns an input's paths, clean and in order.
func (p Paths) Of(name string) []string {
	var paths []string
	for _, one := range p {
		paths = append(paths, path.Clean(filepath.ToSlash(one.For(name))))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Covers reports whether a path is one of some others, or lies below one.
func Covers(paths []string, file string) bool {
	return slices.ContainsFunc(paths, func(outer string) bool {
		return strings.HasPrefix(file, outer) && (len(file) == len(outer) || file[len(outer)] == '/')
	})
}
