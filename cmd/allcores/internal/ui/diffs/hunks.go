package diffs

import (
	"fmt"
	"iter"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

const (
	contextLines = 3
	// largestMarked is the size of an edit up to which changes of white space are looked for.
	largestMarked = 1 << 20
)

// hunks yields a unified diff, one line at a time, so that a huge one takes no memory.
func hunks(was string, edits []udiff.Edit) iter.Seq[line] {
	return func(yield func(line) bool) {
		for h := range numberedHunks(was, edits) {
			wasCount, nowCount := h.counts()
			title := fmt.Sprintf("@@ -%d,%d +%d,%d @@", h.wasLine, wasCount, h.nowLine, nowCount)
			if !yield(line{ui.Cyan, title}) || !h.show(yield) {
				return
			}
		}
	}
}

func numberedHunks(was string, edits []udiff.Edit) iter.Seq[hunk] {
	return func(yield func(hunk) bool) {
		// These are the line numbers on each side at the offset.
		offset, wasLine, nowLine := 0, 1, 1
		for rest := edits; len(rest) > 0; {
			var h hunk
			h, rest = nextHunk(was, rest)
			skipped := countLines(was[offset:h.start])
			h.wasLine = wasLine + skipped
			h.nowLine = nowLine + skipped
			if !yield(h) {
				return
			}
			wasCount, nowCount := h.counts()
			offset = h.end
			wasLine = h.wasLine + wasCount
			nowLine = h.nowLine + nowCount
		}
	}
}

// A hunk is some edits of was[start:end] that are close together.
type hunk struct {
	was        string
	start, end int
	edits      []udiff.Edit
	// These are the numbers of its first line on each side.
	wasLine, nowLine int
}

func nextHunk(was string, edits []udiff.Edit) (h hunk, rest []udiff.Edit) {
	count := 1
	for count < len(edits) && countLines(was[edits[count-1].End:edits[count].Start]) <= 2*contextLines {
		count++
	}
	h = hunk{was: was, start: edits[0].Start, end: edits[count-1].End, edits: edits[:count]}
	for range contextLines {
		h.start = strings.LastIndexByte(was[:max(0, h.start-1)], '\n') + 1
		if newline := strings.IndexByte(was[h.end:], '\n'); newline >= 0 {
			h.end += newline + 1
		} else {
			h.end = len(was)
		}
	}
	return h, edits[count:]
}

func countLines(text string) int {
	if text == "" || strings.HasSuffix(text, "\n") {
		return strings.Count(text, "\n")
	}
	return strings.Count(text, "\n") + 1
}

func (h hunk) counts() (was, now int) {
	was = countLines(h.was[h.start:h.end])
	now = was
	for _, edit := range h.edits {
		now += countLines(edit.New) - countLines(h.was[edit.Start:edit.End])
	}
	return was, now
}

func (h hunk) show(yield func(line) bool) bool {
	unchanged := func(text string) bool { return showLines(yield, line{ui.Plain, " "}, text, nil) }
	at := h.start
	for _, edit := range h.edits {
		removed := h.was[edit.Start:edit.End]
		goesOn := unchanged(h.was[at:edit.Start]) &&
			showLines(yield, line{ui.Red, "-"}, removed, invisibleBeside(edit.New)) &&
			showLines(yield, line{ui.Green, "+"}, edit.New, invisibleBeside(removed))
		if !goesOn {
			return false
		}
		at = edit.End
	}
	return unchanged(h.was[at:h.end])
}

var whiteSpaceMarks = strings.NewReplacer(" ", "·", "\t", "→", "\n", "↵")

// showLines yields each line of a text after a prefix. It marks the white space of those that isInvisible chooses.
func showLines(yield func(line) bool, prefix line, text string, isInvisible func(string) bool) bool {
	for content := range strings.Lines(text) {
		hasEnd := strings.HasSuffix(content, "\n")
		if isInvisible != nil && isInvisible(content) {
			content = whiteSpaceMarks.Replace(content)
		}
		if !yield(line{prefix.style, prefix.text + safeKeepingTabs(strings.TrimSuffix(content, "\n"))}) {
			return false
		}
		if !hasEnd && !yield(line{ui.Faint, `\ No newline at end of file`}) {
			return false
		}
	}
	return true
}

// invisibleBeside returns a test for lines whose change would be invisible: blank lines, and lines that differ only in
// white space from a line of other. A line that has merely moved does not count.
func invisibleBeside(other string) func(string) bool {
	squeeze := func(content string) string { return strings.Join(strings.Fields(content), "") }
	exact, squeezed := map[string]bool{}, map[string]bool{}
	for content := range strings.Lines(other[:min(len(other), largestMarked)]) {
		exact[content] = true
		squeezed[squeeze(content)] = true
	}
	return func(content string) bool {
		visible := squeeze(content)
		return visible == "" || squeezed[visible] && !exact[content]
	}
}

func safeKeepingTabs(content string) string {
	columns := strings.Split(content, "\t")
	for i, column := range columns {
		columns[i] = text.Safe(column)
	}
	return strings.Join(columns, "\t")
}
