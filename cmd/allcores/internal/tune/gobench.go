package tune

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// OperationTime is the objective of ReadBenchmark.
var OperationTime = Objective{Name: "time per operation", Seconds: true}

// ReadBenchmark is a Reader for one line of Go's benchmark format, on either stream.
func ReadBenchmark(sample *Sample, stdout, stderr []byte) error {
	results := benchmarks(slices.Concat(stdout, []byte("\n"), stderr))
	if len(results) != 1 {
		return fmt.Errorf("it reported %s, not one", text.Count(len(results), "benchmark result"))
	}
	sample.Metrics = map[string]float64{}
	for _, value := range results[0].Values {
		if value.OrigUnit != "" {
			value.Value, value.Unit = value.OrigValue, value.OrigUnit
		}
		if !math.IsNaN(value.Value) && !math.IsInf(value.Value, 0) {
			sample.Metrics[value.Unit] = value.Value
		}
	}
	var timed bool
	if sample.Value, timed = results[0].Value("sec/op"); !timed {
		return errors.New("it reported no ns/op")
	}
	return nil
}

func benchmarks(output []byte) (results []*benchfmt.Result) {
	for reader := benchfmt.NewReader(bytes.NewReader(output), ""); reader.Scan(); {
		if result, ok := reader.Result().(*benchfmt.Result); ok {
			results = append(results, result.Clone())
		}
	}
	return results
}

// A GoBench is an Executor for the benchmarks of a Go package. Each sample is a process, since go test -cpu can run
// its first sample at the wrong GOMAXPROCS.
type GoBench struct {
	Command // for its Prepare, Timeout and Read
	byName  map[string]*Command
}

const benchmarkAxis = "benchmark"

// Build compiles the package's tests into dir, and returns the axes with one added for the benchmarks that match.
func (g *GoBench) Build(ctx context.Context, dir, pkg, pattern string, flags []string, axes []Axis) ([]Axis, error) {
	binary := filepath.Join(dir, "bench.exe")
	listed, err := proc.Output(ctx, "", "go", "list", "-f", "{{.Dir}}", pkg)
	if g.Dir = strings.TrimSpace(string(listed)); err != nil {
		return nil, err
	}
	if strings.Contains(g.Dir, "\n") {
		return nil, fmt.Errorf("--go-bench takes one package, and %s is several", pkg)
	}
	if _, err := proc.Output(ctx, "", "go", "test", "-c", "-o", binary, pkg); err != nil {
		return nil, err
	}
	if _, err := os.Stat(binary); err != nil {
		return nil, fmt.Errorf("%s has no test files", pkg)
	}
	// With one CPU, names carry no suffix.
	found, err := proc.Output(ctx, g.Dir, binary, "-test.run=^$", "-test.bench="+pattern, "-test.benchtime=1x", "-test.cpu=1")
	if err != nil {
		return nil, err
	}
	var names []string
	g.byName = map[string]*Command{}
	for _, result := range benchmarks(found) {
		name, c := result.Name.String(), g.Command
		exactly := "^" + strings.ReplaceAll(regexp.QuoteMeta("Benchmark"+name), "/", "$/^") + "$"
		c.Words = append([]string{binary, "-test.run=^$", "-test.bench=" + exactly, "-test.benchmem"}, flags...)
		c.Paste = append([]string{"go", "test", pkg, "-run=^$", "-bench=" + exactly, "-benchmem"}, flags...)
		if err := c.Bind(axes); err != nil {
			return nil, err
		}
		names, g.byName[name] = append(names, name), &c
	}
	if names == nil {
		return nil, fmt.Errorf("no benchmark in %s matches %s", pkg, pattern)
	}
	axis := NewAxis(Param, benchmarkAxis, names...)
	axis.Separate = true
	return append([]Axis{axis}, axes...), nil
}

// Sample implements Executor.
func (g *GoBench) Sample(ctx context.Context, params Params) (Sample, error) {
	return g.byName[params[benchmarkAxis]].Sample(ctx, params)
}

// CommandLine implements Executor.
func (g *GoBench) CommandLine(params Params) string {
	return g.byName[params[benchmarkAxis]].CommandLine(params)
}
