package joblog

// An input that is a file gets a stamp when its job has ended, and not before, because a job such as sed -i changes
// its own input. If the stamp differs on resuming, the file has changed since. But that may have been the work of a
// later job on the same file. So the log also has the stamp from before each job that changed one, and stamps that
// are linked in this way count as equal.

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// noFile is the stamp of an input that is not a regular file. A directory gets it too, since jobs write there.
const noFile Digest = 0

// stampOf returns the stamp of an input of a job that runs in dir.
func stampOf(dir, input string) Digest {
	path := input
	if !filepath.IsAbs(input) {
		path = dir + string(filepath.Separator) + input // Join would resolve ".." without looking at links.
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return noFile
	}
	return Digest(xxh3.Hash(store.StampOf(info).AppendTo([]byte(input))))
}

func stampsOf(dir string, inputs []string) []Digest {
	stamps := make([]Digest, len(inputs))
	for i, input := range inputs {
		stamps[i] = stampOf(dir, input)
	}
	return stamps
}

// A stamper stamps the inputs of a log again. Many inputs are no files at all, such as numbers or addresses, and for a
// long log one listing of the directory shows that far sooner than a look at each.
type stamper struct {
	dir string
	// names returns what dir holds, or nil if that is not known.
	names func() map[string]bool
}

func newStamper(log, dir string) stamper {
	list := func() map[string]bool {
		const longLog = 1 << 20
		if info, err := os.Stat(log); err != nil || info.Size() < longLog {
			return nil
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil
		}
		names := map[string]bool{".": true, "..": true}
		for _, entry := range entries {
			names[entry.Name()] = true
		}
		return names
	}
	return stamper{dir: dir, names: sync.OnceValue(list)}
}

// restamp returns the stamps that the inputs have now. It may return nil if no input is a file.
func (s stamper) restamp(inputs []string, logged []Digest) []Digest {
	var stamps []Digest
	for i, input := range inputs {
		if stampAt(logged, i) == noFile && s.isAbsent(input) {
			continue
		}
		if stamps == nil {
			stamps = make([]Digest, len(inputs))
		}
		stamps[i] = stampOf(s.dir, input)
	}
	return stamps
}

func (s stamper) isAbsent(input string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(input), "/")
	return !filepath.IsAbs(input) && s.names() != nil && !s.names()[first]
}

func anyFile(stamps []Digest) bool {
	return slices.ContainsFunc(stamps, func(stamp Digest) bool { return stamp != noFile })
}

// stampAt is stamps[i], for a list that the log may have left out.
func stampAt(stamps []Digest, i int) Digest {
	if i < len(stamps) {
		return stamps[i]
	}
	return noFile
}

// linkedStamps is a union-find structure of the stamps that the run's own jobs have turned into each other.
type linkedStamps map[Digest]Digest

func (l linkedStamps) link(input string, before, after Digest) {
	from, to := l.root(input, before), l.root(input, after)
	if from != to {
		l[from] = to
	}
}

// root returns the one stamp that stands for all that are linked with this one.
func (l linkedStamps) root(input string, stamp Digest) Digest {
	if stamp == noFile {
		stamp = Digest(xxh3.HashString(input)) // The absence of one file must not be linked with that of another.
	}
	root := stamp
	for l[root] != noFile {
		root = l[root]
	}
	// Shortening the path keeps a file that a million jobs have changed from taking a million steps each time.
	for stamp != root {
		next := l[stamp]
		l[stamp] = root
		stamp = next
	}
	return root
}
