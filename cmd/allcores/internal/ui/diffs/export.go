package diffs

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// JSONReport is what --json prints.
type JSONReport struct {
	Format  int          `json:"format"`
	Passed  bool         `json:"passed"`
	NotRun  int          `json:"not_run"`
	Results []JSONResult `json:"results"`
}

// JSONResult is one result of a JSONReport.
type JSONResult struct {
	Input        text.Exact      `json:"input"`
	Verdict      verdict.Verdict `json:"verdict"`
	Detail       string          `json:"detail,omitempty"`
	InputChanged bool            `json:"input_changed,omitempty"`
	Group        int             `json:"group,omitempty"`
	Seconds      float64         `json:"seconds,omitempty"`
}

// JSON writes the verdicts for programs.
func (r Report) JSON(to io.Writer) error {
	report := JSONReport{Format: 1, Passed: r.Passed(), NotRun: r.Scope.NotRun, Results: make([]JSONResult, len(r.All))}
	for i := range r.All {
		result := &r.All[i]
		report.Results[i] = JSONResult{
			Input:        text.Exact(suite.NameOf(result.Input)),
			Verdict:      result.Verdict,
			Detail:       detail(result, r.expected(result)),
			InputChanged: result.InputChanged,
			Group:        result.Group,
			Seconds:      result.Seconds,
		}
	}
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

type junitReport struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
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
	tests := junitSuite{Name: text.Safe(filepath.Base(string(r.Suite.Dir))), Tests: len(r.All)}
	for i := range r.All {
		result := &r.All[i]
		test := junitCase{Name: nameOf(result.Input), Class: tests.Name, Time: fmt.Sprintf("%.3f", result.Seconds)}
		if result.Verdict != verdict.Same {
			message := joinFacts(string(result.Verdict), detail(result, r.expected(result)))
			test.Failure = &junitFailure{Type: result.Verdict, Message: message, Text: explanations[result]}
			tests.Failures++
		}
		tests.Cases = append(tests.Cases, test)
	}
	if r.Scope.WasStopped {
		// Without a failing case, CI would show the inputs that did run as a pass.
		failure := &junitFailure{Type: "stopped", Message: r.unfinished()}
		tests.Cases = append(tests.Cases, junitCase{Name: "(stopped)", Class: tests.Name, Time: "0.000", Failure: failure})
		tests.Tests++
		tests.Failures++
	}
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
	groups, _ := byGroup(r.Differing())
	for i, group := range groups {
		example := r.example(group)
		for _, result := range group {
			explanations[result] = fmt.Sprintf("Group %d: see %s", result.Group, nameOf(example.Input))
		}
		var diff []string
		if i < mostJUnitDiffs {
			r.showGroup(group, true, func(lines ...line) {
				for _, l := range lines {
					diff = append(diff, l.text)
				}
			})
		}
		explanations[example] = strings.Join(diff, "\n")
	}
	return explanations
}
