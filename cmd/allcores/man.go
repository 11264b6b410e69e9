package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// manCommand makes its pages from the same definitions as --help.
type manCommand struct {
	Dir string `arg:"" help:"The directory, which is made if it is missing."`
}

func (*manCommand) Help() string {
	return `There is a page for allcores and one for each subcommand, such as allcores-golden-check.

Example:

  allcores man ~/.local/share/man/man1`
}

func (c *manCommand) Run() error {
	if err := os.MkdirAll(c.Dir, 0o777); err != nil {
		return err
	}
	return c.writePages(newParser("").Model.Node)
}

func (c *manCommand) writePages(node *kong.Node) error {
	if err := os.WriteFile(filepath.Join(c.Dir, pageName(node)+".1"), []byte(manPage(node)), 0o666); err != nil {
		return err
	}
	for _, child := range node.Children {
		if err := c.writePages(child); err != nil {
			return err
		}
	}
	return nil
}

func pageName(node *kong.Node) string { return strings.ReplaceAll(node.FullPath(), " ", "-") }

func manPage(node *kong.Node) string {
	page := new(roff)
	page.macro(fmt.Sprintf(`.TH "%s" 1 "" "allcores %s"`, strings.ToUpper(pageName(node)), version()))
	page.macro(".SH NAME")
	page.text(pageName(node) + " - " + node.Help)
	page.macro(".SH SYNOPSIS")
	page.text(synopsis(node))
	if node.Detail != "" {
		page.macro(".SH DESCRIPTION")
		page.paragraphs(node.Detail)
	}
	if len(node.Positional) > 0 {
		page.macro(".SH ARGUMENTS")
	}
	for _, argument := range node.Positional {
		if !argument.Tag.Hidden {
			page.item(argument.ShortSummary(), argument.Help)
		}
	}
	page.flags(slices.Concat(node.AllFlags(true)...))
	if len(node.Children) > 0 {
		page.macro(".SH COMMANDS")
	}
	for _, child := range node.Children {
		page.item(pageName(child)+"(1)", child.Help)
	}
	return page.String()
}

// A roff is the source of a man page.
type roff struct{ strings.Builder }

func (r *roff) macro(line string) { r.WriteString(line + "\n") }

// roffEscapes keep each character as it is typed, so that examples can be pasted.
var roffEscapes = []string{`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`}

func (r *roff) text(lines string) {
	for line := range strings.SplitSeq(strings.NewReplacer(roffEscapes...).Replace(lines), "\n") {
		r.WriteString(`\&` + line + "\n") // Otherwise a line that starts with a dot would be a macro.
	}
}

// paragraphs writes text in paragraphs. An indented paragraph keeps its line breaks, as in --help.
func (r *roff) paragraphs(all string) {
	for paragraph := range strings.SplitSeq(all, "\n\n") {
		r.macro(".PP")
		if !strings.HasPrefix(paragraph, " ") {
			r.text(paragraph)
			continue
		}
		r.macro(".nf")
		r.text(paragraph)
		r.macro(".fi")
	}
}

func (r *roff) item(name, help string) {
	r.macro(".TP\n.B")
	r.text(name)
	r.text(help)
}

// flags lists those without a group first, and then each group.
func (r *roff) flags(all []*kong.Flag) {
	titles := []string{""}
	byTitle := map[string][]*kong.Flag{}
	for _, flag := range all {
		title := ""
		if flag.Group != nil {
			title = flag.Group.Title
		}
		if !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
		byTitle[title] = append(byTitle[title], flag)
	}
	r.macro(".SH OPTIONS")
	for _, title := range titles {
		if title != "" {
			r.macro(".SS")
			r.text(title)
		}
		for _, flag := range byTitle[title] {
			name := flag.String()
			if flag.Tag.Negatable != "" {
				name += ", --no-" + flag.Name
			}
			r.item(name, flag.Help)
		}
	}
}
