package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
)

func listZip(file *io.SectionReader, add func(member) error) error {
	archive, err := zip.NewReader(file, file.Size())
	if errors.Is(err, zip.ErrFormat) {
		return errTruncated // The file starts like a zip, whose list of members is at the end.
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // cleanName judges the paths.
		return err
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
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

func zipMember(entry *zip.File) (member, error) {
	const madeOnDOS, encryptedFlag = 0, 1
	stored := entry.Name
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
