//go:build linux && (amd64 || arm64)

package forkserver

import (
	"debug/elf"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// checkBinary returns an Unfit if the file alone shows that the program cannot start warm.
func checkBinary(path string) error {
	if strings.HasPrefix(store.StartOf(path), "#!") {
		return Unfit{Reason: Script}
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// Under ptrace, such a program would run without its privileges.
	_, err = unix.Getxattr(path, "security.capability", nil)
	if hasCapabilities := err == nil; hasCapabilities || info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		return Unfit{Reason: Privileged}
	}
	file, err := elf.Open(path)
	if err != nil {
		return Unfit{Reason: NotNative}
	}
	defer file.Close() //nolint:errcheck // It was only read.
	if file.Machine != nativeMachine || file.Class != elf.ELFCLASS64 {
		return Unfit{Reason: NotNative}
	}
	if !slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		return Unfit{Reason: Static}
	}
	return nil
}

// libc has the addresses of the C library's functions that loading calls.
type libc struct{ fork, mmap uint64 }

// libcOffsets holds a libc for each stampedFile, since reading the symbols takes longer than a short job.
var libcOffsets sync.Map

// findLibc finds the functions in the memory of a process that has loaded the GNU C library.
func findLibc(pid int) (libc, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return libc{}, err
	}
	maps, err := process.ProcMaps()
	if err != nil {
		return libc{}, err
	}
	at := slices.IndexFunc(maps, func(m *procfs.ProcMap) bool {
		name := filepath.Base(m.Pathname)
		return m.Offset == 0 && (name == "libc.so.6" || strings.HasPrefix(name, "libc-2."))
	})
	if at < 0 {
		return libc{}, Unfit{Reason: NoGlibc}
	}
	file := stampFile(maps[at].Pathname)
	known, isKnown := libcOffsets.Load(file)
	offsets, _ := known.(libc)
	if !isKnown {
		offsets, err = readOffsets(file.path)
		if err != nil {
			return libc{}, Unfit{Reason: NoGlibc, Cause: err}
		}
		libcOffsets.Store(file, offsets)
	}
	base := uint64(maps[at].StartAddr)
	return libc{fork: base + offsets.fork, mmap: base + offsets.mmap}, nil
}

// readOffsets returns where the functions are in a C library, relative to the address at which it is loaded.
func readOffsets(path string) (libc, error) {
	file, err := elf.Open(path)
	if err != nil {
		return libc{}, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return libc{}, err
	}
	var offsets libc
	wanted := map[string]*uint64{"fork": &offsets.fork, "mmap": &offsets.mmap}
	for _, symbol := range symbols {
		if offset := wanted[symbol.Name]; offset != nil && elf.ST_TYPE(symbol.Info) == elf.STT_FUNC {
			*offset = symbol.Value
			delete(wanted, symbol.Name)
		}
	}
	if len(wanted) > 0 {
		return libc{}, elf.ErrNoSymbols
	}
	return offsets, nil
}

// A stampedFile is one version of a file. Its stamp is zero if there is none.
type stampedFile struct {
	path  string
	stamp store.Stamp
}

func stampFile(path string) stampedFile {
	file := stampedFile{path: path}
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir(): // Jobs may well write there, so a directory's size and times do not count.
		file.stamp.Mode = info.Mode()
	default:
		file.stamp = store.StampOf(info)
	}
	return file
}

func (f stampedFile) hasChanged() bool { return stampFile(f.path) != f }
