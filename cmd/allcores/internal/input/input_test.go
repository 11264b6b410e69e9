package input_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

func readLines(list string, separator input.Separator) ([]string, error) {
	var lines []string
	for line, err := range input.Lines("list", iotest.OneByteReader(strings.NewReader(list)), separator) {
		if err != nil {
			return lines, err
		}
		lines = append(lines, line.Text)
	}
	return lines, nil
}

func TestLines(t *testing.T) {
	for list, want := range map[string]string{
		"a\r\nb c\r\r\n":         `["a" "b c"] <nil>`,
		"\xef\xbb\xbf\n a\n \nb": `[" a" "b"] <nil>`,
		"a\r":                    `["a"] <nil>`,
		"a\nb\rc\r":              `["a"] list, line 2 holds a carriage return`,
		"a\x00b":                 `[] list, line 1 holds a NUL byte`,
	} {
		lines, err := readLines(list, input.Newline)
		if got := fmt.Sprintf("%q %v", lines, err); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", list, got, want)
		}
	}
}

func FuzzNULListsAreTakenAsTheyAre(f *testing.F) {
	f.Add("a\x00\x00\xff\r\n\x00")
	f.Fuzz(func(t *testing.T, list string) {
		lines, err := readLines(list+"\x00", input.NUL)
		if err != nil || strings.Join(lines, "\x00") != list {
			t.Errorf("%q became %q, %v", list, lines, err)
		}
	})
}

func FuzzNoLineHoldsASeparator(f *testing.F) {
	f.Add("a\r\n\nb\rc")
	f.Fuzz(func(t *testing.T, list string) {
		lines, _ := readLines(list, input.Newline)
		for _, line := range lines {
			if line == "" || strings.ContainsAny(line, "\r\n\x00") {
				t.Errorf("%q gave %q", list, line)
			}
		}
	})
}

func fieldsOf(t *testing.T, records input.Records) [][]string {
	t.Helper()
	var all [][]string
	for record, err := range records {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, record.Fields)
	}
	return all
}

func TestGroupsMultiply(t *testing.T) {
	command, groups, err := input.SplitGroups(strings.Fields("echo x ::: a b ::: 1 ::: y z"))
	if err != nil {
		t.Fatal(err)
	}
	lists, err := input.OpenLists(groups, input.Format{})
	got := fmt.Sprint(command, fieldsOf(t, lists.Records()), err)
	if want := "[echo x] [[a 1 y] [a 1 z] [b 1 y] [b 1 z]] <nil>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func randomNames(random *rand.Rand) []string {
	names := make([]string, random.IntN(300))
	for i := range names {
		names[i] = strconv.Itoa(i) + strings.Repeat("x", random.IntN(20))
	}
	return names
}

func TestBatchesHoldEveryInputInOrderAndFit(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		names := randomNames(random)
		batcher := input.Batcher{Room: 25 + random.IntN(500), Cost: func(s string) int { return len(s) }, Workers: 1 + random.IntN(20)}
		batches := fieldsOf(t, batcher.Batches(input.Names(names)))
		isTooLarge := func(batch []string) bool { return len(strings.Join(batch, "")) > batcher.Room }
		if !slices.Equal(slices.Concat(batches...), names) || slices.ContainsFunc(batches, isTooLarge) ||
			len(batches) < min(len(names), batcher.Workers) {
			t.Errorf("seed %d: %d workers with room for %d got %v", seed, batcher.Workers, batcher.Room, batches)
		}
	}
}

func TestShardsTogetherAreTheWhole(t *testing.T) {
	names := randomNames(rand.New(rand.NewPCG(1, 0)))
	var seen []string
	for index := 1; index <= 7; index++ {
		seen = append(seen, slices.Concat(fieldsOf(t, input.Shard{Index: index, Count: 7}.Of(input.Names(names)))...)...)
	}
	if !slices.Equal(slices.Sorted(slices.Values(seen)), slices.Sorted(slices.Values(names))) {
		t.Errorf("the shards have %d of %d names", len(seen), len(names))
	}
}

func TestGlobs(t *testing.T) {
	for _, test := range []struct {
		glob, name string
		want       bool
	}{
		{"*.c", "d/a.c", true}, {"d/*.c", "e/d/a.c", false}, {"./d/", "d/e/a.c", true},
		{"d/**/*.c", "d/e/f/a.c", true}, {"a[1].c", "a[1].c", true}, {"a", "ab", false},
	} {
		if got := (input.Filter{Include: []string{test.glob}}).Chooses(test.name); got != test.want {
			t.Errorf("%s chooses %s: %t", test.glob, test.name, got)
		}
	}
}

func TestATinyFileTakesAWholePage(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a", "b"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("x"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	tree, err := input.OpenDirectory(dir)
	if err != nil {
		t.Fatal(err)
	}
	if room, _ := tree.Footprint(); room.Bytes != 8192 || room.Files != 2 {
		t.Errorf("two files of a byte take %+v", room)
	}
}
