//go:build !linux || portable

package trace

// Watch returns the best watcher of this system.
func Watch(dir string, seesEachWrite bool) Watcher { return Scan(dir, seesEachWrite) }
