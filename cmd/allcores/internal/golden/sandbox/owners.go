package sandbox

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
)

// assignOutputs gives each path that --output names to its one input.
func assignOutputs(outputs suite.Paths, inputs []string) (*suite.Owners, error) {
	if outputs == nil {
		return suite.NewOwners(nil), nil
	}
	owners := suite.NewOwners(inputs)
	for i, input := range inputs {
		for _, output := range outputs.Of(input) {
			if other := owners.Give(output, i); other != "" {
				return nil, fmt.Errorf("%s and %s have the same output, %s: "+
					"name it after the whole path, as in --output '{}.out'", other, input, output)
			}
			if output == "." || !filepath.IsLocal(output) {
				return nil, fmt.Errorf("the output of %s, %s, is not inside the directory of the inputs", input, output)
			}
		}
	}
	for _, input := range inputs {
		// An input may be its own output, for a tool that edits in place.
		if owner, output := owners.Find(input); owner != "" && (owner != input || output != input) {
			return nil, fmt.Errorf("%s is an input, and also an output of %s: "+
				"leave it out with --exclude or --include", input, owner)
		}
		for _, output := range outputs.Of(input) {
			if owner, outer := owners.Find(path.Dir(output)); owner != "" {
				return nil, fmt.Errorf("%s, the output of %s, lies inside %s, the output of %s",
					output, input, outer, owner)
			}
		}
	}
	return owners, nil
}

// DeclaredOwners returns the inputs that --output gives each path to.
func (s *Sandbox) DeclaredOwners() (*suite.Owners, error) { return assignOutputs(s.outputs, s.Inputs) }

// CheckOutputsWritten refuses an --output that no job has written, which is likely a mistake.
func (s *Sandbox) CheckOutputsWritten(runs []Run) error {
	for i, written := range s.Settings.Outputs {
		output := s.outputs[i : i+1]
		wrote := func(run Run) bool {
			own := output.Of(string(run.Input))
			return slices.ContainsFunc(run.Files, func(file suite.File) bool {
				return suite.Covers(own, string(file.Path))
			})
		}
		if !slices.ContainsFunc(runs, wrote) {
			return fmt.Errorf("no job wrote its --output %s, such as %s for %s",
				written, output.Of(s.Inputs[0])[0], s.Inputs[0])
		}
	}
	return nil
}
