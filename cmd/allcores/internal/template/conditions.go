package template

// This file finds the pipelines whose status chooses a branch of a script.

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// testedPipelines returns the pipelines that stand in a condition, after "!", before && or ||, or last in a function.
func testedPipelines(file *syntax.File) map[*syntax.BinaryCmd]bool {
	tested := pipelineSet{}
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

// isPlainSearch reports whether a pipeline ends in grep and can be wrapped. A wrapper would change $? and PIPESTATUS,
// and cannot be closed before a here-document.
func isPlainSearch(pipe *syntax.BinaryCmd, source string) bool {
	name := commandName(pipe.Y.Cmd)
	if !strings.HasSuffix(name, "grep") && name != "rg" || readsStatus(source) {
		return false
	}
	for node := range syntax.Preorder(pipe.Y) {
		if redirect, ok := node.(*syntax.Redirect); ok && redirect.Hdoc != nil {
			return false
		}
	}
	return true
}
