package golden_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// eachCrowd runs a test on some projects of many inputs, with each watcher and with few and many jobs at once.
func eachCrowd(t *testing.T, test func(p *project, inputs []string, random *rand.Rand)) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 3))
			p := newProject(t)
			p.watch = watchers[seed%2]
			p.width = []job.Limit{1, 2, 16}[seed%3]
			var inputs []string
			for i := range 2 + random.IntN(60) {
				inputs = append(inputs, fmt.Sprintf("%02d", i))
				p.write(p.inputs, inputs[i], "")
			}
			test(p, inputs, random)
		})
	}
}

// writing returns a tool that writes one file for each input, and takes a moment so that jobs overlap.
func (p *project) writing(files map[string]string) fakeTool {
	return func(dir, input string) executor.Behaviour {
		p.write(dir, files[input], "the same from all")
		return executor.Behaviour{Takes: 200 * time.Microsecond}
	}
}

func shuffledNames(inputs []string, random *rand.Rand) map[string]string {
	files := map[string]string{}
	for i, number := range random.Perm(len(inputs)) {
		files[inputs[i]] = fmt.Sprintf("out%d/%d", number%3, number)
	}
	return files
}

func TestRecordFindsTheWriterOfEachFile(t *testing.T) {
	eachCrowd(t, func(p *project, inputs []string, random *rand.Rand) {
		files := shuffledNames(inputs, random)
		p.record(suite.Settings{}, p.writing(files))
		s, err := suite.Open(p.dir)
		p.must(err)
		for _, input := range inputs {
			outcome, err := s.Load(text.Exact(input))
			p.must(err)
			if len(outcome.Files) != 1 || string(outcome.Files[0].Path) != files[input] {
				p.Errorf("%s has %v, but wrote %s", input, outcome.Files, files[input])
			}
		}
	})
}

func TestRecordNamesBothWritersOfOneFile(t *testing.T) {
	eachCrowd(t, func(p *project, inputs []string, random *rand.Rand) {
		files := shuffledNames(inputs, random)
		pair := random.Perm(len(inputs))[:2]
		slices.Sort(pair)
		writers := []string{inputs[pair[0]], inputs[pair[1]]}
		files[writers[0]] = files[writers[1]]

		err := p.tryRecord(suite.Settings{}, p.writing(files))
		shared, isShared := errors.AsType[golden.SharedError](err)
		if !isShared || !slices.Equal(text.Convert[string](shared.Writers), writers) {
			p.Errorf("%v write one file, and record says: %v", writers, err)
		}
	})
}
