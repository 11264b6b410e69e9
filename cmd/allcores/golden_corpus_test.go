//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// failing returns the inputs that are not the same in the output of --json.
func (p *process) failing() []string {
	p.desk.Helper()
	var names []string
	for _, result := range p.verdicts() {
		if result.Verdict != verdict.Same {
			names = append(names, string(result.Input))
		}
	}
	return names
}

func TestTwoEditsOfAFormatterAreTwoGroups(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	goroot := strings.TrimSpace(d.command("go", "env", "GOROOT").exits(0).stdout.String())
	d.write("format", "#!/bin/sh\n'"+goroot+"/bin/gofmt' \"$1\" | sed \"$EDITS\"\n")
	d.allcores("golden", "record", "s", "--from", goroot+"/src/go", "--include", "*.go", "--exclude", "**/testdata/**",
		"./format").exits(0)

	d.env = append(d.env, `EDITS=s/\bnil\b/null/g; s/\t/    /g`)
	d.allcores("golden", "check", "s").exits(1).says(`; 2 groups of`, `"nil" becomes "null"`, `"\\t" becomes "    "`)

	// The third edit is in one file, right beside one of the others.
	d.write("planted", `#!/bin/sh
test $1 != ast/walk.go || EDITS="s/== nil/<= nil/; $EDITS"
exec "$(dirname "$0")/format" $1`)
	d.allcores("golden", "check", "s", "./planted").exits(1).says(`; 3 groups of`)

	d.allcores("golden", "accept", "s", "--group", "1").exits(0)
	for name, stored := range d.files("s/recorded/stdout") {
		source, err := os.ReadFile(filepath.Join(goroot, "src", "go", name))
		d.must(err)
		waits := regexp.MustCompile(`\bnil\b`).Match(source)
		if isOld := stored == string(source); isOld != waits && strings.Contains(string(source), "\t") {
			t.Errorf("%s waits for the second group: %t, and has its old record: %t", name, waits, isOld)
		}
	}
	d.allcores("golden", "accept", "s", "--group", "2").exits(0)
	if left := d.allcores("golden", "check", "s", "--json").exits(1).failing(); !slices.Equal(left, []string{"ast/walk.go"}) {
		t.Errorf("after two groups were accepted, %q differ", left)
	}
}

// Each change keeps the file's size and time, and is to a file that the checked input only reads.
func TestAKeptCopyIsNeverStale(t *testing.T) {
	for _, from := range []string{"in", "in.tar"} {
		t.Run(from, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			for i := range 500 {
				d.write(fmt.Sprint("in/other/", i), "")
			}
			d.write("in/a.c", "a\n")
			d.write("in/x.h", "1\n")
			change := func(script string) {
				d.sh(script + "; touch -t 200101010000 in/*; tar -C in -cf in.tar .; touch -r in/a.c in.tar").exits(0)
			}
			check := func(status int, script string) {
				t.Helper()
				d.allcores("golden", "check", "s", "--only", "a.c", "--shell", "cat {} *.h; "+script).exits(status)
			}
			change(":")
			d.allcores("golden", "record", "s", "--from", from, "--include", "*.c", "--shell", "cat {} *.h").exits(0)
			check(0, ":")
			kept := func() string {
				paths, _ := filepath.Glob(d.tmp + "/allcores-kept-*/in") // The pattern is valid.
				if len(paths) != 1 {
					t.Fatalf("the kept copies are %q", paths)
				}
				return paths[0]
			}
			inode := func() string { return d.command("stat", "-c", "%i %z", kept()+"/x.h").exits(0).stdout.String() }
			// A file that has only just changed is not trusted, since it may change again within the same tick.
			d.await("the copy is used again", func() bool {
				before := inode()
				check(0, ":")
				return inode() == before
			})

			for _, damage := range []string{"echo 2 >x.h; touch -r a.c x.h", "rm x.h", "echo >y.h"} {
				check(1, damage)
				check(0, ":")
				d.sh(`cd "$1"; `+damage, kept()).exits(0)
				check(0, ":")
			}
			for _, edit := range []string{"echo 2 >in/x.h", "rm in/x.h", "echo >in/y.h"} {
				change(edit)
				check(1, ":")
				change("rm -f in/y.h; echo 1 >in/x.h")
				check(0, ":")
			}

			longAgo := time.Now().Add(-48 * time.Hour)
			d.must(os.Chtimes(filepath.Dir(kept()), longAgo, longAgo))
			d.allcores("golden", "check", "s").exits(0)
			d.leftNoScratch()
		})
	}
}

func TestGoldenPageLoadsOffline(t *testing.T) {
	testenv.Tools(t, "chromium")
	d := newDesk(t)
	const markup = "<img src=x onerror=document.title='ran'>"
	d.write("in/"+markup, "old "+strings.Repeat("long", 100)+markup+"\n")
	d.write("in/crash", "old\n")
	d.allcores("golden", "record", "s", "--from", "in", "cat").exits(0)
	const tool = `test {} != crash || { echo "assertion failed" >&2; kill -ABRT $$; }; sed s/old/new/ {}`
	d.allcores("golden", "check", "s", "--html", "r.html", "--shell", tool).exits(1)
	page := d.browse("r.html")
	crash, edit := strings.Index(page.Text, "assertion failed"), strings.Index(page.Text, `"old" becomes "new"`)
	markupIsText := page.Title != "ran" && strings.Contains(page.Text, "long"+markup)
	if !markupIsText || crash < 0 || edit < crash || page.Foreign != 0 || page.Overflow > 0 {
		t.Errorf("the browser shows %+v", page)
	}
}
