package diffs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// JSONResult is one result of what --json prints.
type JSONResult struct {
	Input        text.Exact      `json:"input"`
	Verdict      verdict.Verdict `json:"verdict"`
	Detail       string          `json:"detail,omitempty"`
	InputChanged bool            `json:"input_changed,omitempty"`
	// Group is the first of Groups.
	Group   int     `json:"group,omitempty"`
	Groups  []int   `json:"groups,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// NewJSONResult returns what programs are told of a result.
func NewJSONResult(result *verdict.Result) JSONResult {
	exported := JSONResult{
		Input:        text.Exact(suite.NameOf(result.Input)),
		Verdict:      result.Verdict,
		Detail:       detail(result),
		InputChanged: result.InputChanged,
		Groups:       result.Groups,
		Seconds:      result.Seconds,
	}
	if len(result.Groups) > 0 {
		exported.Group = result.Groups[0]
	}
	return exported
}

// JSON writes the verdicts for programs, one at a time, since there may be millions.
func (r Report) JSON(to io.Writer) error {
	buffer := bufio.NewWriter(to)
	var one bytes.Buffer
	encoder := json.NewEncoder(&one)
	encoder.SetEscapeHTML(false)
	// Flush returns the error of any write.
	_, _ = fmt.Fprintf(buffer, `{"format":1,"passed":%t,"not_run":%d,"partial":%t,"results":[`,
		r.Passed(), r.Scope.NotRun, r.Scope.Partial)
	for result := range r.All() {
		if err := encoder.Encode(NewJSONResult(result)); err != nil {
			return err
		}
		_, _ = buffer.Write(bytes.TrimSuffix(one.Bytes(), []byte("\n")))
		one.Reset()
		one.WriteByte(',')
	}
	_, _ = buffer.WriteString("]}\n")
	return buffer.Flush()
}

type junitReport struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr,omitempty"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
	Skipped *junitSkipped `xml:"skipped"`
}

type junitSkipped struct {
	Message string `xml:"message,attr"`
}

type junitFailure struct {
	Type    verdict.Verdict `xml:"type,attr"`
	Message string          `xml:"message,attr"`
	Text    string          `xml:",chardata"`
}

// mostJUnitDiffs keeps the file within what CI systems take.
const mostJUnitDiffs = 200

// JUnit writes a test case for each result.
func (r Report) JUnit(to io.Writer) error {
	explanations := r.explanations()
	tests := junitSuite{Name: text.Safe(filepath.Base(string(r.Suite.Dir)))}
	for result := range r.All() {
		test := junitCase{Name: nameOf(result.Input), Class: tests.Name, Time: fmt.Sprintf("%.3f", result.Seconds)}
		message := joinFacts(string(result.Verdict), detail(result))
		if result.Verdict.Fails() {
			test.Failure = &junitFailure{Type: result.Verdict, Message: message, Text: explanations[result]}
			tests.Failures++
		} else if result.Verdict == verdict.KnownFlaky {
			test.Skipped = &junitSkipped{Message: message} // It has run, but proves nothing.
			tests.Skipped++
		}
		tests.Cases = append(tests.Cases, test)
	}
	if r.Scope.WasStopped {
		// Without a failing case, CI would show the inputs that did run as a pass.
		failure := &junitFailure{Type: "stopped", Message: r.unfinished()}
		stopped := junitCase{Name: "(stopped)", Class: tests.Name, Time: "0.000", Failure: failure}
		tests.Cases = append(tests.Cases, stopped)
		tests.Failures++
	}
	tests.Tests = len(tests.Cases)
	if _, err := io.WriteString(to, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(to)
	encoder.Indent("", " ")
	return encoder.Encode(junitReport{Suite: tests})
}

// explanations gives a group's diff to its example, and points the other members there.
func (r Report) explanations() map[*verdict.Result]string {
	explanations := map[*verdict.Result]string{}
	for i, group := range r.GroupsOf(r.Findings) {
		example := group.Example()
		for _, result := range group.Results {
			if result != example || i >= mostJUnitDiffs {
				explanations[result] += fmt.Sprintf("Group %d: see %s\n", group.Number, nameOf(example.Input))
			}
		}
		if i < mostJUnitDiffs {
			r.showGroupWithHint(group, true, func(lines ...line) {
				explanations[example] += strings.Join(textsOf(lines), "\n") + "\n"
			})
		}
	}
	return explanations
}

// IsReport reports whether a regular file could pass for the JUnit report or the page of a check.
func IsReport(path string) bool {
	start := store.StartOf(path)
	return strings.Contains(start, "<testsuite") || strings.Contains(start, `<meta name="generator" content="allcores`)
}
