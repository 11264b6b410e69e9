package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/allcores/allcores/cmd/allcores/internal/lab"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	// The scripts call back with the words up to the cursor, and complete file names if nothing is printed.
	Words words `arg:"" optional:"" passthrough:"" hidden:""`
}

func (*completionCommand) Help() string {
	return `Examples:

  source <(allcores completion bash)    # in ~/.bashrc
  source <(allcores completion zsh)     # in ~/.zshrc, after compinit
  allcores completion fish | source     # in ~/.config/fish/config.fish`
}

var completionScripts = map[string]string{
	"bash": `_allcores() {
  COMPREPLY=($(allcores completion bash -- "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _allcores allcores`,
	"zsh": `_allcores() {
  local -a found=(${(f)"$(allcores completion zsh -- "${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _allcores allcores`,
	"fish": `function __allcores_complete
  set -l current (commandline -ct)
  set -l found (allcores completion fish -- (commandline -opc)[2..] "$current")
  if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$current"; end
end
complete -c allcores -f -a '(__allcores_complete)'`,
}

func (c *completionCommand) Run(con *ui.Console) error {
	typed := c.Words.command()
	if len(typed) == 0 {
		_, err := fmt.Fprintln(con.Out, completionScripts[c.Shell])
		return err
	}
	before, current := typed[:len(typed)-1], typed[len(typed)-1]
	for _, word := range candidates(before, current) {
		if !strings.HasPrefix(word, current) {
			continue
		}
		if _, err := fmt.Fprintln(con.Out, word); err != nil {
			return err
		}
	}
	return nil
}

func candidates(before []string, current string) []string {
	parser := newParser("")
	traced, err := kong.Trace(parser, before)
	if err != nil {
		return nil
	}
	node := traced.Selected()
	if node == nil {
		node = parser.Model.Node
	}
	var flags []string
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if len(before) > 0 && before[len(before)-1] == "--"+flag.Name && !flag.IsBool() {
			return enumValues(flag.Value)
		}
		flags = append(flags, "--"+flag.Name)
	}
	isInCommand := func(step *kong.Path) bool { return step.Positional != nil && step.Positional.Passthrough }
	switch {
	case slices.ContainsFunc(traced.Path, isInCommand):
		return nil // The rest belongs to the user's command.
	case strings.HasPrefix(current, "-"):
		return flags
	case node.Name == "lab":
		return lab.Names()
	case len(node.Positional) > 0:
		return enumValues(node.Positional[0])
	}
	var names []string
	for _, child := range node.Children {
		if !child.Hidden {
			names = append(names, child.Name)
		}
	}
	return names
}

func enumValues(value *kong.Value) []string {
	return strings.FieldsFunc(value.Enum, func(r rune) bool { return r == ',' })
}
