package diffs

// A change of status matters more than any change of output, and one crash must not hide behind a hundred groups. So
// a report opens with these changes, counted, and each with what its first input printed on stderr.

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/suite"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// stderrLines is how much of an example's stderr is shown.
const stderrLines = 5

// A statusChange is the results whose status has changed in the same way.
type statusChange struct {
	// before is the zero Status for new inputs.
	before, after suite.Status
	results       []*verdict.Result
}

// statusChanges groups the results by their change of status. Crashes come first, and then the commonest changes.
func statusChanges(results []*verdict.Result) []*statusChange {
	var changes []*statusChange
	byStatuses := map[[2]suite.Status]*statusChange{}
	for _, result := range results {
		var before suite.Status
		if result.Recorded != nil {
			before = result.Recorded.Status
		}
		isFailingNew := result.Recorded == nil && result.Actual != nil && !result.Actual.Status.OK()
		if !isFailingNew && !result.ChangesStatus() {
			continue
		}
		statuses := [2]suite.Status{before, result.Actual.Status}
		if byStatuses[statuses] == nil {
			byStatuses[statuses] = &statusChange{before: before, after: result.Actual.Status}
			changes = append(changes, byStatuses[statuses])
		}
		byStatuses[statuses].results = append(byStatuses[statuses].results, result)
	}
	rank := func(change *statusChange) int {
		if change.after.IsCrash() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(changes, func(a, b *statusChange) int {
		return cmp.Or(rank(a)-rank(b), len(b.results)-len(a.results))
	})
	return changes
}

func (c *statusChange) title() string {
	before := statusText(c.before)
	if before == "" {
		before = "new"
	}
	return fmt.Sprintf("%s → %s for %s: %s", before, statusText(c.after),
		text.Count(len(c.results), "input"), text.List(namesOf(c.results), 4))
}

func (r Report) showStatusChanges(results []*verdict.Result) []line {
	var lines []line
	for i, change := range statusChanges(results) {
		lines = append(lines, line{ui.Red, change.title()})
		if i < mostListed {
			lines = append(lines, r.stderrOf(change.results[0])...)
		}
	}
	if lines == nil {
		return nil
	}
	return slices.Concat([]line{{ui.Bold, "Changes of status:"}}, lines, []line{{}})
}

// stderrOf returns the last lines of a result's stderr, where a crash leaves its message.
func (r Report) stderrOf(result *verdict.Result) []line {
	const longestEnd = 4096
	part := suite.Part{Area: suite.StderrArea, Path: result.Input, Blob: result.Actual.Stderr}
	if part.Size == 0 || result.Recorded.Has(part) {
		return nil // It has said nothing new.
	}
	file, err := os.Open(r.Store.Path(part))
	if err != nil {
		return nil // A suite of hashes keeps none.
	}
	defer file.Close()
	end, _ := io.ReadAll(io.NewSectionReader(file, max(0, part.Size-longestEnd), longestEnd)) // Any of it will do.
	said := strings.Split(strings.TrimSpace(string(end)), "\n")
	var lines []line
	for _, content := range said[max(0, len(said)-stderrLines):] {
		lines = append(lines, line{ui.Plain, "  " + nameOf(result.Input) + ": " + cutToWidth(safeKeepingTabs(content))})
	}
	return lines
}
