package sampler

// In "old -o out && cat out" against "new -o out && cat out", the new command may write nothing, and then prints what
// the old one has left. So when outputs are compared, the runner notes which named files each command changes.

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// fileUses has, for each file, the commands that name it, and whether each has ever changed it.
type fileUses map[string]map[string]bool

// stampNamedFiles returns the stamp of each file that a recipe's command names. It is zero unless the file is regular.
func stampNamedFiles(recipe Recipe) map[string]store.Stamp {
	stamps := map[string]store.Stamp{}
	for _, name := range template.NamesIn(recipe.Command) {
		path := name.Path
		if !filepath.IsAbs(path) {
			path = filepath.Join(recipe.Dir, path)
		}
		stamps[path] = store.Stamp{}
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() {
			stamps[path] = store.StampOf(info)
		}
	}
	return stamps
}

// measureAndWatchFiles is measure, and when outputs are compared, also refuses a command that reads another's file.
func (r *Runner) measureAndWatchFiles(ctx context.Context, recipe Recipe, printed *capture) (job.Result, error) {
	if !r.ComparesOutput {
		return r.measure(ctx, recipe, printed)
	}
	before := stampNamedFiles(recipe)
	result, err := r.measure(ctx, recipe, printed)
	if err != nil || !result.OK() {
		return result, err
	}
	if r.fileUses == nil {
		r.fileUses = fileUses{}
	}
	return result, r.fileUses.note(recipe, before)
}

// note takes the stamps from before a sample. It fails if one command writes a file that another only reads.
func (u fileUses) note(recipe Recipe, before map[string]store.Stamp) error {
	command := fmt.Sprintf("%q %q %q %q", recipe.Command, recipe.Setup, recipe.Dir, recipe.Env)
	for path, after := range stampNamedFiles(recipe) {
		if after.Size == 0 {
			continue
		}
		if u[path] == nil {
			u[path] = map[string]bool{}
		}
		u[path][command] = u[path][command] || after != before[path]
		changes := slices.Collect(maps.Values(u[path]))
		if slices.Contains(changes, true) && slices.Contains(changes, false) {
			return tune.FatalError{Err: fmt.Errorf("--same-output would prove nothing, since one command writes %s and "+
				"another finds it there: remove it before each run, with --prepare", path)}
		}
	}
	return nil
}
