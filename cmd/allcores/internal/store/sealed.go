package store

// A file in a checkout may have come from anyone, with a commit or an archive. A sealed file is encrypted, and can
// be read only where it was written. Its key comes from the user, the directory, and the timestamps of an empty file
// beside it. No copy keeps that file's ctime, and nobody else can predict it.

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const sealSuffix = ".seal"

// WriteSealed stores data that only this user can read back, and only from this very place.
func WriteSealed(path string, data []byte) error {
	if file, err := CreatePlain(path + sealSuffix); err == nil { // An earlier one serves as well.
		_ = file.Close() // Nothing was written to it.
	}
	seal, err := sealFor(path)
	if err != nil {
		return err
	}
	return replaceByRename(path, nil, func(to io.Writer) error {
		_, err := to.Write(seal.Seal(nil, nil, data, nil))
		return err
	})
}

// ReadSealed returns false for a file that is missing, or that WriteSealed has not written there.
func ReadSealed(path string) ([]byte, bool) {
	sealed, err := os.ReadFile(path)
	if err != nil {
		return nil, false
	}
	seal, err := sealFor(path)
	if err != nil {
		return nil, false
	}
	data, err := seal.Open(nil, nil, sealed, nil)
	return data, err == nil
}

func sealFor(path string) (cipher.AEAD, error) {
	resolved, err := Resolve(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	info, err := os.Lstat(path + sealSuffix)
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(StampOf(info).AppendTo(fmt.Appendf(nil, "%d %s", os.Getuid(), resolved)))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
