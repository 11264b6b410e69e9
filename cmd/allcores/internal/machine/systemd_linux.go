//go:build !portable

package machine

// systemd owns the cgroups of its units. When it reloads, it switches off any controller that someone else has switched
// on there, and a quota vanishes. So under systemd, a quota group may lie only in a unit with Delegate=.

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/allcores/allcores/cgroup"
)

// CheckDelegated fails with ErrNoGroup if this process's cgroup is one that systemd keeps for itself.
func CheckDelegated() error {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return nil //nolint:nilerr // systemd does not run here.
	}
	own, _ := cgroup.Own("name=systemd") // In version 2, this is the only hierarchy.
	var units []string                   // The innermost comes first.
	for group := range own.Lineage() {
		if name := path.Base(group.Path); slices.Contains([]string{".scope", ".service", ".slice"}, path.Ext(name)) {
			units = append(units, name)
		}
	}
	if len(units) == 0 {
		return nil
	}
	manager := "--system"
	if slices.ContainsFunc(units[1:], func(unit string) bool { return strings.HasPrefix(unit, "user@") }) {
		manager = "--user"
	}
	answer, err := exec.Command("systemctl", manager, "show", "--property=Delegate", "--", units[0]).Output()
	if err != nil {
		return fmt.Errorf("%w: systemd does not say whether %s is delegated (systemctl: %w)", ErrNoGroup, units[0], err)
	}
	if strings.TrimSpace(string(answer)) != "Delegate=yes" {
		return fmt.Errorf("%w: systemd has not delegated %s", ErrNoGroup, units[0])
	}
	return nil
}

// InheritedProperties returns the properties that give a new systemd unit the limits that this process has now.
func InheritedProperties() []string {
	var properties []string
	if quota := ReadBudget().Quota; quota > 0 {
		properties = append(properties, fmt.Sprintf("CPUQuota=%.2f%%", 100*quota))
	}
	for _, limit := range []struct{ controller, file, property string }{
		{"memory", "memory.max", "MemoryMax"},
		{"memory", "memory.limit_in_bytes", "MemoryMax"},
		{"memory", "memory.high", "MemoryHigh"},
		{"pids", "pids.max", "TasksMax"},
	} {
		group, _ := cgroup.Own(limit.controller)
		if value := tightestLimit(group, limit.file); value > 0 {
			properties = append(properties, fmt.Sprint(limit.property, "=", value))
		}
	}
	return properties
}
