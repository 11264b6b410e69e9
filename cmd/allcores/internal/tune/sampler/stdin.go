package sampler

// In "cat big | allcores tune gzip", the user means gzip to read big, and it would be timed on nothing. But data also
// waits on stdin in a "while read" loop, and in a script that is piped to a shell. What tells the two apart is
// whether the command reads.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

const stdinAdvice = "to give the command what you have piped in, add --input -, or for a file --input FILE; " +
	"--input null keeps it empty"

var (
	errReadsStdin = tune.FatalError{
		Err: errors.New("the command reads stdin, which is empty in each sample: " + stdinAdvice),
	}
	errMayReadStdin = tune.FatalError{Err: errors.New("stdin is empty in each sample: " + stdinAdvice)}
)

// checkIgnoresStdin returns a fatal error if the user has piped something in and the command reads stdin. To find out,
// it runs the command once on a pipe that holds a single newline, and looks whether the newline is still there.
func (r *Runner) checkIgnoresStdin(ctx context.Context, recipe Recipe) error {
	key := strings.Join(recipe.Command, "\x00")
	if r.UserHasPiped == nil || r.ignoresStdin[key] || !r.UserHasPiped() {
		return nil
	}
	if runtime.GOOS == "windows" {
		return errMayReadStdin // Windows has no /dev/fd, through which the command could get the pipe.
	}
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer readEnd.Close()
	_, writeErr := writeEnd.WriteString("\n")
	if err := errors.Join(writeErr, writeEnd.Close()); err != nil {
		return err
	}

	r.Stdin = fmt.Sprint("/dev/fd/", readEnd.Fd())
	_, _, _ = r.attempt(ctx, recipe) // If it fails, it will fail again when it counts.
	r.Stdin = ""
	unread, _ := readEnd.Read(make([]byte, 1))
	if unread == 0 {
		return errReadsStdin
	}
	if r.ignoresStdin == nil {
		r.ignoresStdin = map[string]bool{}
	}
	r.ignoresStdin[key] = true
	return nil
}
