package main

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/dustin/go-humanize"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/executor"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// words is a command and its arguments. The parser leaves a leading "--" in it.
type words []string

func (w words) command() []string {
	if len(w) > 0 && w[0] == "--" {
		return w[1:]
	}
	return w
}

// checkFlagsAfterScript refuses "--shell 'a script' --dry-run". --shell looks like a flag with a value, but all that
// follows the script would become part of it.
func checkFlagsAfterScript(parsed *kong.Context) error {
	node := parsed.Selected()
	if node == nil || !takesCommand(node) {
		return nil
	}
	isShell := slices.ContainsFunc(parsed.Flags(), func(flag *kong.Flag) bool {
		return flag.Name == "shell" && flag.IsBool() && flag.Target.Bool()
	})
	given, _ := reflect.TypeAssert[words](node.Positional[len(node.Positional)-1].Target)
	script := given.command()
	if !isShell || len(script) == 0 || !strings.ContainsAny(script[0], " \n") {
		return nil
	}
	for _, word := range script[1:] {
		if strings.HasPrefix(word, ":::") {
			break
		}
		if isOwnFlag(parsed, word) {
			return fmt.Errorf("%s follows the script, and would become part of it: put allcores' flags before "+
				"the script, and the script's own inside its quotes", word)
		}
	}
	return nil
}

// isOwnFlag reports whether a word is one of the subcommand's long flags.
func isOwnFlag(parsed *kong.Context, word string) bool {
	name, _, _ := strings.Cut(word, "=")
	if name == "--dryrun" { // GNU parallel's spelling would do the same harm.
		return true
	}
	return slices.ContainsFunc(parsed.Flags(), func(flag *kong.Flag) bool { return name == "--"+flag.Name })
}

type quota float64

func (q *quota) UnmarshalText(text []byte) error {
	cpus, err := machine.ParseQuota(string(text))
	*q = quota(cpus)
	return err
}

type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil {
		return fmt.Errorf("%q is not a size such as 500MB", text)
	}
	*s = byteSize(min(bytes, math.MaxInt64))
	return nil
}

type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 {
		return fmt.Errorf("%q is not a time above zero with a unit, such as 30s or 5m", text)
	}
	*d = duration(parsed)
	return nil
}

// A share is written as a percentage. A bare 5 or 0.05 could mean either.
type share float64

func (s *share) UnmarshalText(text []byte) error {
	number, isPercentage := strings.CutSuffix(string(text), "%")
	percent, err := strconv.ParseFloat(number, 64)
	if !isPercentage || err != nil || !(percent > -100) || math.IsInf(percent, 0) {
		return fmt.Errorf("%q is not a percentage such as 5%%", text)
	}
	*s = share(percent / 100)
	return nil
}

type count int

func (c count) Validate() error {
	if c < 0 {
		return errors.New("it cannot be negative")
	}
	return nil
}

type placementFlags struct {
	Pin  allcores.CPUSet `help:"Use only these CPUs." placeholder:"0-3,8"`
	Nice *int            `help:"Run at this nice value, from -20 to 19." placeholder:"N"`
	CPUs quota           `help:"Run under a cgroup quota of this many CPUs." name:"cpus" placeholder:"1.5"`
}

func (f placementFlags) placement() machine.Placement {
	return machine.Placement{Pin: f.Pin, Nice: f.Nice, Quota: float64(f.CPUs)}
}

type filterFlags struct {
	Include []string `help:"Take only the files that match. A glob without a slash matches at any depth." placeholder:"GLOB" sep:"none"`
	Exclude []string `help:"Leave out the files that match. Jobs can still read them." placeholder:"GLOB" sep:"none"`
}

func (f filterFlags) filter() input.Filter { return input.Filter(f) }

// defaultMaxOutput must equal the default in the tag of jobFlags.MaxOutput.
const defaultMaxOutput = 4e9

// jobFlags say how run and golden run their jobs.
type jobFlags struct {
	Jobs      jobCount `help:"How many jobs run at once: a number, a share of the CPUs such as 50%, or auto (default: the CPU budget)." short:"j" placeholder:"N"`
	Shell     bool     `help:"Run the command as a bash script, with pipefail."`
	Warm      bool     `help:"Load the program once for each slot, and fork each job from that copy."`
	Timeout   duration `help:"End a job, and all that it started, after this time." placeholder:"30s"`
	MaxOutput byteSize `help:"End a job that prints more than this; 0 for no limit (default: 4GB)." default:"4GB" placeholder:"SIZE"`
	placementFlags
}

// warmExecutor returns the executor for --warm, or nil without that flag. The caller must call done before it gives up
// the pool.
func (f jobFlags) warmExecutor(h *host, con *ui.Console) (warm job.Executor, done func()) {
	if !f.Warm {
		return nil, func() {}
	}
	copies := executor.NewWarm(h.fresh, con.NoteUnfit)
	return copies, copies.Close
}
