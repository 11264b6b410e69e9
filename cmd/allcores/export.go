package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
	"github.com/allcores/allcores/cmd/allcores/internal/ui/diffs"
)

// stdoutName is the name of an export that goes to stdout.
const stdoutName = "-"

// An export is a file that the user may have asked for. Without a name, it does nothing.
type export struct {
	name   string
	render func(io.Writer) error
	// mode is that of an earlier file which has been removed already, or 0.
	mode fs.FileMode
	// replacesOther says that a file has this name which is not an earlier report.
	replacesOther bool
}

func (e export) isFile() bool { return e.name != "" && e.name != stdoutName }

// check finds a bad name before the work, and not after it.
func (e export) check() error {
	if !e.isFile() {
		return nil
	}
	if store.IsProgram(e.name) {
		return fmt.Errorf("%s is a program, and an export would overwrite it: is the export's name missing?", e.name)
	}
	return store.CheckWritable(e.name)
}

// dropEarlier is check for a report of verdicts. It also removes the earlier one, which could pass for the new.
func (e *export) dropEarlier() error {
	if err := e.check(); err != nil || !e.isFile() {
		return err
	}
	target, isStream := store.FollowLinks(e.name)
	info, err := os.Stat(target)
	if err != nil || isStream || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // There is no earlier report.
	}
	if info.Size() > 0 && !diffs.IsReport(target) {
		e.replacesOther = true
		return nil
	}
	e.mode = info.Mode().Perm()
	if err := os.Remove(target); err != nil {
		return os.Truncate(target, 0) // Its directory may be read-only.
	}
	return nil
}

// checkSpares refuses to replace a file in some places, other than an earlier report.
func (e export) checkSpares(what string, places ...string) error {
	for _, place := range places {
		if e.replacesOther && store.IsWithin(e.name, place) {
			return fmt.Errorf("%s is part of %s, and the report would overwrite it", e.name, what)
		}
	}
	return nil
}

func (e export) write(con *ui.Console) error {
	if e.name == stdoutName {
		return e.render(con.Out)
	}
	if !e.isFile() {
		return nil
	}
	var whole bytes.Buffer
	if err := e.render(&whole); err != nil {
		return err
	}
	if err := store.ReplaceFile(e.name, whole.Bytes()); err != nil {
		return err
	}
	if e.mode != 0 {
		_ = os.Chmod(e.name, e.mode) // This fails only for the earlier file itself, which has that mode.
	}
	return nil
}
