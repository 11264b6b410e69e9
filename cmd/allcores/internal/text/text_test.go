package text_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

func TestFormats(t *testing.T) {
	for want, got := range map[string]string{
		`é "a"\x1b[2J\r\xff\u202e`: text.Safe("é \"a\"\x1b[2J\r\xff\u202e"),
		`a 'b c' '' $'d\n'`:        text.ShellLine("a", "b c", "", "d\n"),
		"1.00 s":                   text.Seconds(0.99999),
		"12.3 µs":                  text.Seconds(12.34e-6),
		"0 s":                      text.Seconds(0),
		"3m20s":                    text.Duration(200 * time.Second),
		"-12,346":                  text.Number(-12345.6),
		"1,500 jobs":               text.Count(1500, "job"),
		"a, b and 2 more":          text.List([]string{"a", "b", "c", "d"}, 2),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzTextSurvives(f *testing.F) {
	for _, seed := range []string{"", "it's $(x) \\", "\xff\n1", "é\t", "{}", "~", "=a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		var back text.Exact
		if data, err := json.Marshal(text.Exact(s)); err != nil || json.Unmarshal(data, &back) != nil || string(back) != s {
			t.Errorf("%q came back from JSON as %q", s, back)
		}
		if strings.Contains(s, "\x00") {
			return
		}
		testenv.Tools(t, "bash")
		if out, err := exec.Command("bash", "-c", text.ShellLine("printf", "%s", s)).Output(); err != nil || string(out) != s {
			t.Errorf("%q came back from bash as %q, %v", s, out, err)
		}
	})
}
