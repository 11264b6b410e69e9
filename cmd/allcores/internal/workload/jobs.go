package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// Jobs is allcores run over the files of an archive, with [Tool] as the command.
type Jobs struct {
	Files  Count     `help:"How many files, of 67 kB on average (default: 40 or 8 for each CPU, or 15000 with --full)." placeholder:"N"`
	Jobs   job.Limit `help:"Jobs at once, or auto (default: the CPU budget)." short:"j" placeholder:"N"`
	Serial bool      `help:"Run them in a plain loop."`
}

// Help implements the flag parser's interface.
func (*Jobs) Help() string { return example("jobs -j 4") }

// NewTrial implements Workload.
func (j *Jobs) NewTrial(_ context.Context, env *Env) (*Trial, error) {
	fewFiles := max(40, 8*machine.ReadBudget().Workers())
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

	var lines atomic.Int64
	return &Trial{
		Run: func(ctx context.Context, m *Measurement) error {
			lines.Store(0)
			before := machine.ReadUsage()
			if err := j.runTool(ctx, env.Host, self, archive, &lines); err != nil {
				return err
			}
			addLoads(m, before)
			return nil
		},
		Answer: func() (string, error) {
			return checkAnswer(int(lines.Load()), files) // The tool prints a line for each file.
		},
	}, nil
}

// runTool runs a job for each file of the archive, and counts the lines that they print.
func (j *Jobs) runTool(ctx context.Context, host Host, self, archive string, lines *atomic.Int64) error {
	command, err := template.NewRecordCommand([]string{self, "work", "tool"}, template.RecordOptions{InTree: true})
	if err != nil {
		return err
	}
	source, err := input.OpenSource(ctx, input.SourceOptions{From: archive})
	if err != nil {
		return err
	}
	loop := &job.Loop{
		Executor: host.Executor(),
		Build:    command.Builder(job.Spec{Dir: source.Dir, Env: command.Env(source.Dir)}),
		Listener: countLines(lines),
	}
	records := input.Names(source.Names)
	if j.Serial {
		err = runSerially(ctx, loop, records)
	} else {
		err = host.WithPool(
			j.Jobs,
			machine.Placement{},
			func(pool *job.Pool) error { return loop.Run(ctx, pool, records) },
		)
	}
	_, closeErr := source.Close()
	return errors.Join(err, closeErr)
}

func runSerially(ctx context.Context, loop *job.Loop, records input.Records) error {
	for record, err := range records {
		if err != nil {
			return err
		}
		if _, err := loop.RunOne(ctx, record); err != nil {
			return err
		}
	}
	return nil
}

// countLines returns a listener that counts the lines that jobs print. It ends the run if a job fails.
func countLines(lines *atomic.Int64) job.Listener {
	return func(event job.Event) error {
		finished, ok := event.(job.Finished)
		if !ok {
			return nil
		}
		if err := finished.Err(); err != nil {
			return fmt.Errorf("%s: %w", finished.Record.Fields[0], err)
		}
		var output bytes.Buffer
		_, err := finished.Stdout.WriteTo(&output)
		lines.Add(int64(bytes.Count(output.Bytes(), []byte("\n"))))
		return err
	}
}

// addLoads adds a metric for the load of each allowed CPU. Each metric is a column in the report, so with many CPUs it
// adds only the lowest, the median and the highest load.
func addLoads(m *Measurement, before machine.Usage) {
	const maxListedCPUs = 8
	now := machine.ReadUsage()
	allowed := allcores.AllowedCPUs()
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
