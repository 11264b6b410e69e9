package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// IsDirectory reports whether a value of --from is a directory.
func IsDirectory(name string) bool {
	info, err := os.Stat(name)
	return name != Stdin && err == nil && info.IsDir()
}

// IsPipe reports whether --from names something that can be read only once.
func IsPipe(name string) bool {
	info, err := os.Stat(name)
	return name == Stdin || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// Walk visits all below a directory, with its relative name. It does not follow links, and unlike io/fs it takes
// names that are not UTF-8.
func Walk(dir string, visit func(name string, entry fs.DirEntry) error) error {
	const separator = string(filepath.Separator)
	prefix := strings.TrimSuffix(filepath.Clean(dir), separator) + separator
	return filepath.WalkDir(prefix, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == prefix {
			return err
		}
		return visit(filepath.ToSlash(strings.TrimPrefix(full, prefix)), entry)
	})
}

// WalkUnsorted is Walk in any order, which is faster, and does not hold all of a large directory.
func WalkUnsorted(dir string, visit func(name string, entry fs.DirEntry) error) error {
	for pending := []string{""}; len(pending) > 0; pending = pending[1:] {
		prefix := pending[0]
		err := eachEntry(filepath.Join(dir, prefix), func(entry fs.DirEntry) error {
			err := visit(prefix+entry.Name(), entry)
			if err == nil && entry.IsDir() {
				pending = append(pending, prefix+entry.Name()+"/")
			}
			if errors.Is(err, fs.SkipDir) {
				return nil
			}
			return err
		})
		// A directory may be removed after it was seen.
		if err != nil && (prefix == "" || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}

func eachEntry(dir string, visit func(fs.DirEntry) error) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	for {
		entries, err := file.ReadDir(1024)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
	}
}

// ListDirectory lists a directory in which jobs are to run.
func ListDirectory(dir string) (Listing, error) {
	var listing Listing
	err := Walk(dir, func(name string, entry fs.DirEntry) error {
		switch {
		case isClutter(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case isClutter(entry.Name()):
		case entry.Type().IsRegular():
			listing.Files = append(listing.Files, name)
		case entry.Type()&fs.ModeSymlink != 0:
			target, err := os.Stat(filepath.Join(dir, name))
			listing.addLink(name, target, err)
		}
		return nil
	})
	listing.sort()
	return listing, err
}

// OpenDirectory lists a directory for copying, without .git and the directories in leaveOut.
//
// What a link reaches outside the directory is copied in its place, so that the copy is whole and no job can write
// through it to the original.
func OpenDirectory(name string, leaveOut ...string) (*Tree, error) {
	root, err := store.Resolve(name)
	if err != nil {
		return nil, err
	}
	l := &lister{root: root, tree: &Tree{Name: name}}
	for _, dir := range leaveOut {
		if resolved, err := store.Resolve(dir); err == nil {
			l.leaveOut = append(l.leaveOut, resolved)
		}
	}
	if err := l.list(root, ".", []string{root}); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	l.tree.Size = l.total.bytes
	return l.tree, nil
}

type lister struct {
	root     string
	leaveOut []string
	tree     *Tree
	total    tally
}

// list adds the contents of dir under the name as. within has the directories that are being listed, to detect cycles.
func (l *lister) list(dir, as string, within []string) error {
	return Walk(dir, func(name string, entry fs.DirEntry) error {
		full := filepath.Join(dir, name)
		if entry.IsDir() && (entry.Name() == ".git" || slices.Contains(l.leaveOut, full)) {
			return fs.SkipDir
		}
		if entry.Type()&fs.ModeSymlink != 0 {
			return l.addLink(path.Join(as, name), full, within)
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return l.addFile(path.Join(as, name), full, info)
	})
}

func (l *lister) addLink(name, full string, within []string) error {
	target, err := filepath.EvalSymlinks(full)
	if err != nil {
		l.tree.brokenLinks = append(l.tree.brokenLinks, name)
		return nil //nolint:nilerr // The caller knows whether this link would have been an input.
	}
	leadsUp := slices.ContainsFunc(within, func(dir string) bool { return contains(target, dir) })
	if leadsUp && target != l.root {
		return nil // Copying it would never end.
	}
	if contains(l.root, target) {
		link, err := filepath.Rel(filepath.Join(l.root, path.Dir(name)), target)
		if err != nil {
			return err
		}
		return l.add(member{name: name, mode: fs.ModeSymlink, link: link, origin: xxh3.HashString(link)})
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return l.list(target, name, append(slices.Clip(within), target))
	}
	return l.addFile(name, target, info)
}

func contains(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// addFile adds a directory or a regular file. It skips devices, pipes and sockets.
func (l *lister) addFile(name, full string, info fs.FileInfo) error {
	if info.IsDir() {
		return l.add(member{name: name, mode: info.Mode(), origin: uint64(fs.ModeDir)})
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	open := func() (io.ReadCloser, error) { return os.Open(full) }
	return l.add(member{
		name: name, mode: info.Mode(), size: info.Size(), modified: info.ModTime(), open: open, origin: originOf(info),
	})
}

func (l *lister) add(m member) error {
	l.tree.members = append(l.tree.members, m)
	return l.total.add(m)
}
