//go:build linux

package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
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

// TestArchivesOfRealTools has each tool pack the same two files.
func TestArchivesOfRealTools(t *testing.T) {
	t.Parallel()
	for name, pack := range map[string]string{
		"bsdtar plain":               "bsdtar cf - src | cat >in",
		"bsdtar gzip":                "bsdtar czf - src | cat >in",
		"bsdtar bzip2":               "bsdtar cjf - src | cat >in",
		"bsdtar xz":                  "bsdtar cJf - src | cat >in",
		"bsdtar zstd":                "bsdtar --zstd -cf - src | cat >in",
		"bsdtar zip":                 "bsdtar --format zip -cf - src | cat >in",
		"tar v7":                     "tar --format=v7 -cf in src",
		"tar pax":                    "tar --format=pax -cf in src",
		"tar of big ids":             "tar --owner=4000000000 -cf in src",
		"tar with one closing block": "tar -b 1 -cf in src; truncate -s -512 in",
		"gzip in two parts":          "tar cf t src; head -c 700 t | gzip >in; tail -c +701 t | gzip >>in",
		"xz in blocks":               "tar cf - src | xz -T2 --block-size=1024 >in",
		"zstd --long":                "tar cf - src | zstd --long=31 >in",
		"zip":                        "zip -qr - src | cat >in",
		"zip64":                      "zip -qr -fz z.zip src; mv z.zip in",
		"zip of bzip2":               "zip -qr -Z bzip2 z.zip src; mv z.zip in",
		"zip with a stub":            "zip -qr z.zip src; cat /bin/true z.zip >in",
		"zip with an adjusted stub":  "zip -qr z.zip src; cat /bin/true z.zip >s.zip; zip -qA s.zip; mv s.zip in",
		"7z as zip":                  "7z a -tzip z.zip src >log; mv z.zip in",
		"7z as tar":                  "7z a -ttar t.tar src >log; mv t.tar in",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := deskWithSources(t)
			d.sh(pack).exits(0)
			d.sh(`allcores run -k --from in --shell 'echo {} $(cksum <{})'`).exits(0).prints(d.sumsOfSources())
		})
	}
}

func deskWithSources(t *testing.T) *desk {
	t.Helper()
	testenv.Tools(t, "bsdtar", "tar", "zip", "7z", "xz", "zstd", "bzip2")
	d := newDesk(t)
	d.env = append(d.env, "LC_ALL=C.UTF-8")
	d.write("src/a.c", strings.Repeat("int a;\n", 500))
	d.write("src/zü.c", strings.Repeat("\x00", 1024))
	return d
}

func (d *desk) sumsOfSources() string {
	return d.sh(`for name in src/*; do echo $name $(cksum <$name); done`).exits(0).stdout.String()
}

func TestAnyPaddingAfterACompressedStream(t *testing.T) {
	t.Parallel()
	d := deskWithSources(t)
	for _, packer := range []string{"gzip", "bzip2", "zstd"} {
		d.sh(`tar cf - src | $1 >in`, packer).exits(0)
		whole := d.read("in")
		for _, zeros := range []int{1, 2, 3, 9, 10, 300_000} {
			d.write("in", whole+strings.Repeat("\x00", zeros))
			d.allcores("run", "-k", "--from", "in", "echo").exits(0).prints("src/a.c\nsrc/zü.c\n")
		}
		d.write("in", whole+strings.Repeat("\x00", 100)+whole)
		d.allcores("run", "--from", "in", "echo").exits(2).prints("").says("data after its end")
		d.write("in", whole[:len(whole)-5]+strings.Repeat("\x00", 100))
		d.allcores("run", "--from", "in", "echo").exits(2).prints("")
	}
}

func TestAdviceForOtherArchivesWorks(t *testing.T) {
	t.Parallel()
	for pack, cause := range map[string]string{
		"7z a z.7z src; mv z.7z in":                  "not a tar",
		"7z a -tzip -mm=PPMd z.zip src; mv z.zip in": "zip method 98",
	} {
		d := deskWithSources(t)
		d.sh(pack).exits(0)
		d.allcores("run", "--from", "in", "echo").exits(2).says(cause, `bsdtar -cf - @ARCHIVE \| allcores ... --from -`)
		d.sh(`bsdtar -cf - @in | allcores run -k --from - --shell 'echo {} $(cksum <{})'`).exits(0).prints(d.sumsOfSources())
	}
}

func TestPartOfAZipRunsNothing(t *testing.T) {
	t.Parallel()
	for _, pack := range []string{
		"cat one.zip one.zip >in",
		"(cat one.zip; echo more) >in",
		"zip -q0 outer.zip one.zip src/a.c; head -c -1000 outer.zip >in",
	} {
		d := deskWithSources(t)
		d.sh("zip -qr one.zip src; " + pack).exits(0)
		d.allcores("run", "--from", "in", "echo").exits(2).prints("").says("does not cover the whole file")
	}
	newDesk(t).sh("head -c 10240 /dev/zero | allcores run --from - echo").exits(2).says("has no files")
}

func TestZipNameInUnicode(t *testing.T) {
	t.Parallel()
	const inCodePage = "z\x81.c"
	field := binary.LittleEndian.AppendUint32([]byte("up\x0a\x00\x01"), crc32.ChecksumIEEE([]byte(inCodePage)))
	field = append(field, "zü.c"...)
	var archive strings.Builder
	w := zip.NewWriter(&archive)
	d := newDesk(t)
	for _, name := range []string{inCodePage, "renamed.c"} {
		_, err := w.CreateHeader(&zip.FileHeader{Name: name, NonUTF8: true, Extra: field})
		d.must(err)
	}
	d.must(w.Close())
	d.write("in", archive.String())
	d.allcores("run", "-k", "--from", "in", "echo").exits(0).prints("renamed.c\nzü.c\n")
}

func TestTarWithABlankOwner(t *testing.T) {
	t.Parallel()
	const ownerAt, sumAt, fieldSize = 108, 148, 8
	for _, blank := range []string{"        ", "\x00\x00\x00\x00\x00\x00\x00\x00", "      \x00 "} {
		archive := []byte(tarOf(file("a", "1")))
		copy(archive[ownerAt:], blank)
		copy(archive[sumAt:], strings.Repeat(" ", fieldSize))
		sum := 0
		for _, b := range archive[:512] {
			sum += int(b)
		}
		copy(archive[sumAt:], fmt.Sprintf("%06o\x00", sum))
		eachWay(t, string(archive), func(d *desk) { d.allcores("run", "--from", "in", "cat").exits(0).prints("1") })
	}
}

func TestTarWithDataAfterItsEndRunsNothing(t *testing.T) {
	t.Parallel()
	first, second := tarOf(file("a", "1")), tarOf(file("b", "2"))
	for archive, cause := range map[string]string{
		first + second:                  "data after its end",
		first[:len(first)-512] + second: "header is damaged",
	} {
		eachWay(t, archive, func(d *desk) { d.allcores("run", "--from", "in", "echo").exits(2).prints("").says(cause) })
	}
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
	whole := tarOf(file("a", "1"), file("b", strings.Repeat("\x00", 2048)))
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
