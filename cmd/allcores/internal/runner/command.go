// Package runner runs a command over many inputs.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	command "github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Job is one run of the command.
type Job struct {
	// Seq is the position of its first input among all, from 1. Shards and resumed runs keep it.
	Seq int
	// Inputs has one from each group, or for a Batch several from the only group.
	Inputs []string
	Batch  bool
}

// Name is what messages call the job.
func (j Job) Name() string {
	if j.Batch && len(j.Inputs) > 1 {
		return text.Safe(j.Inputs[0]) + " and " + text.Int(len(j.Inputs)-1) + " more"
	}
	return text.Safe(strings.Join(j.Inputs, " "))
}

// A Command is what each job runs.
type Command struct {
	Words   []string
	Shell   bool
	Timeout time.Duration
	Env     []string
	Dir     string // where jobs run; inputs are then paths below it
	From    string // tells the inputs of one directory or archive from their namesakes in another

	template *command.Template
}

// forms are the ways to write an input, by what follows the group's number in a placeholder.
var forms = map[string]func(string) string{
	"":   func(input string) string { return input },
	".":  withoutExtension,
	"/":  base,
	"//": directory,
	"/.": func(input string) string { return withoutExtension(base(input)) },
}

func base(input string) string { return input[strings.LastIndexAny(input, separators)+1:] }

var separators = string(slices.Compact([]rune{'/', filepath.Separator}))

func withoutExtension(input string) string { return strings.TrimSuffix(input, path.Ext(base(input))) }

// directory does not clean the path, which would change its meaning across a symbolic link.
func directory(input string) string {
	trimmed := strings.TrimRight(input, separators)
	if dir := strings.TrimRight(strings.TrimSuffix(trimmed, base(trimmed)), separators); dir != "" {
		return dir
	}
	if strings.IndexAny(input, separators) == 0 {
		return input[:1]
	}
	return "."
}

func splitName(name string) (group, form string) {
	form = strings.TrimLeft(name, "0123456789")
	return name[:len(name)-len(form)], form
}

// Names returns the placeholders for so many groups of inputs.
func Names(groups int) command.Names {
	return func(name string) (bool, error) {
		group, form := splitName(name)
		switch n, _ := strconv.Atoi(group); {
		case name == "#" || name == "%":
			return true, nil
		case strings.Trim(form, "./#%+") != "": // such as awk's {print}
			return false, nil
		case forms[form] == nil:
			return false, errors.New("there are {} {.} {/} {//} {/.} {#} and {%}")
		case group == "" && groups > 1:
			return false, fmt.Errorf("with several groups of inputs, say which, as in {1%s}", form)
		case group != "" && (n < 1 || n > groups):
			return false, fmt.Errorf("the inputs come in %s", text.Count(groups, "group"))
		}
		return true, nil
	}
}

// Values fills placeholders for a job in a slot.
func (j Job) Values(slot int) command.Values {
	values := command.Values{Get: func(name string, item int) string {
		switch name {
		case "#":
			return strconv.Itoa(j.Seq)
		case "%":
			return strconv.Itoa(slot)
		}
		group, form := splitName(name)
		if group != "" && !j.Batch {
			n, _ := strconv.Atoi(group)
			item = n - 1
		}
		return forms[form](j.Inputs[item])
	}}
	if j.Batch {
		values.Items = len(j.Inputs)
	}
	return values
}

// Parse reads the words and finds the program. If jobs will run elsewhere, it returns the programs whose relative
// paths it made absolute.
func (c *Command) Parse(groups int, elsewhere bool) (moved []string, err error) {
	if err := command.CheckBraces(c.Words, c.Shell, groups); err != nil {
		return nil, err
	}
	each := []string{"{}"}
	if groups > 1 {
		each = nil
		for i := range groups {
			each = append(each, fmt.Sprintf("{%d}", i+1))
		}
	}
	var words []string
	for _, word := range c.Words {
		if words = append(words, word); word == "{}" {
			words = append(words[:len(words)-1], each...)
		}
	}
	if c.template, err = command.Parse(words, c.Shell, Names(groups)); err == nil && c.template.Placeholders() == nil {
		last := &words[len(words)-1]
		if c.Shell {
			if *last = strings.TrimSpace(*last); strings.TrimRight(*last, ";&|") != *last {
				return nil, errors.New("an input added after this script would be run as a command: write {} where it goes")
			}
		}
		c.template, err = command.Parse(slices.Concat(words, each), c.Shell, Names(groups))
		if err == nil && c.template.Placeholders() == nil && !strings.Contains(*last, "{}") {
			return nil, errors.New("an input added after this script would be part of its comment: write {} where it goes")
		}
	}
	if err != nil {
		return nil, err
	}
	return c.template.Resolve(elsewhere)
}

// Uses reports whether the command has a placeholder.
func (c *Command) Uses(name string) bool { return slices.Contains(c.template.Placeholders(), name) }

// Literals returns the words that are the same for every job, without the shell that Shell adds.
func (c *Command) Literals() []string {
	if c.Shell {
		return c.template.Literals()[1:]
	}
	return c.template.Literals()
}

// Args returns a job's arguments.
func (c *Command) Args(job Job, slot int) ([]string, error) {
	values := job.Values(slot)
	values.Paths = c.Dir != ""
	return c.template.Expand(values)
}

// Run runs a job once.
func (c *Command) Run(ctx context.Context, job Job, slot int, stdout, stderr io.Writer) ([]string, proc.Result) {
	args, err := c.Args(job, slot)
	if err != nil {
		return nil, proc.Failed(err)
	}
	program, err := c.template.Path(args, c.Dir)
	if err != nil {
		return args, proc.Failed(err)
	}
	return args, proc.Run(ctx, &proc.Command{Path: program, Args: args, Env: c.Env, Dir: c.Dir, Stdout: stdout, Stderr: stderr, Timeout: c.Timeout})
}

// Environ returns this process's environment, as the jobs are to get it.
func (c *Command) Environ() []string {
	if c.Shell {
		return command.WrapFunctions(os.Environ())
	}
	return os.Environ()
}
