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
	merged.Scope.Tool = fmt.Sprintf("%s %x", provenance.Command, provenance.Build)
	unowned := unownedJoiner{into: merged, seen: map[text.Exact]suite.File{}}
	for _, shard := range shards {
		if err := shard.checkRecords(ctx); err != nil {
			return nil, err
		}
		findings := shard.Findings
		// A shard's unowned files sort first. They are only a part of all, unless the shard is the only one.
		if len(shards) > 1 && shard.Find(suite.Unowned) != nil {
			if err := unowned.add(shard.Store, findings[0]); err != nil {
				return nil, err
			}
			findings = findings[1:]
		}
		merged.Same = append(merged.Same, shard.Same...)
		merged.Findings = append(merged.Findings, findings...)
		err := allcores.For(ctx, len(findings), func(_ context.Context, i int) error {
			return merged.adopt(shard.Store, findings[i].Recorded, findings[i].Actual)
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
	if provenance.Only == nil && len(shards) > 1 {
		if err := merged.AddOrphans(ctx); err != nil {
			return nil, err
		}
	}
	return merged, merged.FindCauses(ctx)
}

// checkRecords refuses a shard that was compared with other records than the suite has now.
func (r *Results) checkRecords(ctx context.Context) error {
	if err := r.loadRecorded(ctx); err != nil {
		return err
	}
	digests, err := allcores.Map(ctx, r.Same, func(_ context.Context, same Passed) (suite.Hash, error) {
		if same.Input == suite.Unowned {
			return suite.Hash{}, nil
		}
		recorded, err := r.Suite.Load(same.Input)
		return recorded.Digest(), err
	})
	if err != nil {
		return input.CauseOf(err)
	}
	var records uint64
	for _, digest := range digests {
		records += digest.Short()
	}
	isOutdated := slices.ContainsFunc(r.Findings, func(result *Result) bool { return result.IsOutdated })
	// In format 1, the digest of the manifest covers all outcomes.
	if isOutdated || records != r.Scope.Records && !r.Store.IsFormat1 {
		return fmt.Errorf("shard %v in %s %w", r.Scope.Shard, r.Store.Dir, errOtherSuite)
	}
	return nil
}

var errOtherSuite = errors.New("was checked against another suite, or another version of it")

// adopt takes the parts of an outcome that the suite lacks.
func (r *Results) adopt(from suite.Store, recorded, actual *suite.Outcome) error {
	for _, part := range actual.Parts() {
		if r.Suite.HashOnly || recorded.Has(part) {
			continue
		}
		// An input that is in two shards is refused later, with a clearer message.
		if err := r.Store.Adopt(from, part); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("the results in %s are not whole: %w", from.Dir, err)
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
	seen := map[int]string{}
	for _, shard := range shards {
		part := shard.Scope.Shard
		if err := checkShard(shard, first, anyBuild); err != nil {
			return fmt.Errorf("shard %v in %s %w", part, shard.Store.Dir, err)
		}
		if other, isRepeat := seen[part.Index]; isRepeat {
			return fmt.Errorf("shard %v in %s is given twice: also in %s", part, shard.Store.Dir, other)
		}
		seen[part.Index] = shard.Store.Dir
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
	hasForeign := false
	for result := range shard.All() {
		hasForeign = hasForeign || result.Input != suite.Unowned && !own.Shard.Has(string(result.Input))
	}
	switch {
	case own.Suite != shard.Suite.Digest:
		return errOtherSuite
	case own.Command != other.Command:
		return fmt.Errorf("ran another command than %s", first.Store.Dir)
	case own.Build != other.Build && !anyBuild:
		return fmt.Errorf("ran another build of the tool than %s (if each shard builds its own, use --any-build)",
			first.Store.Dir)
	case own.Inputs != other.Inputs || own.Total != other.Total || !slices.Equal(own.Only, other.Only):
		return fmt.Errorf("had other inputs than %s", first.Store.Dir)
	case own.Shard.Count != other.Shard.Count:
		return fmt.Errorf("is one of another number of shards than %s", first.Store.Dir)
	case own.WasStopped:
		return errors.New("was stopped before its end")
	case own.NotRun > 0:
		return fmt.Errorf("stopped at its first difference, with %s not run", text.Count(own.NotRun, "input"))
	case hasForeign && !own.InTurn: // Then checkComplete is the only proof.
		return errors.New("holds an input of another shard")
	}
	return nil
}

func (r *Results) checkComplete() error {
	inputs := 0
	last := suite.Unowned
	for result := range r.All() {
		if result.Input == suite.Unowned {
			continue
		}
		if result.Input == last {
			return fmt.Errorf("%s has two results", suite.NameOf(result.Input))
		}
		last = result.Input
		inputs++
	}
	names, err := r.Suite.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if (input.Filter{Include: r.Scope.Only}).Chooses(name) && !r.covers(text.Exact(name)) {
			return fmt.Errorf("no shard has a result for %s", name)
		}
	}
	unowned, err := r.Suite.Load(suite.Unowned)
	if err != nil {
		return err
	}
	if len(unowned.Files) > 0 && !r.covers(suite.Unowned) {
		return fmt.Errorf("no shard has a result for %s", suite.NameOf(suite.Unowned))
	}
	if inputs != r.Scope.Total {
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

func (j *unownedJoiner) add(from suite.Store, result *Result) error {
	if j.joined == nil {
		j.joined = &Result{
			Input: suite.Unowned, Verdict: Changed, Recorded: result.Recorded, Actual: new(suite.Outcome),
		}
	}
	j.joined.Shared = append(j.joined.Shared, result.Shared...)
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
	return j.into.adopt(from, nil, fresh)
}

func (j *unownedJoiner) finish() {
	if j.joined != nil {
		slices.SortFunc(j.joined.Actual.Files, suite.ByPath)
		j.into.Add(j.joined)
	}
}
