package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/golden/mask"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// newMaskers returns the maskers with which an output may equal its record. Stored outputs use the first.
//
// They differ in the directory that they mask as <cwd>. Usually that is the current directory, as in -I"$PWD/include".
// But a record may hold that path unmasked, and a check may be started elsewhere with the paths of the recording.
func (s *Sandbox) newMaskers() []mask.Masker {
	paths := []mask.Path{
		{Path: s.tmpRoot + string(filepath.Separator), Digits: slotDigits, StandIn: "<scratch>/tmp"},
		{Path: s.dir, StandIn: "<inputs>"},
		{Path: s.home, StandIn: "<scratch>"},
	}
	for i, program := range s.localPrograms {
		standIn := filepath.Base(program)
		if i == 0 && s.tool.Alias != "" {
			standIn = s.tool.Alias
		}
		paths = append(paths, mask.Path{Path: program, StandIn: standIn})
	}
	startingIn := func(dirs ...string) mask.Masker {
		m := mask.Masker{Paths: slices.Clone(paths), Patterns: s.masks}
		for _, dir := range slices.Compact(dirs) {
			if isRoot := filepath.Dir(dir) == dir; dir != "" && !isRoot {
				m.Paths = append(m.Paths, mask.Path{Path: dir, StandIn: "<cwd>", IsOrdinary: true})
			}
		}
		return m
	}

	// The shell's $PWD may lead through a link, and a tool may resolve that. A directory that is gone needs no mask.
	here, _ := os.Getwd()
	resolved, _ := store.Resolve(".")
	maskers := []mask.Masker{startingIn(here, resolved), startingIn()}
	if s.RecordedIn != "" && s.RecordedIn != resolved {
		maskers = append(maskers, startingIn(s.RecordedIn))
	}
	return maskers
}
