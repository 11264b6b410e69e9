package machine

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/allcores/allcores/cgroup"
)

// Throttling is how often a quota has stopped a cgroup, and for how long.
type Throttling struct {
	Periods   int64 // Periods counts the quota periods in which the group wanted to run.
	Throttled int64 // Throttled counts the periods in which it used up its quota.
	Time      time.Duration
}

// ReadThrottling returns what a group's own quota has cost so far.
func ReadThrottling(group cgroup.Group) Throttling {
	stat := readControl(group, "cpu.stat")
	// Version 1 of cgroups has only the first of these keys, and version 2 only the second.
	nanoseconds := time.Duration(statField(stat, "throttled_time"))
	microseconds := time.Duration(statField(stat, "throttled_usec")) * time.Microsecond
	return Throttling{
		Periods:   statField(stat, "nr_periods"),
		Throttled: statField(stat, "nr_throttled"),
		Time:      nanoseconds + microseconds,
	}
}

// readControl returns one of a group's files, or "" if that cannot be read: to every caller both mean "not known".
func readControl(group cgroup.Group, file string) string {
	if group.Mount == "" {
		return ""
	}
	content, _ := os.ReadFile(group.Dir() + "/" + file)
	return string(content)
}

// statField returns the number after a key in a file of "key number" lines, or 0.
func statField(stat, key string) int64 {
	for line := range strings.Lines(stat) {
		fields := strings.Fields(line)
		if len(fields) >= 2 && fields[0] == key {
			value, _ := strconv.ParseInt(fields[1], 10, 64)
			return value
		}
	}
	return 0
}
