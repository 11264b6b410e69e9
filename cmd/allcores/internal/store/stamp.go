package store

import (
	"encoding/binary"
	"io/fs"
	"time"

	"github.com/zeebo/xxh3"
)

// A Stamp is the metadata that changes whenever a file does. It shows a change without reading the file.
type Stamp struct {
	Mode     fs.FileMode
	Size     int64
	Modified int64
	Changed  int64
}

// StampOf returns a file's stamp.
func StampOf(info fs.FileInfo) Stamp {
	return Stamp{Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime().UnixNano(), Changed: changeTime(info)}
}

// AppendTo adds the stamp to some bytes that are to be hashed. Job logs store such hashes, so the layout is fixed.
func (s Stamp) AppendTo(data []byte) []byte {
	for _, number := range [...]int64{int64(s.Mode), s.Size, s.Modified, s.Changed} {
		data = binary.LittleEndian.AppendUint64(data, uint64(number))
	}
	return data
}

// Hash returns a hash of the stamp, for tables that hold many.
func (s Stamp) Hash() uint64 {
	var buffer [32]byte
	return xxh3.Hash(s.AppendTo(buffer[:0]))
}

// LastChange returns when the file last changed, as well as the system knows it, in nanoseconds since 1970.
func (s Stamp) LastChange() int64 {
	if s.Changed == 0 {
		return s.Modified
	}
	return s.Changed
}

// IsSettled reports whether any later change of the file will give it another stamp. A file system's clock moves in
// steps, so a file that has just been written can be written again without a trace.
func (s Stamp) IsSettled(now time.Time) bool {
	last := s.LastChange()
	step := 20 * time.Millisecond
	if last%int64(time.Second) == 0 {
		step = 2 * time.Second // Some file systems keep only seconds, and FAT only every other one.
	}
	return now.Sub(time.Unix(0, last)) > step
}
