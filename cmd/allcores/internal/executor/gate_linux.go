//go:build !portable

package executor

// On Linux, a child's peak memory starts at the size of the program that forked it, so every small job would seem as
// large as allcores. To avoid that, a tiny shell forks the job. The shell's child kills the shell, so that allcores
// adopts the child. It then reports its pid, and waits at a "gate": it reads from a socket until the clock starts.

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

const gateShell = "/bin/sh"

// gateScript talks to allcores over descriptor 3.
const gateScript = `(read -r allcores_pid allcores_rest </proc/self/stat; kill -9 $$; echo $allcores_pid >&3
read -r allcores_rest <&3 && exec "$@" 3>&-); exit`

// A gated process has not begun its command yet, unless gate is nil.
type gated struct {
	process *process
	gate    *os.File
}

func (m Measured) startGated(ctx context.Context, spec *job.Spec) (*gated, error) {
	held := new(gated)
	args := withOddVariables(spec)
	canUseShell := unix.Access(gateShell, unix.X_OK) == nil && args != nil
	var err error
	held.process, err = m.Fresh.start(ctx, func() (*process, error) {
		if canUseShell {
			err := m.Host.AdoptOrphans(func() error { return held.startAtGate(spec, args, m.Fresh.isolation) })
			if err == nil {
				return held.process, nil
			}
		}
		return startProcess(spec, m.Fresh.isolation)
	})
	return held, err
}

// withOddVariables returns the command for the shell to run, or nil if the shell cannot pass the environment on. A
// shell drops variables whose names are not identifiers, such as bash's exported functions, so env puts those back.
func withOddVariables(spec *job.Spec) []string {
	const env = "/usr/bin/env"
	odd := slices.DeleteFunc(slices.Clone(spec.Env), func(entry string) bool { return !hasOddName(entry) })
	if len(odd) == 0 {
		return spec.Args
	}
	isMalformed := func(entry string) bool { return strings.IndexByte(entry, '=') < 1 }
	canUseEnv := unix.Access(env, unix.X_OK) == nil && !strings.Contains(spec.Args[0], "=")
	if !canUseEnv || slices.ContainsFunc(odd, isMalformed) {
		return nil
	}
	return slices.Concat([]string{env, "--"}, odd, spec.Args)
}

func hasOddName(entry string) bool {
	const nameCharacters = "_0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	name, _, _ := strings.Cut(entry, "=")
	return name == "" || name[0] <= '9' || strings.Trim(name, nameCharacters) != ""
}

func (g *gated) startAtGate(spec *job.Spec, args []string, isolation Isolation) error {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	gate := os.NewFile(uintptr(ends[0]), "gate")
	shell := *spec
	shell.Path = gateShell
	shell.Args = slices.Concat([]string{"sh", "-c", gateScript, "allcores"}, args)
	p, err := fork(&shell, isolation, uintptr(ends[1]))
	_ = unix.Close(ends[1])
	if err != nil {
		_ = gate.Close()
		return err
	}
	p.wait()
	// From here on, the job's process is the shell's child. It stays in the shell's process group.
	_, err = fmt.Fscanln(gate, &p.pid)
	if err == nil {
		err = p.watchExit()
	}
	if err != nil {
		_ = gate.Close() // The child then exits without running the command.
		p.close()
		return err
	}
	g.process = p
	g.gate = gate
	return nil
}

// release starts the clock, and lets the command begin.
func (g *gated) release() {
	if g.gate == nil {
		return
	}
	g.process.restartClock()
	// If the process has gone, its result says so.
	_, _ = g.gate.WriteString("\n")
	_ = g.gate.Close()
}

func (p *process) restartClock() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.start = time.Now()
}

// truePeak returns the job's peak memory, or 0 if the job had no gate and its peak may be inherited from allcores.
func (g *gated) truePeak(peak int64) int64 {
	if g.gate != nil {
		return peak
	}
	var own syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &own); err != nil || peak <= peakMemory(&own) {
		return 0
	}
	return peak
}
