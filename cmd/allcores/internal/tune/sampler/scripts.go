package sampler

// This file runs the user's scripts. A setup script leaves some state behind: a build, a database, a running server.
// Samples are interleaved, so if two recipes have different setups, each switch between them cleans up one and runs the
// other again. Otherwise both would be timed on whichever build came last.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

// An activeSetup is a setup that has run, and has not been cleaned up yet.
type activeSetup struct {
	key        string
	background executor.Background
	// cleanup is a recipe with the script that undoes the setup. It is empty until the setup has succeeded.
	cleanup Recipe
}

// setups is what a Runner knows of the setups so far. The maps are keyed by setupKey.
type setups struct {
	// shared is the one active setup that may have changed anything outside its own directory, or nil.
	shared *activeSetup
	// private has the active setups that no other setup can disturb.
	private []*activeSetup
	hasRun  map[string]bool
	// failed has the setups that have failed, which are not tried again.
	failed map[string]error
}

// setupKey is equal for recipes that can share a setup.
func setupKey(recipe Recipe) string {
	switch {
	case recipe.Setup != nil:
		return fmt.Sprintf("%q %q %q %q", recipe.Setup, recipe.Cleanup, recipe.Dir, recipe.Env)
	case recipe.Cleanup != nil: // Without a setup, it must undo what the command leaves, such as a cache.
		return fmt.Sprintf("%q %q %q %q", recipe.Command, recipe.Cleanup, recipe.Dir, recipe.Env)
	default:
		return ""
	}
}

// ensureSetup runs a recipe's setup, unless it is active already. ranAgain is true if this was not its first run.
func (r *Runner) ensureSetup(ctx context.Context, recipe Recipe) (ranAgain bool, err error) {
	s := &r.setups
	key := setupKey(recipe)
	for _, setup := range append(slices.Clip(s.private), s.shared) {
		if setup != nil && setup.key == key {
			return false, nil
		}
	}
	if s.hasRun == nil {
		s.hasRun = map[string]bool{}
		s.failed = map[string]error{}
	}
	if err := s.failed[key]; err != nil {
		return false, err
	}
	if err := r.cleanUpShared(ctx); err != nil {
		return false, tune.FatalError{Err: err} // Whatever ran next could meet what the last one has left.
	}

	hadProgram := hasOwnProgram(recipe)
	start := time.Now()
	setup := &activeSetup{key: key}
	setup.background, err = r.runSetup(ctx, recipe)
	if err != nil {
		setup.background.End()
		s.failed[key] = err
		return false, err
	}
	setup.cleanup = recipe
	if !hadProgram && setup.background.IsEmpty() && isSelfContained(recipe, start) {
		s.private = append(s.private, setup)
	} else {
		s.shared = setup
	}
	ranAgain = s.hasRun[key]
	s.hasRun[key] = true
	return ranAgain, nil
}

// SetUp runs only a recipe's setup. Close undoes it.
func (r *Runner) SetUp(ctx context.Context, recipe Recipe) error {
	setup := &activeSetup{key: setupKey(recipe)}
	r.setups.private = append(r.setups.private, setup)
	var err error
	setup.background, err = r.runSetup(ctx, recipe)
	if err == nil {
		setup.cleanup = recipe
	}
	return err
}

// runSetup runs a recipe's setup script. Two revisions may share a build directory, as under CARGO_TARGET_DIR. A build
// tool goes by the files' times, and would then take the other revision's build for up to date.
func (r *Runner) runSetup(ctx context.Context, recipe Recipe) (executor.Background, error) {
	if recipe.Setup == nil {
		return executor.Background{}, nil
	}
	if err := touchSources(recipe); err != nil {
		return executor.Background{}, err
	}
	return r.runScript(ctx, "--setup", recipe.Setup, recipe, nil)
}

// touchSources gives a recipe's sources the current time.
func touchSources(recipe Recipe) error {
	for _, source := range recipe.Sources {
		info, err := os.Lstat(source)
		if err != nil || !info.Mode().IsRegular() {
			continue // Only another revision has this file.
		}
		if err := os.Chtimes(source, time.Time{}, time.Now()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) cleanUpShared(ctx context.Context) error {
	setup := r.setups.shared
	r.setups.shared = nil
	return r.cleanUp(ctx, setup)
}

// cleanUp runs a setup's cleanup script. It does so even after a signal, since that is when it is needed most.
func (r *Runner) cleanUp(ctx context.Context, setup *activeSetup) error {
	if setup == nil {
		return nil
	}
	defer setup.background.End()
	left, err := r.runScript(context.WithoutCancel(ctx), "--cleanup", setup.cleanup.Cleanup, setup.cleanup, nil)
	left.End()
	return err
}

// Close runs the cleanups that are due, and ends what the setups have left running.
func (r *Runner) Close(ctx context.Context) error {
	errs := []error{r.cleanUpShared(ctx)}
	for _, setup := range r.setups.private {
		errs = append(errs, r.cleanUp(ctx, setup))
	}
	r.setups.private = nil
	return errors.Join(append(errs, r.scratch.Remove())...)
}

// runScript runs a script of a recipe, unless args is nil, and returns the processes that it has left running.
// If stdout is not nil, it gets a copy of the script's stdout.
//
// The script prints into files and not pipes. A server that it starts would keep a pipe open, and could no longer print
// once the pipe was closed.
func (r *Runner) runScript(
	ctx context.Context, flag string, args []string, recipe Recipe, stdout io.Writer,
) (left executor.Background, err error) {
	if args == nil {
		return left, nil
	}
	spec, err := r.newSpec(withBackgroundCheck(args), recipe)
	if err != nil {
		return left, fmt.Errorf("%s: %w", flag, err)
	}
	if flag == "--prepare" || flag == "--conclude" {
		spec.Timeout = r.Timeout
	}
	for _, file := range []**os.File{&spec.StdoutFile, &spec.StderrFile} {
		*file, err = r.newScratchFile()
		if err != nil {
			return left, err
		}
		defer discard(*file)
	}

	result, left := r.Executor.RunScript(ctx, &spec)
	stdoutTail := &job.Tail{Limit: keptOutput}
	stderrTail := &job.Tail{Limit: keptOutput}
	stdoutErr := replay(spec.StdoutFile, stdoutTail, stdout, r.Stdout)
	stderrErr := replay(spec.StderrFile, stderrTail, r.Stderr)
	if !result.OK() {
		return left, fmt.Errorf("%s: %w", flag, newFailure(result, stdoutTail, stderrTail))
	}
	return left, errors.Join(stdoutErr, stderrErr)
}

// withBackgroundCheck makes a bash script fail if the last process that it started with & has already failed when the
// script ends. That catches a server whose port is taken: the samples would otherwise time whatever has that port.
// The status 127 from wait means that the script has waited for the process itself.
func withBackgroundCheck(args []string) []string {
	last := len(args) - 1
	if args[0] != "bash" || last == 0 || !strings.Contains(args[last], "&") {
		return args
	}
	const check = `
allcores_status=$?
if [ -n "${!:-}" ] && ! kill -0 $! 2>/dev/null; then
	wait $! 2>/dev/null || { allcores_background=$?; [ $allcores_background -ge 127 ] || exit $allcores_background; }
fi
exit $allcores_status`
	return append(slices.Clone(args[:last]), args[last]+check)
}

var errServerFailed = errors.New("what a script started in the background has exited with an error")

func (r *Runner) newScratchFile() (*os.File, error) {
	dir, err := r.scratch.Path()
	if err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, "script-")
}

func discard(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name()) // If a server holds it on Windows, it goes with its directory.
}

// replay copies what a file holds so far to each writer that is not nil.
func replay(file *os.File, to ...io.Writer) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	to = slices.DeleteFunc(to, func(w io.Writer) bool { return w == nil })
	_, err = io.Copy(io.MultiWriter(to...), io.NewSectionReader(file, 0, info.Size()))
	return err
}
