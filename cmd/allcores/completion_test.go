//go:build linux

package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

func TestCompletion(t *testing.T) {
	t.Parallel()
	// Each script prints the completions of the line in $LINE. zsh completes only in a terminal, so its helpers are stood in for.
	for shell, script := range map[string]string{
		"bash": `source <(allcores completion bash); read -ra COMP_WORDS <<<"$LINE"; [[ $LINE == *' ' ]] && COMP_WORDS+=('')
			COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); $(complete -p allcores | sed 's/.*-F //; s/ .*//'); printf '%s\n' "${COMPREPLY[@]}"`,
		"zsh": `autoload -U compinit; compinit -u -D; source <(allcores completion zsh); compadd() { print -l -- ${(P)2} }; _files() { print }
			words=("${(@s/ /)LINE}"); CURRENT=$#words; $_comps[allcores]`,
		"fish": `allcores completion fish | source; printf '%s\n' (complete -C "$LINE")`,
	} {
		t.Run(shell, func(t *testing.T) {
			testenv.Tools(t, shell)
			d := newDesk(t)
			for line, want := range map[string]string{
				"allcores go": "golden\n", "allcores golden check suite --ju": "--junit\n", "allcores lab pi": "pingpong\n",
				"allcores work primes --split st": "static\n", "allcores completion ": "bash\nfish\nzsh\n", "allcores run echo --ta": "\n",
			} {
				p := d.sh(`"$@" | sort`, shell, "-c", script)
				p.Env = append(p.Env, "LINE="+line, "HOME="+d.tmp)
				p.exits(0).prints(want)
			}
		})
	}
}

func TestManPagesSayWhatHelpDoes(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "groff")
	d := newDesk(t)
	d.allcores("man", "pages").exits(0)
	pages := d.files("pages")
	if pages["allcores-golden-check.1"] == "" {
		t.Fatalf("there are %d pages, and none for golden check", len(pages))
	}
	flag := regexp.MustCompile(`--[a-z][a-z-]+`)
	for name := range pages {
		shown := d.command("groff", "-man", "-ww", "-Tutf8", "-rLL=1000n", "-P-cbou", "pages/"+name).exits(0)
		if shown.stderr.String() != "" {
			t.Errorf("%s: %s", name, &shown.stderr)
		}
		words := strings.Split(strings.TrimSuffix(name, ".1"), "-")
		for _, found := range flag.FindAllString(d.command(append(words, "--help")...).exits(0).stdout.String(), -1) {
			shown.says(found)
		}
	}
}
