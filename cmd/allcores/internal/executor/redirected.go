package executor

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// Redirected sends jobs' output to the files that their specs name.
//
// What goes to a regular file still passes through a pipe. So a full disk fails the job even if its program would
// not notice, and whatever the job has left writing in the background is waited for.
type Redirected struct{ job.Executor }

// Run implements job.Executor.
func (r Redirected) Run(ctx context.Context, spec *job.Spec) job.Result {
	if err := checkReadable(spec.StdinFile); err != nil {
		return job.NotStarted(fmt.Errorf("--stdin: %w", err))
	}
	redirected := *spec
	stdout, err := openTarget(ctx, spec, spec.StdoutPath, &redirected.Stdout, &redirected.StdoutFile)
	if err != nil {
		return notOpened(ctx, spec, err)
	}
	stderr, err := openTarget(ctx, spec, spec.StderrPath, &redirected.Stderr, &redirected.StderrFile)
	if err != nil {
		_ = stdout(false) // Dropping a file does not fail.
		return notOpened(ctx, spec, err)
	}

	result := r.Executor.Run(ctx, &redirected)
	// stderr is kept even if the job has failed, because it explains the failure. stdout is kept only after success.
	err = stderr(true)
	stdoutErr := stdout(result.OK() && err == nil)
	if err == nil {
		err = stdoutErr
	}
	if err != nil && result.Cause == nil {
		result.Kind = job.Broken
		result.Cause = err
	}
	return result
}

func notOpened(ctx context.Context, spec *job.Spec, err error) job.Result {
	if ctx.Err() != nil {
		return startFailure(ctx, spec, err)
	}
	return job.NotStarted(err)
}

func checkReadable(path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return fmt.Errorf("%s is a directory", path)
	}
	return err
}

// openTarget opens the path for one output stream. It sets *writer for a regular file, or *file for a device or a pipe.
// The caller must call finish, which keeps or discards a regular file.
func openTarget(
	ctx context.Context, spec *job.Spec, path string, writer *io.Writer, file **os.File,
) (finish func(keep bool) error, err error) {
	nothing := func(bool) error { return nil }
	switch path {
	case "":
		return nothing, nil
	case "/dev/stdout", "/dev/fd/1": // Opened anew, a regular file would be written at two offsets.
		*writer = spec.Stdout
		return nothing, nil
	case "/dev/stderr", "/dev/fd/2":
		*writer = spec.Stderr
		return nothing, nil
	}
	if !store.IsReplaceable(path) {
		*file, err = openStream(ctx, path)
		return func(bool) error { return (*file).Close() }, err
	}
	target, _ := store.FollowLinks(path)
	before, _ := os.Stat(target) // There may be no earlier file.
	pending, err := store.NewPendingFile(target)
	*writer = pending
	return func(keep bool) error {
		if !keep {
			pending.Discard()
			return nil
		}
		if pending.IsEmpty() && isInputArgument(spec, before) {
			pending.Discard()
			return fmt.Errorf("the job printed nothing, so its input %s was not replaced", path)
		}
		return pending.Commit()
	}, err
}

// isInputArgument reports whether a file is not empty, and is the job's stdin or one of its arguments. If such a job
// prints nothing, it has probably written its result elsewhere.
func isInputArgument(spec *job.Spec, file fs.FileInfo) bool {
	if file == nil || file.Size() == 0 {
		return false
	}
	return slices.ContainsFunc(append([]string{spec.StdinFile}, spec.Args[1:]...), func(arg string) bool {
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(spec.Dir, arg)
		}
		named, err := os.Stat(arg)
		return err == nil && os.SameFile(file, named)
	})
}

// openStream gives up when ctx ends, since opening a named pipe waits for its reader.
func openStream(ctx context.Context, path string) (*os.File, error) {
	var file *os.File
	opened := make(chan error, 1)
	go func() {
		var err error
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		opened <- err
	}()
	select {
	case err := <-opened:
		return file, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
