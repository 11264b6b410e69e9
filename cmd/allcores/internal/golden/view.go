package golden

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/cause"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// A View is a script that shows the binary files of a glob as text. It has no say in a verdict or a group.
type View struct{ Glob, Script string }

// UnmarshalText reads GLOB=COMMAND.
func (v *View) UnmarshalText(written []byte) error {
	glob, script, _ := strings.Cut(string(written), "=")
	if glob == "" || strings.TrimSpace(script) == "" {
		return fmt.Errorf("%q is not GLOB=COMMAND, such as '*.o=objdump -d'", written)
	}
	*v = View{Glob: glob, Script: script}
	return input.Filter{Include: []string{glob}}.Check()
}

// MarshalText is the reverse of UnmarshalText.
func (v View) MarshalText() ([]byte, error) { return []byte(v.Glob + "=" + v.Script), nil }

// The limits of one view.
const (
	viewTimeout = time.Minute
	longestView = 16 << 20
)

// A Viewer runs views.
type Viewer struct {
	Views    []View
	Executor job.Executor
}

// Check refuses a script that cannot be parsed.
func (v Viewer) Check() error {
	for _, view := range v.Views {
		if _, err := view.command(); err != nil {
			return fmt.Errorf("--view %s: %w", view.Glob, err)
		}
	}
	return nil
}

func (v View) command() (*template.RecordCommand, error) {
	return template.NewRecordCommand([]string{v.Script}, template.RecordOptions{Shell: true, InTree: true})
}

// Compare turns a binary change into text with the first view that matches, and also returns that view's script. If no
// view applies, it returns c and an empty script.
func (v Viewer) Compare(
	ctx context.Context, results *verdict.Results, c verdict.Comparison,
) (viewed verdict.Comparison, script string, err error) {
	at := slices.IndexFunc(v.Views, func(view View) bool {
		return input.Matches([]string{view.Glob}, string(c.Part().Path))
	})
	if at < 0 || c.Content != verdict.Binary && c.Content != verdict.TooLarge || c.After == nil {
		return c, "", nil
	}
	view := v.Views[at]
	viewed = verdict.Comparison{Change: c.Change}
	viewed.Was, err = v.show(ctx, view, results.Suite.Store, c.Before)
	if err != nil {
		return c, view.Script, err
	}
	viewed.Now, err = v.show(ctx, view, results.Store, c.After)
	if err != nil {
		return c, view.Script, err
	}
	viewed.Edits = cause.Lines(viewed.Was, viewed.Now)
	return viewed, view.Script, nil
}

// show runs a view on a copy of the file. The script then cannot change the suite, and sees the same file name for both
// sides.
func (v Viewer) show(ctx context.Context, view View, from suite.Store, part *suite.Part) (string, error) {
	if part == nil || part.Size == 0 {
		return "", nil
	}
	var temp store.TempDir
	defer temp.Remove() //nolint:errcheck // A later run sweeps up what is left.
	dir, err := temp.Path()
	if err != nil {
		return "", err
	}
	name := path.Base(string(part.Path))
	if err := store.CopyFile(from.Path(*part), filepath.Join(dir, name)); err != nil {
		return "", err
	}
	command, err := view.command()
	if err != nil {
		return "", err
	}

	var shown strings.Builder
	var stderr strings.Builder
	loop := &job.Loop{
		Executor:  v.Executor,
		Build:     command.Builder(job.Spec{Dir: dir, Env: command.Env(dir), Timeout: viewTimeout, WaitForGroup: true}),
		MaxOutput: longestView,
		Listener: func(event job.Event) error {
			finished, isFinished := event.(job.Finished)
			if !isFinished {
				return nil
			}
			if _, err := finished.Stderr.WriteTo(&stderr); err != nil {
				return err
			}
			_, err := finished.Stdout.WriteTo(&shown)
			return err
		},
	}
	result, err := loop.RunOne(ctx, input.Record{Seq: 1, Fields: []string{name}})
	if err != nil || result.OK() {
		return shown.String(), err
	}
	complaint, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	return "", errors.New(strings.TrimSuffix(result.Err().Error()+": "+complaint, ": "))
}
