package job

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Output runs a helper program, such as a compiler or sbatch, in dir and returns its stdout. An error shows the end of
// all that it printed.
func Output(ctx context.Context, executor Executor, dir string, args ...string) ([]byte, error) {
	return OutputWith(ctx, executor, EnvIn(os.Environ(), dir), dir, args...)
}

// OutputWith is Output with an environment.
func OutputWith(ctx context.Context, executor Executor, env []string, dir string, args ...string) ([]byte, error) {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return nil, fmt.Errorf("%s is not installed, or not on the PATH", args[0])
	}
	var stdout bytes.Buffer
	both := &Tail{Limit: 4000}
	result := executor.Run(ctx, &Spec{
		Path: path, Args: args, Env: env, Dir: dir,
		Stdout: io.MultiWriter(&stdout, both), Stderr: both,
	})
	if !result.OK() {
		return nil, fmt.Errorf("%s: %w: %s", filepath.Base(args[0]), result.Err(), bytes.TrimSpace(both.Bytes()))
	}
	return stdout.Bytes(), nil
}

// EnvIn returns env for a process that starts in dir, which is absolute, or "" for the current directory.
func EnvIn(env []string, dir string) []string {
	if dir == "" {
		return env
	}
	return SetEnv(env, "PWD="+dir)
}

// longestQuote is the most of a job's line that goes into a message.
const longestQuote = 300

// A Tail keeps the last Limit bytes that were written to it.
type Tail struct {
	Limit int

	mu   sync.Mutex // On Windows, each stream has a goroutine of its own.
	data []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, data...)
	if len(t.data) > 2*t.Limit {
		t.data = append(t.data[:0], t.Bytes()...)
	}
	return len(data), nil
}

// Bytes returns what was kept.
func (t *Tail) Bytes() []byte { return t.data[max(0, len(t.data)-t.Limit):] }

// LastLine returns the last line that is not blank.
func (t *Tail) LastLine() string {
	kept := strings.TrimSpace(string(t.Bytes()))
	lineStart := strings.LastIndexByte(kept, '\n') + 1
	return kept[max(lineStart, len(kept)-longestQuote):]
}

// Gist returns the first line and the last, since a cause comes before a usage text, but after a stack trace.
func (t *Tail) Gist() string {
	first, _, hasMore := strings.Cut(strings.TrimSpace(string(t.Bytes())), "\n")
	if !hasMore {
		return t.LastLine()
	}
	first = first[:min(len(first), longestQuote)]
	return strings.TrimSpace(first) + " … " + strings.TrimSpace(t.LastLine())
}
