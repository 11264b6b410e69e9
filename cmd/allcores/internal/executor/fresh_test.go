//go:build unix

package executor_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

func script(code string) *job.Spec {
	return &job.Spec{Path: "/bin/sh", Args: []string{"sh", "-c", code}, Env: os.Environ()}
}

func TestStdinOfAnySizeArrives(t *testing.T) {
	fresh := executor.NewFresh(executor.NewSession)
	for _, size := range []int{0, 1, 64 << 10, 5 << 20} {
		spec := script("cat")
		spec.Stdin = &input.Block{Data: make([]byte, size)}
		_, _ = rand.NewChaCha8([32]byte{}).Read(spec.Stdin.Data) // It never fails.
		var stdout bytes.Buffer
		spec.Stdout = &stdout
		if result := fresh.Run(t.Context(), spec); !result.OK() || !bytes.Equal(stdout.Bytes(), spec.Stdin.Data) {
			t.Errorf("of %d bytes, %d came back: %v", size, stdout.Len(), result.Err())
		}
		spec.Args[2] = "true"
		if result := fresh.Run(t.Context(), spec); !result.OK() {
			t.Errorf("a job that reads none of %d bytes: %v", size, result.Err())
		}
	}
}

func TestEachEndHasItsKind(t *testing.T) {
	fresh := executor.NewFresh(executor.NewSession)
	for code, want := range map[string]job.Status{
		"exit 3":        {Kind: job.Exited, Code: 3},
		"kill -9 $$":    {Kind: job.Signaled, Code: job.NoCode, Signal: syscall.SIGKILL},
		"sleep 999 & :": {Kind: job.LeftRunning},
		// A job that allcores had to stop has failed, whatever it then says.
		"trap 'exit 0' TERM; sleep 999 & wait": {Kind: job.TimedOut},
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			spec := script(code)
			spec.Stdout = new(bytes.Buffer)
			spec.Timeout = 2 * time.Second
			if got := fresh.Run(t.Context(), spec).Status; got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, os.ErrClosed }

func TestOutputThatCannotBeHeldEndsTheJob(t *testing.T) {
	spec := script("echo a; sleep 999")
	spec.Stdout = failingWriter{}
	result := executor.NewFresh(executor.NewSession).Run(t.Context(), spec)
	if result.Kind != job.Broken || !errors.Is(result.Cause, os.ErrClosed) {
		t.Errorf("got %+v", result)
	}
}
