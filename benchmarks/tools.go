package main

import (
	_ "embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

//go:embed native/spawn.c
var spawnSource string

//go:embed native/concat.c
var concatSource string

// workDir holds the binaries, corpora and suites. It is "" until the first race needs it.
var workDir string

// setUpWorkDir makes workDir, builds the command into it, and puts it first on the PATH.
var setUpWorkDir = sync.OnceFunc(func() {
	workDir = must(os.MkdirTemp("", "allcores-benchmarks-"))
	build := exec.Command("go", "build", "-C", "../cmd/allcores", "-o", workDir, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	check(build.Run())
	check(os.Setenv("PATH", workDir+string(filepath.ListSeparator)+os.Getenv("PATH")))
	check(os.Setenv("J", strconv.Itoa(cpus)))
})

// write makes a file in workDir.
func write(name, content string) {
	setUpWorkDir()
	check(os.WriteFile(filepath.Join(workDir, name), []byte(content), 0o666))
}

// execute runs a program in workDir, and returns its stdout.
func execute(args ...string) string {
	setUpWorkDir()
	stderr := new(strings.Builder)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = workDir
	cmd.Stderr = stderr
	stdout, err := cmd.Output()
	if err != nil {
		log.Panicf("%q: %v\n%.2000s%.2000s", args, err, stdout, stderr)
	}
	return string(stdout)
}

// sh runs a script, in which $J is the number of CPUs.
func sh(script string) string { return execute("sh", "-ec", script) }

// scripted returns a contender that runs a script.
func scripted(name, script string, target float64) contender {
	return contender{name: name, run: func() { sh(script) }, target: target}
}

// watched returns a contender that runs the script before+command, and notes the peak memory that GNU time reports for
// command.
func watched(name, before, command string) contender {
	setUpWorkDir()
	peak := filepath.Join(workDir, fmt.Sprintf("peak-%x", name))
	c := scripted(name, before+" /usr/bin/time -q -f %M -o "+peak+" "+command, 0)
	c.note = func() string {
		text := string(must(os.ReadFile(peak)))
		kilobytes := must(strconv.Atoi(strings.TrimSpace(text)))
		return fmt.Sprintf("%d MB resident", kilobytes>>10)
	}
	return c
}
