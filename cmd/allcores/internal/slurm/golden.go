package slurm

import (
	"cmp"
	"context"

	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Golden has the array run a check, and merges the shards into the suite's last check.
func Golden(ctx context.Context, a *Array, check *golden.Check) (_ *golden.Results, err error) {
	defer a.tidy(&err)
	parent, err := check.PrepareShards(a.Tasks)
	if err == nil {
		err = a.makeDir(parent)
	}
	if err == nil {
		err = a.run(ctx)
	}
	merge := "Once that has ended:\n  " + text.ShellLine("allcores", "golden", "merge", check.Suite.Dir, a.dir)
	if err = cmp.Or(err, ctx.Err(), a.unfinished(merge)); err != nil {
		return nil, err
	}
	return check.Suite.Merge(ctx, []string{a.dir}, false)
}
