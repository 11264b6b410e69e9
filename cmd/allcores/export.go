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
	// mode holds the permissions of the earlier report that dropEarlier removed, so that the new report gets them too.
	// It is 0 if there was no such report.
	mode fs.FileMode
	// replacesOther is true if a file with this name exists, and is not an earlier report.
	replacesOther bool
}

func (e export) isFile() bool { return e.name != "" && e.name != stdoutName }

// check refuses a file that cannot or should not be written. Call it before the work, so that a bad name wastes no run.
func (e export) check() error {
	if !e.isFile() {
		return nil
	}
	if store.IsProgram(e.name) {
		return fmt.Errorf("%s is a program, and an export would overwrite it: is the export's name missing?", e.name)
	}
	return store.CheckWritable(e.name)
}

// dropEarlier checks the name of a golden report, and removes an earlier report of that name. If this run were killed,
// the earlier report could be mistaken for its result.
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

// checkSpares refuses to overwrite a file inside any of the places, unless that file is an earlier report. what names
// the places in the error. Call dropEarlier first.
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
		// Chmod can fail only if the earlier file was reused, and that file has this mode already.
		_ = os.Chmod(e.name, e.mode)
	}
	return nil
}
