package workload

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A Host starts the other programs that a workload needs.
type Host interface {
	Executor() job.Executor
	// WithPool calls use with a pool, and with this process set up as it is for allcores run.
	WithPool(limit job.Limit, place machine.Placement, use func(*job.Pool) error) error
}

// An Env is what a workload may use besides its flags. Call Close afterwards.
type Env struct {
	// Full selects the published sizes.
	Full bool
	// Cache is a directory for programs and inputs that take long to make. If it is empty, they last until Close.
	Cache string
	// Host runs the programs of a workload.
	Host Host

	scratch store.TempDir
}

// Close removes what was made for this run alone.
func (e *Env) Close() error { return e.scratch.Remove() }

// size returns one of a workload's two default sizes.
func (e *Env) size(small, published int) int {
	if e.Full {
		return published
	}
	return small
}

// cached returns the path of a file in the cache. If the file is not there, create makes it.
func (e *Env) cached(name string, create func(path string) error) (string, error) {
	dir, err := e.cacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// The file gets its name only when it is whole, in case this process is stopped or another shares the cache.
	partial := filepath.Join(dir, fmt.Sprintf("%d-%s", os.Getpid(), name))
	if err := create(partial); err != nil {
		return "", err
	}
	if err := os.Rename(partial, path); err != nil {
		return "", err
	}
	return path, nil
}

func (e *Env) cacheDir() (string, error) {
	if e.Cache != "" {
		return store.Resolve(e.Cache)
	}
	return e.scratch.Path()
}
