package sampler

// This file takes one sample: it runs the scripts around it, and the measured process itself.

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

const (
	// keptOutput is how many bytes of the end of each stream a Reader sees.
	keptOutput = 1 << 20
	// mostPaused is how many attempts in a row may be dropped because allcores was stopped.
	mostPaused = 10
)

var errAlwaysPaused = errors.New("allcores was stopped or starved during every attempt, so none is a measurement")

// A Recipe is all that runs for one sample. Each command is a program with its arguments, or nil.
type Recipe struct {
	Command []string
	// Prepare and Conclude run before and after each sample. Setup and Cleanup run before and after many.
	Setup, Prepare, Conclude, Cleanup []string

	// Sources are files that Setup must take for new, so they get the current time before it runs.
	Sources []string

	Dir   string
	Env   []string
	Place machine.Placement
	// OwnEnv has variables that only Command gets.
	OwnEnv []string
	// StdoutFile, if set, is the file that the command's stdout goes to, instead of a pipe.
	StdoutFile string
}

// A Runner runs recipes, one at a time. If any recipe has a script, call Close afterwards.
type Runner struct {
	Executor executor.Measured
	Timeout  time.Duration
	// Stdin is the path of a file that each sample reads, or "".
	Stdin string
	// ComparesOutput is true under --same-output. The runner then checks that what Conclude prints depends on the
	// command.
	ComparesOutput bool
	// UserHasPiped, if set, reports whether data is waiting on allcores' own stdin. No sample gets any of that.
	UserHasPiped func() bool
	// Stdout and Stderr, if set, get a copy of all that the processes print.
	Stdout, Stderr io.Writer
	// IgnoreFailure takes a sample whatever its exit status.
	IgnoreFailure bool
	// Rewarm is the number of unrecorded warm-up runs each time that a setup has to run again.
	Rewarm int
	// Read gives a sample its value. If it is nil, the value is the wall time, or with ForMemory the peak memory.
	Read      Reader
	ForMemory bool

	setups   setups
	fileUses fileUses
	// lastDir is the directory of the last sample.
	lastDir string
	// ignoresStdin holds the commands that are known not to read stdin.
	ignoresStdin     map[string]bool
	hasTriedConclude bool
	scratch          store.TempDir
}

// A Reader takes a sample's value from what the command printed.
type Reader func(stdout, stderr []byte) (Reading, error)

// A Reading is what a Reader found.
type Reading struct {
	Value   float64
	Unit    string
	Metrics map[string]float64 // by unit
}

// A Failure is the error of a process that did not succeed.
type Failure struct {
	// ExitCode is -1 if the process did not exit by itself.
	ExitCode int
	// Output is the gist of what it printed.
	Output string

	ending string // such as "exit 3" or "timed out"
}

// newFailure describes a failed process by its stderr, or by the last line of its stdout if stderr says nothing.
func newFailure(result job.Result, stdout, stderr *job.Tail) *Failure {
	failure := &Failure{ExitCode: result.Code, Output: stderr.Gist(), ending: result.Err().Error()}
	if failure.Output == "" {
		failure.Output = stdout.LastLine()
	}
	return failure
}

func (f *Failure) Error() string {
	if f.Output == "" {
		return f.ending
	}
	return f.ending + ": " + f.Output
}

// Sample runs a recipe once. If a process does not succeed, the error wraps a [Failure].
func (r *Runner) Sample(ctx context.Context, recipe Recipe) (tune.Sample, error) {
	ranAgain, err := r.ensureSetup(ctx, recipe)
	if err != nil {
		return tune.Sample{}, err
	}
	// Without a setup, it is Prepare that may build.
	if recipe.Setup == nil && recipe.Prepare != nil && recipe.Dir != r.lastDir {
		if err := touchSources(recipe); err != nil {
			return tune.Sample{}, err
		}
	}
	r.lastDir = recipe.Dir
	if err := r.checkIgnoresStdin(ctx, recipe); err != nil {
		return tune.Sample{}, err
	}
	for i := 0; ranAgain && i < r.Rewarm; i++ {
		if _, _, err := r.attempt(ctx, recipe); err != nil {
			return tune.Sample{}, err
		}
	}
	for range mostPaused {
		sample, wasPaused, err := r.attempt(ctx, recipe)
		if !wasPaused || ctx.Err() != nil {
			return sample, err
		}
	}
	return tune.Sample{}, errAlwaysPaused
}

// attempt runs a recipe's command between its scripts. wasPaused says that allcores was stopped meanwhile.
func (r *Runner) attempt(ctx context.Context, recipe Recipe) (sample tune.Sample, wasPaused bool, err error) {
	prepared, err := r.runScript(ctx, "--prepare", recipe.Prepare, recipe, nil)
	defer prepared.End()
	if err != nil {
		return tune.Sample{}, false, err
	}

	printed := r.newCapture()
	result, err := r.measureAndWatchFiles(ctx, recipe, printed)
	if err != nil {
		return tune.Sample{}, false, err
	}
	failure := r.failureOf(result, printed)
	if failure == nil && (prepared.HasFailed() || r.setups.shared != nil && r.setups.shared.background.HasFailed()) {
		failure = errServerFailed
	}
	// This runs after a failure too, since it may undo what the preparation did.
	concluded, err := r.runScript(ctx, "--conclude", recipe.Conclude, recipe, printed.digest)
	defer concluded.End()
	if failure != nil {
		return tune.Sample{}, result.Paused, failure
	}
	if err != nil {
		return tune.Sample{}, false, err
	}

	if r.ComparesOutput && recipe.Conclude != nil && !r.hasTriedConclude {
		r.hasTriedConclude = true
		prepared.End()
		if err := r.checkConcludeNeedsCommand(ctx, recipe); err != nil {
			return tune.Sample{}, false, err
		}
	}

	sample = tune.Sample{
		Wall:       result.Wall.Seconds(),
		User:       result.User.Seconds(),
		System:     result.System.Seconds(),
		Throttled:  result.Throttled.Seconds(),
		PeakMemory: result.PeakMemory,
		Switches:   result.Switches,
		ExitCode:   result.Code,
	}
	if recipe.StdoutFile == "" {
		sample.Output = printed.digest.output()
	}
	err = r.readValue(&sample, printed)
	return sample, result.Paused, err
}

var errConcludesAnyway = tune.FatalError{
	Err: errors.New("--same-output would prove nothing, since --conclude prints something even when the command has " +
		"not run: let it print only the result and then remove it, as in 'cat FILE; rm FILE'"),
}

// checkConcludeNeedsCommand runs a recipe's scripts without its command, and fails if --conclude still prints
// something. That output could be left over from an earlier run, so comparing it would prove nothing.
func (r *Runner) checkConcludeNeedsCommand(ctx context.Context, recipe Recipe) error {
	prepared, err := r.runScript(ctx, "--prepare", recipe.Prepare, recipe, nil)
	defer prepared.End()
	if err != nil {
		return err
	}
	alone := new(digest)
	concluded, _ := r.runScript(ctx, "--conclude", recipe.Conclude, recipe, alone) // It may well fail now.
	concluded.End()
	if alone.bytes > 0 {
		return errConcludesAnyway
	}
	return nil
}

func (r *Runner) measure(ctx context.Context, recipe Recipe, printed *capture) (job.Result, error) {
	// The program is looked for only now, since a script may have made it.
	spec, err := r.newSpec(recipe.Command, recipe)
	if err != nil {
		return job.Result{}, err
	}
	spec.Env = job.SetEnv(spec.Env, recipe.OwnEnv...)
	spec.StdinFile = r.Stdin
	spec.Timeout = r.Timeout
	spec.Stdout = printed.stdoutWriter
	spec.Stderr = printed.stderrWriter
	if recipe.StdoutFile != "" {
		spec.StdoutFile, err = os.OpenFile(recipe.StdoutFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
		if err != nil {
			return job.Result{}, err
		}
		defer spec.StdoutFile.Close()
	}

	measured := r.Executor
	measured.Place = recipe.Place
	loop := job.Loop{
		Executor: measured,
		Build:    func(input.Record, int) (job.Spec, error) { return spec, nil },
		Listener: job.Listeners(),
		Output:   job.OutputBySpec,
	}
	return loop.RunOne(ctx, input.Record{})
}

func (r *Runner) newSpec(args []string, recipe Recipe) (job.Spec, error) {
	path, err := template.FindFrom(recipe.Dir, args[0])
	return job.Spec{Path: path, Args: args, Dir: recipe.Dir, Env: recipe.Env}, err
}

// failureOf returns why a run has failed, or nil if it succeeded or IgnoreFailure accepts it.
func (r *Runner) failureOf(result job.Result, printed *capture) error {
	const cannotExecute, notFound = 126, 127 // With these, a shell says that the command never ran.
	hasRun := result.Kind == job.Exited && result.Code != cannotExecute && result.Code != notFound
	if result.OK() || r.IgnoreFailure && hasRun {
		return nil
	}
	return newFailure(result, printed.stdout, printed.stderr)
}

func (r *Runner) readValue(sample *tune.Sample, printed *capture) error {
	switch {
	case r.Read != nil:
		reading, err := r.Read(printed.stdout.Bytes(), printed.stderr.Bytes())
		sample.Value = reading.Value
		sample.Unit = reading.Unit
		sample.Metrics = reading.Metrics
		return err
	case !r.ForMemory:
		sample.Value = sample.Wall
	case sample.PeakMemory == 0:
		return tune.ErrNoMemoryPeak
	default:
		sample.Value = sample.Memory()
	}
	return nil
}

// A capture is what is kept of a sample's output. Its stdout is a pipe that is read to the end, as it would be in
// real use: a program such as grep does less work for /dev/null.
type capture struct {
	stdout, stderr             *job.Tail
	digest                     *digest
	stdoutWriter, stderrWriter io.Writer
}

func (r *Runner) newCapture() *capture {
	p := &capture{stdout: &job.Tail{Limit: keptOutput}, stderr: &job.Tail{Limit: keptOutput}, digest: new(digest)}
	p.stdoutWriter = p.digest
	if r.Read != nil { // Keeping the text takes time, which would be measured too.
		p.stdoutWriter = io.MultiWriter(p.digest, p.stdout)
	}
	p.stderrWriter = p.stderr
	if r.Stdout != nil {
		p.stdoutWriter = io.MultiWriter(p.stdoutWriter, r.Stdout)
		p.stderrWriter = io.MultiWriter(p.stderrWriter, r.Stderr)
	}
	return p
}

// A digest hashes and counts what is written to it.
type digest struct {
	hash  xxh3.Hasher
	bytes int64
}

func (d *digest) Write(data []byte) (int, error) {
	d.bytes += int64(len(data))
	return d.hash.Write(data)
}

func (d *digest) output() tune.Output {
	return tune.Output{Bytes: d.bytes, Hash: strconv.FormatUint(d.hash.Sum64(), 16)}
}
