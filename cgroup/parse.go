package cgroup

// Finding a group takes two files. /proc/PID/cgroup gives the group's path in its hierarchy, and
// /proc/PID/mountinfo tells which part of that hierarchy is mounted where. A container often sees only a subtree, so
// the path cannot simply be appended to /sys/fs/cgroup.

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

// A membership says which group a process is in, for one controller.
type membership struct {
	controller string
	path       string // path starts at the root of the hierarchy.
	v2         bool
}

// parseMembership finds a controller in the text of /proc/PID/cgroup, whose lines are "ID:CONTROLLERS:PATH".
func parseMembership(text, controller string) (membership, bool) {
	var unified membership
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		if listHas(fields[1], controller) {
			// Where both versions are mounted, a controller that version 1 has is absent from version 2.
			return membership{controller: controller, path: fields[2]}, true
		}
		if fields[0] == "0" && fields[1] == "" {
			unified = membership{controller: controller, path: fields[2], v2: true}
		}
	}
	return unified, unified.v2
}

// locate finds a group in the text of /proc/PID/mountinfo. Of the mounts that show the group, it takes the one that
// shows the most ancestors, since their quotas hold too.
func locate(member membership, mountInfo string) (best Group, found bool) {
	for line := range strings.Lines(mountInfo) {
		m, ok := parseMount(line)
		if !ok || !m.hasHierarchyOf(member) {
			continue
		}
		below, ok := m.pathBelow(member.path)
		if ok && len(below) >= len(best.Path) {
			best = Group{Mount: m.point, Path: below, V2: m.v2}
			found = true
		}
	}
	return best, found
}

// A mount is one mount of a cgroup file system.
type mount struct {
	root    string // root is the topmost group that the mount shows.
	point   string // point is the directory of that group.
	options string // options lists the controllers, in version 1.
	v2      bool
}

// mountEscapes undoes the only four escapes that the kernel writes in a mount's paths.
var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// parseMount reads a line "ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS", and reports whether it describes
// a cgroup file system.
func parseMount(line string) (mount, bool) {
	left, right, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
	if !strings.HasPrefix(right, "cgroup") {
		return mount{}, false
	}
	place := strings.Split(left, " ")
	system := strings.Split(right, " ")
	if len(place) < 5 || len(system) < 3 {
		return mount{}, false
	}
	return mount{
		root:    mountEscapes.Replace(place[3]),
		point:   mountEscapes.Replace(place[4]),
		options: system[2],
		v2:      system[0] == "cgroup2",
	}, true
}

// hasHierarchyOf reports whether the mount is of the hierarchy that the member's group is in.
func (m mount) hasHierarchyOf(member membership) bool {
	if member.v2 {
		return m.v2
	}
	return !m.v2 && listHas(m.options, member.controller)
}

// pathBelow returns a group's path below the mount point, and whether the mount shows that group.
func (m mount) pathBelow(group string) (string, bool) {
	rest, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(m.root, "/")+"/")
	if !inside {
		return "", false
	}
	if slices.Contains(strings.Split(rest, "/"), "..") {
		// The group is outside the cgroup namespace, so no mount inside can show it.
		return "", false
	}
	return path.Clean("/" + rest), true
}

// listHas reports whether a list with commas holds a name.
func listHas(list, name string) bool {
	return slices.Contains(strings.Split(list, ","), name)
}

// parseQuota reads "QUOTA PERIOD" as a number of CPUs. It returns 0 for no limit, which version 1 writes as "-1" and
// version 2 as "max", and for text that makes no sense.
func parseQuota(text string) float64 {
	fields := strings.Fields(text)
	if len(fields) != 2 {
		return 0
	}
	quota, err := strconv.ParseUint(fields[0], 10, 64)
	if err != nil {
		return 0
	}
	period, err := strconv.ParseUint(fields[1], 10, 64)
	if err != nil || period == 0 {
		return 0
	}
	return float64(quota) / float64(period)
}
