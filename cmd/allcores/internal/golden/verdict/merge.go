package verdict

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Merge joins the results of all shards, and puts their parts into a store. It proves that every input ran exactly
// once. With anyBuild, the tool's files may differ between shards.
func Merge(ctx context.Context, s *suite.Suite, dirs []string, anyBuild bool, into suite.Store) (*Results, error) {
	shards, err := readShards(s, dirs)
	if err != nil {
		return nil, err
	}
	if err := checkShards(shards, anyBuild); err != nil {
		return nil, err
	}
	provenance := shards[0].Scope.Provenance
	merged := &Results{Suite: s, Store: into, Scope: Scope{Provenance: provenance, Partial: provenance.Only != nil}}
	unowned := unownedJoiner{into: merged, seen: map[text.Exact]suite.File{}}
	for _, shard := range shards {
		results := shard.All
		// A shard's unowned files sort first. They are only a part of all, unless the shard is the only one.
		if len(shards) > 1 && len(results) > 0 && results[0].Input == suite.Unowned {
			if err := unowned.add(shard.Store, results[0]); err != nil {
				return nil, err
			}
			results = results[1:]
		}
		merged.All = append(merged.All, results...)
		err := allcores.For(ctx, len(results), func(_ context.Context, i int) error {
			return merged.adopt(shard.Store, results[i].Actual)
		})
		if err != nil {
			return nil, input.CauseOf(err)
		}
	}
	unowned.finish()
	merged.Sort()
	if err := merged.checkComplete(); err != nil {
		return nil, err
	}
	return merged, merged.NumberGroups(ctx)
}

// adopt takes the parts of an outcome that the suite lacks.
func (r *Results) adopt(from suite.Store, actual *suite.Outcome) error {
	for _, part := range actual.Parts() {
		if r.Suite.HashOnly || r.Suite.Outcomes[actual.Input].Has(part) {
			continue
		}
		// An input that is in two shards is refused later, with a clearer message.
		if err := r.Store.Adopt(from, part); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("the results in %s are not whole: %w", from, err)
		}
	}
	return nil
}

// readShards also looks two levels down, where CI systems put each job's artifact.
func readShards(s *suite.Suite, dirs []string) ([]*Results, error) {
	var shards []*Results
	for _, dir := range dirs {
		var found []string
		for _, below := range []string{"", "shard-*-of-*/", "*/shard-*-of-*/"} {
			matches, _ := fs.Glob(os.DirFS(dir), below+resultsFile) // The patterns are valid.
			found = append(found, matches...)
		}
		if found == nil {
			return nil, fmt.Errorf("%s holds no results: its shard is missing, or did not finish", dir)
		}
		for _, name := range found {
			shard, err := read(filepath.Join(dir, filepath.Dir(name)), s)
			if err != nil {
				return nil, err
			}
			if shard.Scope.Shard.Count == 0 {
				shard.Scope.Shard = input.Shard{Index: 1, Count: 1}
			}
			shards = append(shards, shard)
		}
	}
	return shards, nil
}

func checkShards(shards []*Results, anyBuild bool) error {
	first := shards[0]
	seen := map[int]suite.Store{}
	for _, shard := range shards {
		part := shard.Scope.Shard
		if err := checkShard(shard, first, anyBuild); err != nil {
			return fmt.Errorf("shard %v in %s %w", part, shard.Store, err)
		}
		if other, isRepeat := seen[part.Index]; isRepeat {
			return fmt.Errorf("shard %v in %s is given twice: also in %s", part, shard.Store, other)
		}
		seen[part.Index] = shard.Store
	}
	const mostCounted = 100_000 // A damaged file may claim any number of shards.
	var missing []string
	count := first.Scope.Shard.Count
	for index := 1; index <= count && len(missing) < mostCounted; index++ {
		if seen[index] == "" {
			missing = append(missing, strconv.Itoa(index))
		}
	}
	if missing != nil {
		return fmt.Errorf("of %s, these are missing: %s", text.Count(count, "shard"), text.List(missing, 20))
	}
	return nil
}

func checkShard(shard, first *Results, anyBuild bool) error {
	own, other := shard.Scope, first.Scope
	isForeign := func(result Result) bool {
		return result.Input != suite.Unowned && !own.Shard.Has(string(result.Input))
	}
	switch {
	case own.Suite != shard.Suite.Digest:
		return errors.New("was checked against another suite, or another version of it")
	case own.Command != other.Command:
		return fmt.Errorf("ran another command than %s", first.Store)
	case own.Build != other.Build && !anyBuild:
		return fmt.Errorf("ran another build of the tool than %s (if each shard builds its own, use --any-build)",
			first.Store)
	case own.Inputs != other.Inputs || own.Total != other.Total || !slices.Equal(own.Only, other.Only):
		return fmt.Errorf("had other inputs than %s", first.Store)
	case own.Shard.Count != other.Shard.Count:
		return fmt.Errorf("is one of another number of shards than %s", first.Store)
	case own.WasStopped:
		return errors.New("was stopped before its end")
	case own.NotRun > 0:
		return fmt.Errorf("stopped at its first difference, with %s not run", text.Count(own.NotRun, "input"))
	case slices.ContainsFunc(shard.All, isForeign):
		return errors.New("holds an input of another shard")
	}
	return nil
}

func (r *Results) checkComplete() error {
	seen := map[text.Exact]bool{}
	for _, result := range r.All {
		if seen[result.Input] {
			return fmt.Errorf("%s has two results", suite.NameOf(result.Input))
		}
		seen[result.Input] = true
	}
	only := input.Filter{Include: r.Scope.Only}
	for name, outcome := range r.Suite.Outcomes {
		needsResult := only.Chooses(string(name))
		if name == suite.Unowned {
			needsResult = len(outcome.Files) > 0
		}
		if needsResult && !seen[name] {
			return fmt.Errorf("no shard has a result for %s", suite.NameOf(name))
		}
	}
	delete(seen, suite.Unowned)
	if len(seen) != r.Scope.Total {
		return errors.New("the shards' results are not whole: some new inputs have none")
	}
	return nil
}

// An unownedJoiner makes one result of the files that shards have found, and that the suite does not expect.
type unownedJoiner struct {
	into   *Results
	joined *Result
	seen   map[text.Exact]suite.File
}

func (j *unownedJoiner) add(from suite.Store, result Result) error {
	if result.Verdict == Same {
		return nil
	}
	if j.joined == nil {
		j.joined = &Result{Input: suite.Unowned, Verdict: Changed, Actual: new(suite.Outcome)}
	}
	if result.Verdict != Changed {
		j.joined.Verdict = result.Verdict
	}
	fresh := new(suite.Outcome)
	for _, file := range result.Actual.Files {
		earlier, isRepeat := j.seen[file.Path]
		if !isRepeat {
			j.seen[file.Path] = file
			fresh.Files = append(fresh.Files, file)
		} else if earlier != file {
			j.into.Scope.Partial = true // No shard has seen what all jobs together would make of it.
		}
	}
	j.joined.Actual.Files = append(j.joined.Actual.Files, fresh.Files...)
	return j.into.adopt(from, fresh)
}

func (j *unownedJoiner) finish() {
	if j.joined != nil {
		slices.SortFunc(j.joined.Actual.Files, suite.ByPath)
		j.into.All = append(j.into.All, *j.joined)
	}
}
