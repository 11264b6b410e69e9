package cpu

import (
	"slices"
	"strings"
	"testing"
)

func TestParseSet(t *testing.T) {
	for text, want := range map[string]string{
		"0":            "0",
		"0-3,8":        "0-3,8",
		"8, 2,3,1-2\n": "1-3,8",
		"2000-2002":    "2000-2002",
	} {
		set, err := ParseSet(text)
		if err != nil || set.String() != want {
			t.Errorf("%q: got %v and the error %v, want %s", text, set, err, want)
		}
	}
}

func TestParseSetSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"3-1":           "reversed",
		"":              "not a list",
		"1,":            "not a list",
		"-1":            "not a list",
		"65536":         "not a list",
		"0-99999999999": "not a list",
	} {
		_, err := ParseSet(text)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got the error %v, want %q", text, err, want)
		}
	}
}

func FuzzParseSet(f *testing.F) {
	f.Add("0-3,8,2")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := ParseSet(text)
		if err != nil {
			return
		}
		again, err := ParseSet(set.String())
		if err != nil || !slices.Equal(again, set) || !slices.IsSorted(set) {
			t.Errorf("%v came back as %v, %v", set, again, err)
		}
	})
}
