// Package testenv lets a test skip when the machine lacks what it needs, and makes that a failure in CI.
package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

// strictVariable is set by .ci/run, which installs everything.
const strictVariable = "ALLCORES_TEST_STRICT"

// Strict reports whether the machine is meant to have everything.
func Strict() bool { return os.Getenv(strictVariable) != "" }

// Lacks ends a test that cannot run here.
func Lacks(t testing.TB, format string, args ...any) {
	t.Helper()
	reason := "needs " + fmt.Sprintf(format, args...)
	if Strict() {
		t.Fatalf("%s, and %s is set", reason, strictVariable)
	}
	t.Skip(reason)
}

// Tools requires programs on the PATH.
func Tools(t testing.TB, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil {
			Lacks(t, "%s", name)
		}
	}
}

// Root requires the test to run as root.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lacks(t, "root")
	}
}

// Linux requires Linux.
func Linux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		Lacks(t, "Linux")
	}
}

// CPUs requires at least n allowed CPUs.
func CPUs(t testing.TB, n int) {
	t.Helper()
	if runtime.NumCPU() < n {
		Lacks(t, "%d CPUs", n)
	}
}
