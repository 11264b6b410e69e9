//go:build linux

package main

import (
	"encoding/xml"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/diffs"
)

// verdicts reads the output of --json, without the times.
func (p *process) verdicts() []diffs.JSONResult {
	p.desk.Helper()
	results := decode[struct{ Results []diffs.JSONResult }](p.desk, p.stdout.String()).Results
	for i := range results {
		results[i].Seconds = 0
	}
	return results
}

func TestCheckReportsExactlyWhatWasPlanted(t *testing.T) {
	t.Parallel()
	// An input is a script, whose last step is the change that the tool has for it.
	const tool = "#!/bin/sh\nname=$1; echo out $name; echo err $name >&2; mkdir $name.d; echo file >$name.d/f; . \"$PLANTS/$name\"\n"
	plants := map[string]string{
		"exit 1": "status", "kill -KILL $$": "status", "echo": "stdout", "printf x >&2": "stderr", "echo >>$name.d/f": ".d/f", "echo File >$name.d/f": ".d/f",
		"rm $name.d/f": ".d/f", ": >$name.d/g": ".d/g", "chmod +x $name.d/f": ".d/f", "rm $name.d/f; ln -s file $name.d/f": ".d/f",
	}
	scripts := slices.Sorted(maps.Keys(plants))
	d, random := newDesk(t), rand.New(rand.NewPCG(6, 1))
	d.env = append(d.env, "PLANTS="+d.path("plants"))
	d.write("tool", tool)
	const inputs = 24
	for i := range inputs {
		d.write(fmt.Sprint("src/", i), "")
		d.write(fmt.Sprint("plants/", i), "")
	}
	d.allcores("golden", "record", "suite", "--from", "src", "--output", "{}.d", "./tool").exits(0)
	for round := range 8 {
		want := map[string]string{}
		for i := range inputs {
			script := ""
			if random.IntN(8) < round {
				script = scripts[random.IntN(len(scripts))]
				want[fmt.Sprint(i)] = plants[script]
			}
			d.write(fmt.Sprint("plants/", i), script)
		}
		results := d.allcores("golden", "check", "suite", "--json", "./tool").exits(min(1, len(want))).verdicts()
		if len(results) != inputs {
			t.Fatalf("round %d has %d results", round, len(results))
		}
		for _, r := range results {
			part, planted := want[string(r.Input)]
			if planted != (r.Verdict == verdict.Changed) || !planted && r.Verdict != verdict.Same || !strings.Contains(r.Detail, part) || strings.Contains(r.Detail, " and ") {
				t.Errorf("round %d: %+v, where the change is in %q", round, r, part)
			}
		}
	}
	d.leftNoScratch()
}

func TestKillLeavesTheOldSuiteOrTheNew(t *testing.T) {
	t.Parallel()
	d, random := newDesk(t), rand.New(rand.NewPCG(6, 2))
	for i := range 30 {
		d.write(fmt.Sprint("src/", i), "")
	}
	record := func(word string) *process {
		return d.command(static, "golden", "record", "suite", "--force", "--from", "src", "echo", word)
	}
	record("new").exits(0)
	newer := d.files("suite/recorded")
	record("old").exits(0)
	older := d.files("suite/recorded")
	for _, change := range []func() *process{
		func() *process { return record("new") },
		func() *process {
			d.command(static, "golden", "check", "suite", "echo", "new").exits(1)
			return d.command(static, "golden", "accept", "suite")
		},
	} {
		// The moment follows the outcomes, so that kills gather around the switch, on a machine of any speed.
		moment, seen := 5*time.Millisecond, map[bool]int{}
		for tries := 0; min(seen[true], seen[false]) < 8; tries++ {
			p := change().start()
			time.Sleep(moment/2 + time.Duration(random.Int64N(int64(moment))))
			_ = p.Process.Kill()
			_ = p.Wait()
			now := d.files("suite/recorded")
			isNew := maps.Equal(now, newer)
			if !isNew && !maps.Equal(now, older) || tries > 200 {
				t.Fatalf("%q, killed after about %v at try %d, left %q", p.Args, moment, tries, now)
			}
			if seen[isNew]++; isNew {
				moment = moment * 3 / 4
				record("old").exits(0)
			} else {
				moment = moment * 3 / 2
			}
		}
	}
}

func TestOddNamesAndBytesInASuite(t *testing.T) {
	t.Parallel()
	d, names := newDesk(t), append([]string{"-dash.c", ".gitignore", "(unowned)", strings.Repeat("%", 240)}, oddNames...)
	for _, name := range names {
		d.write("src/"+name, name)
	}
	d.allcores("golden", "record", "suite", "--from", "src", "--output", "{}.o", "sh", "-c", `cat "$0"; cp "$0" "$0.o"`, "{}").exits(0)
	changed := []string{"sh", "-c", `printf '\033[2J</failure>]]>&\377\n'; printf '\0' >"$0.o"`, "{}"}
	check := d.allcores(append([]string{"golden", "check", "suite", "--junit", "out.xml"}, changed...)...).exits(1)
	if strings.ContainsAny(check.stdout.String()+check.stderr.String(), "\x1b\x00") {
		t.Errorf("control characters reached the terminal: %q", &check.stdout)
	}
	var junit struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	if d.must(xml.Unmarshal([]byte(d.read("out.xml")), &junit)); len(junit.Failures) != len(names) {
		t.Errorf("JUnit has %d failures, want %d", len(junit.Failures), len(names))
	}
	d.allcores("golden", "accept", "suite", "\xff\xfe.c", "line\nbreak").exits(0).says("accepted 2 results")
	d.allcores("golden", "accept", "suite").exits(0)
	var got []string
	for _, result := range d.allcores(append([]string{"golden", "check", "suite", "--json"}, changed...)...).exits(0).verdicts() {
		got = append(got, strings.TrimPrefix(string(result.Input), "./"))
	}
	if slices.Sort(names); !slices.Equal(got, names) {
		t.Errorf("the suite has %q, want %q", got, names)
	}
}

func TestCheckOfAReadOnlySuite(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("src/a", "text\n")
	d.allcores("golden", "record", "suite", "--from", "src", "cat").exits(0)
	d.must(os.RemoveAll(d.path("suite/.local")))
	d.must(os.Chmod(d.path("suite"), 0o555))
	defer os.Chmod(d.path("suite"), 0o755) //nolint:errcheck // the clean-up would fail
	d.asPlainUser().allcores("golden", "check", "suite", "echo").exits(1).says(`^\+a$`, "cannot be kept")
	d.leftNoScratch()
}

func TestAStoppedCheckReportsWhatItHas(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.recordNumbers()
	const tool = `case $0 in 3) exec sleep 999 ;; 5) echo five ;; *) cat $0 ;; esac`
	p := d.allcores("golden", "check", "suite", "-j2", "--junit", "out.xml", "sh", "-c", tool).start()
	d.await("the input is named", func() bool { return strings.Contains(p.stderr.String(), "3 is still running") })
	p.signal(syscall.SIGTERM).exits(143).says(`^\+five$`, `10 same, 1 changed, 1 not run \(the check was stopped while it ran 3\)`)
	if junit := d.read("out.xml"); !strings.Contains(junit, `tests="12" failures="2"`) {
		t.Errorf("JUnit has %s", junit)
	}
	d.allcores("golden", "diff", "suite").exits(1).says(`^\+five$`)
	d.allcores("golden", "accept", "suite").exits(2).says("was stopped")
	d.leftNoScratch()
}

func TestAReadOnlyOutputDirectory(t *testing.T) {
	t.Parallel()
	d := newDesk(t).asPlainUser()
	d.write("src/a", "")
	const tool = `mkdir $0.d; echo made >$0.d/f; chmod 555 $0.d`
	d.allcores("golden", "record", "suite", "--from", "src", "--output", "{}.d", "sh", "-c", tool, "{}").exits(0)
	d.leftNoScratch()
}

func TestALargeDiffTakesLittleMemory(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.write("src/a", "")
	d.allcores("golden", "record", "suite", "--from", "src", "sh", "-c", "seq 1000000").exits(0)
	for _, tool := range []string{"seq 1000000 | sed 's/0$/x/'", `head -c 15000000 /dev/zero | tr '\0' '\n'`} {
		p := d.command(static, "golden", "check", "suite", "sh", "-c", tool).exits(1).says("^@@ -")
		// Linux starts a child's peak from that of its parent, which under the race detector is above the bound.
		var own syscall.Rusage
		d.must(syscall.Getrusage(syscall.RUSAGE_SELF, &own))
		if peak := p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; peak > max(150<<10, own.Maxrss) {
			t.Errorf("%s: the check took %d kB", tool, peak)
		}
	}
}
