package template_test

import (
	"slices"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

func TestOnlyAPlainLineDoesWithoutAShell(t *testing.T) {
	words, ok := template.PlainWords(`cc -D'A B' "x*y" a\ b {} {.}.o ''`)
	if want := []string{"cc", "-DA B", "x*y", "a b", "{}", "{.}.o", ""}; !ok || !slices.Equal(words, want) {
		t.Errorf("the words are %q", words)
	}
	for _, line := range []string{
		"", "a | b", "a; b", "a >f", "a &", "! a", "X=1 a", "a *", "a ~", "a $X", `a "$(b)"`, "a {1,2}", "cd x", "a 'b",
	} {
		if words, ok := template.PlainWords(line); ok {
			t.Errorf("%q would run as %q", line, words)
		}
	}
}

func FuzzSplitWords(f *testing.F) {
	f.Add(`a "b\"" c\ d`, "it's")
	f.Fuzz(func(t *testing.T, first, second string) {
		_, _ = template.SplitWords(first) // It must not panic.
		words, err := template.SplitWords(text.SingleQuote(first) + " " + text.SingleQuote(second))
		if err != nil || !slices.Equal(words, []string{first, second}) {
			t.Errorf("the words are %q, with %v", words, err)
		}
	})
}
