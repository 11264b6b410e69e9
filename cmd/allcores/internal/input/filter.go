package input

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A Filter chooses files by globs. One without a slash matches at any depth, and one that matches a directory
// covers all in it.
type Filter struct{ Include, Exclude []string }

// Check refuses a malformed glob.
func (f Filter) Check() error {
	for _, glob := range slices.Concat(f.Include, f.Exclude) {
		if !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("%q is not a valid glob", glob)
		}
	}
	return nil
}

// Chooses reports whether a relative path passes.
func (f Filter) Chooses(name string) bool {
	return (len(f.Include) == 0 || matches(f.Include, name)) && !matches(f.Exclude, name)
}

func matches(globs []string, name string) bool {
	for _, glob := range globs {
		glob = strings.TrimSuffix(glob, "/")
		anywhere := !strings.Contains(glob, "/")
		glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
		for at := name; at != "." && at != "/"; at = path.Dir(at) {
			part := at
			if anywhere {
				part = path.Base(at)
			}
			if part == glob || doublestar.MatchUnvalidated(glob, part) {
				return true
			}
		}
	}
	return false
}

// isClutter reports whether a file is a tool's own bookkeeping, and never a job.
func isClutter(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == ".git" || part == "__MACOSX" || part == ".DS_Store" || strings.HasPrefix(part, "._") {
			return true
		}
	}
	return false
}
