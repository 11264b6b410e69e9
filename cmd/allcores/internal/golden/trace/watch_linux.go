//go:build !portable

package trace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A notifier is a watcher on inotify. The kernel queues an event before the call that causes it returns, so one read
// after a job has ended gives all that the job has done. Libraries for inotify read in the background, and lose that.
type notifier struct {
	descriptor int
	dir        string
	events     uint32
	// dirs maps each watch to its directory's relative name.
	dirs     map[int32]string
	lastLook time.Time
	buffer   []byte
	err      error
}

// Watch returns the best watcher of this system. With seesEachWrite, it keeps apart writes that follow each other.
func Watch(dir string, seesEachWrite bool) Watcher {
	descriptor, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return Scan(dir, seesEachWrite) // The number of inotify instances for each user is limited.
	}
	n := &notifier{descriptor: descriptor, dir: dir, dirs: map[int32]string{}, buffer: make([]byte, 64<<10)}
	n.events = unix.IN_CREATE | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_MOVE | unix.IN_DELETE
	if seesEachWrite {
		n.events |= unix.IN_MODIFY // The kernel merges equal events, unless another one lies between.
	}
	n.watchTree(".", nil)
	if n.err != nil {
		n.Close()
		return Scan(dir, seesEachWrite)
	}
	return n
}

// watchTree watches a directory and all below it. It visits the files that are already there, since they cause no
// event.
func (n *notifier) watchTree(top string, visit func(name string, stamp store.Stamp)) {
	watch := func(name string) {
		name = path.Join(top, name)
		const flags = unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
		id, err := unix.InotifyAddWatch(n.descriptor, filepath.Join(n.dir, name), n.events|flags)
		if err != nil {
			n.err = err
			return
		}
		n.dirs[int32(id)] = name
	}
	watch(".")
	eachFile(filepath.Join(n.dir, top), watch, visit)
}

func (n *notifier) Look(_ bool, tell func(Touch)) bool {
	start := time.Now()
	for {
		size, err := unix.Read(n.descriptor, n.buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		for events := n.buffer[:max(0, size)]; len(events) > 0; {
			events = n.handle(events, tell)
		}
		// A read gives as many events as fit, so with room for another it has given all.
		if size+unix.SizeofInotifyEvent+unix.NAME_MAX+1 <= len(n.buffer) {
			n.lastLook = start
			return true
		}
	}
}

// handle deals with the first event, and returns the others.
func (n *notifier) handle(events []byte, tell func(Touch)) []byte {
	watch := int32(binary.NativeEndian.Uint32(events))
	kind := binary.NativeEndian.Uint32(events[4:])
	end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
	name := path.Join(n.dirs[watch], string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00")))
	switch {
	case kind&unix.IN_Q_OVERFLOW != 0:
		const clockStep = 10 * time.Millisecond
		n.watchTree(".", func(file string, stamp store.Stamp) {
			if stamp.Changed >= n.lastLook.Add(-clockStep).UnixNano() {
				tell(Touch{Path: file, Action: Changed})
			}
		})
	case kind&unix.IN_IGNORED != 0:
		delete(n.dirs, watch)
	case kind&unix.IN_ISDIR != 0:
		if kind&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0 {
			n.watchTree(name, func(file string, _ store.Stamp) {
				tell(Touch{Path: path.Join(name, file), Action: Changed})
			})
		}
	case kind&(unix.IN_DELETE|unix.IN_MOVED_FROM) != 0:
		tell(Touch{Path: name, Action: Removed})
	case kind&(unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO) != 0:
		tell(Touch{Path: name, Action: Written})
	default:
		tell(Touch{Path: name, Action: Changed})
	}
	return events[end:]
}

// Close returns at once, since the kernel takes some milliseconds to free the watches.
func (n *notifier) Close() { go unix.Close(n.descriptor) }
