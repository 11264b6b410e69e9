package sandbox

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

var errByPosition = errors.New("{#} and {%} change with the other inputs and the order of jobs, " +
	"so a suite cannot use them")

// outputs are the templates of --output.
type outputs []template.Path

func parseOutputs(written []string) (outputs, error) {
	var parsed outputs
	for _, output := range written {
		one, err := template.ParsePath(output)
		if err != nil {
			return nil, fmt.Errorf("--output %s: %w", output, err)
		}
		if one.UsesPosition() {
			return nil, fmt.Errorf("--output %s: %w", output, errByPosition)
		}
		parsed = append(parsed, one)
	}
	return parsed, nil
}

func outputPath(output template.Path, input string) string {
	return path.Clean(filepath.ToSlash(output.For(input)))
}

// of returns an input's own paths, in order.
func (o outputs) of(input string) []string {
	var paths []string
	for _, output := range o {
		paths = append(paths, outputPath(output, input))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// owners maps each path that --output names to its one input.
type owners map[string]string

func (o outputs) assign(inputs []string) (owners, error) {
	assigned := make(owners, len(inputs)*len(o))
	for _, input := range inputs {
		for _, output := range o.of(input) {
			if other, isTaken := assigned[output]; isTaken {
				return nil, fmt.Errorf("%s and %s have the same output, %s: "+
					"name it after the whole path, as in --output '{}.out'", other, input, output)
			}
			if output == "." || !filepath.IsLocal(output) {
				return nil, fmt.Errorf("the output of %s, %s, is not inside the directory of the inputs", input, output)
			}
			assigned[output] = input
		}
	}
	for _, input := range inputs {
		// An input may be its own output, for a tool that edits in place.
		if owner, _ := assigned.find(input); owner != "" && !assigned.editsItself(input) {
			return nil, fmt.Errorf("%s is an input, and also an output of %s: "+
				"leave it out with --exclude or --include", input, owner)
		}
		for _, output := range o.of(input) {
			if owner, outer := assigned.find(path.Dir(output)); owner != "" {
				return nil, fmt.Errorf(
					"%s, the output of %s, lies inside %s, the output of %s",
					output,
					input,
					outer,
					owner,
				)
			}
		}
	}
	return assigned, nil
}

// find returns the input whose output is a path or holds it, and that output. Both are "" if there is none.
func (o owners) find(name string) (input, output string) {
	for output = name; output != "." && len(o) > 0; output = path.Dir(output) {
		if input = o[output]; input != "" {
			return input, output
		}
	}
	return "", ""
}

func (o owners) editsItself(name string) bool { return o[name] == name }

// CheckOutputsWritten refuses an --output that no job has written, which is likely a mistake.
func (s *Sandbox) CheckOutputsWritten(runs []Run) error {
	for i, output := range s.outputs {
		wrote := func(run Run) bool {
			own := outputPath(output, string(run.Input))
			return slices.ContainsFunc(run.Files, func(file suite.File) bool {
				return strings.HasPrefix(string(file.Path)+"/", own+"/")
			})
		}
		if !slices.ContainsFunc(runs, wrote) {
			return fmt.Errorf("no job wrote its --output %s, such as %s for %s",
				s.settings.Outputs[i], outputPath(output, s.Inputs[0]), s.Inputs[0])
		}
	}
	return nil
}

// SuggestOutput returns the flag that would tie one of the first files to an input.
func SuggestOutput(inputs []string, files []suite.File) string {
	for _, form := range []string{"{}", "{.}", "{/}", "{/.}"} {
		parsed, _ := template.ParsePath(form) // These are valid.
		for _, input := range inputs {
			stem := outputPath(parsed, input)
			for _, file := range files[:min(len(files), 3)] {
				dir, extension, found := strings.Cut("/"+string(file.Path), "/"+stem)
				if found && (extension == "" || extension[0] == '.') {
					return "--output " + text.ShellLine(strings.TrimPrefix(dir+"/", "/")+form+extension)
				}
			}
		}
	}
	return "an --output such as '{.}.o'"
}
