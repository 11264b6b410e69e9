package template

// This file finds the pipelines whose status chooses a branch of a script.

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// testedPipelines returns the pipelines that stand in a condition, after "!", before && or ||, or last in a function.
// If the script reads $?, it returns all.
func testedPipelines(file *syntax.File, source string) map[*syntax.BinaryCmd]bool {
	tested := pipelineSet{}
	isInner := pipelineSet{} // The parser makes "a | b | c" a pipeline whose first stage is "a | b".
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node.Negated {
				tested.addLast(node)
			}
		case *syntax.IfClause:
			tested.addLast(node.Cond...)
		case *syntax.WhileClause:
			tested.addLast(node.Cond...)
		case *syntax.FuncDecl:
			tested.addLast(node.Body)
		case *syntax.BinaryCmd:
			if asPipe(node) == nil {
				tested.addLast(node.X)
				continue
			}
			isInner[asPipe(node.X.Cmd)] = true
			if readsStatus(source) && !isInner[node] {
				tested[node] = true
			}
		}
	}
	return tested
}

type pipelineSet map[*syntax.BinaryCmd]bool

// addLast adds the pipeline whose status becomes the status of the statements, if there is one.
func (s pipelineSet) addLast(statements ...*syntax.Stmt) {
	if len(statements) == 0 {
		return
	}
	switch command := statements[len(statements)-1].Cmd.(type) {
	case *syntax.Block:
		s.addLast(command.Stmts...)
	case *syntax.CallExpr:
		// The status of x=$(...) is that of its substitution.
		for node := range syntax.Preorder(command) {
			if substitution, ok := node.(*syntax.CmdSubst); ok && len(command.Args) == 0 {
				s.addLast(substitution.Stmts...)
			}
		}
	case *syntax.Subshell:
		s.addLast(command.Stmts...)
	case *syntax.BinaryCmd:
		if asPipe(command) != nil {
			s[command] = true
		} else {
			s.addLast(command.Y)
		}
	}
}

// isPlainSearch reports whether a pipeline ends in grep and can be wrapped. A wrapper would change PIPESTATUS,
// and cannot be closed before a here-document.
func isPlainSearch(pipe *syntax.BinaryCmd, source string) bool {
	// grep may stand behind another command, such as timeout.
	isGrep := func(word *syntax.Word) bool { return strings.HasSuffix(word.Lit(), "grep") || word.Lit() == "rg" }
	call, isCall := pipe.Y.Cmd.(*syntax.CallExpr)
	if !isCall || !slices.ContainsFunc(call.Args, isGrep) || strings.Contains(source, "PIPESTATUS") {
		return false
	}
	for node := range syntax.Preorder(pipe.Y) {
		if redirect, ok := node.(*syntax.Redirect); ok && redirect.Hdoc != nil {
			return false
		}
	}
	return true
}
