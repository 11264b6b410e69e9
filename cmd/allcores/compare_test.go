//go:build linux

package main

import (
	"encoding/csv"
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

type exportedTimes struct {
	Command                                      string
	Mean, Stddev, Median, User, System, Min, Max float64
	Times                                        []float64
	ExitCodes                                    []int `json:"exit_codes"`
	Parameters                                   map[string]string
}

func TestExportsAreThoseOfHyperfine(t *testing.T) {
	testenv.Tools(t, "hyperfine", "bash")
	t.Parallel()
	d := newDesk(t)
	formats := []string{"json", "csv", "markdown", "asciidoc", "orgmode"}
	for _, tool := range [][]string{{"hyperfine"}, {"allcores", "compare"}} {
		args := append(slices.Clone(tool), "-i", "-r", "3", "-L", "b", "1,5", "-L", "a", "0,7",
			"sleep 0.0{b}{a}", `sleep 0.{b}{a}; echo "|,"; exit 3`)
		for _, format := range formats {
			args = append(args, "--export-"+format, tool[0]+"."+format)
		}
		d.command(args...).exits(0)
	}

	// The figures differ by chance. All that lies around them must not.
	figures := regexp.MustCompile(`,\d+\.\d+|,0\b| \d+\.\d+( ± \d+\.\d+)? `)
	for _, format := range formats[1:] {
		got := figures.ReplaceAllString(d.read("allcores."+format), "#")
		if want := figures.ReplaceAllString(d.read("hyperfine."+format), "#"); got != want {
			t.Errorf("the %s is\n%s\nwant\n%s", format, got, want)
		}
	}

	type fields struct{ Results []map[string]json.RawMessage }
	ourFields := decode[fields](d, d.read("allcores.json")).Results
	for i, theirs := range decode[fields](d, d.read("hyperfine.json")).Results {
		for name := range theirs {
			if ourFields[i][name] == nil {
				t.Errorf("result %d lacks %s", i, name)
			}
		}
	}
	type file struct{ Results []exportedTimes }
	ours := decode[file](d, d.read("allcores.json")).Results
	rows, err := csv.NewReader(strings.NewReader(d.read("allcores.csv"))).ReadAll()
	d.must(err)
	for i, theirs := range decode[file](d, d.read("hyperfine.json")).Results {
		our := ours[i]
		if our.Command != theirs.Command || !slices.Equal(our.ExitCodes, theirs.ExitCodes) || !maps.Equal(our.Parameters, theirs.Parameters) {
			t.Errorf("result %d is %+v, want %+v", i, our, theirs)
		}
		// One definition of each figure must fit both tools.
		requireFiguresFollowFromTimes(t, theirs)
		requireFiguresFollowFromTimes(t, our)
		inCSV := decode[[]float64](d, "["+strings.Join(rows[1+i][1:8], ",")+"]")
		if !slices.Equal(inCSV, []float64{our.Mean, our.Stddev, our.Median, our.User, our.System, our.Min, our.Max}) {
			t.Errorf("the CSV has %v for %+v", inCSV, our)
		}
	}
}

func requireFiguresFollowFromTimes(t *testing.T, result exportedTimes) {
	t.Helper()
	times := slices.Sorted(slices.Values(result.Times))
	mean := (times[0] + times[1] + times[2]) / 3
	var squares float64
	for _, seconds := range times {
		squares += (seconds - mean) * (seconds - mean)
	}
	deviation := math.Sqrt(squares / 2)
	got := []float64{result.Min, result.Median, result.Max, result.Mean, result.Stddev}
	isNear := func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }
	if !slices.EqualFunc(got, append(times, mean, deviation), isNear) {
		t.Errorf("the figures do not follow from the times: %+v", result)
	}
}

func TestAServerLivesAsLongAsItsScriptSays(t *testing.T) {
	testenv.Tools(t, "bash", "setsid")
	for _, server := range []string{"sleep 999", "setsid sleep 999"} {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			// Each sample finds its own server alive, and the one before it gone.
			prepare := `if [ -e pid ] && kill -0 $(cat pid); then exit 1; fi; ` + server + ` & echo $! >pid`
			d.allcores("tune", "-p", "n=1,2", "--exhaustive", "--runs", "2", "--setup", server+" & echo $! >lasting",
				"--prepare", prepare, "--json", "r.json", "--shell", "kill -0 $(cat pid) && kill -0 $(cat lasting) && : {n}").exits(0)
			for _, s := range decode[tune.Results](d, d.read("r.json")).Settings {
				if len(s.Samples) != 2 {
					t.Errorf("%v has %d samples: %s", s.Params, len(s.Samples), s.Error)
				}
			}
			d.awaitEnd(d.awaitProcess("pid"))
			d.awaitEnd(d.awaitProcess("lasting"))
			d.leftNoScratch()
		})
	}
}

func TestPeakMemoryIsThatOfAllProcessesTogether(t *testing.T) {
	testenv.Tools(t, "bash")
	// The peak is found by polling, which other tests could starve. So this one does not run beside them.
	d := newDesk(t)
	// Each dd holds its buffer until its reader wakes up, which is once all of them have filled theirs.
	const script = `rm -f full.*; for i in $(seq {n}); do dd if=/dev/zero bs=30M count=1 2>/dev/null |
		{ head -c 1 >full.$i; until [ $(cat full.* | wc -c) = {n} ]; do sleep 0.05; done; sleep 2; cat; } & done; wait`
	d.allcores("tune", "-p", "n=3", "--runs", "1", "--json", "r.json", "--shell", script).exits(0)
	peak := decode[tune.Results](d, d.read("r.json")).Settings[0].Samples[0].PeakMemory
	if peak < 85<<20 || peak > 110<<20 {
		t.Errorf("three buffers of 30 MiB took %d bytes", peak)
	}
}

func TestAKillKeepsTheSamplesAndASignalCleansUp(t *testing.T) {
	testenv.Tools(t, "bash")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			const hangOnFourthCall = "echo >>calls; [ $(wc -l <calls) -lt 4 ] || { echo $$ >pid; exec sleep 999; }"
			p := d.allcores("compare", "--json", "r.json", "--cleanup", "echo done >cleaned", hangOnFourthCall).start()
			sample := d.awaitProcess("pid")
			p.signal(signal)
			if signal == syscall.SIGKILL {
				d.must(syscall.Kill(sample, signal))
				p.exits(-int(signal))
			} else if p.exits(130); d.read("cleaned") == "" {
				t.Error("the cleanup did not run")
			}
			d.allcores("report", "r.json").exits(0).says("interrupted", "^[123] samples? of 1 command")
		})
	}
}

func TestPageLoadsOfflineForAComparison(t *testing.T) {
	testenv.Tools(t, "chromium", "bash")
	t.Parallel()
	d := newDesk(t)
	d.write("in/a", markup)
	d.allcores("compare", "-n", markup, "--runs", "2", "--html", "lines.html", "true", "echo").exits(0)
	d.allcores("compare", "-n", markup, "--from", "in", "--html", "corpus.html", "cat {}", "tr a b <{}").exits(1)
	for _, name := range []string{"lines.html", "corpus.html"} {
		page := d.browse(name)
		markupIsText := page.Title != "ran" && strings.Contains(page.Text, "<img src=x")
		if !markupIsText || page.Plots < 2 || page.Foreign != 0 || page.Overflow > 0 {
			t.Errorf("for %s, the browser shows %+v", name, page)
		}
	}
}
