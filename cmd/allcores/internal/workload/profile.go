package workload

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
)

// Profile saves a CPU profile, a heap profile and an execution trace of f in a directory, if one is named.
func Profile(dir string, f func() error) (err error) {
	if dir == "" {
		return f()
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var files []*os.File
	for _, name := range []string{"cpu.pprof", "trace.out", "heap.pprof"} {
		file, createErr := os.Create(filepath.Join(dir, name))
		if createErr != nil {
			return createErr
		}
		defer func() { err = cmp.Or(err, file.Close()) }()
		files = append(files, file)
	}
	if err = cmp.Or(pprof.StartCPUProfile(files[0]), trace.Start(files[1])); err == nil {
		err = f()
	}
	trace.Stop()
	pprof.StopCPUProfile()
	runtime.GC() // the heap profile is as of the last collection
	return cmp.Or(err, pprof.WriteHeapProfile(files[2]))
}
