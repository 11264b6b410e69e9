// Package jobserver speaks GNU make's protocol for sharing a limit on jobs among programs.
//
// A pipe holds bytes called tokens, one fewer than the number of jobs that may run at once. A program may always run
// one job, on the token that was taken to start it. For each further job it reads a token, and writes the same byte
// back afterwards. MAKEFLAGS names the pipe: by two inherited descriptors, or since make 4.4 by a path.
package jobserver

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Style is one of the two ways to name the pipe.
type Style string

// The styles, as make spells them.
const (
	Pipe Style = "pipe"
	FIFO Style = "fifo"
)

// ErrNotInherited means that make has kept its pipe from this process, as it does unless a recipe starts with +.
var ErrNotInherited = errors.New("make has not passed on its pipe: start the recipe's line with +")

// An Offer is what MAKEFLAGS says of a jobserver.
type Offer struct {
	// Auth is "R,W" or "fifo:PATH", or "" if there is no jobserver.
	Auth string
	// Jobs is its limit, or 0 if that is not given.
	Jobs int
}

// splitFlags returns the options, and the variables that follow them. A space in a word has a backslash before it.
func splitFlags(makeflags string) (options, variables []string) {
	const escapedSpace = "\x00" // No variable can hold this byte.
	words := strings.Fields(strings.ReplaceAll(makeflags, `\ `, escapedSpace))
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, escapedSpace, `\ `)
	}
	if end := slices.Index(words, "--"); end >= 0 {
		return slices.Clip(words[:end]), words[end:]
	}
	return words, nil
}

// cutAuth returns the value of an option that names the pipe, and reports whether the option is one.
func cutAuth(option string) (auth string, ok bool) {
	if auth, ok := strings.CutPrefix(option, "--jobserver-auth="); ok {
		return auth, true
	}
	return strings.CutPrefix(option, "--jobserver-fds=") // make used this before 4.2.
}

// ParseOffer reads MAKEFLAGS, in which the last of each option counts.
func ParseOffer(makeflags string) Offer {
	var offer Offer
	options, _ := splitFlags(makeflags)
	for _, option := range options {
		if auth, ok := cutAuth(option); ok {
			offer.Auth = strings.ReplaceAll(auth, `\ `, " ")
		}
		if count, ok := strings.CutPrefix(option, "-j"); ok {
			offer.Jobs, _ = strconv.Atoi(count)
		}
	}
	offer.Jobs = max(0, offer.Jobs)
	return offer
}

// In returns MAKEFLAGS with the offer in place of any other.
func (o Offer) In(makeflags string) string {
	options, variables := splitFlags(makeflags)
	options = slices.DeleteFunc(options, func(option string) bool {
		_, isAuth := cutAuth(option)
		return isAuth || strings.HasPrefix(option, "-j") || strings.HasPrefix(option, "--jobs")
	})
	options = append(options, fmt.Sprint("-j", o.Jobs), "--jobserver-auth="+strings.ReplaceAll(o.Auth, " ", `\ `))
	return strings.Join(slices.Concat(options, variables), " ")
}

// StyleFor chooses a style from the output of make --version. GNU make before 4.4 fails on a named pipe. For all other
// programs a named pipe is better: ninja supports nothing else, and many programs close the descriptors that they
// inherit.
func StyleFor(makeVersion string) Style {
	var major, minor int
	_, err := fmt.Sscanf(makeVersion, "GNU Make %d.%d", &major, &minor)
	if err == nil && (major < 4 || major == 4 && minor < 4) {
		return Pipe
	}
	return FIFO
}
