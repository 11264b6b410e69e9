//go:build linux

package main

import (
	"encoding/csv"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

// Values that each format could take for something other than text.
const (
	markup  = `<img src=x onerror=document.title='ran'><script>document.title='ran'</script>`
	formula = "=1+1"
	control = "\x1b[2J|`a b"
)

func tuneOddValues(t *testing.T) *desk {
	t.Parallel()
	d := newDesk(t)
	d.allcores("tune", "-p", "word="+markup+","+formula+","+control, "-p", "n=1,2",
		"--exhaustive", "--runs", "3", "--json", "r.json", "true", "{word}", "{n}").exits(0)
	return d
}

func TestExportsKeepTextInert(t *testing.T) {
	d := tuneOddValues(t)
	p := d.allcores("report", "r.json", "--csv", "r.csv", "--markdown", "r.md", "--benchstat", "r.txt").exits(0)
	all := p.stdout.String() + d.read("r.csv") + d.read("r.md") + d.read("r.txt")
	if strings.Contains(all, "\x1b") {
		t.Errorf("an escape code got through:\n%q", all)
	}
	prose := regexp.MustCompile("(?ms)^(```|    ).*?^$").ReplaceAllString(d.read("r.md"), "")
	if regexp.MustCompile(`[^\\]<(img|script)`).MatchString(prose) {
		t.Errorf("Markdown has live markup:\n%s", prose)
	}

	rows, err := csv.NewReader(strings.NewReader(d.read("r.csv"))).ReadAll()
	d.must(err)
	if len(rows) != 1+6 || !slices.ContainsFunc(rows, func(row []string) bool { return row[0] == "'"+formula }) {
		t.Errorf("the CSV is %q", rows)
	}

	samples := map[string]int{}
	reader := benchfmt.NewReader(strings.NewReader(d.read("r.txt")), "r.txt") // This is benchstat's own parser.
	for reader.Scan() {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatal(reader.Result())
		}
		_, keys := result.Name.Parts()
		_, isTimed := result.Value("sec/op")
		if len(keys) == 2 && isTimed {
			samples[result.Name.String()]++
		}
	}
	if len(samples) != 6 || samples["Tune/word==1+1/n=2"] != 3 {
		t.Errorf("benchstat would read %v", samples)
	}
}

// A shownPage is what a browser has made of a page. Foreign counts scripts and what it would load.
type shownPage struct {
	Title, Text              string
	Plots, Foreign, Overflow int
}

// browse opens a page in a narrow window.
func (d *desk) browse(name string) shownPage {
	d.Helper()
	// The page has no script, so one that is added to it does the looking.
	d.write("probed.html", strings.Replace(d.read(name), "Content-Security-Policy", "unguarded", 1)+`<script>
		onload = () => document.body.textContent = JSON.stringify({
			Title: document.title, Text: document.body.innerText,
			Plots: [...document.querySelectorAll('svg')].filter(svg => svg.getBoundingClientRect().height > 50).length,
			Foreign: document.querySelectorAll('[src], link[href]:not([href^="data:"]), script').length - 1 +
				performance.getEntriesByType('resource').length,
			Overflow: document.documentElement.scrollWidth - innerWidth,
		}).replace(/[<>&]/g, c => '\\u00' + c.charCodeAt(0).toString(16))</script>`)
	d.env = append(d.env, "HOME="+d.tmp)
	address := url.URL{Scheme: "file", Path: d.path("probed.html")}
	browser := d.command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=500,900", "--dump-dom", address.String()).exits(0)
	_, body, _ := strings.Cut(browser.stdout.String(), "<body>")
	body, _, _ = strings.Cut(body, "</body>")
	return decode[shownPage](d, body)
}

func TestPageLoadsOffline(t *testing.T) {
	testenv.Tools(t, "chromium")
	d := tuneOddValues(t)
	d.allcores("report", "r.json", "--html", "r.html").exits(0)
	page := d.browse("r.html")
	markupIsText := page.Title != "ran" && strings.Contains(page.Text, "<img src=x")
	if !markupIsText || page.Plots < 3 || page.Foreign != 0 || page.Overflow > 0 {
		t.Errorf("the browser shows %+v", page)
	}
}

// The files in testdata/format1/results were written by the first release. What follows from their samples is
// computed anew, so only the winner must stay.
func TestResultsOfFormat1OpenWhole(t *testing.T) {
	for _, name := range []string{"race", "search", "minimize", "gobench", "lab"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			fixture := func(extension string) string {
				content, err := os.ReadFile(filepath.Join("testdata", "format1", "results", name+extension))
				d.must(err)
				return string(content)
			}
			d.write("saved.json", fixture(".json"))

			d.allcores("report", "saved.json", "--json", "r.json", "--benchstat", "r.benchstat",
				"--csv", "r.csv", "--markdown", "r.md", "--html", "r.html").exits(0)
			if got, want := d.read("r.benchstat"), fixture(".benchstat"); got != want {
				t.Errorf("the samples are\n%s\nwant\n%s", got, want)
			}
			requireSameJSON(t, "results", decode[any](d, d.read("r.json")), decode[any](d, fixture(".json")))
		})
	}
}

// judgedField matches the path of what is not a part of the record, but follows from it.
var judgedField = regexp.MustCompile(`(settings\[\d+\]|best)\.(standing|gap|median|median_s|low|high)$`)

// requireSameJSON compares two decoded documents, but for their judged fields.
func requireSameJSON(t *testing.T, path string, got, want any) {
	t.Helper()
	if judgedField.MatchString(path) {
		return
	}
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		if object == nil || len(object) != len(want) {
			t.Fatalf("%s is %v, want %v", path, got, want)
		}
		for key := range want {
			requireSameJSON(t, path+"."+key, object[key], want[key])
		}
	case []any:
		list, _ := got.([]any)
		if list == nil || len(list) != len(want) {
			t.Fatalf("%s is %v, want %v", path, got, want)
		}
		for i := range want {
			requireSameJSON(t, fmt.Sprintf("%s[%d]", path, i), list[i], want[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
}
