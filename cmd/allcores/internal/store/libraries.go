package store

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// OwnLibraries returns the shared libraries of an ELF program that do not come with the system: those that it finds
// through its run path, LD_LIBRARY_PATH or /usr/local/lib. It includes the libraries that those need in turn.
func OwnLibraries(program string) []string {
	found := []string{program}
	for i := 0; i < len(found); i++ {
		for _, library := range neededBy(found[i]) {
			if !slices.Contains(found, library) {
				found = append(found, library)
			}
		}
	}
	return found[1:]
}

func neededBy(path string) []string {
	path, err := Resolve(path) // $ORIGIN is the directory of the file itself, and not of a link to it.
	if err != nil {
		return nil
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // It was only read.
	// A program without such entries has no libraries to find.
	needed, _ := file.ImportedLibraries()
	runPath, _ := file.DynString(elf.DT_RUNPATH)
	oldRunPath, _ := file.DynString(elf.DT_RPATH)
	places := slices.Concat(oldRunPath, []string{os.Getenv("LD_LIBRARY_PATH")}, runPath, []string{"/usr/local/lib"})
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(path), "${ORIGIN}", filepath.Dir(path))

	var libraries []string
	for _, name := range needed {
		for _, place := range filepath.SplitList(origin.Replace(strings.Join(places, ":"))) {
			library := filepath.Join(place, name)
			if _, err := os.Stat(library); err == nil && filepath.IsAbs(place) {
				libraries = append(libraries, library)
				break
			}
		}
	}
	return libraries
}
