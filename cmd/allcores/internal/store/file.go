// Package store keeps data on disk so that a crash, a full disk or a second process cannot lose what was there.
package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// mostLinks is Linux's limit on the symbolic links in one path.
const mostLinks = 40

// ReplaceFile gives a file new content in one step: after a failure it has the old content still. It follows links
// and keeps the file's mode. A device or a pipe is only written to.
func ReplaceFile(name string, content []byte) error {
	target, isStream := FollowLinks(name)
	old, err := os.Stat(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if isStream || old != nil && !old.Mode().IsRegular() {
		return appendTo(name, content)
	}
	err = replaceByRename(target, old, func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
	if old != nil && forbidsRename(err) {
		return overwrite(target, old.Size(), content)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", name, withoutPath(err))
	}
	return nil
}

// Canonical returns the one absolute path of a file, which need not exist yet.
func Canonical(name string) string {
	target, _ := FollowLinks(name)
	return fromWorkingDir(target)
}

func fromWorkingDir(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	here, _ := workingDir() // Without it, relative paths still compare with each other.
	return filepath.Join(here, path)
}

// Destination returns what Canonical and IsReplaceable do, and follows the name's links only once.
func Destination(name string) (canonical string, isReplaceable bool) {
	target, isStream := FollowLinks(name)
	info, err := os.Stat(target)
	return fromWorkingDir(target), !isStream && (err != nil || info.Mode().IsRegular())
}

// workingDir returns the current directory as it was at the first call.
var workingDir = sync.OnceValues(func() (string, error) { return Resolve(".") })

// IsReplaceable reports whether ReplaceFile would replace a file, and not add to a device or a pipe.
func IsReplaceable(name string) bool {
	_, isReplaceable := Destination(name)
	return isReplaceable
}

// FollowLinks returns the file that a name leads to, which need not exist. isStream is true for a name such as
// /dev/stdout, which stands for an open descriptor even where that leads to a regular file.
func FollowLinks(name string) (target string, isStream bool) {
	for range mostLinks {
		dir, base := filepath.Split(name)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dir = resolved
		}
		name = filepath.Join(dir, base)
		if strings.HasPrefix(name, "/proc/") || strings.HasPrefix(name, "/dev/fd/") {
			return name, true
		}
		link, err := os.Readlink(name)
		if err != nil {
			break
		}
		if !filepath.IsAbs(link) {
			link = dir + string(filepath.Separator) + link // Join would resolve ".." without looking at links.
		}
		name = link
	}
	return name, false
}

const partialPrefix = ".allcores-partial-"

// createPartial creates a hidden file that will take the target's place. os.CreateTemp would make that file private,
// whatever the user's umask says.
func createPartial(target string) (*os.File, error) {
	name := filepath.Join(filepath.Dir(target), partialPrefix+strconv.FormatUint(rand.Uint64(), 36))
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func replaceByRename(target string, old fs.FileInfo, fill func(io.Writer) error) error {
	file, err := createPartial(target)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It is gone once it has been renamed.
	defer file.Close()
	if old != nil {
		copyOwner(file, old)
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(file.Name(), target)
}

// forbidsRename recognises a directory that the user may not change, and a file that is mounted into a container.
func forbidsRename(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EROFS)
}

// overwrite writes in place. It first writes what lies past the old end, so that a full disk shows while the old
// content is still whole.
func overwrite(name string, oldSize int64, content []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	overlap := min(oldSize, int64(len(content)))
	if _, err := file.WriteAt(content[overlap:], overlap); err != nil {
		return errors.Join(err, file.Truncate(oldSize))
	}
	if _, err := file.WriteAt(content[:overlap], 0); err != nil {
		return err
	}
	if err := file.Truncate(int64(len(content))); err != nil {
		return err
	}
	return file.Close()
}

func appendTo(name string, content []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.Close()
}

// withoutPath drops the name of a temporary file, which would mean nothing to the user.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// MoveAside renames a file to NAME.old, and returns that name. What had that name before is not lost: it becomes
// NAME.old.1, or takes the next number that is free.
func MoveAside(name string) (string, error) {
	aside := name + ".old"
	if exists(aside) {
		number := 1
		for exists(aside + "." + strconv.Itoa(number)) {
			number++
		}
		if err := os.Rename(aside, aside+"."+strconv.Itoa(number)); err != nil {
			return "", err
		}
	}
	return aside, os.Rename(name, aside)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// CheckWritable finds out before long work whether ReplaceFile could write to a name afterwards. It changes nothing.
func CheckWritable(name string) error {
	target, isStream := FollowLinks(name)
	info, err := os.Stat(target)
	// Opening a pipe would wait for its reader, and closing it would tell that reader that nothing more comes.
	if err == nil && (isStream || info.Mode()&fs.ModeNamedPipe != 0) {
		return nil
	}
	isNew := errors.Is(err, fs.ErrNotExist)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	if isNew {
		return os.Remove(target)
	}
	return nil
}

// IsWithin reports whether a file is at a path or below it, through any links.
func IsWithin(file, path string) bool {
	file, fileErr := Resolve(file)
	path, pathErr := Resolve(path)
	relative, err := filepath.Rel(path, file)
	return fileErr == nil && pathErr == nil && err == nil && filepath.IsLocal(relative)
}

// IsProgram reports whether a file is a script or a binary that may be run. The mode alone does not tell, since some
// file systems make every file executable.
func IsProgram(name string) bool {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if runtime.GOOS == "windows" {
		return slices.Contains([]string{".exe", ".com", ".cmd", ".bat"}, strings.ToLower(filepath.Ext(name)))
	}
	if info.Mode()&0o111 == 0 {
		return false
	}
	return IsScript(name) || strings.Contains(StartOf(name), "\x00")
}

// IsScript reports whether a file names its interpreter.
func IsScript(name string) bool { return strings.HasPrefix(StartOf(name), "#!") }

// StartOf returns the first bytes of a regular file, as far as it can be read.
func StartOf(name string) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	return string(start)
}
