package proc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/allcores/allcores/internal/cpu"
)

// inScope marks a process that Prepare has started anew, so that it tries only once.
const inScope = "ALLCORES_IN_SCOPE"

// Prepare is Check for the start of a command, before any input is read. Where the user has no cgroup for a quota,
// as on a desktop, it asks systemd for one and runs this whole program again in there.
//
// systemd only delegates the group. The quota is still set and read back here, since systemd may ignore one.
func (p Placement) Prepare() error {
	_, again := os.LookupEnv(inScope)
	err := errors.Join(os.Unsetenv(inScope), p.Check())
	if again || !errors.Is(err, cpu.ErrNoGroup) {
		return err
	}
	advice := "it takes root, a delegated cgroup, or a systemd user session on cgroup v2"
	systemdRun, lookErr := exec.LookPath("systemd-run")
	self, selfErr := os.Executable()
	if own, _ := cpu.OwnCgroup("cpu"); !own.V2 || lookErr != nil || selfErr != nil {
		return fmt.Errorf("%w; %s", err, advice)
	}
	scope := []string{"--scope", "--collect", "--no-ask-password", "--property=Delegate=cpu"}
	if os.Getuid() != 0 {
		scope = append(scope, "--user")
	}
	if help, _ := exec.Command(systemdRun, "--help").Output(); bytes.Contains(help, []byte("--expand-environment")) {
		scope = append(scope, "--expand-environment=no")
	}
	scope = append(scope, "--", self)
	if refusal, tryErr := exec.Command(systemdRun, append(scope, "--version")...).CombinedOutput(); tryErr != nil {
		return fmt.Errorf("%w; %s (systemd-run: %s)", err, advice, cmp.Or(string(bytes.TrimSpace(refusal)), tryErr.Error()))
	}
	return syscall.Exec(systemdRun, slices.Concat([]string{"systemd-run", "--quiet"}, scope, os.Args[1:]), append(os.Environ(), inScope+"=1"))
}
