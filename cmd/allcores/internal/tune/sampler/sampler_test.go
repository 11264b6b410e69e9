package sampler_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/sampler"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/space"
)

func numberReader(t *testing.T, pattern string) sampler.Reader {
	t.Helper()
	read, err := sampler.NewNumberReader(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func TestANumberIsReadWhole(t *testing.T) {
	for _, c := range []struct {
		pattern, stdout, stderr string
		want                    float64
	}{
		{`\d+`, "1 then 2", "3", 2},
		{`took (\d+)`, "nothing", "took 3", 3},
		{`^n=(\d+)$`, "n=4\r\nend\r\n", "", 4},
		{`\d+`, "1.25", "", 1.25},
		{`x (\d+)`, "x 1.25", "", 1.25},
		{`[\d,]+`, "1,234,567", "", 1234567},
		{`\S+`, "-2.5e3", "", -2500},
		{`took (\S+)`, "took 1m30s", "", 90},
		{`([\d.]+)s`, "took 1m5.1s", "", 65.1},
		{`\d+`, "2 h 3 min", "", 7380},
		{`([\d.]+)elapsed`, "0.1user 1:05.50elapsed", "", 65.5},
		{`[\d.]+`, "loss 9.5e-05", "", 9.5e-05},
		{`n (\d+)`, "n 1,200", "", 1200},
		{`\d+`, "1'200.5 1.250", "", 1.25},
		{`\d+`, "score -50", "", -50},
		{`\d+`, "run-50", "", 50},
		{`^\d+,(\d+),`, "5,200,300", "", 200},
		{`in (\d+)`, "in 12.", "", 12},
	} {
		reading, err := numberReader(t, c.pattern)([]byte(c.stdout), []byte(c.stderr))
		if err != nil || reading.Value != c.want {
			t.Errorf("%s in %q gives %v and %v, want %v", c.pattern, c.stdout, reading.Value, err, c.want)
		}
	}
}

func TestUnitsAreConvertedToTheFirst(t *testing.T) {
	for _, c := range []struct {
		first, second string
		want          float64
	}{
		{"900ms", "1.2s", 1200},
		{"1.5 MB", "20 kB", 0.02},
		{"1 KiB", "1 MiB", 1024},
		{"940 Mbits/sec", "9.4 Gbits/sec", 9400},
		{"900 msec", "1.2 seconds", 1200},
		{"900μs", "1.2ms", 1200},
		{"900 µs/op", "1.2 ms/op", 1200},
		{"900 (ms)", "1.2 [s]", 1200},
		{"65 seconds", "1 minute, 50 seconds", 110},
		{"59s", "1m5.1s", 65.1},
		{"950 req/s", "1.2 kreq/s", 1200},
		{"950", "1.2k", 1200},
		{"2 ops/s", "120 ops/min", 2},
		{"900 Bytes", "1.2 kB", 1200},
		{"2 errors", "1 error", 1},
		{"12 out.gz", "11 out.xz", 11},
	} {
		read := numberReader(t, `[\d.]+`)
		if _, err := read([]byte(c.first), nil); err != nil {
			t.Fatal(err)
		}
		reading, err := read([]byte(c.second), nil)
		if err != nil || math.Abs(reading.Value/c.want-1) > 1e-12 {
			t.Errorf("%s after %s gives %v and %v", c.second, c.first, reading.Value, err)
		}
	}
}

func TestUnitsThatDifferOtherwiseEndTheTuning(t *testing.T) {
	for first, second := range map[string]string{"5 MB": "5 Mb", "5 ms": "5", "5 it/s": "5 s/it", "5 dozen": "5 gross"} {
		for pattern, want := range map[string]bool{`\d+`: true, `\d+(?P<unit>)`: false} {
			read := numberReader(t, pattern)
			_, _ = read([]byte(first), nil)
			if _, err := read([]byte(second), nil); tune.IsFatal(err) != want {
				t.Errorf("%s after %s gives %v with %s", second, first, err, pattern)
			}
		}
	}
}

func FuzzNumberReader(f *testing.F) {
	f.Add(`(\d+)(?P<unit>x)?`, "1m5s -1,200.5e3 kB/s\n1:05")
	f.Add(`(a)?\S+`, "−5 µs")
	f.Fuzz(func(t *testing.T, pattern, printed string) {
		read, err := sampler.NewNumberReader(pattern)
		if err != nil {
			t.Skip()
		}
		reading, err := read([]byte(printed), nil)
		if err == nil && (math.IsNaN(reading.Value) || math.IsInf(reading.Value, 0)) {
			t.Errorf("the number is %v", reading.Value)
		}
	})
}

func TestAnUnclearNumberIsRefused(t *testing.T) {
	for _, c := range []struct{ pattern, stdout, want string }{
		{`\d+`, "none", "nothing in its output matches"},
		{`.+`, "3 of 4", "exactly one number"},
		{`(\d)?x`, "x", "exactly one number"},
		{`\S+`, "1,5", "with a decimal point"},
		{`\S+`, "1e999", "cannot read"},
	} {
		_, err := numberReader(t, c.pattern)([]byte(c.stdout), nil)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %q gives %v, want %q", c.pattern, c.stdout, err, c.want)
		}
	}
}

func TestReadBenchmark(t *testing.T) {
	const line = "BenchmarkA-2 10 2000 ns/op 16 B/op NaN hits/op\n"
	reading, err := sampler.ReadBenchmark([]byte("goos: linux"), []byte(line))
	if err != nil || math.Abs(reading.Value-2e-6) > 1e-15 {
		t.Errorf("the time is %v, with %v", reading.Value, err)
	}
	if len(reading.Metrics) != 2 || reading.Metrics["ns/op"] != 2000 || reading.Metrics["B/op"] != 16 {
		t.Errorf("the metrics are %v", reading.Metrics)
	}
	for _, printed := range []string{"PASS\n", line + line, "BenchmarkA 10 16 B/op\n"} {
		if _, err := sampler.ReadBenchmark([]byte(printed), nil); err == nil {
			t.Errorf("%q was read", printed)
		}
	}
}

func TestAFailureCarriesItsExitCode(t *testing.T) {
	testenv.Linux(t)
	config := sampler.Config{Words: []string{"sh", "-c", `echo "$WORD" >&2; exit $0`, "{code}"}}
	config.Runner = &sampler.Runner{Executor: testenv.NewHost().Measured()}
	axes := []space.Axis{space.NewAxis(space.Param, "code", "3"), space.NewAxis(space.Env, "WORD", "a b")}
	command, err := sampler.NewCommand(config, axes)
	if err != nil {
		t.Fatal(err)
	}
	params := space.Params{"code": "3", "WORD": "a b"}

	_, err = command.Sample(t.Context(), params)
	failure, ok := errors.AsType[*sampler.Failure](err)
	if !ok || failure.ExitCode != 3 || failure.Output != "a b" || err.Error() != "exit 3: a b" {
		t.Errorf("the error is %#v", err)
	}
	line := command.CommandLine(params)
	if line != `WORD='a b' sh -c 'echo "$WORD" >&2; exit $0' 3` {
		t.Errorf("the command line is %s", line)
	}
}
