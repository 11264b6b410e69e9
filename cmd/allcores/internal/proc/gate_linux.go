package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Linux starts a child's peak memory from that of the program that forked it, so every small child would seem as
// large as allcores. So a shell, which is tiny, does the forking. Its child kills it and is adopted by allcores,
// tells its number, and waits at a gate until the clock starts.
const gateScript = `(read -r allcores_pid allcores_rest </proc/self/stat; kill -9 $$; echo $allcores_pid >&3
read -r allcores_rest <&3 && exec "$@" 3>&-); exit`

const gateShell = "/bin/sh"

// A gated process has not begun its command yet, unless the gate is nil.
type gated struct {
	process *process
	gate    *os.File
}

func startGated(ctx context.Context, cmd *Command) (*gated, error) {
	// A shell drops the variables whose names it could not have set.
	if unix.Access(gateShell, unix.X_OK) == nil && !slices.ContainsFunc(cmd.Env, hasOddName) {
		if g, err := startAtGate(cmd); err == nil {
			return g, nil
		}
	}
	p, err := startPatiently(ctx, cmd)
	return &gated{process: p}, err
}

func hasOddName(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return name == "" || name[0] <= '9' || strings.Trim(name, "_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz") != ""
}

func startAtGate(cmd *Command) (*gated, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	defer unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) //nolint:errcheck // it has just worked
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	g := &gated{gate: os.NewFile(uintptr(ends[0]), "gate")}
	shell := *cmd
	shell.Path, shell.Args = gateShell, slices.Concat([]string{"sh", "-c", gateScript, "allcores"}, cmd.Args)
	g.process, err = start(&shell, uintptr(ends[1]))
	closeAll(&ends[1])
	if err != nil {
		return nil, errors.Join(err, g.gate.Close())
	}
	p := g.process
	p.reap()
	closeAll(&p.exit)
	if _, err := fmt.Fscanln(g.gate, &p.pid); err != nil {
		p.close()
		return nil, errors.Join(err, g.gate.Close())
	}
	if exit, err := unix.PidfdOpen(p.pid, 0); err == nil {
		p.exit = exit
	}
	return g, nil
}

func (g *gated) run(ctx context.Context, cmd *Command) Result {
	if g.gate != nil {
		g.process.start = time.Now()
		_, _ = g.gate.WriteString("\n") // if the process has gone, its result says so
		_ = g.gate.Close()
		return supervise(ctx, cmd, g.process)
	}
	result := supervise(ctx, cmd, g.process)
	var own syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &own) != nil || result.PeakMemory <= peakMemory(&own) {
		result.PeakMemory = 0
	}
	return result
}
