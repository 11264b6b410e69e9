package sampler

import "testing"

func TestASetupThatMayLeaveItsDirectoryIsNoticed(t *testing.T) {
	for script, want := range map[string]bool{
		"go build -o prog ./...":            false,
		"make >/dev/null 2>/dev/stderr":     false,
		"make && cp table /tmp/table":       true,
		"make && cp table /dev/shm/table":   true,
		"make >/dev/null; cp table /deploy": true,
		"make && cp table ..":               true,
		"make && cp table ~/table":          true,
		"make install":                      true,
	} {
		if got := reachesOut(script); got != want {
			t.Errorf("reachesOut(%q) is %v", script, got)
		}
	}
}
