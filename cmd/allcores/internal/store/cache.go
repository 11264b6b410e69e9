package store

import (
	"encoding/gob"
	"os"
)

// ReadCache returns what WriteCache has stored. A cache only saves time, so one that is missing or cannot be read is
// no error, and gives the zero value.
func ReadCache[T any](path string) T {
	var value, none T
	file, err := os.Open(path)
	if err != nil {
		return none
	}
	defer file.Close()
	if err := gob.NewDecoder(file).Decode(&value); err != nil {
		return none
	}
	return value
}

// WriteCache stores a value in one step. It does not wait for the disk, and gives up in silence.
func WriteCache[T any](path string, value T) {
	file, err := os.OpenFile(partialBeside(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It is gone once it has been renamed.
	defer file.Close()
	if gob.NewEncoder(file).Encode(value) == nil && file.Close() == nil {
		_ = os.Rename(file.Name(), path)
	}
}
