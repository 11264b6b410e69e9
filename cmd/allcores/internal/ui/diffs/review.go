package diffs

import (
	"fmt"
	"unicode"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/verdict"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// A Key reads the user's next answer. It returns false if there will be no more.
type Key func() (key byte, ok bool)

// Review shows the groups one by one, and returns the numbers of those that the user accepts.
func (r Report) Review(out *ui.Stream, next Key) ([]int, error) {
	p := newPage(out)
	failures := r.Failures()
	p.add(r.showStatusChanges(failures)...)
	var accepted []int
	groups := r.GroupsOf(failures)
	for i, group := range groups {
		example := r.showGroup(group, true, p.add)
		if example.IsNewCrash() {
			p.add(line{ui.Faint, r.crashHint(example)})
		}
		answer, err := r.ask(p, group, fmt.Sprintf("(%d/%d)", i+1, len(groups)), next)
		if err != nil {
			return nil, err
		}
		if answer == quit {
			return accepted, p.Flush()
		}
		if answer == accept {
			accepted = append(accepted, group.Number)
		}
	}
	for _, result := range ungrouped(failures) {
		p.add(r.headline(result))
	}
	return accepted, p.Flush()
}

// An answer is what the user has decided about a group, in the word that echoes it.
type answer string

const (
	accept answer = "accept"
	skip   answer = "skip"
	seeAll answer = "see all"
	quit   answer = "quit"
)

// answers also has the keys of git add -p, and Ctrl-C and Ctrl-D as they come from a raw terminal.
var answers = map[byte]answer{
	'a': accept, 'y': accept, 's': skip, 'n': skip, 'd': seeAll, 'q': quit, '\x03': quit, '\x04': quit,
}

// ask returns accept, skip or quit.
func (r Report) ask(p page, group verdict.Group, position string, next Key) (answer, error) {
	canAccept := isAcceptable(group)
	question := "s skip, d see all diffs, q quit? "
	if canAccept {
		question = "a accept, " + question
	}
	for {
		_, _ = p.WriteString(p.out.Paint(ui.Bold, position+" "+question)) // Flush returns the error.
		if err := p.Flush(); err != nil {
			return quit, err
		}
		given := quit
		if key, ok := next(); ok {
			given = answers[byte(unicode.ToLower(rune(key)))]
		}
		if given == accept && !canAccept {
			given = ""
		}
		p.add(line{ui.Plain, string(given)})
		switch given {
		case accept, skip, quit:
			p.add(line{})
			return given, nil
		case seeAll:
			r.addDiffs(p, group.Results, group.Number)
		}
	}
}
