package compare

// A corpus is compared by a pair of commands, which both stay set up for the whole time.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
	"github.com/allcores/allcores/cmd/allcores/internal/tune/sampler"
)

// ExpandPair is Expand for exactly two commands.
func (l Lines) ExpandPair() ([2]*Command, error) {
	commands, err := l.Expand()
	if err != nil {
		return [2]*Command{}, err
	}
	if len(commands) != 2 {
		return [2]*Command{}, fmt.Errorf("--from takes two commands, or one with two --git revisions, "+
			"and there are %d: put each command in quotes", len(commands))
	}
	return [2]*Command(commands), nil
}

// SetUpBoth runs the setup once in each directory.
func SetUpBoth(ctx context.Context, runner *sampler.Runner, commands [2]*Command) error {
	old, now := commands[0].Recipe, commands[1].Recipe
	isSameDir := old.Dir == now.Dir
	if isSameDir && (!slices.Equal(old.Setup, now.Setup) || !slices.Equal(old.Cleanup, now.Cleanup)) {
		return errors.New("with --from, both commands run side by side, so they cannot each have a --setup or " +
			"--cleanup: build both in one, under two names")
	}
	err := runner.SetUp(ctx, old)
	if err != nil || isSameDir {
		return err
	}
	return runner.SetUp(ctx, now)
}

// NeedsShell reports whether either command needs a shell. Both then get one, so that both pay for starting it.
func NeedsShell(commands [2]*Command) bool {
	return WhereNeeded.forAll([]string{commands[0].Line, commands[1].Line}) == systemShell
}

// ShortNames leaves out the words that two commands share, unless the user has named them.
func ShortNames(commands [2]*Command) (old, now string) {
	a, b := commands[0], commands[1]
	if a.label != a.Line || b.label != b.Line {
		return a.label, b.label
	}
	oldWords, newWords := strings.Fields(a.Line), strings.Fields(b.Line)
	for len(oldWords) > 1 && len(newWords) > 1 && oldWords[len(oldWords)-1] == newWords[len(newWords)-1] {
		oldWords = oldWords[:len(oldWords)-1]
		newWords = newWords[:len(newWords)-1]
	}
	old, now = strings.Join(oldWords, " "), strings.Join(newWords, " ")
	// The start of a script would read like a whole command.
	if strings.ContainsAny(old+now, ";|&") {
		return a.label, b.label
	}
	return old, now
}

// CheckHolds refuses a command that would not run this checkout's own build. programs are the programs that the command
// names by a relative path.
func (c *Checkout) CheckHolds(programs []string) error {
	for _, program := range programs {
		if library := sampler.NewLibraryOutside(program, c.Root, c.made); library != "" {
			return fmt.Errorf("both revisions would load %s, which the setup has written: "+
				"keep it inside the checkout", library)
		}
	}
	if slices.ContainsFunc(programs, func(program string) bool { return store.IsWithin(program, c.Root) }) {
		return nil
	}
	return fmt.Errorf("the command runs no program from the checkout of %s, so both revisions would run the same: "+
		"name it by a relative path, such as ./build/cc", c.Revision)
}

// CheckPrograms refuses a program that is not there, and that no script could make.
func (l Lines) CheckPrograms(commands []*Command) error {
	if len(l.Setup)+len(l.Prepare)+len(l.Checkouts) > 0 {
		return nil
	}
	for _, command := range commands {
		_, err := template.Find(command.Recipe.Command[0])
		if err != nil && len(l.Commands) > 1 && len(command.Recipe.Command) == 1 {
			return fmt.Errorf("%w (each argument is a whole command, so one with arguments needs quotes)", err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
