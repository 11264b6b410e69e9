// Package cgroup finds the Linux control group of this process, and reads CPU quotas. It knows versions 1 and 2 of
// the cgroup file system, and systems that mount both.
//
// Nothing here returns an error. A file that cannot be read counts as no limit, and on other systems the process
// has no group.
package cgroup

import (
	"iter"
	"os"
	"path"
)

// A Group is one control group, as far as this process can see it. The zero Group has no directory and no quota.
type Group struct {
	Mount string // Mount is the directory where the hierarchy is mounted.
	Path  string // Path names the group below Mount, and starts with "/".
	V2    bool   // V2 is true in the unified hierarchy of version 2.
}

// Own returns the group of this process for a controller such as "cpu", "memory" or "pids". It returns the zero
// Group and false if no mount shows that group.
func Own(controller string) (Group, bool) {
	return find("/proc/self", controller)
}

// find returns the group of the process that procDir describes.
func find(procDir, controller string) (Group, bool) {
	member, ok := parseMembership(readText(procDir+"/cgroup"), controller)
	if !ok {
		return Group{}, false
	}
	return locate(member, readText(procDir+"/mountinfo"))
}

// Dir returns the directory that holds the group's files, or "" for the zero Group.
func (g Group) Dir() string {
	return path.Join(g.Mount, g.Path)
}

// Lineage yields the group and then its ancestors, up to the group at Mount.
func (g Group) Lineage() iter.Seq[Group] {
	return func(yield func(Group) bool) {
		group := g
		for yield(group) {
			if len(group.Path) <= 1 {
				return
			}
			group.Path = path.Dir(group.Path)
		}
	}
}

// Quota returns the group's own limit in CPUs, such as 1.5, or 0 if it has none. An ancestor may have a lower one:
// see [Group.TightestQuota].
func (g Group) Quota() float64 {
	if g.V2 {
		return parseQuota(g.read("cpu.max"))
	}
	return parseQuota(g.read("cpu.cfs_quota_us") + " " + g.read("cpu.cfs_period_us"))
}

// TightestQuota returns the lowest quota in the group's [Group.Lineage], and the nearest group that sets it. If none
// has a quota, it returns 0 and the zero Group.
func (g Group) TightestQuota() (quota float64, setBy Group) {
	for group := range g.Lineage() {
		own := group.Quota()
		if own > 0 && (quota == 0 || own < quota) {
			quota = own
			setBy = group
		}
	}
	return quota, setBy
}

// read returns the text of one of the group's files.
func (g Group) read(file string) string {
	if g.Mount == "" {
		// The zero Group must not read a file of that name from the root directory.
		return ""
	}
	return readText(g.Dir() + "/" + file)
}

// readText returns the text of a file, or "" if it cannot be read. Both mean "not known" to every caller.
func readText(name string) string {
	data, err := os.ReadFile(name)
	if err != nil {
		return ""
	}
	return string(data)
}
