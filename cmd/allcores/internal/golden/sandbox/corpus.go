// Package sandbox runs a tool in a private copy of its inputs, and turns what each job did into an outcome.
package sandbox

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// A Tool is the command under test, and how to run it.
type Tool struct {
	Command  *template.RecordCommand
	Executor job.Executor
	Pool     *job.Pool

	Timeout   time.Duration
	MaxOutput int64
}

// ParseCommand reads the command of a Tool.
func ParseCommand(words []string, shell bool) (*template.RecordCommand, error) {
	command, err := template.NewRecordCommand(words, template.RecordOptions{Shell: shell, InTree: true})
	if err != nil {
		return nil, err
	}
	if command.UsesPosition() {
		return nil, errByPosition
	}
	return command, nil
}

// A Corpus is a tool with a tree of inputs, of which it makes sandboxes.
type Corpus struct {
	tool     Tool
	settings suite.Settings
	outputs  outputs
	masks    []*regexp.Regexp
	// localPrograms are those whose path depends on the checkout.
	localPrograms []string
	// toolStamps are from before the first job.
	toolStamps map[string]store.Stamp

	tree *input.Tree
	// temp holds an archive that came from a pipe.
	temp store.TempDir
}

// OpenCorpus checks all that it can before any work. A directory is copied without those in leaveOut. Close must
// follow.
func OpenCorpus(
	ctx context.Context,
	tool Tool,
	settings suite.Settings,
	from string,
	leaveOut ...string,
) (*Corpus, error) {
	c := &Corpus{tool: tool, settings: settings, localPrograms: localPrograms(tool.Command)}
	c.toolStamps = c.stampTool()
	var err error
	c.outputs, err = parseOutputs(settings.Outputs)
	if err != nil {
		return nil, err
	}
	c.masks, err = compileMasks(settings.Masks)
	if err != nil {
		return nil, err
	}
	if err := settings.Filter().Check(); err != nil {
		return nil, err
	}
	c.tree, err = c.openTree(ctx, from, leaveOut)
	if err != nil {
		_ = c.temp.Remove() // A later run sweeps up what is left.
		return nil, err
	}
	return c, nil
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

func (c *Corpus) openTree(ctx context.Context, from string, leaveOut []string) (*input.Tree, error) {
	if input.IsDirectory(from) {
		return input.OpenDirectory(from, leaveOut...)
	}
	if !input.IsPipe(from) {
		return input.OpenArchive(from)
	}
	saved, err := c.savePipe(ctx, from)
	if err != nil {
		return nil, err
	}
	return input.OpenArchive(saved)
}

// savePipe copies an archive that could be unpacked only once, and returns the copy's path.
func (c *Corpus) savePipe(ctx context.Context, pipe string) (string, error) {
	dir, err := c.temp.Path()
	if err != nil {
		return "", err
	}
	from := os.Stdin
	if pipe != input.Stdin {
		from, err = os.Open(pipe)
		if err != nil {
			return "", err
		}
		defer from.Close()
	}
	to, err := os.Create(filepath.Join(dir, "piped archive"))
	if err != nil {
		return "", err
	}
	defer to.Close()
	if _, err := io.Copy(to, input.Interruptible(ctx, from)); err != nil {
		return "", err
	}
	return to.Name(), to.Close()
}

// Close releases the inputs.
func (c *Corpus) Close() {
	c.tree.Close()
	_ = c.temp.Remove() // A later run sweeps up what is left.
}
