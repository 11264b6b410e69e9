package golden

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/internal/sched"
)

// Merge joins the results of all shards into the suite's last check. With anyBuild, the tool's files may differ.
func (s *Suite) Merge(ctx context.Context, dirs []string, anyBuild bool) (*Results, error) {
	shelf := s.lastCheck()
	if err := cmp.Or(s.makeLocal(), scratch.RemoveAll(shelf.path)); err != nil {
		return nil, err
	}
	shards, err := s.readShards(dirs)
	if err != nil {
		return nil, err
	}
	if err := s.checkShards(shards, anyBuild); err != nil {
		return nil, err
	}
	merged := &Results{suite: s}
	merged.Provenance, merged.Partial = shards[0].Provenance, shards[0].Only != nil
	defer shelf.discard()
	if merged.store, err = shelf.stage(); err != nil {
		return nil, err
	}
	var unowned []*Results
	for _, shard := range shards {
		for _, result := range shard.All {
			if result.Input == "" && len(shards) > 1 {
				unowned = append(unowned, shard)
			} else {
				merged.All = append(merged.All, result)
			}
		}
	}
	merged.sort()
	if err := cmp.Or(merged.checkComplete(), merged.joinUnowned(unowned)); err != nil {
		return nil, err
	}
	for _, shard := range shards {
		if err := allcores.For(ctx, len(shard.All), func(_ context.Context, i int) error {
			if result := shard.All[i]; result.Input != "" || len(shards) == 1 {
				return merged.adopt(shard.store, result.Actual)
			}
			return nil
		}); err != nil {
			return nil, sched.WithoutIndex(err)
		}
	}
	if err := merged.group(ctx); err != nil {
		return nil, err
	}
	merged.remember(readHistory(s))
	return merged, merged.save(shelf)
}

// adopt takes the parts of an outcome that the suite lacks.
func (r *Results) adopt(from store, actual *Outcome) error {
	for _, p := range actual.parts() {
		if !r.suite.HashOnly && !r.suite.outcomes[actual.Input].has(p) {
			if err := r.store.adopt(from, p); err != nil {
				return fmt.Errorf("the results in %s are not whole: %w", from, err)
			}
		}
	}
	return nil
}

// readShards also looks two levels down, where CI systems put each job's artifact.
func (s *Suite) readShards(dirs []string) (shards []*Results, err error) {
	for _, dir := range dirs {
		found, _ := fs.Glob(os.DirFS(dir), resultsFile) // the patterns are valid
		for _, pattern := range []string{"shard-*-of-*/", "*/shard-*-of-*/"} {
			more, _ := fs.Glob(os.DirFS(dir), pattern+resultsFile)
			found = append(found, more...)
		}
		if found == nil {
			return nil, fmt.Errorf("%s holds no results: its shard is missing, or did not finish", dir)
		}
		for _, name := range found {
			shard, err := readResults(filepath.Join(dir, filepath.Dir(name)), s)
			if err != nil {
				return nil, err
			}
			shard.Shard = cmp.Or(shard.Shard, input.Shard{Index: 1, Count: 1})
			shards = append(shards, shard)
		}
	}
	return shards, nil
}

func (s *Suite) checkShards(shards []*Results, anyBuild bool) error {
	first, seen := shards[0], map[int]store{}
	for _, shard := range shards {
		problem := ""
		switch other := "than " + string(first.store); {
		case shard.Suite != s.digest:
			problem = "was checked against another suite, or another version of it"
		case shard.Command != first.Command:
			problem = "ran another command " + other
		case shard.Build != first.Build && !anyBuild:
			problem = "ran another build of the tool " + other + " (if each shard builds its own, use --any-build)"
		case shard.Inputs != first.Inputs || shard.Total != first.Total || !slices.Equal(shard.Only, first.Only):
			problem = "had other inputs " + other
		case shard.Shard.Count != first.Shard.Count:
			problem = "is one of another number of shards " + other
		case seen[shard.Shard.Index] != "":
			problem = "is given twice: also in " + string(seen[shard.Shard.Index])
		case shard.NotRun > 0:
			problem = "stopped at its first difference, with " + text.Count(shard.NotRun, "input") + " not run"
		case slices.ContainsFunc(shard.All, func(r Result) bool { return r.Input != "" && !shard.Shard.Has(string(r.Input)) }):
			problem = "holds an input of another shard"
		}
		if seen[shard.Shard.Index] = shard.store; problem != "" {
			return fmt.Errorf("shard %v in %s %s", shard.Shard, shard.store, problem)
		}
	}
	var missing []string
	for index := 1; index <= first.Shard.Count && len(missing) < 100_000; index++ {
		if seen[index] == "" {
			missing = append(missing, strconv.Itoa(index))
		}
	}
	if missing != nil {
		return fmt.Errorf("of %s, these are missing: %s", text.Count(first.Shard.Count, "shard"), text.List(missing, mostListed))
	}
	return nil
}

func (r *Results) checkComplete() error {
	seen := map[text.Exact]bool{}
	for _, result := range r.All {
		if seen[result.Input] {
			return fmt.Errorf("%s has two results", result.name())
		}
		seen[result.Input] = true
	}
	for name, outcome := range r.suite.outcomes {
		if !seen[name] && (name != "" && (input.Filter{Include: r.Only}).Chooses(string(name)) || name == "" && len(outcome.Files) > 0) {
			return fmt.Errorf("no shard has a result for %s", inputName(name))
		}
	}
	if delete(seen, ""); len(seen) != r.Total {
		return errors.New("the shards' results are not whole: some new inputs have none")
	}
	return nil
}

// joinUnowned makes one result of the files that shards found and the suite does not expect.
func (r *Results) joinUnowned(shards []*Results) error {
	if shards == nil {
		return nil
	}
	joined, seen := Result{Verdict: Changed, Actual: new(Outcome)}, map[text.Exact]File{}
	for _, shard := range shards {
		result := shard.All[slices.IndexFunc(shard.All, func(r Result) bool { return r.Input == "" })]
		if result.Verdict != Changed {
			joined.Verdict, joined.Detail = result.Verdict, result.Detail
		}
		fresh := new(Outcome)
		for _, p := range result.Actual.parts() {
			if earlier, found := seen[p.Path]; !found {
				seen[p.Path], fresh.Files = p.File, append(fresh.Files, p.File)
			} else if earlier != p.File {
				r.Partial = true
			}
		}
		if err := r.adopt(shard.store, fresh); err != nil {
			return err
		}
		joined.Actual.Files = append(joined.Actual.Files, fresh.Files...)
	}
	slices.SortFunc(joined.Actual.Files, byPath)
	joined.Detail = cmp.Or(joined.Detail, whatDiffers(r.suite.outcomes[""], joined.Actual))
	r.All = slices.Insert(r.All, 0, joined)
	return nil
}
