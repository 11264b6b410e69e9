package golden_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/sandbox"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// A project is a directory of inputs with a suite, whose tool is faked.
type project struct {
	*testing.T
	inputs string
	dir    suite.Dir
	watch  watcher
	// width is the number of jobs at once.
	width job.Limit
}

type watcher = func(dir string, seesEachWrite bool) trace.Watcher

// watchers has the one that all systems have, and this system's best.
var watchers = []watcher{trace.Scan, trace.Watch}

func newProject(t *testing.T) *project {
	return &project{T: t, inputs: t.TempDir(), dir: suite.Dir(t.TempDir()), watch: trace.Scan, width: 2}
}

// A fakeTool says what the tool does for an input. It may write files in dir.
type fakeTool func(dir, input string) executor.Behaviour

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) write(dir, name, content string) {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		p.Error(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		p.Error(err)
	}
}

func (p *project) tool(fake fakeTool) sandbox.Tool {
	self, err := os.Executable() // The program must exist, but never runs.
	p.must(err)
	command, err := sandbox.ParseCommand([]string{self}, false, suite.Settings{})
	p.must(err)
	return sandbox.Tool{
		Command:  command,
		Executor: executor.Fake(func(spec *job.Spec) executor.Behaviour { return fake(spec.Dir, spec.Args[1]) }),
		Pool:     job.NewPool(p.width, machine.Placement{}),
		Watch:    p.watch,
		Timeout:  time.Minute,
	}
}

func (p *project) tryRecord(settings suite.Settings, fake fakeTool) error {
	options := golden.RecordOptions{Tool: p.tool(fake), Dir: p.dir, From: p.inputs, Settings: settings}
	options.Listener = func(golden.Event) {}
	_, err := golden.Record(p.Context(), options)
	return err
}

func (p *project) record(settings suite.Settings, fake fakeTool) {
	p.Helper()
	p.must(p.tryRecord(settings, fake))
}

func record(t *testing.T, inputs string, fake fakeTool) *project {
	p := newProject(t)
	for name := range strings.FieldsSeq(inputs) {
		p.write(p.inputs, name, name)
	}
	p.record(suite.Settings{}, fake)
	return p
}

// check compares each input's verdict and group, written as input:verdict:group.
func (p *project) check(fake fakeTool, want string) {
	p.Helper()
	s, err := suite.Open(p.dir)
	p.must(err)
	checked, err := golden.Check(p.Context(), golden.CheckOptions{Tool: p.tool(fake), Suite: s, Listener: func(golden.Event) {}})
	p.must(err)
	defer checked.Close()
	var got []string
	for result := range checked.All() {
		groups := strings.Trim(fmt.Sprint(result.Groups), "[]")
		got = append(got, strings.TrimSuffix(fmt.Sprintf("%s:%s:%s", result.Input, result.Verdict, groups), ":"))
	}
	isAllSame := strings.Count(want, ":same") == len(got)
	if strings.Join(got, " ") != want || checked.Passed() != isAllSame {
		p.Errorf("got %s, passed: %t\nwant %s", got, checked.Passed(), want)
	}
}

func echo(_, input string) executor.Behaviour {
	return executor.Behaviour{Stdout: "v1\n" + input + "\n"}
}

func TestEachVerdictAndWhatAcceptMakesOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := record(t, "chance crash gone one same slow two", echo)
		p.check(echo, "chance:same crash:same gone:same one:same same:same slow:same two:same")

		p.must(os.Remove(filepath.Join(p.inputs, "gone")))
		p.write(p.inputs, "new", "")
		var runs atomic.Int64
		changed := func(dir, input string) executor.Behaviour {
			behaviour := echo(dir, input)
			switch input {
			case "one", "two":
				behaviour.Stdout = "v2\n" + input + "\n"
			case "crash":
				behaviour.Signal = 11
			case "slow":
				behaviour.Takes = time.Hour
			case "chance":
				behaviour.Stderr = fmt.Sprint(runs.Add(1))
			}
			return behaviour
		}
		p.check(changed,
			"chance:flaky crash:changed:2 gone:missing:3 new:new:4 one:changed:1 same:same slow:timeout two:changed:1")
		accepted, err := golden.Accept(t.Context(), p.dir, verdict.Choice{}, "")
		if err != nil || accepted.Count != 4 || len(accepted.Refused) != 3 {
			t.Errorf("accepted %+v, %v", accepted, err)
		}
		_, err = golden.Accept(t.Context(), p.dir, verdict.Choice{Inputs: []string{"crash"}}, "")
		p.must(err)
		p.check(changed, "chance:flaky crash:same new:same one:same same:same slow:timeout two:same")
	})
}

func TestAFileThatNoOutputNamesIsCompared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := record(t, "a b", echo)
		p.check(func(dir, input string) executor.Behaviour {
			p.write(dir, input+".core", "")
			return echo(dir, input)
		}, "a:changed:1 b:changed:1")
	})
}

func FuzzAStoredStatusReadsBackTheSame(f *testing.F) {
	for _, stored := range []string{"exit 0", "signal 11", "timed out", "exit 3, leaving processes that were ended", "exit"} {
		f.Add(stored)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		var status, again suite.Status
		if err := status.UnmarshalText([]byte(stored)); err != nil {
			return
		}
		written, _ := status.MarshalText() // It cannot fail.
		if err := again.UnmarshalText(written); err != nil || again != status || status == (suite.Status{}) {
			t.Errorf("%q became %+v, and then %q", stored, status, written)
		}
	})
}

func TestInputsThatFailAlikeAreOneGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := record(t, "a b c", func(_, input string) executor.Behaviour {
			return executor.Behaviour{Stdout: "code" + input}
		})
		p.check(func(_, input string) executor.Behaviour {
			if input == "c" {
				return executor.Behaviour{Code: 1, Stderr: "out of registers"}
			}
			return executor.Behaviour{Code: 1, Stderr: input + ": syntax error"}
		}, "a:changed:1 b:changed:1 c:changed:2")
	})
}
