package golden

// This file decides where the results of a check go, and saves them there.

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// DropEarlierResults invalidates the results that a check is about to replace, so that they cannot be mistaken for the
// new ones. It must be called before anything that can make the check fail.
func DropEarlierResults(dir suite.Dir, resultsDir string, shard input.Shard) error {
	if err := verdict.Supersede(dir); err != nil {
		return err
	}
	if resultsDir == "" {
		return nil
	}
	return store.RemoveAll(verdict.ShardDir(resultsDir, shard).Path)
}

// PrepareShards refuses what could not be checked in shards on other machines. It returns a directory for their
// results.
func PrepareShards(options CheckOptions) (string, error) {
	if input.IsPipe(options.From) {
		return "", errors.New("other machines cannot read a pipe: give --from a file or a directory")
	}
	if _, err := newCheck(options); err != nil {
		return "", err
	}
	dir := options.Suite.Dir
	return dir.Local(""), dir.MakeLocal()
}

// resultsTarget returns the directory for the results. Its Path is empty if they cannot be kept.
func (o CheckOptions) resultsTarget() store.AtomicDir {
	if o.ResultsDir != "" {
		return verdict.ShardDir(o.ResultsDir, o.Shard)
	}
	if err := o.Suite.Dir.MakeLocal(); err != nil {
		o.Listener(NotKept{Err: err})
		return store.AtomicDir{WorkDir: os.TempDir()}
	}
	return verdict.LastCheckDir(o.Suite.Dir)
}

func (c *check) save(ctx context.Context, draft *store.Draft, path string) error {
	if c.ResultsDir == "" && path != "" {
		c.past.saveWith(c.Suite.Dir, c.entries)
		c.Suite.SaveHashes()
		return c.results.SaveAsLast(ctx, draft)
	}
	c.results.NumberGroups()
	if err := c.Suite.CheckNotReplaced(); err != nil || path == "" {
		return err
	}
	c.noteRecords()
	return c.results.SaveShard(draft, path)
}

// noteRecords sums the digests of the records that the passing inputs matched. Merge computes the same sum from its own
// suite, and so detects a shard that was checked against other records.
func (c *check) noteRecords() {
	slices.SortFunc(c.entries, byKey)
	for _, same := range c.results.Same {
		c.results.Scope.Records += history(c.entries).of(string(same.Input)).Record
	}
}
