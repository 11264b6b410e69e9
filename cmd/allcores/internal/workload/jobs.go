package workload

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/runner"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/internal/cpu"
)

// Jobs is allcores run, with allcores as the tool.
type Jobs struct {
	Files  Count        `help:"How many files, of 67 kB on average (default: 40 or 8 for each CPU, or 15000 with --full)." placeholder:"N"`
	Jobs   runner.Limit `help:"Jobs at once, or auto (default: the CPU budget)." short:"j" placeholder:"N"`
	Serial bool         `help:"Run them in a plain loop."`
}

const meanFileSize, mostCPUsShown = 66_667, 8

func nameFor(number string, content []byte) string {
	return fmt.Sprintf("%s-%016x", number, murmur3.Sum64(content))
}

func writeArchive(path string, files int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive, bytes := tar.NewWriter(file), rand.NewChaCha8([32]byte{})
	buffer, sizes := make([]byte, 2*meanFileSize), rand.New(bytes)
	for i := 0; i < files && err == nil; i++ {
		content := buffer[:sizes.IntN(len(buffer))]
		_, _ = bytes.Read(content) // it never fails
		if err = archive.WriteHeader(&tar.Header{Name: nameFor(fmt.Sprint(i), content), Size: int64(len(content)), Mode: 0o644}); err == nil {
			_, err = archive.Write(content)
		}
	}
	return cmp.Or(err, archive.Close(), file.Close())
}

// Help implements the flag parser's interface.
func (*Jobs) Help() string { return example("jobs -j 4") }

// Prepare implements Workload.
func (j *Jobs) Prepare(_ context.Context, env *Env) (*Trial, error) {
	files := int(size(env, j.Files, Count(max(40, 8*cpu.ReadBudget().Workers())), 15_000))
	archive, err := env.cached(fmt.Sprintf("jobs-%d.tar", files), func(path string) error { return writeArchive(path, files) })
	self, selfErr := os.Executable()
	var output bytes.Buffer
	return &Trial{
		Run: func(ctx context.Context, m *Measurement) error {
			output.Reset()
			before := machine.ReadUsage()
			err := j.run(ctx, self, archive, &output)
			addLoads(m, before)
			return err
		},
		Answer: func() (string, error) { return checked(bytes.Count(output.Bytes(), []byte("\n")), files) },
	}, cmp.Or(err, selfErr)
}

func (j *Jobs) run(ctx context.Context, self, archive string, output io.Writer) (err error) {
	con, source := ui.New(output, os.Stderr), &runner.Source{From: archive}
	command := &runner.Command{Words: []string{self, "work", "tool"}, Env: os.Environ()}
	if _, err := command.Parse(1, true); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, source.Close(con)) }()
	if err := source.Open(ctx, con); err != nil {
		return err
	}
	command.Dir = source.Dir
	run := &runner.Run{Command: command, Crew: &runner.Crew{Limit: j.Jobs}, Console: con, Summary: runner.NewSummary(false)}
	jobs := runner.Selection{Inputs: source.Inputs}.Jobs(&run.Summary.Skipped)
	if !j.Serial {
		run.Crew.Prepare(con)
		return run.Do(ctx, jobs, nil)
	}
	for job, err := range jobs {
		if err != nil {
			return err
		}
		if _, result := command.Run(ctx, job, 1, output, os.Stderr); !result.OK() {
			return fmt.Errorf("%s: %v", job.Name(), result)
		}
	}
	return nil
}

func addLoads(m *Measurement, before machine.Usage) {
	now, allowed := machine.ReadUsage(), cpu.Allowed()
	var loads []float64
	for _, id := range allowed {
		if share, known := now.LoadSince(before, id); known {
			if loads = append(loads, 100*share); len(allowed) <= mostCPUsShown {
				m.Metrics[fmt.Sprintf("CPU%d-%%", id)] = 100 * share
			}
		}
	}
	if len(allowed) > mostCPUsShown && loads != nil {
		slices.Sort(loads)
		m.Metrics["idlest-CPU-%"], m.Metrics["median-CPU-%"], m.Metrics["busiest-CPU-%"] = loads[0], loads[len(loads)/2], loads[len(loads)-1]
	}
}

// Tool computes for a time that follows its file's size, and checks the file against its name.
type Tool struct {
	File string `arg:""`
}

// Prepare implements Workload.
func (t *Tool) Prepare(context.Context, *Env) (*Trial, error) {
	content, err := os.ReadFile(t.File)
	var result uint64
	return &Trial{
		Run: func(context.Context, *Measurement) error {
			result = hashBytes(0, 4*len(content), allocate(8))
			return nil
		},
		Answer: func() (string, error) {
			number, _, _ := strings.Cut(filepath.Base(t.File), "-")
			name, err := checked(nameFor(number, content), filepath.Base(t.File))
			return fmt.Sprint(name, " ", result), err
		},
	}, err
}
