//go:build linux

package main

import (
	"os"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// TestWithoutLinuxFeatures runs other tests on a binary that takes the paths of macOS and the BSDs: it has no process
// descriptors, no /proc, no inotify and no cgroups of its own.
func TestWithoutLinuxFeatures(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "ps")
	d := newDesk(t)
	binary := d.path("allcores")
	build(binary, "CGO_ENABLED=0", "-tags=portable")
	self, err := os.Executable()
	d.must(err)
	d.env = append(d.env, "ALLCORES_TEST_BINARY="+binary, "PATH="+d.dir+":"+os.Getenv("PATH"), "TMPDIR="+os.TempDir())
	d.command(binary, "exec", "--cpus", "1", "true").exits(2).says("unsupported")
	for _, tests := range []string{
		// The scenarios of compare measure memory, where Linux adds the parent's to a child's unless that is worked around.
		"Scenarios/^(run_(failures|pipe|redirects|resume)|golden_(cycle|false_passes|files)|tune)$",
		"OddNames|OutputStaysWhole|LineBufferPrints|DescendantsEnd|SignalsStopJobs|OutputThatCannot|Pipe",
		"BackgroundWork|RetryDoesNot|ResumeWaits|ResumeDoesNotRepeat|APauseIsNot|LineBufferKeeps",
	} {
		p := d.command(self, "-test.run", tests)
		p.Dir = "."
		p.exits(0)
	}
}
