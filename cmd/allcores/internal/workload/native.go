package workload

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/proc"
)

//go:embed native
var nativeSources embed.FS

// cached returns a file in the cache, which create makes if it is not there.
func (e *Env) cached(name string, create func(path string) error) (string, error) {
	dir, err := e.cacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	partial := filepath.Join(dir, fmt.Sprint(os.Getpid(), "-", name))
	if err := create(partial); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

// native compiles a C or C++ contender, and returns a Run for it. The program prints its answer and the nanoseconds
// that the work took.
func native[T any](ctx context.Context, env *Env, file string, answer *T, args ...int) (func(context.Context, *Measurement) error, error) {
	source, err := nativeSources.ReadFile("native/" + file)
	if err != nil {
		return nil, err
	}
	compiler := []string{"cc"}
	if filepath.Ext(file) == ".cpp" {
		compiler = []string{"c++", "-std=c++17"}
	}
	program, err := env.cached(fmt.Sprintf("%x.exe", xxh3.Hash(source)), func(path string) error {
		if err := os.WriteFile(path+file, source, 0o666); err != nil {
			return err
		}
		_, err := proc.Output(ctx, "", append(compiler, "-O2", "-pthread", "-o", path, path+file)...)
		return cmp.Or(err, os.Remove(path+file))
	})
	words := []string{program}
	for _, arg := range args {
		words = append(words, fmt.Sprint(arg))
	}
	return func(ctx context.Context, m *Measurement) error {
		output, err := proc.Output(ctx, "", words...)
		var nanoseconds int64
		if err == nil {
			_, err = fmt.Sscan(string(output), answer, &nanoseconds)
		}
		m.Elapsed = time.Duration(nanoseconds)
		return err
	}, err
}
