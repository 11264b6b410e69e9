package sandbox

// Two jobs that write the same unowned file would hide each other's changes. A probe runs likely pairs one after the
// other, and watches the files. What it misses shows as flaky, since the second pass of a recording runs in reverse.

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
)

const mostProbed, mostProbedAlone, mostWatched = 16, 4, 64

// A probe is some inputs that may all write one of some files.
type probe struct {
	inputs, files []string
	writers       map[string]string
}

func newProbe(inputs, files []string, mostInputs int) *probe {
	return &probe{
		inputs:  inputs[:min(len(inputs), mostInputs)],
		files:   files[:min(len(files), mostWatched)],
		writers: map[string]string{},
	}
}

// A fileName is a base name, split at its first dot.
type fileName struct{ stem, extension string }

func splitName(name string) fileName {
	stem, extension, _ := strings.Cut(path.Base(name), ".")
	return fileName{stem, extension}
}

// planProbes returns one for the files that are named after no input, such as a.out, which must run alone. The others
// are for each name that has more inputs than outputs, such as d1/m.c and d2/m.c with m.o.
func planProbes(inputs []string, unowned []suite.File) (alone *probe, byName []*probe) {
	inputsByStem := map[string][]string{}
	for _, input := range inputs {
		stem := splitName(input).stem
		inputsByStem[stem] = append(inputsByStem[stem], input)
	}
	var anonymous []string
	filesByName := map[fileName][]string{}
	for _, file := range unowned {
		name := splitName(string(file.Path))
		if inputsByStem[name.stem] == nil {
			anonymous = append(anonymous, string(file.Path))
		} else {
			filesByName[name] = append(filesByName[name], string(file.Path))
		}
	}
	suspects := map[string][]string{}
	for name, files := range filesByName {
		if len(files) < len(inputsByStem[name.stem]) {
			suspects[name.stem] = append(suspects[name.stem], files...)
		}
	}
	for _, stem := range slices.Sorted(maps.Keys(suspects)) {
		slices.Sort(suspects[stem])
		byName = append(byName, newProbe(inputsByStem[stem], suspects[stem], mostProbed))
	}
	var others []string
	if anonymous != nil {
		others = slices.DeleteFunc(slices.Clone(inputs), func(input string) bool {
			return suspects[splitName(input).stem] != nil
		})
	}
	return newProbe(others, anonymous, mostProbedAlone), byName
}

// Probe runs some of the inputs, in search of two that write one of the unowned files. It calls done for each.
func (s *Sandbox) Probe(ctx context.Context, inputs []string, unowned []suite.File, done func(Run)) error {
	alone, byName := planProbes(inputs, unowned)
	if err := s.runProbes(ctx, []*probe{alone}, done); err != nil {
		return err
	}
	return s.runProbes(ctx, byName, done)
}

// runProbes runs the first input of every probe, then the second, and so on.
func (s *Sandbox) runProbes(ctx context.Context, probes []*probe, done func(Run)) error {
	for step := 0; ; step++ {
		probes = slices.DeleteFunc(probes, func(p *probe) bool { return step == len(p.inputs) })
		if len(probes) == 0 {
			return nil
		}
		inputs := make([]string, len(probes))
		for i, p := range probes {
			inputs[i] = p.inputs[step]
		}
		err := s.RunAll(ctx, inputs, Keep{}, func(i int, run Run) error {
			done(run)
			return s.noteWrites(probes[i], inputs[i])
		})
		if err != nil {
			return err
		}
	}
}

func (s *Sandbox) noteWrites(p *probe, input string) error {
	// A file gets this time once it has been seen, so that the next write shows, however coarse the clock.
	seenTime := fixedTime.Add(time.Hour)
	for _, file := range p.files {
		info, err := s.root.Lstat(file)
		if err != nil || !info.Mode().IsRegular() || info.ModTime().Equal(fixedTime) || info.ModTime().Equal(seenTime) {
			continue
		}
		if earlier := p.writers[file]; earlier != "" {
			return fmt.Errorf("%s and %s both write %s, so one would hide a change in the other: "+
				"give each its own output, as with -o {}.out and --output '{}.out'", earlier, input, file)
		}
		p.writers[file] = input
		if err := s.root.Chtimes(file, seenTime, seenTime); err != nil {
			return err
		}
	}
	return nil
}
