package sampler

// This file guesses whether a setup only builds a program in its own directory. Such a setup need not run again each
// time that the sampling switches between commands. A wrong yes would time one build under both names, while a wrong no
// only costs time. So any sign that the setup reaches outside its directory means no.

import (
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// outwardSign matches an absolute path, a path through ~ or .., a variable, and the word "install".
var outwardSign = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[\s="'<>,]|-[a-zA-Z])(?:/|~|\.\.)|\.\./|\$[{\w]|install`)
})

// statelessDevice matches the absolute paths in which a setup can leave nothing behind. /dev/shm is not among them.
var statelessDevice = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`/dev/(?:null|zero|u?random|stdin|stdout|stderr|tty|fd/\d+)\b`)
})

// reachesOut reports whether a script shows any sign of changing something outside its directory.
func reachesOut(script string) bool {
	return outwardSign().MatchString(statelessDevice().ReplaceAllString(script, "device"))
}

// isSelfContained reports whether a recipe's setup seems to have changed only its own directory. The setup began at
// start, and has just ended.
func isSelfContained(recipe Recipe, start time.Time) bool {
	if !hasOwnProgram(recipe) || reachesOut(strings.Join(recipe.Setup[1:], " ")) {
		return false
	}
	program, _ := template.FindFrom(recipe.Dir, recipe.Command[0]) // hasOwnProgram has found it.
	return NewLibraryOutside(program, recipe.Dir, start) == ""
}

// hasOwnProgram reports whether a recipe has a directory of its own, and runs a binary that lies there. A script could
// run something that lies anywhere.
func hasOwnProgram(recipe Recipe) bool {
	if recipe.Dir == "" || recipe.Command == nil {
		return false
	}
	program, err := template.FindFrom(recipe.Dir, recipe.Command[0])
	if err != nil {
		return false
	}
	program, err = store.Resolve(program)
	return err == nil && store.IsWithin(program, recipe.Dir) && !store.IsScript(program)
}

// NewLibraryOutside returns a shared library that the program needs, that lies outside dir, and that was written after
// since. It returns "" if it finds none.
func NewLibraryOutside(program, dir string, since time.Time) string {
	since = since.Add(-time.Second) // A file's modification time can lag behind the clock.
	for _, library := range store.OwnLibraries(program) {
		info, err := os.Stat(library)
		if err == nil && info.ModTime().After(since) && !store.IsWithin(library, dir) {
			return library
		}
	}
	return ""
}
