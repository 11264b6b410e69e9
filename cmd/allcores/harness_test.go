//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// static is the binary as users get it. The one on the PATH is the same, except that under -race it has the detector,
// and that it writes its coverage to the directory that ALLCORES_TEST_COVERAGE names.
var static string

func TestMain(m *testing.M) {
	if static = os.Getenv("ALLCORES_TEST_BINARY"); static != "" { // in a virtual machine, without Go
		os.Exit(m.Run())
	}
	// Under nohup or in the background, these are ignored, which allcores would inherit. A handler is not inherited.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	dir, err := os.MkdirTemp("", "allcores-test-")
	if err != nil {
		log.Fatal(err)
	}
	static = filepath.Join(dir, "static", "allcores")
	onPath := static
	build(static, "CGO_ENABLED=0")
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		onPath = filepath.Join(dir, "allcores")
		build(onPath, "CGO_ENABLED=1", "-race")
	} else if coverage := os.Getenv("ALLCORES_TEST_COVERAGE"); coverage != "" {
		onPath = filepath.Join(dir, "allcores")
		build(onPath, "CGO_ENABLED=0", "-cover", "-coverpkg=work")
		if err := os.Setenv("GOCOVERDIR", coverage); err != nil {
			log.Fatal(err)
		}
	}
	if err := errors.Join(
		os.Chmod(dir, 0o755), os.Setenv("PATH", filepath.Dir(onPath)+":"+os.Getenv("PATH")), os.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1"),
		os.Unsetenv("GOMAXPROCS"),
	); err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

func build(to, env string, flags ...string) {
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", to}, flags)...)
	cmd.Env = append(os.Environ(), env)
	if output, err := cmd.CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, output)
	}
}

// TestScenarios runs testdata/*.txtar. There, "exits N COMMAND" checks a status, and [lacks:TOOL] is a condition.
func TestScenarios(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			output, err := exec.Command("go", "env", "GOCACHE").Output()
			env.Setenv("GOCOVERDIR", os.Getenv("GOCOVERDIR"))
			env.Setenv("GOCACHE", strings.TrimSpace(string(output)))
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if status := statusOf(ts.Exec(args[1], args[2:]...)); strconv.Itoa(status) != args[0] {
					ts.Fatalf("exit status %d", status)
				}
			},
		},
		Condition: func(tool string) (bool, error) { // [lacks:gcc] skip
			name, ok := strings.CutPrefix(tool, "lacks:")
			_, err := exec.LookPath(name)
			if !ok || err != nil && testenv.Strict() {
				return false, fmt.Errorf("cannot go on with %s", tool)
			}
			return err != nil, nil
		},
	})
}

func statusOf(err error) int {
	exit, ok := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return 0
	case !ok:
		return -1
	case exit.Sys().(syscall.WaitStatus).Signaled():
		return -int(exit.Sys().(syscall.WaitStatus).Signal())
	}
	return exit.ExitCode()
}

// A desk is a directory in which a test runs commands. Their scratch space is beside it.
type desk struct {
	*testing.T
	dir, tmp string
	env      []string
	user     *syscall.Credential
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	root, err := os.MkdirTemp("", "desk")
	d := &desk{T: t, dir: filepath.Join(root, "work"), tmp: filepath.Join(root, "tmp")}
	d.must(err)
	t.Cleanup(func() { d.must(os.RemoveAll(root)) })
	for _, dir := range []string{root, d.dir, d.tmp} {
		d.must(errors.Join(os.MkdirAll(dir, 0o777), os.Chmod(dir, 0o777)))
	}
	d.env = []string{"TMPDIR=" + d.tmp, "PWD=" + d.dir}
	return d
}

// asPlainUser gives up root, if the test has it.
func (d *desk) asPlainUser() *desk {
	if os.Geteuid() == 0 {
		d.user = &syscall.Credential{Uid: 54321, Gid: 54321}
	}
	return d
}

func (d *desk) must(err error) {
	if d.Helper(); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d *desk) write(name, content string) {
	d.Helper()
	mode := fs.FileMode(0o666)
	if strings.HasPrefix(content, "#!") {
		mode = 0o777
		syscall.ForkLock.Lock() // a child that another test forks meanwhile would keep the script busy
		defer syscall.ForkLock.Unlock()
	}
	d.must(errors.Join(os.MkdirAll(filepath.Dir(d.path(name)), 0o777), os.WriteFile(d.path(name), []byte(content), mode)))
}

// read returns nothing for a file that is not there yet.
func (d *desk) read(name string) string {
	content, _ := os.ReadFile(d.path(name))
	return string(content)
}

// files returns the content of all below a directory.
func (d *desk) files(dir string) map[string]string {
	d.Helper()
	all := map[string]string{}
	d.must(filepath.WalkDir(d.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, d.path(dir)+"/"); err == nil && !entry.IsDir() {
			all[name] = d.read(filepath.Join(dir, name))
		}
		return err
	}))
	return all
}

func (d *desk) leftNoScratch() {
	d.Helper()
	if entries, _ := os.ReadDir(d.tmp); len(entries) > 0 {
		d.Errorf("scratch space was left: %v", entries)
	}
}

// await is for what real processes do, where no fake clock reaches.
func (d *desk) await(what string, done func() bool) {
	d.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatalf("gave up waiting until %s", what)
		}
	}
}

// awaitProcess returns the number that a job writes to a file.
func (d *desk) awaitProcess(file string) (pid int) {
	d.Helper()
	d.await(file+" is written", func() bool { pid, _ = strconv.Atoi(strings.TrimSpace(d.read(file))); return pid > 0 })
	return pid
}

func (d *desk) awaitEnd(pid int) {
	d.Helper()
	d.await(fmt.Sprint("process ", pid, " has ended"), func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || bytes.Contains(stat, []byte(") Z "))
	})
}

// A process is a command that a test has started.
type process struct {
	*exec.Cmd
	desk           *desk
	stdout, stderr syncBuffer
}

type syncBuffer struct {
	mu      sync.Mutex
	written strings.Builder
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.written.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.written.String()
}

func (d *desk) command(args ...string) *process {
	p := &process{Cmd: exec.CommandContext(d.Context(), args[0], args[1:]...), desk: d}
	p.Dir, p.Env, p.Stdout, p.Stderr, p.WaitDelay = d.dir, job.SetEnv(os.Environ(), d.env...), &p.stdout, &p.stderr, 10*time.Second
	p.SysProcAttr = &syscall.SysProcAttr{Credential: d.user}
	p.Cancel = func() error { return p.Process.Signal(syscall.SIGTERM) }
	return p
}

func (p *process) start() *process {
	p.desk.Helper()
	p.desk.must(p.Start())
	return p
}

func (p *process) signal(s syscall.Signal) *process {
	p.desk.Helper()
	p.desk.must(p.Process.Signal(s))
	return p
}

// exits waits for the process, after starting it if need be. A negative status stands for death by that signal.
func (p *process) exits(want int) *process {
	if p.desk.Helper(); p.Process == nil {
		p.start()
	}
	if got := statusOf(p.Wait()); got != want {
		p.desk.Fatalf("%.300q: exit status %d, want %d\nstdout: %.2000s\nstderr: %.4000s", p.Args, got, want, &p.stdout, &p.stderr)
	}
	return p
}

func (p *process) prints(want string) *process {
	if p.desk.Helper(); p.stdout.String() != want {
		p.desk.Errorf("%.300q printed\n%.2000q, want\n%.2000q\nstderr: %.2000s", p.Args, p.stdout.String(), want, &p.stderr)
	}
	return p
}

// says looks in both streams.
func (p *process) says(patterns ...string) *process {
	p.desk.Helper()
	for _, pattern := range patterns {
		if both := p.stdout.String() + p.stderr.String(); !regexp.MustCompile("(?m)" + pattern).MatchString(both) {
			p.desk.Errorf("%.300q: nothing matches %s in\n%.4000s", p.Args, pattern, both)
		}
	}
	return p
}

func (d *desk) allcores(args ...string) *process {
	return d.command(append([]string{"allcores"}, args...)...)
}

func (d *desk) sh(script string, args ...string) *process {
	return d.command(append([]string{"sh", "-ec", script, "sh"}, args...)...)
}

func decode[T any](d *desk, data string) (value T) {
	d.Helper()
	d.must(json.Unmarshal([]byte(data), &value))
	return value
}
