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

func (c *completionCommand) Run(con *ui.Console) (err error) {
	lines := []string{completionScripts[c.Shell]}
	if typed := c.Words.command(); len(typed) > 0 {
		current := typed[len(typed)-1]
		lines = slices.DeleteFunc(candidates(typed[:len(typed)-1], current), func(word string) bool { return !strings.HasPrefix(word, current) })
	}
	for i := 0; i < len(lines) && err == nil; i++ {
		_, err = fmt.Fprintln(con.Out, lines[i])
	}
	return err
}

func candidates(before []string, current string) (words []string) {
	parser := newParser("")
	traced, err := kong.Trace(parser, before)
	if err != nil {
		return nil
	}
	node := traced.Selected()
	if node == nil {
		node = parser.Model.Node
	}
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if len(before) > 0 && before[len(before)-1] == "--"+flag.Name && !flag.IsBool() {
			return enumValues(flag.Value)
		}
		words = append(words, "--"+flag.Name)
	}
	switch {
	case slices.ContainsFunc(traced.Path, func(p *kong.Path) bool { return p.Positional != nil && p.Positional.Passthrough }):
		return nil // the rest belongs to the user's command
	case strings.HasPrefix(current, "-"):
		return words
	case node.Name == "lab":
		return lab.Names()
	case len(node.Positional) > 0:
		return enumValues(node.Positional[0])
	}
	words = nil
	for _, child := range node.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	return words
}

func enumValues(value *kong.Value) []string {
	return strings.FieldsFunc(value.Enum, func(r rune) bool { return r == ',' })
}
