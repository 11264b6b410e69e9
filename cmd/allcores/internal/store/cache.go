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
	file, err := createPartial(path)
	if err != nil {
		return
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It is gone once it has been renamed.
	defer file.Close()
	if err := gob.NewEncoder(file).Encode(value); err != nil {
		return
	}
	if err := file.Close(); err != nil {
		return
	}
	_ = os.Rename(file.Name(), path)
}
