package sampler

// A stage is the state that a setup script leaves: a build, a database, a running server. Samples are interleaved, so
// where two recipes have different setups, the stage is cleaned up and set anew at each switch between them.
// Otherwise both would be timed on whichever build came last.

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

type stage struct {
	key        string
	background executor.Background
	// cleanup is a recipe with the script that undoes the stage. It is empty until the setup has succeeded.
	cleanup Recipe
}

type stages struct {
	// shared is the one stage that may have changed anything outside its own directory, or nil.
	shared *stage
	// private has those that no other stage can disturb.
	private []*stage
	wasSet  map[string]bool
	// failed has the setups that have failed, which are not tried again.
	failed map[string]error
}

func stageKey(recipe Recipe) string {
	switch {
	case recipe.Setup != nil:
		return fmt.Sprintf("%q %q %q %q", recipe.Setup, recipe.Cleanup, recipe.Dir, recipe.Env)
	case recipe.Cleanup != nil: // It can only be meant for what the command itself leaves, such as a cache.
		return fmt.Sprintf("%q %q %q %q", recipe.Command, recipe.Cleanup, recipe.Dir, recipe.Env)
	default:
		return ""
	}
}

// enterStage makes sure that a recipe's setup is in force. isAgain says that it had to run once more for that.
func (r *Runner) enterStage(ctx context.Context, recipe Recipe) (isAgain bool, err error) {
	s := &r.stages
	key := stageKey(recipe)
	for _, set := range append(slices.Clip(s.private), s.shared) {
		if set != nil && set.key == key {
			return false, nil
		}
	}
	if s.wasSet == nil {
		s.wasSet = map[string]bool{}
		s.failed = map[string]error{}
	}
	if err := s.failed[key]; err != nil {
		return false, err
	}
	if err := r.leaveShared(ctx); err != nil {
		return false, tune.FatalError{Err: err} // Whatever ran next could meet what the last one has left.
	}

	hadProgram := hasOwnProgram(recipe)
	start := time.Now()
	set := &stage{key: key}
	set.background, err = r.runScript(ctx, "--setup", recipe.Setup, recipe, nil)
	if err != nil {
		set.background.End()
		s.failed[key] = err
		return false, err
	}
	set.cleanup = recipe
	if !hadProgram && set.background.IsEmpty() && isSelfContained(recipe, start) {
		s.private = append(s.private, set)
	} else {
		s.shared = set
	}
	isAgain = s.wasSet[key]
	s.wasSet[key] = true
	return isAgain, nil
}

// SetUp runs only a recipe's setup. Close undoes it.
func (r *Runner) SetUp(ctx context.Context, recipe Recipe) error {
	set := &stage{key: stageKey(recipe)}
	r.stages.private = append(r.stages.private, set)
	var err error
	set.background, err = r.runScript(ctx, "--setup", recipe.Setup, recipe, nil)
	if err == nil {
		set.cleanup = recipe
	}
	return err
}

func (r *Runner) leaveShared(ctx context.Context) error {
	set := r.stages.shared
	r.stages.shared = nil
	return r.leave(ctx, set)
}

// leave runs a stage's cleanup also after a signal, since that is when it is needed most.
func (r *Runner) leave(ctx context.Context, set *stage) error {
	if set == nil {
		return nil
	}
	defer set.background.End()
	left, err := r.runScript(context.WithoutCancel(ctx), "--cleanup", set.cleanup.Cleanup, set.cleanup, nil)
	left.End()
	return err
}

// Close runs the cleanups that are due, and ends what the setups have left running.
func (r *Runner) Close(ctx context.Context) error {
	errs := []error{r.leaveShared(ctx)}
	for _, set := range r.stages.private {
		errs = append(errs, r.leave(ctx, set))
	}
	r.stages.private = nil
	return errors.Join(append(errs, r.scratch.Remove())...)
}

// runScript runs one of a recipe's scripts, if it has that one, and copies its stdout to a writer, if that is set.
// The script prints into files, so that a server which it starts neither holds it up nor loses its own output.
func (r *Runner) runScript(
	ctx context.Context, flag string, args []string, recipe Recipe, stdout io.Writer,
) (left executor.Background, err error) {
	if args == nil {
		return left, nil
	}
	spec, err := r.newSpec(mindingBackground(args), recipe)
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
	printed := &job.Tail{Limit: keptOutput}
	complaints := &job.Tail{Limit: keptOutput}
	err = errors.Join(replay(spec.StdoutFile, printed, stdout, r.Stdout), replay(spec.StderrFile, complaints, r.Stderr))
	if result.OK() {
		return left, err
	}
	failure := &Failure{ExitCode: result.Code, Output: complaints.Gist(), ending: result.Err().Error()}
	if failure.Output == "" {
		failure.Output = printed.LastLine()
	}
	return left, fmt.Errorf("%s: %w", flag, failure)
}

// mindingBackground makes a script of bash fail if what it has last started with & has failed by then, as a server does
// whose port is taken. The samples would otherwise time whatever has that port. The status 127 means that the script
// has waited for it already.
func mindingBackground(args []string) []string {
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

// replay copies what a file holds so far to those of some writers that are set.
func replay(file *os.File, to ...io.Writer) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	to = slices.DeleteFunc(to, func(w io.Writer) bool { return w == nil })
	_, err = io.Copy(io.MultiWriter(to...), io.NewSectionReader(file, 0, info.Size()))
	return err
}
