package golden

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// Two jobs that write the same unowned file would hide each other's changes. A probe runs likely pairs one after
// the other, and watches the files. What it misses shows as flaky, since the second pass runs in reverse.
type probe struct{ inputs, files []string }

const mostProbed, mostWatched, probedAlone = 16, 64, 4

func splitStem(name string) (stem, rest string) {
	stem, rest, _ = strings.Cut(path.Base(name), ".")
	return stem, rest
}

// probes returns one for the files that are named after no input, such as a.out, which must run alone, and one for
// each name that has more inputs than outputs, such as d1/m.c and d2/m.c with m.o.
func probes(inputs []string, unowned []File) (alone probe, byName []probe) {
	namesakes := map[string][]string{}
	for _, name := range inputs {
		stem, _ := splitStem(name)
		namesakes[stem] = append(namesakes[stem], name)
	}
	outputs := map[[2]string][]string{}
	for _, file := range unowned {
		if stem, rest := splitStem(string(file.Path)); namesakes[stem] != nil {
			outputs[[2]string{stem, rest}] = append(outputs[[2]string{stem, rest}], string(file.Path))
		} else if len(alone.files) < mostWatched {
			alone.files = append(alone.files, string(file.Path))
		}
	}
	suspects := map[string][]string{}
	for name, files := range outputs {
		if len(files) < len(namesakes[name[0]]) {
			suspects[name[0]] = append(suspects[name[0]], files...)
		}
	}
	for _, stem := range slices.Sorted(maps.Keys(suspects)) {
		names, files := namesakes[stem], slices.Sorted(slices.Values(suspects[stem]))
		byName = append(byName, probe{names[:min(len(names), mostProbed)], files[:min(len(files), mostWatched)]})
	}
	for _, name := range inputs {
		if stem, _ := splitStem(name); alone.files != nil && suspects[stem] == nil && len(alone.inputs) < probedAlone {
			alone.inputs = append(alone.inputs, name)
		}
	}
	return alone, byName
}

func (b *sandbox) runProbe(p probe, run func(name string) error) error {
	// A file gets this time once it has been seen, so that the next write shows, however coarse the clock.
	seenTime, writer := fixedTime.Add(time.Hour), map[string]string{}
	for _, name := range p.inputs {
		if err := run(name); err != nil {
			return err
		}
		for _, file := range p.files {
			info, err := b.root.Lstat(file)
			if err != nil || !info.Mode().IsRegular() || info.ModTime().Equal(fixedTime) || info.ModTime().Equal(seenTime) {
				continue
			}
			if earlier := writer[file]; earlier != "" {
				return fmt.Errorf("%s and %s both write %s, so one would hide a change in the other: give each its own output, as with -o {}.out and --output '{}.out'", earlier, name, file)
			}
			writer[file] = name
			if err := b.root.Chtimes(file, seenTime, seenTime); err != nil {
				return err
			}
		}
	}
	return nil
}
