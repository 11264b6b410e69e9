package sandbox

// What a tool does on a full disk, or while the kernel ends processes for lack of memory, says nothing about the
// tool. Many a tool even exits with 0 then. So these are errors of the machine, and never a record or a verdict.

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

var errOutOfMemory = errors.New("the kernel ended a process for lack of memory while jobs ran, " +
	"so their results are not the tool's: give it more memory, or a lower -j")

// checkSpace fails if the scratch space is full. It must be called before a job's outputs are removed, which would make
// room again. It also looks for a complaint in stderr, since a tool may have removed the file that did not fit.
func (s *Sandbox) checkSpace(stderr string) error {
	complains := strings.Contains(stderr, "No space left on device") || strings.Contains(stderr, "Disk quota exceeded")
	for _, dir := range s.volumes {
		room := store.RoomIn(dir)
		if room.Bytes < 64<<10 || room.Files < 8 || complains && (room.Bytes < 16<<30 || room.Files < 1<<16) {
			return fmt.Errorf("the scratch space in %s is full, so the job's output may not be whole "+
				"(TMPDIR chooses the place)", filepath.Dir(dir))
		}
	}
	return nil
}
