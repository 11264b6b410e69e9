package sandbox

// Each job gets an empty TMPDIR of its own, so that it cannot read what another job has left. There is one directory
// for each slot, which is made anew only if the slot's last job has touched it.

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

const (
	// longestTmpParent leaves room for a Unix socket, whose path has at most 104 bytes on macOS and 108 on Linux.
	// The directory's own name takes up to 33 of those, and Python's multiprocessing adds 32.
	longestTmpParent = 38
	// slotDigits is the length of a slot's directory name, which is the same for all slots.
	slotDigits = 4
)

// tmpParent returns the parent directory for the jobs' TMPDIRs. It is the copy's parent, unless that path is too long.
func tmpParent(copyParent string) string {
	if copyParent == "" {
		copyParent = os.TempDir()
	}
	resolved, err := store.Resolve(copyParent)
	if err == nil && len(resolved) > longestTmpParent && store.AllowsPrograms("/tmp") {
		return "/tmp"
	}
	return copyParent
}

func (s *Sandbox) tmpDir(slot int) string {
	return filepath.Join(s.tmpRoot, fmt.Sprintf("%0*d", slotDigits, slot))
}

// emptyTmpDir prepares a slot's TMPDIR for its next job.
func (s *Sandbox) emptyTmpDir(slot int) error {
	dir := s.tmpDir(slot)
	// A directory's time changes with its entries, so one that still has the fixed time is empty.
	info, err := os.Lstat(dir)
	if err == nil && info.ModTime().Equal(fixedTime) && info.Mode().Perm() == 0o700 {
		return nil
	}
	if err := store.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return os.Chtimes(dir, fixedTime, fixedTime)
}
