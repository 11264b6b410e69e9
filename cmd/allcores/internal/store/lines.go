package store

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Format is a kind of stored file, with the newest version of it that this release knows.
type Format struct {
	Name    string // Name has its article, as in "a job log".
	Version int
}

// Check refuses a file whose version is missing, or newer than this release.
func (f Format) Check(found int) error {
	if found < 1 {
		return fmt.Errorf("this is not %s: it has no format version", f.Name)
	}
	if found > f.Version {
		return fmt.Errorf("this is %s of format %d, and this allcores reads up to format %d: upgrade allcores",
			f.Name, found, f.Version)
	}
	return nil
}

// Versioned starts the first line of a file of JSON Lines.
type Versioned struct {
	Format int `json:"format"`
}

func (v Versioned) version() int { return v.Format }

// A header is a struct that embeds Versioned.
type header interface{ version() int }

// Lines is a file of JSON Lines: a header, and then entries of one type.
type Lines[Header header, Entry any] struct {
	Header  Header
	Entries []Entry
}

// WriteLines replaces a file of JSON Lines in one step, and waits until it is on the disk.
func WriteLines[Header header, Entry any](path string, first Header, entries iter.Seq[Entry]) error {
	return replaceByRename(path, nil, func(to io.Writer) error {
		buffer := bufio.NewWriter(to)
		encoder := json.NewEncoder(buffer)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(first); err != nil {
			return err
		}
		for entry := range entries {
			if err := encoder.Encode(entry); err != nil {
				return err
			}
		}
		return buffer.Flush()
	})
}

// ReadLines is the reverse of WriteLines. It also returns a hash of the whole file.
func ReadLines[Header header, Entry any](path string, format Format) (Lines[Header, Entry], [16]byte, error) {
	var lines Lines[Header, Entry]
	file, err := os.Open(path)
	if err != nil {
		return lines, [16]byte{}, err
	}
	defer file.Close()
	hash := xxh3.New()
	decoder := json.NewDecoder(text.Decode(io.TeeReader(file, hash)))
	decoder.DisallowUnknownFields() // A mistyped setting would otherwise count for nothing.
	err = decoder.Decode(&lines.Header)
	// A newer header may not decode at all, and then its version is the better explanation.
	if version := lines.Header.version(); err == nil || version > format.Version {
		if err := format.Check(version); err != nil {
			return lines, [16]byte{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	for err == nil {
		var entry Entry
		err = decoder.Decode(&entry)
		if err == io.EOF {
			return lines, hash.Sum128().Bytes(), nil
		}
		lines.Entries = append(lines.Entries, entry)
	}
	return lines, [16]byte{}, fmt.Errorf("%s is damaged at entry %d: %w", path, len(lines.Entries)+1, err)
}
