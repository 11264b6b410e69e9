package sampler

// This file samples Go benchmarks. The test binary is built once, and started anew for each sample. One run with
// go test -cpu would be quicker, but can take its first sample at the wrong GOMAXPROCS.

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
	"sync"

	"golang.org/x/perf/benchfmt"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

const (
	benchmarkAxis = "benchmark"
	// verbose keeps a benchmark's name and its result on one line. Without it, the benchmark's own output comes between
	// them.
	verbose = "-test.v"
)

// GoBenchmarks selects some benchmarks of a Go package.
type GoBenchmarks struct {
	Package  string
	Pattern  string   // as for go test -bench
	Flags    []string // for the test binary
	BuildDir string   // where the test binary goes
}

// A GoBench samples Go benchmarks.
type GoBench struct {
	axes     []space.Axis
	commands map[string]*Command // by the benchmark's name
}

// NewGoBench builds the package's tests, and finds the benchmarks that match. It sets the Words, Paste and Dir of
// config itself.
func NewGoBench(ctx context.Context, benchmarks GoBenchmarks, config Config, axes []space.Axis) (*GoBench, error) {
	dir, err := packageDir(ctx, config.Runner.Executor.Fresh, benchmarks.Package)
	if err != nil {
		return nil, err
	}
	binary, err := buildTests(ctx, config.Runner.Executor.Fresh, benchmarks.Package, benchmarks.BuildDir)
	if err != nil {
		return nil, err
	}
	names, err := listBenchmarks(ctx, config.Runner.Executor.Fresh, dir, binary, benchmarks.Pattern)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no benchmark in %s matches %s", benchmarks.Package, benchmarks.Pattern)
	}

	config.Dir = dir // As under go test, a benchmark finds its testdata there.
	commands := map[string]*Command{}
	for _, name := range names {
		pattern := exactPattern(name)
		config.Words = []string{binary, "-test.run=^$", "-test.bench=" + pattern, "-test.benchmem", verbose}
		config.Words = append(config.Words, benchmarks.Flags...)
		config.Paste = []string{"go", "test", benchmarks.Package, "-run=^$", "-bench=" + pattern, "-benchmem"}
		config.Paste = append(config.Paste, benchmarks.Flags...)
		commands[name], err = NewCommand(config, axes)
		if err != nil {
			return nil, err
		}
	}
	allAxes := append([]space.Axis{space.NewSeparateParam(benchmarkAxis, names...)}, axes...)
	return &GoBench{axes: allAxes, commands: commands}, nil
}

// Axes returns an axis for the benchmarks, followed by the axes that were given.
func (g *GoBench) Axes() []space.Axis { return g.axes }

// Sample runs a setting once.
func (g *GoBench) Sample(ctx context.Context, params space.Params) (tune.Sample, error) {
	return g.commands[params[benchmarkAxis]].Sample(ctx, params)
}

// CommandLine returns a go test line that runs a setting.
func (g *GoBench) CommandLine(params space.Params) string {
	return g.commands[params[benchmarkAxis]].CommandLine(params)
}

func packageDir(ctx context.Context, executor job.Executor, pkg string) (string, error) {
	listed, err := job.Output(ctx, executor, "", "go", "list", "-f", "{{.Dir}}", pkg)
	if err != nil {
		return "", err
	}
	dir := strings.TrimSpace(string(listed))
	if strings.Contains(dir, "\n") {
		return "", fmt.Errorf("--go-bench takes one package, and %s is several", pkg)
	}
	return dir, nil
}

func buildTests(ctx context.Context, executor job.Executor, pkg, buildDir string) (string, error) {
	binary := filepath.Join(buildDir, "bench.exe")
	if _, err := job.Output(ctx, executor, "", "go", "test", "-c", "-o", binary, pkg); err != nil {
		return "", err
	}
	if _, err := os.Stat(binary); err != nil {
		return "", fmt.Errorf("%s has no test files", pkg)
	}
	return binary, nil
}

// listBenchmarks runs each benchmark once, as only that shows its sub-benchmarks. On one CPU, names have no suffix.
func listBenchmarks(ctx context.Context, executor job.Executor, dir, binary, pattern string) ([]string, error) {
	printed, err := job.Output(ctx, executor, dir, binary,
		"-test.run=^$", "-test.bench="+pattern, "-test.benchtime=1x", "-test.cpu=1", verbose)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, result := range parseBenchmarks(printed) {
		names = append(names, result.Name.String())
	}
	return names, nil
}

// exactPattern returns the pattern for one benchmark alone. Go matches each level of a name on its own.
func exactPattern(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta("Benchmark"+name), "/", "$/^") + "$"
}

// ReadBenchmark is a Reader for one line of Go's benchmark format, on either stream. The value is the time of one
// operation, in seconds.
func ReadBenchmark(stdout, stderr []byte) (Reading, error) {
	results := parseBenchmarks(slices.Concat(stdout, []byte("\n"), stderr))
	if len(results) != 1 {
		return Reading{}, fmt.Errorf("it reported %s, not one", text.Count(len(results), "benchmark result"))
	}
	seconds, timed := results[0].Value("sec/op")
	if !timed {
		return Reading{}, errors.New("it reported no ns/op")
	}

	metrics := map[string]float64{}
	for _, metric := range results[0].Values {
		value, unit := asPrinted(metric)
		if !math.IsNaN(value) && !math.IsInf(value, 0) { // JSON has neither.
			metrics[unit] = value
		}
	}
	return Reading{Value: seconds, Metrics: metrics}, nil
}

// asPrinted undoes the parser's conversion to base units, such as from ns/op to sec/op.
func asPrinted(metric benchfmt.Value) (value float64, unit string) {
	if metric.OrigUnit != "" {
		return metric.OrigValue, metric.OrigUnit
	}
	return metric.Value, metric.Unit
}

var resultStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`Benchmark\S* *\t *\d+\t`) })

func parseBenchmarks(printed []byte) []*benchfmt.Result {
	var results []*benchfmt.Result
	// A benchmark's own output may have left the line unfinished on which its result starts.
	printed = resultStart().ReplaceAll(printed, []byte("\n$0"))
	reader := benchfmt.NewReader(bytes.NewReader(printed), "")
	for reader.Scan() {
		if result, ok := reader.Result().(*benchfmt.Result); ok {
			results = append(results, result.Clone())
		}
	}
	return results
}
