package golden_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/golden"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A script is what the tool does for one input, besides printing that input.
type script struct {
	exit           int
	stdout, stderr string
	files          map[string]string
	mode           os.FileMode
	takes          time.Duration
}

// A mutant is a random project, with a tool that can be changed for each input.
type mutant struct {
	*project
	random  *rand.Rand
	scripts map[string]*script
	// serial keeps apart all names and texts that the test makes up.
	serial int
}

func (m *mutant) fresh(prefix string) string {
	m.serial++
	return fmt.Sprint(prefix, m.serial)
}

func (m *mutant) addInput() string {
	name := m.fresh([]string{"in", "lib/in", "lib/a b/ü"}[m.random.IntN(3)])
	s := &script{
		exit:  m.random.IntN(5) / 4,
		files: map[string]string{name + ".out": m.fresh("object ")},
		mode:  0o644,
		takes: time.Duration(m.random.IntN(100)) * time.Microsecond,
	}
	// These names have nothing of the input's, so only tracing finds their owner.
	for range m.random.IntN(3) {
		s.files[m.fresh([]string{"side", "gen/side"}[m.random.IntN(2)])] = m.fresh("text ")
	}
	if m.random.IntN(2) == 0 {
		s.stderr = m.fresh("warning ")
	}
	m.scripts[name] = s
	m.write(m.inputs, name, m.fresh("source "))
	return name
}

func (m *mutant) run(dir, name string) executor.Behaviour {
	s := m.scripts[name]
	source, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		m.Error(err)
	}
	for path, content := range s.files {
		m.write(dir, path, content)
	}
	if s.mode != 0o644 {
		_ = os.Chmod(filepath.Join(dir, name+".out"), s.mode) // An earlier mutation may have dropped the file.
	}
	return executor.Behaviour{Code: s.exit, Stdout: string(source) + s.stdout, Stderr: s.stderr, Takes: s.takes}
}

// anyFile returns one that an input writes, or "".
func (m *mutant) anyFile(name string) string {
	paths := slices.Sorted(maps.Keys(m.scripts[name].files))
	if len(paths) == 0 {
		return ""
	}
	return paths[m.random.IntN(len(paths))]
}

func (m *mutant) stored(area, name string) string {
	s, err := suite.Open(m.dir)
	m.must(err)
	return s.Store.Path(suite.Part{Area: suite.Area(area), Path: text.Exact(name)})
}

// overwrite saves a file as an editor does, since a stored one may be shared with the last check's results.
func (m *mutant) overwrite(path, content string) {
	m.must(os.RemoveAll(path))
	m.write(filepath.Dir(path), filepath.Base(path), content)
}

// mutate makes one change that concerns an input. It returns what it did and to which input.
func (m *mutant) mutate(name string) (what, touched string) {
	s := m.scripts[name]
	file := m.anyFile(name)
	mutations := map[string]func(){
		"status":         func() { s.exit++ },
		"stdout":         func() { s.stdout += "\n" },
		"stderr":         func() { s.stderr += "!" },
		"new file":       func() { s.files[m.fresh("extra")] = "" },
		"edited input":   func() { m.write(m.inputs, name, m.fresh("source ")) },
		"new input":      func() { name = m.addInput() },
		"stored stdout":  func() { m.overwrite(m.stored("stdout", name), "by hand") },
		"stored stderr":  func() { m.overwrite(m.stored("stderr", name), "by hand") },
		"stored status":  func() { m.overwrite(m.stored("status", name), m.statusWith(name, "exit 99")) },
		"damaged status": func() { m.overwrite(m.stored("status", name), m.statusWith(name, "<<<<<<< HEAD")) },
		"deleted stdout": func() { m.must(os.Remove(m.stored("stdout", name))) },
		"deleted input": func() {
			m.must(os.Remove(filepath.Join(m.inputs, name)))
			delete(m.scripts, name)
		},
	}
	if file != "" {
		mutations["file"] = func() { s.files[file] += "\x00" }
		mutations["lost file"] = func() { delete(s.files, file) }
		mutations["stored file"] = func() { m.overwrite(m.stored("files", file), "by hand") }
		mutations["deleted stored file"] = func() { m.must(os.Remove(m.stored("files", file))) }
	}
	if _, hasObject := s.files[name+".out"]; hasObject {
		mutations["mode"] = func() { s.mode ^= 0o111 }
	}
	kinds := slices.Sorted(maps.Keys(mutations))
	what = kinds[m.random.IntN(len(kinds))]
	mutations[what]()
	return what, name
}

// statusWith returns an input's status file with another first line.
func (m *mutant) statusWith(name, line string) string {
	content, err := os.ReadFile(m.stored("status", name))
	m.must(err)
	_, rest, _ := strings.Cut(string(content), "\n")
	return line + "\n" + rest
}

func (m *mutant) check(options golden.CheckOptions) *verdict.Results {
	m.Helper()
	var err error
	options.Suite, err = suite.Open(m.dir)
	m.must(err)
	options.Tool = m.tool(m.run)
	options.Listener = func(golden.Event) {}
	m.must(golden.DropEarlierResults(m.dir, options.ResultsDir, options.Shard))
	checked, err := golden.Check(m.Context(), options)
	m.must(err)
	m.Cleanup(checked.Close)
	return checked.Results
}

func (m *mutant) checkInShards() *verdict.Results {
	m.Helper()
	out := m.TempDir()
	const count = 3
	for k := 1; k <= count; k++ {
		var shard input.Shard
		m.must(shard.UnmarshalText(fmt.Appendf(nil, "%d/%d", k, count)))
		m.check(golden.CheckOptions{Shard: shard, ResultsDir: out})
	}
	s, err := suite.Open(m.dir)
	m.must(err)
	results, err := golden.Merge(m.Context(), s, []string{out}, false)
	m.must(err)
	return results
}

// expect requires that exactly the inputs which were touched fail.
func (m *mutant) expect(results *verdict.Results, touched map[string]string) {
	m.Helper()
	var failed []string
	for _, result := range results.Failures() {
		failed = append(failed, string(result.Input))
	}
	if !slices.Equal(failed, slices.Sorted(maps.Keys(touched))) || results.Passed() != (len(touched) == 0) {
		m.Fatalf("%q fail, and passed is %t, after the changes %q", failed, results.Passed(), touched)
	}
}

func TestNoMutationPassesUntilItIsAccepted(t *testing.T) {
	ways := map[string]func(m *mutant, touched map[string]string) *verdict.Results{
		"whole":  func(m *mutant, _ map[string]string) *verdict.Results { return m.check(golden.CheckOptions{}) },
		"shards": func(m *mutant, _ map[string]string) *verdict.Results { return m.checkInShards() },
		"only": func(m *mutant, touched map[string]string) *verdict.Results {
			only := append(slices.Collect(maps.Keys(touched)), slices.Min(slices.Collect(maps.Keys(m.scripts))))
			return m.check(golden.CheckOptions{Only: only})
		},
	}
	for way, check := range ways {
		for seed := range uint64(8) {
			t.Run(fmt.Sprint(way, "/", seed), func(t *testing.T) {
				t.Parallel()
				m := newMutant(t, seed)
				for range 5 {
					touched := m.mutateSome()
					m.expect(check(m, touched), touched)
					_, err := golden.Accept(t.Context(), m.dir, verdict.Choice{}, "")
					m.must(err)
					m.expect(m.check(golden.CheckOptions{}), nil)
				}
			})
		}
	}
}

func newMutant(t *testing.T, seed uint64) *mutant {
	m := &mutant{project: newProject(t), random: rand.New(rand.NewPCG(seed, 14)), scripts: map[string]*script{}}
	m.watch = watchers[seed%2]
	for range 18 + m.random.IntN(10) {
		m.addInput()
	}
	var settings suite.Settings
	if seed%4 < 2 {
		settings.Outputs = []string{"{}.out"}
	}
	m.record(settings, m.run)
	return m
}

// mutateSome returns what it did to each input.
func (m *mutant) mutateSome() map[string]string {
	names := slices.Sorted(maps.Keys(m.scripts))
	touched := map[string]string{}
	for _, i := range m.random.Perm(len(names))[:1+m.random.IntN(3)] {
		what, name := m.mutate(names[i])
		touched[name] = what
	}
	return touched
}
