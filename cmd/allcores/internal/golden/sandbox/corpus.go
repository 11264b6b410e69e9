// Package sandbox runs a tool in a private copy of its inputs, and turns what each job did into an outcome.
package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/mask"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// A Tool is the command under test, and how to run it.
type Tool struct {
	Command *template.RecordCommand
	// Alias, if set, replaces the program's path in the output. By default, the program's base name replaces it.
	Alias    string
	Executor job.Executor
	// Warm, if set, runs the first pass. The second pass always uses Executor, to confirm the results.
	Warm job.Executor
	Pool *job.Pool
	// Watch is trace.Watch, or another way to see which files jobs touch.
	Watch func(dir string, seesEachWrite bool) trace.Watcher

	Timeout   time.Duration
	MaxOutput int64
}

// ParseCommand reads the command of a Tool.
func ParseCommand(words []string, shell bool, settings suite.Settings) (*template.RecordCommand, error) {
	options := template.RecordOptions{Shell: shell, InTree: true, InputIsStdin: settings.Stdin == "{}"}
	command, err := template.NewRecordCommand(words, options)
	if err != nil {
		return nil, err
	}
	if command.UsesPosition() {
		return nil, suite.ErrByPosition
	}
	return command, nil
}

// A Source says where the inputs are, and what a suite makes of them.
type Source struct {
	From     string
	Settings suite.Settings
	// LeaveOut has directories that are not copied.
	LeaveOut []string
	// RecordedIn is where record was started, or "" if that is not known.
	RecordedIn string
	// KeepsCopy says that the copy of a large corpus is to be kept for the next check.
	KeepsCopy bool
}

// A Corpus is a tool with a tree of inputs, of which it makes sandboxes.
type Corpus struct {
	tool Tool
	Source
	outputs, stdin suite.Paths
	masks          []*regexp.Regexp
	// localPrograms are the programs of the command whose path depends on the checkout.
	localPrograms []string
	// toolStamps has the stamps of the tool's files from before the first job.
	toolStamps map[string]store.Stamp
	// temp holds an archive that came from a pipe.
	temp store.TempDir
}

// OpenCorpus checks all that it can before any work. Close must follow.
func OpenCorpus(ctx context.Context, tool Tool, source Source) (*Corpus, error) {
	c := &Corpus{tool: tool, Source: source, localPrograms: localPrograms(tool.Command)}
	c.toolStamps = c.stampTool()
	if err := c.parseSettings(); err != nil {
		return nil, err
	}
	if !input.IsPipe(c.From) {
		return c, nil
	}
	c.KeepsCopy = false
	var err error
	c.From, err = input.SavePipe(ctx, c.From, &c.temp)
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Corpus) parseSettings() error {
	var err error
	c.outputs, err = suite.ParsePaths("--output", c.Settings.Outputs...)
	if err != nil {
		return err
	}
	if c.Settings.Stdin != "" {
		c.stdin, err = suite.ParsePaths("--stdin", c.Settings.Stdin)
		if err != nil {
			return err
		}
	}
	c.masks, err = mask.Compile(c.Settings.Masks)
	if err != nil {
		return err
	}
	return c.Settings.CheckGlobs()
}

func localPrograms(command *template.RecordCommand) []string {
	programs := append([]string(nil), command.Relocated...)
	here, err := os.Getwd()
	first := command.Words[0]
	if err == nil && strings.HasPrefix(first, here+string(filepath.Separator)) && isFile(first) {
		programs = append(programs, first)
	}
	return programs
}

// openTree lists the inputs as they are now. The list of a large tree takes much memory, so it is not held for long.
func (c *Corpus) openTree() (*input.Tree, error) {
	if input.IsDirectory(c.From) {
		return input.OpenDirectory(c.From, c.LeaveOut...)
	}
	return input.OpenArchive(c.From)
}

// Close releases the inputs.
func (c *Corpus) Close() {
	_ = c.temp.Remove() // A later run sweeps up what is left.
}
