package template

// Braces mean something to GNU parallel, find, xargs, sed and the shell as well. Reading them the wrong way does not
// fail: the command runs on the wrong files. This file finds the two likely mistakes before any job runs. One is a
// placeholder of GNU parallel that would pass as text. The other is a command's own braces that would be replaced.

import (
	"fmt"
	"strings"
)

// wordBreak joins a command's words into one line for the patterns below. No argument can hold it.
const wordBreak = "\x00"

var (
	// parallelPlaceholder matches the placeholders of GNU parallel that allcores lacks, or has only under --plus.
	parallelPlaceholder = pattern(`(?s)\{(?:-?\d+ ?)?(?:=.*?=|` +
		`[%#^,][^{}\x00]*[^{}\x00%#]|/[^{}\x00]+/[^{}\x00]*|:-[^{}\x00]+|:\d+(?::\d+)?|` +
		`choose_k|uniq|slot|host|sshlogin|hgrp|agrp)\}|\{-\d+[./]*\}`)
	// partOfPath matches what may stand around a placeholder that makes up most of a path.
	partOfPath = pattern(`^(?:[\pL\pN_./=:+~ "'-]|\$\w+|\$?\{[^{}]*\})*$`)
	// sedAddress matches a line that ends in the address of a sed block, as in "sed /a/" before "{/b/d}".
	sedAddress = pattern(`(?s)sed(?:[\x00\s].*)?[\x00\s'"](?:\d+|/[^/\x00]+/)$`)

	// Each of these matches a line up to a placeholder that belongs to another program.
	findAction   = pattern(`(?s)\bg?find[\x00\s].*[\x00\s]-(?:exec|ok)(?:dir)?([\x00\s].*)$`)
	actionEnd    = pattern(`\x00[;+]\x00|\\;|';'|";"|\} \+`)
	xargsReplace = pattern(`\bxargs[\x00\s](?:[^|;&]*[\x00\s])?(?:-\w*I[\x00\s]?['"]?$|--replace=['"]?$|` +
		`(?:-\w*i|--replace)[\x00\s][^|;&]*$)`)
	innerRunner = pattern(`(?:^|[|;&(\n]|-c\x00)\s*(?:[\w./-]*/)?` +
		`(parallel|allcores[\x00\s]+run|fd|fdfind)([\x00\s][^|;&]*)$`)
	fdAction    = pattern(`[\x00\s](?:-[xX]|--exec|--exec-batch)[\x00\s]`)
	jqDefault   = pattern(`\bjq[\x00\s][^\x00]*(?:\x00[^\x00]*)*(?://|[|+*]?=|as \$\w+ \() ?$`)
	awkBlock    = pattern(`\b(?:BEGIN|END) ?$`)
	gitRevision = pattern(`(?s)\bgit[\x00\s].*[@^]$`)
	regexAtom   = pattern(`(?:[\])]|\\[dDsSwW.])$`)
	regexTool   = pattern(`(?s)\b(?:[gez]?grep|g?sed|[gm]?awk|perl|rg)[\x00\s]`)
	anyChar     = pattern(`(?:^|[^\w}])\.$`)
	regexFlag   = pattern(`(?s)\b(?:egrep|rg)[\x00\s]|[\x00\s]-[a-zA-Z]*[EP][a-zA-Z]*[\x00\s]|sed[\x00\s]+-\w*r`)
)

// checkBraces refuses a command of run or golden whose braces would likely not do what the user means.
func checkBraces(words []string, shell bool, v *vocabulary) error {
	line := strings.Join(words, wordBreak)
	if shell {
		line = strings.Join(words, " ")
	}
	scriptFrom, scriptTo := scriptRange(words, shell)
	for _, match := range parallelPlaceholder().FindAllStringIndex(line, -1) {
		inScript := scriptFrom <= match[0] && match[0] < scriptTo
		if err := checkParallel(line, match[0], match[1], inScript, v); err != nil {
			return err
		}
	}
	for _, match := range braces().FindAllStringIndex(line, -1) {
		if err := checkOwner(line, match[0], match[1], v.Fields); err != nil {
			return err
		}
	}
	return nil
}

// scriptRange returns the part of the joined words that a shell will read.
func scriptRange(words []string, shell bool) (from, to int) {
	if shell {
		return 0, len(strings.Join(words, " "))
	}
	index := scriptIndex(words)
	if index < 0 {
		return 0, 0
	}
	from = len(strings.Join(words[:index], wordBreak)) + len(wordBreak)
	return from, from + len(words[index])
}

// checkParallel refuses line[from:to], a placeholder of GNU parallel, unless it is likely text.
func checkParallel(line string, from, to int, inScript bool, v *vocabulary) error {
	found, before, after := line[from:to], line[:from], line[to:]
	isDoubled := strings.HasSuffix(before, "{") && strings.HasPrefix(after, "}")
	isVariable := strings.HasSuffix(before, "$")
	isBraceExpansion := inScript && strings.Contains(found, ",") && !strings.HasSuffix(found, "=}")
	isSedBlock := strings.HasPrefix(found, "{/") && sedAddress().MatchString(before)
	name := found[1 : len(found)-1]
	own, err := v.lookUp(name)
	isOwn := own.form != nil || err != nil
	if isOwn && isSedBlock && !isDoubled {
		return fmt.Errorf("this %s looks like a block of sed, and --plus would replace it: "+
			"write {%[1]s} to pass the braces on", found)
	}
	if isOwn || isDoubled || isVariable || isBraceExpansion || isSedBlock {
		return nil
	}
	wordEnds := wordBreak
	if inScript {
		wordEnds += " \t\n;&|<>()`"
	}
	before = before[strings.LastIndexAny(before, wordEnds)+1:]
	if end := strings.IndexAny(after, wordEnds); end >= 0 {
		after = after[:end]
	}
	isPerl := strings.HasSuffix(found, "=}")
	if !isPerl && !partOfPath().MatchString(before+after) {
		return nil
	}
	found = strings.ReplaceAll(found, wordBreak, " ")
	withPlus, _ := newVocabulary(RecordOptions{Plus: true}).lookUp(name)
	if withPlus.form != nil && v.OffersPlus {
		return fmt.Errorf("%s is a placeholder only under --plus: "+
			"add that, or write {%[1]s} for the text itself", found)
	}
	return fmt.Errorf("%s is a placeholder of GNU parallel that allcores lacks: "+
		`use {.}, {/} or {//}, or the shell's own, as in --shell 'f={}; mv "$f" "${f%%.TXT}.txt"'; `+
		"write {%[1]s} for the text itself", found)
}

// checkOwner refuses line[from:to] if it is a placeholder that is likely the command's own braces.
func checkOwner(line string, from, to, groups int) error {
	found := line[from:to]
	name := strings.TrimSuffix(strings.TrimPrefix(found, "{"), "}")
	form := strings.TrimLeft(name, "0123456789")
	var owner, forInput string
	switch {
	case strings.Trim(form, "./") != "": // This is doubled, a shell's variable, or not a form of the input.
		return nil
	case name == form:
		owner = ownerOfPlain(line[:from], line[to:], form)
		forInput = "{1" + form + "}"
	case form == "" && name[0] != '0':
		owner = ownerOfNumber(line[:from], line[to:])
		forInput = "{0" + name + "}"
		if groups == 1 {
			forInput = "{}"
		}
	}
	if owner == "" {
		return nil
	}
	return fmt.Errorf("this %s looks like %s, and allcores would replace it with the input: "+
		"write {%[1]s} to pass the braces on, or %[3]s for the input", found, owner, forInput)
}

// ownerOfPlain describes what else a placeholder without a number likely is, such as part of find's syntax. It returns
// "" if the placeholder is likely meant for allcores.
func ownerOfPlain(before, after, form string) string {
	if runner := innerRunner().FindStringSubmatch(before); runner != nil {
		name, arguments := strings.ReplaceAll(runner[1], wordBreak, " "), runner[2]
		isSearchPath := strings.HasPrefix(name, "fd") && !fdAction().MatchString(arguments)
		if !isSearchPath && !strings.Contains(arguments, ":::") {
			return "a placeholder of the inner " + name
		}
	}
	if form != "" {
		return ""
	}
	action := findAction().FindStringSubmatch(before)
	switch {
	case action != nil && !actionEnd().MatchString(action[1]):
		return "the file that find has found"
	case xargsReplace().MatchString(before):
		return "the placeholder of xargs"
	case jqDefault().MatchString(before):
		return "an empty object of jq"
	case strings.Contains(before, "awk") && awkBlock().MatchString(before):
		return "an empty block of awk"
	case gitRevision().MatchString(before) && strings.HasSuffix(before, "^"):
		return "part of a git revision"
	case isFormatString(after):
		return "a field of a format string"
	}
	return ""
}

// ownerOfNumber is ownerOfPlain for a placeholder such as {1}.
func ownerOfNumber(before, after string) string {
	const repeat = "a repeat count in a regular expression"
	switch {
	case regexAtom().MatchString(before):
		return repeat
	case regexTool().MatchString(before) && anyChar().MatchString(before):
		return repeat
	case regexTool().MatchString(before) && regexFlag().MatchString(before) && endsInName(before):
		return repeat
	case gitRevision().MatchString(before) && strings.HasSuffix(before, "@"):
		return "part of a git revision"
	case isFormatString(after):
		return "a field of a format string"
	}
	return ""
}

// isFormatString reports whether the next quote after a placeholder is followed by Python's .format.
func isFormatString(after string) bool {
	quote := strings.IndexAny(after, `'"`+wordBreak)
	return quote >= 0 && strings.HasPrefix(after[quote+1:], ".format(")
}

func endsInName(text string) bool { return strings.TrimRightFunc(text, inName) != text }
