package workload

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
)

// Profile calls f, and saves a CPU profile, an execution trace and a heap profile of it in a directory. All three
// files are made before f is called, so that a bad directory does not waste a long run.
func Profile(dir string, f func() error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return withFile(filepath.Join(dir, "cpu.pprof"), func(cpuProfile io.Writer) error {
		return withFile(filepath.Join(dir, "trace.out"), func(executionTrace io.Writer) error {
			return withFile(filepath.Join(dir, "heap.pprof"), func(heapProfile io.Writer) error {
				err := record(cpuProfile, executionTrace, f)
				runtime.GC() // The heap profile is as of the last collection.
				return errors.Join(err, pprof.WriteHeapProfile(heapProfile))
			})
		})
	})
}

func record(cpuProfile, executionTrace io.Writer, f func() error) error {
	if err := pprof.StartCPUProfile(cpuProfile); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	if err := trace.Start(executionTrace); err != nil {
		return err
	}
	defer trace.Stop()
	return f()
}

func withFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	err = write(file)
	return errors.Join(err, file.Close())
}
