package ui

import (
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/forkserver"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const asItLoads = ", before its own code starts, "

var unfitTexts = map[forkserver.Reason]string{
	forkserver.OtherSystem:   " runs on a system other than Linux on amd64 or arm64",
	forkserver.NotNative:     " is not a readable binary for this machine",
	forkserver.Script:        " is a script",
	forkserver.Static:        " is linked statically, and so loads at once",
	forkserver.Privileged:    " is setuid or setgid, or has capabilities",
	forkserver.NoGlibc:       " does not use the GNU C library",
	forkserver.PtraceDenied:  " cannot be held, since ptrace is denied here",
	forkserver.KernelRefused: " cannot be held or forked",
	forkserver.EndedEarly:    " ends before its own code starts",
	forkserver.TooSlow:       " takes more than 10 s to load",
	forkserver.Printed:       asItLoads + "prints something",
	forkserver.ReadStdin:     asItLoads + "looks at its stdin",
	forkserver.ReadArgument:  asItLoads + "reads its arguments, or crashes",
	forkserver.StartsOthers:  asItLoads + "starts threads or processes",
	forkserver.ChangesFiles:  asItLoads + "writes files",
	forkserver.HasTimers:     asItLoads + "sets a timer",
	forkserver.HasFiles:      asItLoads + "leaves a file open or closed",
	forkserver.SharesMemory:  asItLoads + "maps memory that its jobs would share",
	forkserver.HasOtherState: asItLoads + "does something that a fork may not pass on",
	forkserver.KeepsChanging: ", or its file, is another for each job",
	forkserver.InBatches:     " starts only once for many inputs under -X",
}

// NoteUnfit says why --warm has no effect.
func (c *Console) NoteUnfit(program string, why forkserver.Unfit) {
	reason := text.Safe(program) + unfitTexts[why.Reason]
	if why.Cause != nil {
		reason += " (" + why.Cause.Error() + ")"
	}
	c.Notef("--warm starts fresh processes, because %s", reason)
}

// NoteLoadTime suggests --warm if loading the program takes a large part of a job's time.
func (c *Console) NoteLoadTime(program string, load, meanJob time.Duration) {
	// A fork has costs too, so a short load leaves nothing to gain.
	const leastLoad, leastPart = 5 * time.Millisecond, 4
	if load >= leastLoad && leastPart*load >= meanJob {
		c.Notef("%s takes %s to load, and a job %s on average: --warm loads it only once for each slot",
			text.Safe(program), text.Duration(load), text.Duration(meanJob))
	}
}
