package workload

// The workloads in C and C++ are embedded as source, and compiled on demand. Each times its own work, so that starting
// a process does not count, and prints its answer and the nanoseconds.

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
)

//go:embed native
var nativeSources embed.FS

// A nativeProgram is a compiled workload in C or C++.
type nativeProgram struct {
	path     string
	executor job.Executor
}

// compileNative compiles a file of the directory native, unless the cache has its program.
func compileNative(ctx context.Context, env *Env, file string) (nativeProgram, error) {
	source, err := nativeSources.ReadFile("native/" + file)
	if err != nil {
		return nativeProgram{}, err
	}
	name := fmt.Sprintf("%x.exe", xxh3.Hash(source))
	path, err := env.cached(name, func(path string) error {
		sourcePath := path + file
		if err := os.WriteFile(sourcePath, source, 0o666); err != nil {
			return err
		}
		_, err := job.Output(ctx, env.Host.Executor(), "", compileCommand(sourcePath, path)...)
		return errors.Join(err, os.Remove(sourcePath))
	})
	if err != nil {
		return nativeProgram{}, err
	}
	return nativeProgram{path: path, executor: env.Host.Executor()}, nil
}

func compileCommand(source, program string) []string {
	compiler := []string{"cc"}
	if filepath.Ext(source) == ".cpp" {
		compiler = []string{"c++", "-std=c++17"}
	}
	return append(compiler, "-O2", "-pthread", "-o", program, source)
}

// runFunc returns a function that runs the program, and stores its answer in the number that answer points to.
func (p nativeProgram) runFunc(answer any, args ...int) RunFunc {
	words := []string{p.path}
	for _, arg := range args {
		words = append(words, strconv.Itoa(arg))
	}
	return func(ctx context.Context, m *Measurement) error {
		output, err := job.Output(ctx, p.executor, "", words...)
		if err != nil {
			return err
		}
		var nanoseconds int64
		if _, err := fmt.Sscan(string(output), answer, &nanoseconds); err != nil {
			return err
		}
		m.Elapsed = time.Duration(nanoseconds)
		return nil
	}
}
