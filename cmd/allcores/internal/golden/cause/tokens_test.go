package cause_test

import (
	"slices"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/cause"
)

func TestAnEditIsTheSameWhateverElseIsOnTheLine(t *testing.T) {
	for want, pairs := range map[cause.Edit][][2]string{
		{Was: "nil", Now: "null"}: {{"return nil\n", "return null\n"}, {"f(nil, vanilla)\n", "f(null, vanilla)\n"}},
		{Was: "1.9", Now: "1.10"}: {{"version 1.9\n", "version 1.10\n"}, {"(1.9.)", "(1.10.)"}},
		{Now: " const"}:           {{"int x\n", "const int x\n"}, {"f(char *p)\n", "f(char const *p)\n"}},
	} {
		for _, pair := range pairs {
			if got := cause.Edits(pair[0], pair[1]); len(got) != 1 || got[0].Canonical() != want {
				t.Errorf("%q gives %q, want %q", pair, got, want)
			}
		}
	}
}

func TestOnlyKnownEditsExplainAnother(t *testing.T) {
	known := []cause.Edit{{Was: "a", Now: "A"}, {Was: "b", Now: "B"}}
	isKnown := func(edit cause.Edit) bool { return slices.Contains(known, edit) }
	if parts := cause.Split(cause.Edit{Was: "b+a", Now: "B+A"}, isKnown); !slices.Equal(parts, known) {
		t.Errorf("two known edits became %q", parts)
	}
	planted := cause.Edit{Was: "b+a", Now: "B-A"}
	if parts := cause.Split(planted, isKnown); !slices.Equal(parts, []cause.Edit{planted}) {
		t.Errorf("an edit with an unknown part became %q", parts)
	}
}

// A difference that no span covers would be accepted unseen.
func FuzzTokensCoverEachDifference(f *testing.F) {
	f.Add("\tif x := f(); x != nil {\n", "    if x = f(); x <> nil {\n")
	f.Add("//\t  a\xff", "//      a\xfe")
	f.Fuzz(func(t *testing.T, was, now string) {
		rebuilt := ""
		done := 0
		for _, span := range cause.Tokens(was, now) {
			rebuilt += was[done:span.Start] + now[span.ReplStart:span.ReplEnd]
			done = span.End
		}
		if rebuilt += was[done:]; rebuilt != now {
			t.Errorf("the spans turn %q into %q, want %q", was, rebuilt, now)
		}
	})
}
