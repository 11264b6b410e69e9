package main

// This file gets the process a cgroup in which it may set a quota.

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"

	"github.com/allcores/allcores/cgroup"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// inScopeVariable marks a process that has been started anew in a systemd scope, so that it tries that only once.
const inScopeVariable = "ALLCORES_IN_SCOPE"

// PreparePlacement implements executor.Host.
func (*host) PreparePlacement(place machine.Placement) error { return preparePlacement(place) }

// isInScope reports whether inScopeVariable was set. It unsets the variable, so that jobs do not inherit it.
var isInScope = sync.OnceValue(func() bool {
	_, isMarked := os.LookupEnv(inScopeVariable)
	_ = os.Unsetenv(inScopeVariable) // It fails only for a name that is not valid.
	return isMarked
})

var checkDelegated = sync.OnceValue(machine.CheckDelegated)

// preparePlacement tries a placement. Where the user has no cgroup for a quota, as on a desktop, it asks systemd for
// one and runs this whole program again in there.
func preparePlacement(place machine.Placement) error {
	hasRestarted := isInScope()
	if err := place.OnThread(func() error { return nil }); err != nil || place.Quota == 0 {
		return err
	}
	err := tryQuota(place.Quota)
	if hasRestarted || !errors.Is(err, machine.ErrNoGroup) {
		return err
	}
	const advice = "it takes root, a delegated cgroup, or a systemd user session on cgroup v2"
	systemdRun, lookErr := exec.LookPath("systemd-run")
	own, _ := cgroup.Own("cpu")
	canDelegate := own.V2 || os.Getuid() == 0
	if lookErr != nil || !canDelegate {
		return fmt.Errorf("%w; %s", err, advice)
	}
	restartErr := restartInScope(systemdRun) // It returns only if it fails.
	return fmt.Errorf("%w; %s (systemd-run: %w)", err, advice, restartErr)
}

func tryQuota(quota float64) error {
	if err := machine.CheckQuota(quota); err != nil {
		return err
	}
	if err := checkDelegated(); err != nil {
		return err
	}
	return inQuotaGroup(quota, func(*machine.QuotaGroup) error { return nil })
}

// restartInScope returns only if it fails. systemd only delegates the group: the quota is still set and read back by
// allcores, since systemd may ignore one.
func restartInScope(systemdRun string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	scope := []string{"--scope", "--collect", "--no-ask-password", "--property=Delegate=cpu memory"}
	// The scope lies outside this process's cgroup, whose limits must not be lost.
	for _, property := range machine.InheritedProperties() {
		scope = append(scope, "--property="+property)
	}
	if os.Getuid() != 0 {
		scope = append(scope, "--user")
	}
	help, _ := exec.Command(systemdRun, "--help").Output()
	if bytes.Contains(help, []byte("--expand-environment")) {
		scope = append(scope, "--expand-environment=no")
	}
	scope = append(scope, "--", self)

	// After the exec, a refusal could no longer be explained. So a harmless command tries the scope first.
	output, err := exec.Command(systemdRun, append(scope, "--version")...).CombinedOutput()
	if refusal := bytes.TrimSpace(output); err != nil && len(refusal) > 0 {
		return errors.New(string(refusal))
	}
	if err != nil {
		return err
	}
	args := slices.Concat([]string{"systemd-run", "--quiet"}, scope, os.Args[1:])
	return syscall.Exec(systemdRun, args, append(os.Environ(), inScopeVariable+"=1"))
}
