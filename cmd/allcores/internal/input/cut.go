package input

// This file cuts a stream into blocks of whole records. Where it cuts depends on the bytes alone, and not on how they
// arrive, so that shards and a resumed run agree on the blocks.
//
// A record ends where its End is followed by the next one's Start. A block ends at the last such place within its
// size, or else at the first one beyond.

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"strconv"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// searchStep is how much is looked through at a time for the end of a record.
const searchStep = 64 << 10

// A Cutting says how to make blocks.
type Cutting struct {
	Size       int64
	End, Start string
	// Multiple is the number of records that must stay together, such as the four lines of a read in FASTQ.
	Multiple int
	// Count, if set, is the number of such sets of records in each block. Size is then ignored.
	Count int
	// HasHeader repeats the first line at the start of each block.
	HasHeader bool
	// WantsHash gives each record a second field, which stands for the block's content.
	WantsHash bool
}

// A byteSource is what is left of a stream, from the start of the next block.
type byteSource interface {
	// view returns between least and most bytes from an offset on, or fewer if the stream ends. They are valid until
	// the next call.
	view(from int64, least, most int) ([]byte, error)
	// take removes up to length bytes from the start, and returns them as a block.
	take(length int64) *Block
	// finish is called at the end of the stream.
	finish() error
}

// Blocks yields a record for each block of a file, from its current offset on. A record's first field names the block.
func (c Cutting) Blocks(file *os.File) Records {
	return func(yield func(Record, error) bool) {
		if err := c.cutAll(newByteSource(file, c.Size), yield); err != nil {
			yield(Record{}, err)
		}
	}
}

func (c Cutting) cutAll(source byteSource, yield func(Record, error) bool) error {
	header, err := c.takeHeader(source)
	if err != nil {
		return err
	}
	for seq := 1; ; seq++ {
		length, err := c.nextLength(source)
		if err != nil {
			return err
		}
		block := source.take(length)
		if block.Size() == 0 {
			return source.finish()
		}
		block.Header = header
		record := Record{Seq: seq, Fields: []string{"block " + strconv.Itoa(seq)}, Stdin: block}
		if c.WantsHash {
			hash, err := block.hash()
			if err != nil {
				return err
			}
			record.Fields = append(record.Fields, fmt.Sprintf("%x", hash.Bytes()))
		}
		if !yield(record, nil) {
			return nil
		}
	}
}

func (c Cutting) takeHeader(source byteSource) ([]byte, error) {
	if !c.HasHeader {
		return nil, nil
	}
	length, err := Cutting{End: "\n", Multiple: 1, Count: 1}.nextLength(source)
	if err != nil {
		return nil, err
	}
	if length > longestRow && length != allTheRest {
		return nil, fmt.Errorf("the header is longer than %s", text.Size(longestRow))
	}
	var header bytes.Buffer
	_, err = header.ReadFrom(source.take(length).NewReader())
	return header.Bytes(), err
}

// allTheRest is the length of the last block.
const allTheRest = 1 << 62

func (c Cutting) nextLength(source byteSource) (int64, error) {
	if c.Count > 0 {
		return c.countedLength(source, c.Multiple*c.Count, 0)
	}
	beyond, err := source.view(c.Size, 1, 1)
	switch {
	case err != nil || len(beyond) == 0:
		return allTheRest, err
	case c.End+c.Start == "":
		return c.Size, nil
	case c.Multiple > 1:
		return c.countedLength(source, c.Multiple, c.Size)
	}
	// Without counting, only the block's end need be looked at. So a file is hardly read at all.
	length, err := c.lastEndWithin(source, c.Size)
	if length > 0 || err != nil {
		return length, err
	}
	return c.countedLength(source, 1, 0)
}

// countedLength returns the length of the longest block of at most size bytes whose number of records is divisible by
// multiple. If no such block fits, it returns the length of the first multiple records.
func (c Cutting) countedLength(source byteSource, multiple int, size int64) (int64, error) {
	var length int64
	count := 0
	for end, err := range c.ends(source) {
		if err != nil {
			return 0, err
		}
		if end > size && length > 0 {
			return length, nil
		}
		count++
		if count < multiple {
			continue
		}
		if end >= size {
			return end, nil
		}
		count = 0
		length = end
	}
	if length > 0 { // The stream goes on beyond the size, with a last record that has no end.
		return length, nil
	}
	return allTheRest, nil
}

// ends yields the offset of each record's end.
func (c Cutting) ends(source byteSource) iter.Seq2[int64, error] {
	marker := []byte(c.End + c.Start)
	return func(yield func(int64, error) bool) {
		for offset := int64(0); ; {
			data, err := source.view(offset, len(marker), searchStep+len(marker))
			if err != nil {
				yield(0, err)
				return
			}
			if len(data) < len(marker) {
				return
			}
			searched := 0
			for {
				found := bytes.Index(data[searched:], marker)
				if found < 0 {
					break
				}
				end := offset + int64(searched+found+len(c.End))
				if end > 0 && !yield(end, nil) {
					return
				}
				searched += found + max(1, len(c.End))
			}
			// A marker may lie across the edge of the view.
			offset += int64(max(searched, len(data)-len(marker)+1))
		}
	}
}

// lastEndWithin returns the offset of the last record end in the first size bytes, or 0 if there is none.
func (c Cutting) lastEndWithin(source byteSource, size int64) (int64, error) {
	marker := []byte(c.End + c.Start)
	for to := size + int64(len(c.Start)); ; {
		from := max(0, to-searchStep-int64(len(marker)))
		data, err := source.view(from, int(to-from), int(to-from))
		if err != nil {
			return 0, err
		}
		if found := bytes.LastIndex(data, marker); found >= 0 {
			return from + int64(found+len(c.End)), nil
		}
		if from == 0 {
			return 0, nil
		}
		to = from + int64(len(marker)) - 1
	}
}
