// Command allcores runs work on every core that it really has, and finds the setting that runs it fastest.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A subcommand is a struct whose fields are flags, with the methods Help, for examples, and Run.
type subcommand struct {
	name, summary string
	new           func() kong.HelpProvider
}

func fresh[T any, P interface {
	*T
	kong.HelpProvider
}]() kong.HelpProvider {
	return P(new(T))
}

var subcommands = []subcommand{
	{"run", "Run a command over many inputs.", fresh[runCommand]},
	{"golden", "Record a tool's output, and check later builds against it.", fresh[goldenCommand]},
	{"tune", "Find the setting under which a command is fastest.", fresh[tuneCommand]},
	{"report", "Show or export the results of tune or lab.", fresh[reportCommand]},
	{"cpus", "Show how much CPU this process really has.", fresh[cpusCommand]},
	{"exec", "Run a program pinned, niced or under a quota, with thread counts that fit.", fresh[execCommand]},
	{"lab", "Answer classic questions about concurrency for this machine.", fresh[labCommand]},
	{"work", "Run one of the lab's workloads once.", fresh[workCommand]},
	{"completion", "Print the completion script for a shell.", fresh[completionCommand]},
}

// errFailed means that a job, a check or every setting failed, and that this has been reported.
var errFailed = exitStatus(1)

// An exitStatus ends the program without a message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit ", int(s)) }

func failedUnless(ok bool) error {
	if ok {
		return nil
	}
	return errFailed
}

func main() {
	con := ui.New(os.Stdout, os.Stderr)
	err := dispatch(con, os.Args[1:])
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if signalled, ok := errors.AsType[proc.Signalled](err); ok {
		os.Exit(128 + int(signalled.Signal))
	}
	if errors.Is(err, syscall.EPIPE) {
		os.Exit(128 + int(syscall.SIGPIPE))
	}
	if err != nil {
		con.Notef("%s", strings.TrimPrefix(err.Error(), "allcores: ")) // the library's errors say so too
		os.Exit(2)
	}
}

func dispatch(con *ui.Console, args []string) error {
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(1, len(args)):], "--help")
	}
	parsed, err := newParser(args[0]).Parse(args)
	if err != nil {
		return usageError(args, err)
	}
	stop := new(interruption)
	if err := parsed.BindToProvider(stop.context); err != nil {
		return err
	}
	return stop.outcome(parsed.Run(con))
}

// newParser knows only the named subcommand, if that is one, since reading all flags would double the start-up time.
func newParser(name string) *kong.Kong {
	var all []kong.Option
	for _, s := range subcommands {
		option := kong.DynamicCommand(s.name, s.summary, "", s.new())
		if all = append(all, option); s.name == name {
			all = []kong.Option{option}
			break
		}
	}
	var top struct {
		Version kong.VersionFlag `help:"Show the version."`
	}
	return kong.Must(&top, append(all,
		kong.Name("allcores"), kong.Vars{"version": "allcores " + version()},
		kong.Description("Runs work on every core that it really has, and finds the setting that runs it fastest. To begin, try: allcores lab primes"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
		kong.Help(printHelp),
		kong.WithHyphenPrefixedParameters(true), kong.KindMapper(reflect.String, kong.MapperFunc(exactString)),
	)...)
}

// printHelp shows the flags before a command, since those after it are the command's own.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	node, out := ctx.Selected(), ctx.Stdout
	if node == nil || len(node.Positional) == 0 || node.Positional[len(node.Positional)-1].Name != "command" {
		return kong.DefaultHelpPrinter(options, ctx)
	}
	var help strings.Builder
	ctx.Stdout, options.NoAppSummary = &help, true
	err := kong.DefaultHelpPrinter(options, ctx)
	suite := strings.Repeat(" <suite>", len(node.Positional)-1)
	_, writeErr := fmt.Fprintf(out, "Usage: %s%s [flags] [--] <command>...\n%s", node.FullPath(), suite, help.String())
	return cmp.Or(err, writeErr)
}

// exactString keeps bytes that are not UTF-8, which the parser's own way, through JSON, replaces.
func exactString(ctx *kong.DecodeContext, target reflect.Value) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("its value is missing")
	}
	target.SetString(token.String())
	return nil
}

func usageError(args []string, err error) error {
	if flag, unknown := strings.CutPrefix(err.Error(), "unknown flag "); unknown && args[0] == "run" {
		if flag, _, _ = strings.Cut(flag, ","); familiarFlags[flag] != "" {
			return fmt.Errorf("there is no %s: %s", flag, familiarFlags[flag])
		}
	}
	if parseErr, ok := errors.AsType[*kong.ParseError](err); ok && parseErr.Context != nil && parseErr.Context.Selected() != nil {
		return fmt.Errorf("%w (see allcores %s --help)", err, parseErr.Context.Selected().Path())
	}
	return fmt.Errorf("%w (see allcores --help)", err)
}

// version is the tag or commit that Go stamps into the binary.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}
