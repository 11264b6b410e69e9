package input

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
)

func hasZipMagic(start []byte) bool {
	isZip := bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("PK\x05\x06"))
	return isZip && !hasTarMagic(start)
}

// zipMethods has the ways to compress a member besides deflate, by their numbers in the zip format.
var zipMethods = map[uint16]zip.Decompressor{
	12:                   func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) },
	zstd.ZipMethodWinZip: zstd.ZipDecompressor(),
}

// listZip returns noList if the file has no list of members.
func listZip(file *io.SectionReader, noList error, add func(member) error) error {
	archive, err := zip.NewReader(file, file.Size())
	if errors.Is(err, zip.ErrFormat) {
		return noList
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // cleanName judges the paths.
		return err
	}
	if err := checkIsWholeFile(file, archive); err != nil {
		return err
	}
	for method, decompressor := range zipMethods {
		archive.RegisterDecompressor(method, decompressor)
	}
	for _, entry := range archive.File {
		m, err := zipMember(entry)
		if err != nil {
			return err
		}
		if err := add(m); err != nil {
			return err
		}
	}
	return nil
}

var errPartOfZip = errors.New("its list of members does not cover the whole file, " +
	"so it is truncated, or is several archives joined together")

// checkIsWholeFile refuses a zip that is only a part of its file. The reader searches back from the file's end, so it
// may find the last of several archives, or in a truncated file a zip that is itself a member.
func checkIsWholeFile(file *io.SectionReader, archive *zip.Reader) error {
	const endSize, zip64LocatorSize, searched = 22, 20, 128 << 10
	tail := make([]byte, min(file.Size(), searched))
	if _, err := file.ReadAt(tail, file.Size()-int64(len(tail))); err != nil {
		return err
	}
	endAt := bytes.LastIndex(tail, []byte("PK\x05\x06"))
	end := tail[max(0, endAt):]
	if len(end) < endSize || len(bytes.TrimRight(end, "\x00")) > endSize+len(archive.Comment) {
		return errPartOfZip
	}

	var header [30]byte
	if _, err := file.ReadAt(header[:], 0); err != nil || !bytes.HasPrefix(header[:], []byte("PK\x03\x04")) {
		return nil //nolint:nilerr // It is empty, or starts with a program.
	}
	// The end record says where the list lies in its own archive. With zip64, other records come between the two.
	listEnd := int64(binary.LittleEndian.Uint32(end[12:])) + int64(binary.LittleEndian.Uint32(end[16:]))
	isZip64 := bytes.HasPrefix(tail[max(0, endAt-zip64LocatorSize):], []byte("PK\x06\x07"))
	if !isZip64 && listEnd != file.Size()-int64(len(end)) {
		return errPartOfZip
	}
	nameSize, extraSize := binary.LittleEndian.Uint16(header[26:]), binary.LittleEndian.Uint16(header[28:])
	firstContent := int64(len(header)) + int64(nameSize) + int64(extraSize)
	for _, entry := range archive.File {
		if offset, err := entry.DataOffset(); err == nil && offset == firstContent {
			return nil
		}
	}
	return errPartOfZip
}

func zipMember(entry *zip.File) (member, error) {
	const madeOnDOS, encryptedFlag = 0, 1
	stored := zipName(entry)
	if entry.CreatorVersion>>8 == madeOnDOS { // Some Windows tools write their own separator.
		stored = strings.ReplaceAll(stored, `\`, "/")
	}
	name, err := cleanName(stored)
	if err != nil {
		return member{}, err
	}
	m := member{name: name, mode: entry.Mode(), modified: entry.Modified}
	switch {
	case entry.Flags&encryptedFlag != 0:
		return member{}, fmt.Errorf("%s is encrypted", stored)
	case entry.Method != zip.Store && entry.Method != zip.Deflate && zipMethods[entry.Method] == nil:
		return member{}, fmt.Errorf("%s is compressed by zip method %d, "+
			"and only deflate, bzip2 and zstd can be read; %s", stored, entry.Method, convertAdvice)
	case m.mode.IsDir() || strings.HasSuffix(stored, "/"):
		m.mode = fs.ModeDir
	case m.mode&fs.ModeSymlink != 0:
		m.link, err = readZipLink(entry)
	default:
		m.size = int64(entry.UncompressedSize64)
		m.open = entry.Open
	}
	return m, err
}

// zipName prefers the name in UTF-8 that Info-ZIP and WinZip store beside one in a local code page. That field holds
// a version, the checksum of the name that it translates, and the translation.
func zipName(entry *zip.File) string {
	const unicodePath, headerSize, nameAt = 0x7075, 4, 5
	for rest := entry.Extra; len(rest) >= headerSize; {
		tag := binary.LittleEndian.Uint16(rest)
		end := headerSize + int(binary.LittleEndian.Uint16(rest[2:]))
		if end > len(rest) {
			break
		}
		field := rest[headerSize:end]
		rest = rest[end:]
		if tag != unicodePath || len(field) <= nameAt {
			continue
		}
		// A tool that does not know the field may have renamed the member since.
		if binary.LittleEndian.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(entry.Name)) {
			return string(field[nameAt:])
		}
	}
	return entry.Name
}

func readZipLink(entry *zip.File) (string, error) {
	const longestPath = 4096
	content, err := entry.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, longestPath))
	return string(target), err
}
