package input

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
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

// CheckExcludes refuses a glob that spells a path from the current directory, as a shell completes it. Globs start in
// the directory from, so that one would match nothing, and the files that it was to protect would become inputs.
func (f Filter) CheckExcludes(from string) error {
	for _, glob := range f.Exclude {
		base := glob
		if strings.ContainsAny(glob, "*?[{") {
			base, _ = doublestar.SplitPattern(glob)
		}
		_, hereErr := os.Lstat(base)
		_, thereErr := os.Lstat(filepath.Join(from, base))
		hasDirectory := strings.Contains(strings.TrimSuffix(glob, "/"), "/")
		if hasDirectory && hereErr == nil && thereErr != nil && store.IsWithin(base, from) {
			return fmt.Errorf("--exclude %s would match nothing: give the path as it is seen from inside %s", glob, from)
		}
	}
	return nil
}

// Chooses reports whether a relative path passes.
func (f Filter) Chooses(name string) bool {
	return (len(f.Include) == 0 || Matches(f.Include, name)) && !Matches(f.Exclude, name)
}

// Matches reports whether any of some globs covers a relative path.
func Matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return matchesOne(glob, name) })
}

// matchesOne tries the name, and then each directory above it.
func matchesOne(glob, name string) bool {
	glob = strings.TrimSuffix(glob, "/")
	atAnyDepth := !strings.Contains(glob, "/")
	glob = strings.TrimPrefix(glob, "./")
	glob = strings.TrimPrefix(glob, "/")
	for ; name != "." && name != "/"; name = path.Dir(name) {
		candidate := name
		if atAnyDepth {
			candidate = path.Base(name)
		}
		// A name with brackets or a star also stands for itself.
		if candidate == glob || doublestar.MatchUnvalidated(glob, candidate) {
			return true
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
