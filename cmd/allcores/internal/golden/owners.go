package golden

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/runner"
	command "github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// owners ties each path that --output names to its input.
type owners struct {
	templates []*command.Template
	byPath    map[string]string
}

var errByPosition = errors.New("{#} and {%} change with the other inputs and the order of jobs, so a suite cannot use them")

func parseOutputs(outputs []string) (*owners, error) {
	o := new(owners)
	for _, output := range outputs {
		template, err := command.Parse([]string{output}, false, runner.Names(1))
		if err == nil && slices.ContainsFunc(template.Placeholders(), func(name string) bool { return name == "#" || name == "%" }) {
			err = errByPosition
		}
		if err != nil {
			return nil, fmt.Errorf("--output %s: %w", output, err)
		}
		o.templates = append(o.templates, template)
	}
	return o, nil
}

// outputs returns an input's own paths.
func (o *owners) outputs(input string) (paths []string) {
	for _, template := range o.templates {
		words, _ := template.Expand(runner.Job{Inputs: []string{input}}.Values(0)) // only a script can fail
		paths = append(paths, path.Clean(filepath.ToSlash(words[0])))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// assign gives each output its one owner.
func (o *owners) assign(inputs []string) error {
	o.byPath = make(map[string]string, len(inputs)*len(o.templates))
	for _, input := range inputs {
		for _, output := range o.outputs(input) {
			if other, taken := o.byPath[output]; taken {
				return fmt.Errorf("%s and %s have the same output, %s: name it after the whole path, as in --output '{}.out'", other, input, output)
			}
			if output == "." || !filepath.IsLocal(output) {
				return fmt.Errorf("the output of %s, %s, is not inside the directory of the inputs", input, output)
			}
			o.byPath[output] = input
		}
	}
	for _, input := range inputs {
		if owner, output := o.owner(input); owner != "" && (owner != input || output != input) {
			return fmt.Errorf("%s is an input, and also an output of %s: leave it out with --exclude or --include", input, owner)
		}
		for _, output := range o.outputs(input) {
			if owner, outer := o.owner(path.Dir(output)); owner != "" {
				return fmt.Errorf("%s, the output of %s, lies inside %s, the output of %s", output, input, outer, owner)
			}
		}
	}
	return nil
}

// owner returns the input whose output is a path or holds it, and that output.
func (o *owners) owner(name string) (input, output string) {
	for output = name; output != "." && len(o.byPath) > 0; output = path.Dir(output) {
		if input = o.byPath[output]; input != "" {
			return input, output
		}
	}
	return "", ""
}

// suggestOutput returns the flag that would tie the first of some files to an input.
func suggestOutput(inputs []string, files []File) string {
	for _, form := range []string{"{}", "{.}", "{/}", "{/.}"} {
		named, _ := parseOutputs([]string{form})
		for _, input := range inputs {
			stem := named.outputs(input)[0]
			for _, file := range files[:min(len(files), 3)] {
				before, after, found := strings.Cut("/"+string(file.Path), "/"+stem)
				if found && (after == "" || after[0] == '.') {
					return "--output " + text.ShellLine((before + "/")[1:]+form+after)
				}
			}
		}
	}
	return "an --output such as '{.}.o'"
}
