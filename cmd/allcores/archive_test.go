//go:build linux

package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/testenv"
)

type member struct {
	tar.Header
	content string
}

func file(name, content string) member {
	return member{tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}, content}
}

func link(kind byte, name, target string) member {
	return member{Typeflag: kind, Name: name, Linkname: target, Mode: 0o644}
}

func tarOf(members ...member) string {
	var archive strings.Builder
	w := tar.NewWriter(&archive)
	for _, m := range members {
		if err := w.WriteHeader(&m.Header); err != nil {
			panic(err)
		}
		_, _ = io.WriteString(w, m.content)
	}
	_ = w.Close() // fails for a member whose content is left out on purpose
	return archive.String()
}

func gzipped(content string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return packed.String()
}

// eachWay gives an archive to both unpackers: the parallel one, and the one for streams.
func eachWay(t *testing.T, archive string, check func(d *desk)) {
	t.Helper()
	for _, content := range []string{archive, gzipped(archive)} {
		d := newDesk(t).asPlainUser()
		d.write("in", content)
		check(d)
		d.leftNoScratch()
	}
}

func TestOrdinaryArchive(t *testing.T) {
	t.Parallel()
	long := "sub/" + strings.Repeat("ü", 90) + ".c"
	eachWay(t, tarOf(
		member{Typeflag: tar.TypeXGlobalHeader, Name: "pax_global_header", PAXRecords: map[string]string{"comment": "abc"}},
		member{Typeflag: tar.TypeDir, Name: "./sub/", Mode: 0o555},
		file("./a.c", "old"), file("./._a.c", "companion"), file(long, "L"), file("a.c", "A"),
		link(tar.TypeLink, "hard.c", "./a.c"), link(tar.TypeSymlink, "sub/soft.c", "../a.c"), file("late.h", "H"),
	), func(d *desk) {
		d.allcores("run", "-k", "--from", "in", "--exclude", "*.h", "sh", "-c", `echo "$0" $(cat "$0" late.h)`, "{}").
			exits(0).prints("a.c AH\nhard.c AH\nsub/soft.c AH\n" + long + " LH\n")
		d.allcores("run", "--from", "in", "--unpack-to", "out", "--include", "sub", "touch", "{}.o").exits(0)
	})
}

func TestEveryFormat(t *testing.T) {
	t.Parallel()
	for _, packer := range []string{"cat", "gzip", "bzip2", "xz", "zstd"} {
		t.Run(packer, func(t *testing.T) {
			testenv.Tools(t, packer)
			d := newDesk(t)
			d.write("in.tar", tarOf(file("a", "1"), file("d/b", "2")))
			d.sh(`$1 <in.tar >in; allcores run -k --from in cat; cat in | allcores run -k --from - cat`, packer).exits(0).prints("1212")
			whole := d.read("in")
			d.write("cut", whole[:len(whole)/2])
			d.allcores("run", "--from", "cut", "cat").exits(2).prints("").says("truncated")
			d.leftNoScratch()
		})
	}
	d := newDesk(t)
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	d.write("tree/d/b", "2")
	d.write("tree/__MACOSX/._b", "companion")
	d.must(w.AddFS(os.DirFS(d.path("tree"))))
	d.must(w.Close())
	d.write("in.zip", archive.String())
	d.allcores("run", "--tag", "--from", "in.zip", "cat").exits(0).prints("d/b\t2\n")
	d.write("cut.zip", archive.String()[:archive.Len()-10])
	d.allcores("run", "--from", "cut.zip", "cat").exits(2).says("truncated")
	d.allcores("run", "--from", "tree/d/b", "cat").exits(2).says("not a tar")
}

func TestSparseMember(t *testing.T) {
	t.Parallel()
	testenv.Tools(t, "tar")
	for _, format := range []string{"gnu", "posix"} {
		newDesk(t).sh(`truncate -s 20M holes; echo end >>holes; tar --format=$1 -Scf in.tar holes; allcores run --from in.tar cmp "$PWD/holes"`, format).exits(0)
	}
}

func TestTruncatedArchiveRunsNothing(t *testing.T) {
	t.Parallel()
	whole := tarOf(file("a", "1"), file("b", strings.Repeat("2", 2000)))
	for _, length := range []int{1024, 1100, 2000, len(whole) - 1024} { // 1024 and the last are between members
		eachWay(t, whole[:length], func(d *desk) { d.allcores("run", "--from", "in", "echo").exits(2).prints("").says("truncated") })
	}
}

func TestNothingIsWrittenOutside(t *testing.T) {
	t.Parallel()
	for _, members := range [][]member{
		{file("../victim", "bad")},
		{link(tar.TypeSymlink, "up", ".."), file("up/victim", "bad")},
		{link(tar.TypeLink, "same", "../victim"), file("same", "bad")},
	} {
		eachWay(t, tarOf(members...), func(d *desk) {
			d.write("victim", "good")
			before := d.files(".")
			d.allcores("run", "--from", "in", "--unpack-to", "out", "true").exits(2)
			d.must(os.RemoveAll(d.path("out")))
			if after := d.files("."); !maps.Equal(before, after) {
				t.Errorf("%s changed what is outside: %q", members[0].Name, after)
			}
		})
	}
}

func TestHugeArchiveIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	eachWay(t, tarOf(member{Name: "bomb", Size: 2e12}), func(d *desk) {
		d.allcores("run", "--from", "in", "true").exits(2).says("more than 1.0 TB, which is the limit")
	})
}
