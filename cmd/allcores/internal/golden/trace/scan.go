package trace

import (
	"io/fs"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// restBetweenScans limits the cost of scanning: the pause after a scan is this many times as long as the scan took.
const restBetweenScans = 20

// A scanner is the watcher that works everywhere. Its windows are long, so it takes more passes to find a file's
// writer. It does not see a file that comes and goes within one.
type scanner struct {
	dir    string
	stamps map[string]uint64
	next   time.Time
}

// Scan returns a watcher that compares all files with how they were.
func Scan(dir string, _ bool) Watcher { return &scanner{dir: dir} }

func (s *scanner) Look(must bool, tell func(Touch)) bool {
	start := time.Now()
	if !must && start.Before(s.next) {
		return false
	}
	stamps := make(map[string]uint64, len(s.stamps))
	eachFile(s.dir, func(string) {}, func(name string, stamp store.Stamp) {
		stamps[name] = stamp.Hash()
		if stamps[name] != s.stamps[name] {
			tell(Touch{Path: name, Action: Changed})
		}
	})
	for name := range s.stamps {
		if _, isThere := stamps[name]; !isThere {
			tell(Touch{Path: name, Action: Removed})
		}
	}
	s.stamps = stamps
	s.next = time.Now().Add(restBetweenScans * time.Since(start))
	return true
}

func (s *scanner) Close() {}

// eachFile visits the files below a directory in which jobs are running. It calls enter for each subdirectory before it
// reads that subdirectory.
func eachFile(dir string, enter func(name string), visit func(name string, stamp store.Stamp)) {
	// A file that is missed has no known writer, which fails a check. So there is nothing to do about an error.
	_ = input.WalkUnsorted(dir, func(name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			enter(name)
		} else if visit != nil {
			if info, err := entry.Info(); err == nil {
				visit(name, store.StampOf(info))
			}
		}
		return nil
	})
}
