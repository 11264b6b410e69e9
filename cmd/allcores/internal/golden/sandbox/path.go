package sandbox

// Each copy of the inputs has another path, and compilers write that path into debug information. Masking replaces
// the path itself, but its length moves every later offset, and GCC orders its debug strings by their hash. So the
// name of the copy's last directory is chosen to give every copy's path the same length and the same hash.

import (
	"context"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
)

const (
	// pathLength is part of the suite's format, since recorded binaries depend on it.
	pathLength = 121

	// GCC hashes a string as a number in base 67, modulo 2^32, in which each digit is a byte less 113.
	hashBase, hashOffset = 67, 113
	// hashDigits is how many digits in that base reach every hash.
	hashDigits = 6
)

func gccHash(text string) uint32 {
	var hash uint32
	for _, b := range []byte(text) {
		hash = hash*hashBase + uint32(b) - hashOffset
	}
	return hash
}

// padPath returns a path in parent that starts with prefix. Its hash is 0, and its length is pathLength unless parent
// is too long.
func padPath(parent, prefix string) string {
	// Some digits would be punctuation, so other paddings are tried until all are letters or numbers.
	for try := 0; ; try++ {
		path := parent + string(filepath.Separator) + prefix + strconv.Itoa(try)
		path += strings.Repeat("_", max(0, pathLength-hashDigits-len(path)))
		digits := []byte(strings.Repeat("0", hashDigits))
		missing := -gccHash(path + string(digits))
		for i := hashDigits - 1; i >= 0; i-- {
			digits[i] += byte(missing % hashBase)
			missing /= hashBase
		}
		if !strings.ContainsAny(string(digits), ":;<=>?@[\\]^`") {
			return path + string(digits)
		}
	}
}

// DependsOnPath reports whether an input's outcome changes with the sandbox's path and with nothing else, as when a
// hash or compression hides that path from masking. It moves the sandbox away and back to see.
func (s *Sandbox) DependsOnPath(ctx context.Context, input string) (bool, error) {
	var seen [3]suite.Hash
	for i, place := range []string{s.home, padPath(filepath.Dir(s.home), "away"), s.home} {
		if err := s.renewAt(ctx, place); err != nil {
			return false, err
		}
		var outcome *suite.Outcome
		note := func(_ int, run Run) error {
			outcome = run.Outcome
			return nil
		}
		if err := s.RunPass(ctx, Pass{Inputs: []string{input}, Done: note}); err != nil {
			return false, err
		}
		strays, err := s.Strays(ctx, nil, suite.Store{})
		if err != nil {
			return false, err
		}
		seen[i] = outcome.WithFiles(strays).Digest()
	}
	return seen[0] != seen[1] && seen[0] == seen[2], nil
}
