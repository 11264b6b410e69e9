//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// sourceRoot is the checkout.
var sourceRoot, _ = filepath.Abs("../..")

type block struct{ language, code string }

// eachPage runs a subtest for each page of the manual.
func eachPage(t *testing.T, test func(d *desk, path, page string, blocks []block)) {
	top, _ := filepath.Glob(sourceRoot + "/*.md")
	pages, _ := filepath.Glob(sourceRoot + "/docs/*.md")
	if len(top) == 0 || len(pages) == 0 {
		t.Fatal("the manual is missing")
	}
	for _, path := range append(top, pages...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			d := newDesk(t)
			page, err := os.ReadFile(path)
			d.must(err)
			var blocks []block
			for _, match := range regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$").FindAllStringSubmatch(string(page), -1) {
				blocks = append(blocks, block{match[1], match[2]})
			}
			test(d, path, string(page), blocks)
		})
	}
}

// furnish makes the files that the manual's examples speak of.
func (d *desk) furnish() {
	var log strings.Builder
	for i, random := 0, rand.New(rand.NewPCG(1, 1)); i < 40_000; i++ {
		fmt.Fprintf(&log, "GET /page/%b %d\n", random.IntN(1<<20), 200+random.IntN(3))
	}
	d.write("big.log", log.String())
	d.write("src/a.c", "#include \"HDR_one.h\"\nint a(void) { return ONE; }\n")
	d.write("src/b.c", "#include \"HDR_one.h\"\nint b(int x) { return x + ONE; }\n")
	d.write("src/HDR_one.h", "#define ONE 1\n")
	d.write("new-cc", "#!/bin/sh\nexec cc \"$@\"\n")
	d.write("solver", "#!/bin/sh\nsleep 0.0$((GOMAXPROCS * 2 + ${#2} * 2))\n")
	d.sh("tar -C src -cf corpus.tar .").exits(0)
}

func TestManualExamplesRun(t *testing.T) {
	statusRemark := regexp.MustCompile(`(?m)^(.*?) +# exits with (\d+)$`)
	eachPage(t, func(d *desk, _, page string, blocks []block) {
		if !strings.Contains(page, "```sh\n") {
			return
		}
		d.Parallel()
		if testenv.Tools(d, "bash", "gzip", "tar"); strings.Contains(page, "cc -") {
			testenv.Tools(d, "cc")
		}
		d.furnish()
		var last *process
		for _, b := range blocks {
			switch b.language {
			case "sh":
				script := statusRemark.ReplaceAllString(b.code, `status=0; $1 || status=$$?; test $$status = $2`)
				last = d.command("bash", "-e", "-o", "pipefail", "-c", script).exits(0)
			case "output":
				for line := range strings.Lines(b.code) {
					last.says(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")))
				}
			}
		}
	})
}

func TestManualMatchesTheSource(t *testing.T) {
	var examples []byte
	paths, _ := filepath.Glob(sourceRoot + "/example*_test.go") // The pattern is valid.
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		examples = append(examples, content...)
	}
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	eachPage(t, func(d *desk, path, page string, blocks []block) {
		for _, b := range blocks {
			if b.language == "bash" {
				d.parseCalls(b.code)
			} else if b.language == "go" && !strings.Contains(squeeze(string(examples)), squeeze(b.code)) {
				d.Errorf("no example runs this:\n%s", b.code)
			}
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)(?:#([\w-]+))?\)`).FindAllStringSubmatch(page, -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(path), link[1]))
			if heading := "# " + strings.ReplaceAll(link[2], "-", " ") + "\n"; err != nil || link[2] != "" && !strings.Contains(strings.ToLower(string(target)), heading) {
				d.Errorf("the link %s leads nowhere", link[0])
			}
		}
	})
}

func TestEveryHelpHasAnExample(t *testing.T) {
	d := newDesk(t)
	d.write("results.json", "")
	d.write("newer.json", "")
	nodes := newParser("").Model.Children
	t.Chdir(d.dir)
	for i := 0; i < len(nodes); i++ {
		if nodes = append(nodes, nodes[i].Children...); nodes[i].Hidden {
			continue
		}
		help := d.allcores(append(strings.Fields(nodes[i].Path()), "--help")...).exits(0).stdout.String()
		_, examples, _ := strings.Cut(help, "Example")
		code := strings.Join(regexp.MustCompile(`(?m)^    .*allcores .*$`).FindAllString(strings.Split(examples, "\nFlags:")[0], -1), "\n")
		if d.parseCalls(code); !strings.Contains(code, "allcores "+nodes[i].Path()) {
			t.Errorf("%s has no example", nodes[i].Path())
		}
	}
}

// parseCalls checks that allcores would take the arguments of each call in a script.
func (d *desk) parseCalls(script string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	d.must(err)
	syntax.Walk(file, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) < 2 || call.Args[0].Lit() != "allcores" {
			return true
		}
		args, err := expand.Fields(nil, call.Args[1:]...)
		d.must(err)
		parser := newParser(args[0])
		if _, err := parser.Parse(args); err != nil {
			d.Errorf("%q: %v", args, err)
		}
		return true
	})
}
