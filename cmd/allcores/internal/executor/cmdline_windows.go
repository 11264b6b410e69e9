package executor

// Windows gives a program one line, and not a list of arguments. Go quotes it as most programs expect. But a batch
// file is run by cmd.exe, which has other rules, and would take the & of an input for the start of another command.

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/windows"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// WindowsCommand returns a spec's program with its command line, environment and directory.
func WindowsCommand(spec *job.Spec) (*exec.Cmd, error) {
	cmd := &exec.Cmd{Path: spec.Path, Args: spec.Args, Env: spec.Env, Dir: spec.Dir}
	cmd.SysProcAttr = new(syscall.SysProcAttr)
	if machine.IsCmd(spec.Path) && len(spec.Args) == 3 && strings.EqualFold(spec.Args[1], "/c") {
		cmd.SysProcAttr.CmdLine = `cmd.exe /s /c "` + spec.Args[2] + `"` // With /s, it takes off just these quotes.
	}
	if !machine.IsBatchFile(spec.Path) {
		return cmd, nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return nil, err
	}
	cmd.Path = filepath.Join(system, "cmd.exe")
	line, err := batchLine(append([]string{spec.Path}, spec.Args[1:]...))
	if err != nil {
		return nil, err
	}
	// /d skips the user's AutoRun commands, and /v:off turns off the expansion of !NAME!.
	cmd.SysProcAttr.CmdLine = `cmd.exe /d /v:off /s /c "` + line + `"`
	return cmd, nil
}

func batchLine(args []string) (string, error) {
	var words []string
	for _, arg := range args {
		if strings.ContainsAny(arg, "%\"\r\n") {
			return "", fmt.Errorf("a batch file cannot take %q, since cmd.exe acts on any %%, quote or line break", arg)
		}
		words = append(words, quoteForCmd(arg))
	}
	line := strings.Join(words, " ")
	if utf8.RuneCountInString(line) > machine.CmdLineLimit {
		return "", fmt.Errorf("a batch file takes a line of at most %d characters", machine.CmdLineLimit)
	}
	return line, nil
}

// quoteForCmd quotes one argument for cmd.exe. The result is also right if the batch file passes it on to a program.
func quoteForCmd(arg string) string {
	if arg != "" && !strings.ContainsAny(arg, machine.CmdSyntax+" \t,;=") {
		return arg
	}
	// A program takes backslashes before a quote for escapes, unless they are doubled.
	lastBackslashes := arg[len(strings.TrimRight(arg, `\`)):]
	return `"` + arg + lastBackslashes + `"`
}
