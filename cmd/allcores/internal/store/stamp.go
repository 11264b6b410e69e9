package store

import (
	"encoding/binary"
	"io/fs"
)

// A Stamp changes whenever a file does, and takes no reading of the file.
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
