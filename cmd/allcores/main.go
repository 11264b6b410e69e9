// Command allcores runs work on every core that it really has, and finds the setting that runs it fastest.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A subcommand is a struct whose fields are flags, with the methods Help, for examples, and Run. Run may take the
// console, the parser's context, and the host together with its context.
type subcommand struct {
	name, summary string
	newFlags      func() kong.HelpProvider
}

// newFlags makes the flags of a subcommand only when they are needed.
func newFlags[T any, P interface {
	*T
	kong.HelpProvider
}]() kong.HelpProvider {
	return P(new(T))
}

var subcommands = []subcommand{
	{"run", "Run a command over many inputs.", newFlags[runCommand]},
	{"golden", "Record a tool's output, and check later builds against it.", newFlags[goldenCommand]},
	{"compare", "Find out whether one command is faster than another, and has the same output.", newFlags[compareCommand]},
	{"tune", "Find the setting under which a command is fastest.", newFlags[tuneCommand]},
	{"report", "Show, export or compare saved results.", newFlags[reportCommand]},
	{"cpus", "Show how much CPU this process really has.", newFlags[cpusCommand]},
	{"exec", "Run a program pinned, niced or under a quota, with thread counts that fit.", newFlags[execCommand]},
	{"lab", "Answer classic questions about concurrency for this machine.", newFlags[labCommand]},
	{"work", "Run one of the lab's workloads once.", newFlags[workCommand]},
	{"completion", "Print the completion script for a shell.", newFlags[completionCommand]},
	{"man", "Write the man pages into a directory.", newFlags[manCommand]},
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
	os.Exit(statusFor(con, dispatch(con, os.Args[1:])))
}

// statusFor returns the program's exit status, and prints the error if that has not been reported.
func statusFor(con *ui.Console, err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if interrupt, ok := errors.AsType[job.Interrupt](err); ok {
		return 128 + int(interrupt.Signal)
	}
	if errors.Is(err, syscall.EPIPE) {
		return 128 + int(syscall.SIGPIPE)
	}
	con.Error(err)
	return 2
}

func dispatch(con *ui.Console, args []string) error {
	isJanitor, err := runIfJanitor(args)
	if isJanitor {
		return err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	} else if args[0] == "help" {
		args = append(args[1:], "--help")
	}
	parsed, err := newParser(args[0]).Parse(args)
	if err != nil {
		dropResultsOfMistypedCheck(args)
		return usageError(args, err)
	}

	if err := checkFlagsAfterScript(parsed); err != nil {
		return err
	}

	// The host changes the process, so it is made only for a subcommand that asks for it.
	var h *host
	getHost := func() *host {
		if h == nil {
			h = newHost()
		}
		return h
	}
	if err := parsed.BindToProvider(getHost); err != nil {
		return err
	}
	if err := parsed.BindToProvider(func() context.Context { return getHost().ctx }); err != nil {
		return err
	}
	err = parsed.Run(con)
	if h != nil && h.ctx.Err() != nil {
		return context.Cause(h.ctx) // The signal is the reason for any other error.
	}
	return err
}

// newParser returns a parser for the named subcommand alone, since reading the flags of all would double the start-up
// time. If there is no such subcommand, the parser has all of them.
func newParser(name string) *kong.Kong {
	known := subcommands
	if name == "--version" {
		known = nil
	}
	for i, s := range subcommands {
		if s.name == name {
			known = subcommands[i : i+1]
		}
	}
	var all []kong.Option
	for _, s := range known {
		all = append(all, kong.DynamicCommand(s.name, s.summary, "", s.newFlags()))
	}
	var top struct {
		Version kong.VersionFlag `help:"Show the version."`
	}
	return kong.Must(&top, append(all,
		kong.Name("allcores"),
		kong.Vars{"version": "allcores " + version()},
		kong.Description("Runs work on every core that a program really has, "+
			"and finds the setting that runs it fastest. To begin, try: allcores lab primes"),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 100}),
		kong.Help(printHelp),
		kong.WithHyphenPrefixedParameters(true),
		kong.KindMapper(reflect.String, kong.MapperFunc(exactString)),
	)...)
}

// printHelp prints kong's help, with a custom usage line for a subcommand that takes a command.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	node := ctx.Selected()
	if node == nil || !takesCommand(node) {
		return kong.DefaultHelpPrinter(options, ctx)
	}
	if _, err := fmt.Fprintln(ctx.Stdout, "Usage:", synopsis(node)); err != nil {
		return err
	}
	options.NoAppSummary = true
	return kong.DefaultHelpPrinter(options, ctx)
}

func takesCommand(node *kong.Node) bool {
	return len(node.Positional) > 0 && node.Positional[len(node.Positional)-1].Name == "command"
}

// synopsis returns a usage line. It puts the flags before the command, since any later flags belong to the command.
func synopsis(node *kong.Node) string {
	if !takesCommand(node) {
		return "allcores " + strings.TrimSpace(node.Summary())
	}
	return node.FullPath() + strings.Repeat(" <suite>", len(node.Positional)-1) + " [flags] [--] <command>..."
}

// exactString decodes a string flag byte for byte. kong's default goes through JSON, which replaces invalid UTF-8.
func exactString(ctx *kong.DecodeContext, target reflect.Value) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("its value is missing")
	}
	target.SetString(token.String())
	return nil
}

func usageError(args []string, err error) error {
	// The parser has no type for this error. It may add ", did you mean ...".
	flag, isUnknown := strings.CutPrefix(err.Error(), "unknown flag ")
	flag, _, _ = strings.Cut(flag, ",")
	if answer := answerToFamiliar(flag); isUnknown && args[0] == "run" && answer != "" {
		return fmt.Errorf("there is no %s: %s", flag, answer)
	}
	parseErr, ok := errors.AsType[*kong.ParseError](err)
	if ok && parseErr.Context != nil && parseErr.Context.Selected() != nil {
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
