package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/runner"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

// Jobs is allcores run over the files of an archive, with [Tool] as the command.
type Jobs struct {
	Files  Count        `help:"How many files, of 67 kB on average (default: 40 or 8 for each CPU, or 15000 with --full)." placeholder:"N"`
	Jobs   runner.Limit `help:"Jobs at once, or auto (default: the CPU budget)." short:"j" placeholder:"N"`
	Serial bool         `help:"Run them in a plain loop."`
}

// Help implements the flag parser's interface.
func (*Jobs) Help() string { return example("jobs -j 4") }

// NewTrial implements Workload.
func (j *Jobs) NewTrial(_ context.Context, env *Env) (*Trial, error) {
	fewFiles := max(40, 8*cpu.ReadBudget().Workers())
	files := j.Files.or(env.size(fewFiles, 15_000))
	archive, err := env.cached(fmt.Sprintf("jobs-%d.tar", files), func(path string) error {
		return createArchive(path, files)
	})
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}

	var output bytes.Buffer
	return &Trial{
		Run: func(ctx context.Context, m *Measurement) error {
			output.Reset()
			before := machine.ReadUsage()
			if err := j.runTool(ctx, self, archive, &output); err != nil {
				return err
			}
			addLoads(m, before)
			return nil
		},
		Answer: func() (string, error) {
			lines := bytes.Count(output.Bytes(), []byte("\n")) // The tool prints one for each file.
			return checkAnswer(lines, files)
		},
	}, nil
}

// runTool runs a job for each file of the archive, and collects their stdout.
func (j *Jobs) runTool(ctx context.Context, self, archive string, output io.Writer) (err error) {
	command := &runner.Command{Words: []string{self, "work", "tool"}, Env: os.Environ()}
	if _, err := command.Parse(1, true); err != nil {
		return err
	}
	console := ui.New(output, os.Stderr)
	source := &runner.Source{From: archive}
	defer func() { err = errors.Join(err, source.Close(console)) }()
	if err := source.Open(ctx, console); err != nil {
		return err
	}
	command.Dir = source.Dir

	run := &runner.Run{
		Command: command,
		Crew:    &runner.Crew{Limit: j.Jobs},
		Console: console,
		Summary: runner.NewSummary(false),
	}
	jobs := runner.Selection{Inputs: source.Inputs}.Jobs(&run.Summary.Skipped)
	if !j.Serial {
		run.Crew.Prepare(console)
		return run.Do(ctx, jobs, nil)
	}
	for job, err := range jobs {
		if err != nil {
			return err
		}
		_, result := command.Run(ctx, job, 1, output, os.Stderr)
		if !result.OK() {
			return fmt.Errorf("%s: %v", job.Name(), result)
		}
	}
	return nil
}

// addLoads adds a metric for the load of each allowed CPU. Of many CPUs it adds three, since each is a column.
func addLoads(m *Measurement, before machine.Usage) {
	const maxListedCPUs = 8
	now := machine.ReadUsage()
	allowed := cpu.Allowed()
	listsEach := len(allowed) <= maxListedCPUs

	var percents []float64
	for _, id := range allowed {
		share, known := now.LoadSince(before, id)
		if !known {
			continue
		}
		percents = append(percents, 100*share)
		if listsEach {
			m.Metrics[fmt.Sprintf("CPU%d-%%", id)] = 100 * share
		}
	}
	if listsEach || len(percents) == 0 {
		return
	}
	slices.Sort(percents)
	m.Metrics["idlest-CPU-%"] = percents[0]
	m.Metrics["median-CPU-%"] = percents[len(percents)/2]
	m.Metrics["busiest-CPU-%"] = percents[len(percents)-1]
}
