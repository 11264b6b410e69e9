//go:build unix

package store_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestReplaceFileFollowsEachKindOfLink(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.MkdirAll("deep/er", 0o777))
	must(t, os.Symlink("deep/er", "short"))
	must(t, os.Symlink("../file", "deep/er/link"))
	must(t, os.Symlink("short/link", "first"))
	for _, content := range []string{"made through a dangling link", "replaced"} {
		must(t, store.CheckWritable("first"))
		must(t, store.ReplaceFile("first", []byte(content)))
		holds(t, "deep/file", content)
	}
	if _, err := os.Readlink("first"); err != nil {
		t.Errorf("the link is gone: %v", err)
	}
}

func TestReplaceFileNeverWritesTheOldOne(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", []byte("old"), 0o600))
	must(t, os.Link("file", "witness"))
	must(t, store.ReplaceFile("file", []byte("new")))
	holds(t, "file", "new")
	holds(t, "witness", "old")
	if info, err := os.Stat("file"); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is now %v, %v", info, err)
	}
}

func TestAtomicDirIsTheOldOneUntilCommit(t *testing.T) {
	t.Chdir(t.TempDir())
	dir := store.AtomicDir{Path: "dir", WorkDir: "work"}
	for _, version := range []struct {
		content     string
		isCommitted bool
		want        string
	}{{"1", true, "1"}, {"2", false, "1"}, {"3", true, "3"}} {
		draft, err := dir.NewDraft()
		must(t, err)
		must(t, os.WriteFile(filepath.Join(draft.Path, "file"), []byte(version.content), 0o666))
		if version.isCommitted {
			must(t, draft.Commit())
		}
		draft.Discard()
		holds(t, "dir/file", version.want)
	}
	if left, _ := os.ReadDir("work"); len(left) > 0 {
		t.Errorf("drafts were left: %v", left)
	}
}

func TestALockKeepsASecondOneOut(t *testing.T) {
	dir := t.TempDir()
	first, err := store.TryLock(dir)
	must(t, err)
	if _, err := store.TryLock(dir); !errors.Is(err, store.ErrLocked) {
		t.Errorf("the second lock: %v", err)
	}
	first.Release()
	second, err := store.TryLock(dir)
	must(t, err)
	second.Release()
}

func TestLinesComeBackOrAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lines")
	format := store.Format{Name: "a list", Version: 2}
	written := store.Lines[store.Versioned, int]{Header: store.Versioned{Format: 1}, Entries: []int{3, 4}}
	must(t, store.WriteLines(path, written.Header, slices.Values(written.Entries)))
	read, _, err := store.ReadLines[store.Versioned, int](path, format)
	if err != nil || !slices.Equal(read.Entries, written.Entries) {
		t.Errorf("got %v, %v", read, err)
	}
	for content, want := range map[string]string{
		`{"format":3}`: "upgrade allcores", `{}`: "no format version", "{\"format\":2}\n1\n[": "damaged at entry 3",
	} {
		must(t, os.WriteFile(path, []byte(content), 0o666))
		if _, _, err := store.ReadLines[store.Versioned, int](path, format); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestASpoolGivesBackWhatItTook(t *testing.T) {
	dir := &store.TempDir{Parent: t.TempDir()}
	bytesOf := rand.NewChaCha8([32]byte{})
	random := rand.New(bytesOf)
	for range 20 {
		spool := store.NewSpool(dir)
		var want, got bytes.Buffer
		for range random.IntN(8) {
			piece := make([]byte, random.IntN(150_000))
			_, _ = bytesOf.Read(piece) // It never fails.
			want.Write(piece)
			_, err := spool.Write(piece)
			must(t, err)
		}
		must(t, spool.Park())
		_, err := spool.WriteTo(&got)
		must(t, err)
		if spool.Size() != int64(want.Len()) || !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("of %d bytes, %d came back", want.Len(), got.Len())
		}
		spool.Reset()
	}
	path, err := dir.Path()
	must(t, err)
	if left, _ := os.ReadDir(path); len(left) > 0 {
		t.Errorf("files were left: %v", left)
	}
	must(t, dir.Remove())
}
