package proc

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// Output runs a helper, such as a compiler, in dir and returns its stdout. An error shows the end of all it printed.
func Output(ctx context.Context, dir string, args ...string) ([]byte, error) {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return nil, fmt.Errorf("%s is not installed, or not on the PATH", args[0])
	}
	var stdout bytes.Buffer
	both := &Tail{Limit: 4000}
	result := Run(ctx, &Command{Path: path, Args: args, Env: os.Environ(), Dir: dir, Stdout: io.MultiWriter(&stdout, both), Stderr: both})
	if !result.OK() {
		return nil, fmt.Errorf("%s: %v: %s", filepath.Base(args[0]), result, bytes.TrimSpace(both.Bytes()))
	}
	return stdout.Bytes(), nil
}
