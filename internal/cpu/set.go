// Package cpu asks the system which CPUs a process may use and how much of them, and changes where and how a thread
// runs. It holds all of the library's code that differs between systems.
package cpu

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxCPUs is far above what any kernel supports. It keeps "0-999999999999" from filling memory.
const maxCPUs = 1 << 16

// A Set is a list of logical CPU numbers.
type Set []int

// An interval is the CPUs from first to last, with both included.
type interval struct{ first, last int }

// ParseSet reads the kernel's list format, such as "0-3,8". The result is sorted and has no repeats.
func ParseSet(text string) (Set, error) {
	var intervals []interval
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		cpus, ok := parseInterval(part)
		if !ok {
			return nil, fmt.Errorf("%q is not a list of CPUs below %d, such as 0-3,8", text, maxCPUs)
		}
		if cpus.first > cpus.last {
			return nil, fmt.Errorf("the CPU range %s is reversed: write %d-%d", part, cpus.last, cpus.first)
		}
		intervals = append(intervals, cpus)
	}

	// Taking the intervals in order lists each CPU once, however often they overlap.
	slices.SortFunc(intervals, func(a, b interval) int { return cmp.Compare(a.first, b.first) })
	var set Set
	next := 0
	for _, cpus := range intervals {
		next = max(next, cpus.first)
		for next <= cpus.last {
			set = append(set, next)
			next++
		}
	}
	return set, nil
}

// parseInterval reads "3" or "0-3".
func parseInterval(text string) (interval, bool) {
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	first, err := strconv.ParseUint(from, 10, 64)
	if err != nil || first >= maxCPUs {
		return interval{}, false
	}
	last, err := strconv.ParseUint(to, 10, 64)
	if err != nil || last >= maxCPUs {
		return interval{}, false
	}
	return interval{first: int(first), last: int(last)}, true
}

// String writes the set in the format that ParseSet reads.
func (s Set) String() string {
	var parts []string
	for len(s) > 0 {
		consecutive := 1
		for consecutive < len(s) && s[consecutive] == s[0]+consecutive {
			consecutive++
		}
		if consecutive == 1 {
			parts = append(parts, strconv.Itoa(s[0]))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", s[0], s[consecutive-1]))
		}
		s = s[consecutive:]
	}
	return strings.Join(parts, ",")
}

// CheckAllowed names the first CPU of the set that this process may not use. The kernel would drop it silently.
func (s Set) CheckAllowed() error {
	allowed := Allowed()
	for _, id := range s {
		if _, ok := slices.BinarySearch(allowed, id); !ok {
			return fmt.Errorf("cannot pin to CPU %d: this process may use only %s", id, allowed)
		}
	}
	return nil
}

// firstN returns the CPUs from 0 to n-1.
func firstN(n int) Set {
	set := make(Set, n)
	for i := range set {
		set[i] = i
	}
	return set
}
