package golden

// Each copy of the inputs has another path, and compilers write that path into debug information. Masking replaces
// the path itself, but its length moves every later offset, and GCC orders its debug strings by their hash. So the
// name of the copy's last directory is chosen to give every copy's path the same length and the same hash.

import (
	"path/filepath"
	"strconv"
	"strings"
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

// padPath returns a path below parent whose hash is 0, and whose length is pathLength unless parent is too long.
func padPath(parent string) string {
	// Some digits would be punctuation, so other paddings are tried until all are letters or numbers.
	for try := 0; ; try++ {
		path := parent + string(filepath.Separator) + strconv.Itoa(try)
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
