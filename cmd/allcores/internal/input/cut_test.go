package input_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

// blocksOf cuts some bytes that come from a file, or through a pipe in pieces of random sizes.
func blocksOf(t *testing.T, cutting input.Cutting, data []byte, pipe *rand.Rand) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	err := os.WriteFile(path, data, 0o666)
	file, openErr := os.Open(path)
	if err != nil || openErr != nil {
		t.Fatal(err, openErr)
	}
	defer file.Close()
	if pipe != nil {
		readEnd, writeEnd, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer readEnd.Close()
		file = readEnd
		pieces := slices.Collect(slices.Chunk(data, 1+len(data)/200+pipe.IntN(1+len(data))))
		go func() {
			defer writeEnd.Close()
			for _, piece := range pieces {
				_, _ = writeEnd.Write(piece) // The blocks show what is lost.
			}
		}()
	}

	var blocks []string
	for record, err := range cutting.Blocks(file) {
		if err != nil {
			t.Fatal(err)
		}
		content, err := io.ReadAll(record.Stdin.NewReader())
		if err != nil {
			t.Fatal(err)
		}
		blocks = append(blocks, string(content))
		record.Stdin.Release()
	}
	return blocks
}

// plainBlocks is the definition of the blocks, with no thought for speed or memory.
func plainBlocks(c input.Cutting, data string) []string {
	header := ""
	if c.HasHeader {
		header = strings.SplitAfterN(data, "\n", 2)[0]
		data = data[len(header):]
	}
	var blocks []string
	for data != "" {
		length, records := 0, 0
		for at := 1; at <= len(data) && (length == 0 || c.Count == 0 && at <= int(c.Size)); at++ {
			if strings.HasSuffix(data[:at], c.End) && strings.HasPrefix(data[at:], c.Start) {
				records++
				if records%(c.Multiple*max(1, c.Count)) == 0 {
					length = at
				}
			}
		}
		if length == 0 || c.Count == 0 && len(data) <= int(c.Size) {
			length = len(data)
		}
		blocks = append(blocks, header+data[:length])
		data = data[length:]
	}
	return blocks
}

func TestBlocksDependOnTheBytesAlone(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 3))
		// Half of the cases are long enough to be read in place, and to be searched in several steps.
		length := random.IntN([]int{60, 400_000}[seed%2])
		markers := []string{"\n", "\n>", "\r\n", ">", "\x00"}
		var data []byte
		for gap := 1 + random.IntN(1+length/(1+random.IntN(50))); len(data) < length; {
			data = append(data, bytes.Repeat([]byte{byte('a' + random.IntN(26))}, random.IntN(gap))...)
			data = append(data, markers[random.IntN(len(markers))]...)
		}
		data = data[:length]
		ends := [][2]string{{"\n", ""}, {"\n", ">"}, {"", ">"}, {"\r\n", ""}, {"\x00", ""}}[random.IntN(5)]
		cutting := input.Cutting{
			Size:      1 + random.Int64N(1+int64(length)/int64(1+random.IntN(8))),
			End:       ends[0],
			Start:     ends[1],
			Multiple:  max(1, random.IntN(4)),
			Count:     max(0, random.IntN(8)-4),
			HasHeader: random.IntN(4) == 0,
		}
		want := plainBlocks(cutting, string(data))
		for _, pipe := range []*rand.Rand{nil, random} {
			if got := blocksOf(t, cutting, data, pipe); !slices.Equal(got, want) {
				t.Fatalf("seed %d, %+v, piped %v: %d blocks %.20q, want %d %.20q",
					seed, cutting, pipe != nil, len(got), got, len(want), want)
			}
		}
	}
}

func FuzzBlocksAddUpToTheStream(f *testing.F) {
	f.Add([]byte("a\n\n\nb\n>c"), "\n\n", "", uint8(2), uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, end, start string, size, multiple uint8) {
		cutting := input.Cutting{Size: 1 + int64(size), End: end, Start: start, Multiple: 1 + int(multiple%3)}
		if got := strings.Join(blocksOf(t, cutting, data, nil), ""); got != string(data) {
			t.Errorf("the blocks add up to %q", got)
		}
	})
}
