package template

// A script runs with pipefail, so that "zcat bad.gz | xz >out && rm bad.gz" keeps its file. But under pipefail a
// pipeline also fails when its reader has seen enough and the writer dies of SIGPIPE, which turns
// "zcat big.gz | grep -q x || rm big.gz" upside down. bash has no setting between the two. So each stage before the
// last is wrapped in a few words that turn the status of SIGPIPE into 0. "xz <(zcat bad.gz)" is a pipeline in another
// form, and is wrapped too.

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A wrapper is the text around a stage. The stage gets a subshell of its own, because a builtin such as printf takes
// its whole shell with it when SIGPIPE comes.
type wrapper struct{ opening, closing string }

var (
	// plainWrapper lets the stage see $? and PIPESTATUS as they were.
	plainWrapper = wrapper{"{ ( ", " ); exit $(($? == 141 ? 0 : $?)); } "}
	// errexitWrapper works under set -e, which would end plainWrapper before it looks at the status. Writing
	// "stage || ..." would not do either, as that switches set -e off inside the stage.
	errexitWrapper = wrapper{"{ trap '[ $? != 141 ] || exit 0' EXIT; ( ", " ); } "}
	// writerWrapper is for a stage such as tee FILE, which SIGPIPE leaves half done. Neither success nor failure would
	// be a safe answer to "&& rm" and "|| rm", so the whole script ends.
	writerWrapper = wrapper{`{ trap '[ $? != 141 ] || { echo ` +
		`"a command that writes files was cut short by its reader" >&2; ` + endScript + `; }' EXIT; ( `, " ); } "}
	// substitutionWrapper is for the commands in <(...), whose status bash ignores. It ends the script while it still
	// holds the pipe open, so that the reader never takes a part of the data for all of it.
	substitutionWrapper = wrapper{` trap 'case $? in 0 | 141) ;; *) ` +
		`echo "a command in <(...) failed with status $?; if that is expected, add || true" >&2; ` +
		endScript + `;; esac' EXIT; ( `, " ) "}
)

// searchWrapper is for a pipeline into grep whose status is tested, as in "diff a b | grep -q . || rm a". If grep finds
// a match and an earlier stage fails, pipefail says no and plain bash says yes. Either could be what the user means,
// so the whole script ends. Any other status is passed on: 1, the usual one, without the cost of a subshell.
var searchWrapper = wrapper{"{ ", `; case "$? ${PIPESTATUS[*]}" in "0 "*) ;; *" 0") ` +
	`echo "grep found a match, but an earlier command of its pipeline failed; ` +
	`if that is expected, write { COMMAND || true; } | grep" >&2; ` + endScript + `; exit 1;; ` +
	`"1 "*) false;; *) (exit $?);; esac; }`}

// endScript signals the script's process group, which includes its subshells, or the script alone if it leads none.
const endScript = "kill -- -$$ 2>/dev/null || kill $$"

// An insertion is text to be added to a script.
type insertion struct {
	offset int
	text   string
	closes bool // It ends a stage, and so belongs after a word that ends at the same offset.
}

// wrapStages returns the insertions that make a script's pipelines fail for any cause but SIGPIPE, in order.
func wrapStages(file *syntax.File, source string) []insertion {
	var openings, closings []insertion
	wrap := func(from, to int, around wrapper) {
		openings = append(openings, insertion{offset: from, text: around.opening})
		closings = append(closings, insertion{offset: to, text: around.closing, closes: true})
	}
	errexit := maySetErrexit(file)
	isTested := testedPipelines(file, source)
	for node := range syntax.Preorder(file) {
		if substitution, ok := node.(*syntax.ProcSubst); ok && needsWrapper(substitution, source) {
			wrap(startOf(substitution)+len("<("), int(substitution.Rparen.Offset()), substitutionWrapper)
		}
		pipe := asPipe(node)
		if pipe == nil {
			continue
		}
		if isTested[pipe] && isPlainSearch(pipe, source) {
			wrap(stageStart(firstStage(pipe)), stageEnd(pipe.Y), searchWrapper)
		}
		stage := pipe.X
		if earlier := asPipe(stage.Cmd); earlier != nil {
			stage = earlier.Y // The stages before this one are wrapped when the walk reaches that pipe.
		}
		if listsShellState(stage) {
			continue
		}
		// The stage's own end would lie after its here-document, so the operator marks the end.
		from, to := stageStart(stage), int(pipe.OpPos.Offset())
		around := plainWrapper
		if errexit && !readsStatus(source[from:to]) {
			around = errexitWrapper
		}
		if writesFiles(stage, source) {
			around = writerWrapper
		}
		wrap(from, to, around)
	}
	slices.Reverse(closings) // Where two wrappers end together, the inner one must be closed first.
	insertions := slices.Concat(closings, openings)
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.offset, b.offset) })
	return insertions
}

// needsWrapper is false for a substitution that a wrapper would disturb, or whose script looks after it with $!.
func needsWrapper(substitution *syntax.ProcSubst, source string) bool {
	if substitution.Op != syntax.CmdIn || len(substitution.Stmts) == 0 || strings.Contains(source, "$!") {
		return false
	}
	return !readsStatus(sourceOf(substitution, source)) && !listsShellState(substitution.Stmts[0])
}

// asPipe returns nil unless the node is two commands joined by | or |&.
func asPipe(node syntax.Node) *syntax.BinaryCmd {
	binary, ok := node.(*syntax.BinaryCmd)
	if ok && (binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll) {
		return binary
	}
	return nil
}

// stageStart skips the "!" of a negated pipeline, which the parser counts to the first stage.
func stageStart(stage *syntax.Stmt) int {
	var offsets []int
	if stage.Cmd != nil {
		offsets = append(offsets, startOf(stage.Cmd))
	}
	for _, redirect := range stage.Redirs {
		offsets = append(offsets, startOf(redirect))
	}
	return slices.Min(offsets)
}

// stageEnd is where a stage's last word ends, before any semicolon.
func stageEnd(stage *syntax.Stmt) int {
	end := endOf(stage.Cmd)
	for _, redirect := range stage.Redirs {
		end = max(end, endOf(redirect))
	}
	return end
}

func firstStage(pipe *syntax.BinaryCmd) *syntax.Stmt {
	if earlier := asPipe(pipe.X.Cmd); earlier != nil {
		return firstStage(earlier)
	}
	return pipe.X
}

// writesFiles recognises the common commands whose work is in files, and whose stdout is only a copy or a report.
func writesFiles(stage *syntax.Stmt, source string) bool {
	call, ok := stage.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) < 2 {
		return false
	}
	var args []string
	for _, arg := range call.Args[1:] {
		args = append(args, sourceOf(arg, source))
	}
	has := func(expression func() *regexp.Regexp) bool {
		return slices.ContainsFunc(args, expression().MatchString)
	}
	switch commandName(call) {
	case "cp", "mv", "rsync":
		return true
	case "tee":
		return slices.ContainsFunc(args, func(arg string) bool {
			return !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "/dev/")
		})
	case "tar":
		if !strings.HasPrefix(args[0], "-") {
			args[0] = "-" + args[0] // tar's first argument needs no dash.
		}
		return has(tarExtracts) && !has(tarToStdout)
	case "unzip":
		return !has(unzipOnlyReads)
	default:
		return false
	}
}

var (
	tarExtracts    = pattern(`^(?:-[a-zA-Z]*x[a-zA-Z]*|--extract)$`)
	tarToStdout    = pattern(`^(?:-[a-zA-Z]*O[a-zA-Z]*|--to-stdout)$`)
	unzipOnlyReads = pattern(`^-[a-zA-Z]*[clptvZz]`)
)

func readsStatus(stage string) bool {
	return strings.Contains(stage, "$?") || strings.Contains(stage, "${?") || strings.Contains(stage, "PIPESTATUS")
}

// listsShellState finds "jobs | ..." and "trap | ...", which would print nothing in a further subshell.
func listsShellState(stage *syntax.Stmt) bool {
	name := commandName(stage.Cmd)
	return name == "jobs" || name == "trap"
}

func maySetErrexit(file *syntax.File) bool {
	for node := range syntax.Preorder(file) {
		if slices.Contains([]string{"set", "shopt", "source", ".", "eval"}, commandName(node)) {
			return true
		}
	}
	return false
}

// commandName returns "" unless the node is a simple command whose first word is literal.
func commandName(node syntax.Node) string {
	call, ok := node.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return ""
	}
	return call.Args[0].Lit()
}

// insertInto returns source[from:to] with the insertions that fall into it. An opening at the edge goes to the text
// before it and a closing to the text after it, so that neither is repeated with a word under -X.
func insertInto(source string, from, to int, insertions []insertion) string {
	var result strings.Builder
	copied := from
	for _, in := range insertions {
		inside := from < in.offset && in.offset <= to
		if in.closes {
			inside = from <= in.offset && in.offset < to
		}
		if inside {
			result.WriteString(source[copied:in.offset])
			result.WriteString(in.text)
			copied = in.offset
		}
	}
	result.WriteString(source[copied:to])
	return result.String()
}

// leadingInsertions returns the openings at the very start of a script, which have no text before them.
func leadingInsertions(insertions []insertion) string {
	text := ""
	for _, in := range insertions {
		if in.offset == 0 {
			text += in.text
		}
	}
	return text
}

// wrapFunctions returns a copy of an environment in which the pipelines of exported bash functions are wrapped too,
// since those run under the script's pipefail.
func wrapFunctions(env []string) []string {
	wrapped := slices.Clone(env)
	for i, entry := range env {
		name, body, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, "BASH_FUNC_") || !strings.Contains(body, "|") && !strings.Contains(body, "<(") {
			continue
		}
		// bash leaves the function's name out of the value, and the parser needs one.
		source := "f" + body
		file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
		if err != nil {
			continue // bash will say what is wrong with it.
		}
		wrapped[i] = name + "=" + insertInto(source, 1, len(source), wrapStages(file, source))
	}
	return wrapped
}
