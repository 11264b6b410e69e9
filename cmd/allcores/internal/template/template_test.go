package template_test

import (
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

func names(name string) (bool, error) {
	if name == "9" {
		return false, errors.New("too large")
	}
	return name == "", nil
}

func expand(words []string, shell bool, items ...string) ([]string, error) {
	parsed, err := template.Parse(words, shell, names)
	if err != nil {
		return nil, err
	}
	return parsed.Expand(template.Values{Items: len(items), Get: func(_ string, i int) string { return items[i] }})
}

func TestWords(t *testing.T) {
	got, err := expand(strings.Fields("tool -I{}/x {print} {{9}} {{}} ${9} {{.Id}} {}{}"), false, "{}", "b c")
	want := []string{"tool", "-I{}/x", "-Ib c/x", "{print}", "{9}", "{}", "${9}", "{{.Id}}", "{}{}", "b cb c"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := expand([]string{"tool", "{9}"}, false, "a"); err == nil {
		t.Error("an unknown placeholder was accepted")
	}
}

// scripts print the value, with what is given here around it.
var scripts = map[string][2]string{
	`printf %s {}`:                              {},
	`printf %s "{}"`:                            {},
	`printf %s '{}'`:                            {},
	`printf %s $'\t{}\t'`:                       {"\t", "\t"},
	`printf %s "a'{}'b"`:                        {"a'", "'b"},
	`printf %s \{}`:                             {},
	`printf %s "\{}" '\{}' >&2; printf %s {}`:   {},
	`printf %s ${} # {}`:                        {"$", ""},
	`printf %s "é${}"`:                          {"é$", ""},
	`x=a; printf %s $x{}`:                       {"a", ""},
	`printf %s {}>/dev/stdout`:                  {},
	`x={}; printf %s "$x"`:                      {},
	`printf %s "$(printf %s. "{}")"`:            {"", "."},
	"x=`printf %s. '{}'`; printf %s \"$x\"":     {"", "."},
	`printf %s "${unset:-{}.}"`:                 {"", "."},
	"cat <<END\n'{}'\nEND":                      {"'", "'\n"},
	`cat <<< {}`:                                {"", "\n"},
	`f() { printf %s {}; }; f other`:            {},
	`for x in {}; do printf %s "$x"; done`:      {},
	`[[ -n x{} ]] && cat <(printf %s "<{}>")`:   {"<", ">"},
	`case {} in {}) printf %s {};; esac`:        {},
	`sh -c 'printf %s "$1"' sh {}`:              {},
	`declare x={}; a=({}); printf %s "${a[0]}"`: {},
}

var hostile = []string{"a b.c", "it's", `"`, "a & b", "$(echo x)", "`echo x`", "{}", "a\nEND\nb", "\xff\xfe", `\`, "*", "2", "", "a[$(echo x)]", "\x01\x7f"}

func FuzzAValueArrivesIntact(f *testing.F) {
	for _, seed := range hostile {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if got, err := expand([]string{"tool", "{}"}, false, value); err != nil || !slices.Equal(got, []string{"tool", value}) {
			t.Errorf("%q became %q, %v", value, got, err)
		}
		if strings.Contains(value, "\x00") {
			return
		}
		testenv.Tools(t, "bash", "sh")
		check := func(words []string, shell bool, want string) {
			args, err := expand(words, shell, value)
			if err != nil {
				t.Fatalf("%s: %v", words, err)
			}
			if out, err := exec.Command(args[0], args[1:]...).Output(); err != nil || string(out) != want {
				t.Errorf("%q printed %q, %v; want %q", args, out, err, want)
			}
		}
		for script, around := range scripts {
			check([]string{script}, true, around[0]+value+around[1])
		}
		check([]string{"bash", "+e", "-O", "extglob", "-c", `printf %s {}`}, false, value)
		check([]string{"sh", "-ec", `printf %s "{}"`}, false, value)
	})
}

func TestCodePositionsTakeOnlyPlainWords(t *testing.T) {
	testenv.Tools(t, "bash")
	for _, script := range []string{
		`echo $(({} + 0))`, `[[ {} -eq 7 ]] && echo 7`, `eval "echo {}"`, `bash -c 'echo {}'`, "cat <<'END'\n{}\nEND",
		`x=0123456789; echo ${x:{}:1}`, `a[{}]=7; echo ${a[7]}`, `command eval echo {}`, `declare -i n={}; echo $n`,
	} {
		if _, err := expand([]string{script}, true, "a[$(echo x)]"); err == nil {
			t.Errorf("%s took a value that would run", script)
		}
		args, err := expand([]string{script}, true, "7")
		if err != nil {
			t.Fatal(err)
		}
		if out, _ := exec.Command(args[0], args[1:]...).Output(); string(out) != "7\n" {
			t.Errorf("%q printed %q", args, out)
		}
	}
}

func TestWordsOfAScriptAreRepeated(t *testing.T) {
	args, err := expand([]string{`wc "src/{}" x{}; sort`}, true, "a", "b")
	if want := `wc "src/"'a'"" "src/"'b'"" x'a' x'b'; sort`; err != nil || args[4] != want {
		t.Errorf("got %q, %v", args, err)
	}
	for script, fits := range map[string]bool{`f={}; echo`: false, `wc < {}`: false, `[[ -f {} ]]`: false, `a=(x{})`: true, `n=$(cat {})`: true} {
		if args, err := expand([]string{script}, true, "a", "b"); (err == nil) != fits {
			t.Errorf("%s became %q, %v", script, args, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for script := range scripts {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		args, err := expand([]string{script}, true, "x")
		if err == nil && !strings.ContainsAny(script, "{|\x00") && args[4] != script {
			t.Errorf("a script without placeholders became %q", args[4])
		}
	})
}
