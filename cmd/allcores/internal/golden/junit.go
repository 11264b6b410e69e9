package golden

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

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
	Type    Verdict `xml:"type,attr"`
	Message string  `xml:"message,attr"`
	Text    string  `xml:",chardata"`
}

// mostJUnitDiffs keeps the file within what CI systems take.
const mostJUnitDiffs = 200

// JUnit writes a test case for each result. A group's diff stands once, with its example.
func (r *Results) JUnit(w io.Writer) error {
	differing, _ := r.Select(nil, nil) // only a name can be wrong
	groups, _ := byGroup(differing)
	explanations := map[*Result]string{}
	for i, group := range groups {
		example := r.example(group)
		for _, result := range group {
			explanations[result] = fmt.Sprintf("Group %d: see %s", result.Group, example.name())
		}
		var lines []string
		if explanations[example] = ""; i < mostJUnitDiffs {
			for _, line := range r.showGroup(group, true) {
				lines = append(lines, line.text)
			}
			explanations[example] = strings.Join(lines, "\n")
		}
	}
	suite := junitSuite{Name: text.Safe(filepath.Base(r.suite.Dir)), Tests: len(r.All)}
	for i := range r.All {
		result := &r.All[i]
		test := junitCase{Name: result.name(), Class: suite.Name, Time: fmt.Sprintf("%.3f", result.Seconds)}
		if result.Verdict != Same {
			suite.Failures++
			test.Failure = &junitFailure{result.Verdict, strings.TrimSuffix(string(result.Verdict)+": "+text.Safe(result.Detail), ": "), explanations[result]}
		}
		suite.Cases = append(suite.Cases, test)
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", " ")
	_, err := io.WriteString(w, xml.Header)
	return cmp.Or(err, encoder.Encode(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}))
}
