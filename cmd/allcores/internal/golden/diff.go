package golden

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A styled is one line of a report.
type styled struct {
	style ui.Style
	text  string
}

// diff describes a result in full, except that files that changed alike are shown once. It stops once it has more
// than enough lines, if that is above 0.
func (r *Results) diff(result *Result, enough int) (lines []styled) {
	expected := r.suite.outcomes[result.Input]
	if result.InputChanged {
		lines = append(lines, styled{ui.Yellow, "the input itself has changed since it was recorded"})
	}
	if result.Actual == nil || result.Verdict == Timeout {
		return lines
	}
	if expected == nil {
		lines = append(lines, styled{ui.Bold, "status: " + result.Actual.Status})
	} else if expected.Status != result.Actual.Status {
		lines = append(lines, styled{ui.Bold, "status: " + expected.Status + " → " + result.Actual.Status})
	}
	all := r.changes(result)
	signatures, _ := allcores.Map(context.Background(), all, func(_ context.Context, c change) (Hash, error) {
		return r.compare(c).signature(result.Input), nil
	})
	for _, lot := range alike(all, signatures) {
		if enough > 0 && len(lines) > enough {
			break
		}
		smallest := slices.MinFunc(lot, func(a, b change) int { return cmp.Compare(a.size(), b.size()) })
		if lines = append(lines, r.describe(r.compare(smallest))...); len(lot) > 1 {
			lines = append(lines, styled{ui.Bold, "and the same change in " + text.Count(len(lot)-1, "more file")})
		}
	}
	return lines
}

func (c change) size() int64 { return c.before.size() + c.after.size() }

func (r *Results) describe(c comparison) []styled {
	name := c.part().name()
	var facts []string
	if before, after := c.before.kind(), c.after.kind(); before != after && !c.part().isStream() {
		facts = append(facts, before+" → "+after)
	}
	if c.binary || c.opaque != "" {
		facts = append(facts, fmt.Sprintf("%s → %s bytes", text.Int(int(c.before.size())), text.Int(int(c.after.size()))))
	}
	if c.binary && c.before.size() > 0 && c.after.size() > 0 && c.before.Hash != c.after.Hash {
		if offset, err := firstDifference(r.suite.store().path(*c.before), r.store.path(*c.after)); err == nil {
			facts = append(facts, fmt.Sprintf("first difference at offset %d (%#[1]x)", offset))
		}
	}
	if c.binary || c.opaque != "" {
		facts = append(facts, text.Safe(cmp.Or(c.opaque, "binary")))
	}
	var lines []styled
	if facts != nil {
		lines = append(lines, styled{ui.Bold, name + ": " + strings.Join(facts, ", ")})
	}
	if c.edits == nil || c.after == nil && !c.part().isStream() {
		return lines
	}
	lines = append(lines, styled{ui.Bold, "--- " + name + " (recorded)"}, styled{ui.Bold, "+++ " + name + " (now)"})
	unified, _ := udiff.ToUnifiedDiff("", "", c.was, c.edits, 3) // the edits were made for this text
	for _, hunk := range unified.Hunks {
		lines = append(lines, showHunk(hunk)...)
	}
	return lines
}

func showHunk(hunk *udiff.Hunk) (lines []styled) {
	squeeze := func(line string) string { return strings.Join(strings.Fields(line), "") }
	counts, exact, squeezed := map[udiff.OpKind]int{}, map[udiff.Line]bool{}, map[udiff.Line]bool{}
	for _, line := range hunk.Lines {
		counts[line.Kind]++
		exact[line], squeezed[udiff.Line{Kind: line.Kind, Content: squeeze(line.Content)}] = true, true
	}
	onBothSides := func(seen map[udiff.Line]bool, content string) bool {
		return seen[udiff.Line{Kind: udiff.Delete, Content: content}] && seen[udiff.Line{Kind: udiff.Insert, Content: content}]
	}
	lines = append(lines, styled{ui.Cyan, fmt.Sprintf("@@ -%d,%d +%d,%d @@",
		hunk.FromLine, counts[udiff.Equal]+counts[udiff.Delete], hunk.ToLine, counts[udiff.Equal]+counts[udiff.Insert])})
	for _, line := range hunk.Lines {
		content, hasEnd := strings.CutSuffix(line.Content, "\n")
		shown := styled{0, " "}
		switch line.Kind {
		case udiff.Delete:
			shown = styled{ui.Red, "-"}
		case udiff.Insert:
			shown = styled{ui.Green, "+"}
		default:
		}
		if key := squeeze(content); line.Kind != udiff.Equal && (key == "" || onBothSides(squeezed, key) && !onBothSides(exact, line.Content)) {
			// Only white space tells it from its counterpart. A line that has just moved needs no marks.
			if content = strings.NewReplacer(" ", "·", "\t", "→").Replace(content); hasEnd {
				content += "↵"
			}
		}
		columns := strings.Split(content, "\t")
		for i, column := range columns {
			columns[i] = text.Safe(column)
		}
		if lines = append(lines, styled{shown.style, shown.text + strings.Join(columns, "\t")}); !hasEnd {
			lines = append(lines, styled{ui.Faint, `\ No newline at end of file`})
		}
	}
	return lines
}
