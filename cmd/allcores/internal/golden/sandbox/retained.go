package sandbox

// A job may delete the outputs of other jobs, as with "rm -f *.s". If every output were removed as soon as it had been
// captured, there would be nothing to delete, and such a tool would pass. So a first pass retains outputs in the copy,
// up to a size, and looks at them again when its last job has ended.

import (
	"context"
	"io/fs"
	"sync"
	"sync/atomic"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/golden/trace"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

const (
	// mostRetainedBytes bounds the scratch space that retained outputs take.
	mostRetainedBytes = 64 << 20
	// fileOverhead is what a file takes besides its bytes. It also bounds the number of retained files.
	fileOverhead = 4 << 10
)

// A retainedFile is an output as its job left it.
type retainedFile struct {
	name  string
	stamp uint64
	size  int64
}

func newRetainedFile(name string, info fs.FileInfo) retainedFile {
	return retainedFile{name: name, stamp: stampOf(info), size: info.Size()}
}

// A retention has the outputs that stay in the copy until the end of a pass. A nil retention takes none.
type retention struct {
	bytesLeft atomic.Int64

	mu    sync.Mutex
	files []retainedFile
}

// newRetention returns a retention whose limit leaves most of a small disk to the jobs.
func (s *Sandbox) newRetention() *retention {
	const share = 16
	room := store.RoomIn(s.dir)
	mostFiles := min(mostRetainedBytes/fileOverhead, room.Bytes/share/fileOverhead, room.Files/share)
	r := new(retention)
	r.bytesLeft.Store(mostFiles * fileOverhead)
	return r
}

// take reports whether some files may stay. If not, the caller must remove them.
func (r *retention) take(files ...retainedFile) bool {
	var size int64
	for _, file := range files {
		size += file.size + fileOverhead
	}
	if r == nil || len(files) == 0 || size > r.bytesLeft.Load() {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if size > r.bytesLeft.Load() {
		return false
	}
	r.bytesLeft.Add(-size)
	r.files = append(r.files, files...)
	return true
}

// release removes the retained outputs, and tells the tracer of those that a job has deleted. An output that a job has
// changed stays, and so becomes a stray. No job may be running.
func (s *Sandbox) release(ctx context.Context, r *retention, tracer *trace.Tracer) error {
	err := allcores.For(ctx, len(r.files), func(_ context.Context, i int) error {
		file := r.files[i]
		info, err := s.root.Lstat(file.name)
		switch {
		case isAbsent(err):
			tracer.NoteDeleted(file.name)
			return nil
		case err != nil:
			return err
		case stampOf(info) != file.stamp:
			return nil
		default:
			return s.remove(file.name)
		}
	})
	return input.CauseOf(err)
}
