package input

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
)

// IsDirectory reports whether --from names one.
func IsDirectory(name string) bool {
	info, err := os.Stat(name)
	return name != "-" && err == nil && info.IsDir()
}

// Walk visits all below a directory, with its relative name. It does not follow links, and unlike io/fs it takes
// names that are not UTF-8.
func Walk(dir string, visit func(name string, entry fs.DirEntry) error) error {
	prefix := strings.TrimSuffix(filepath.Clean(dir), string(filepath.Separator)) + string(filepath.Separator)
	return filepath.WalkDir(prefix, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == prefix {
			return err
		}
		return visit(filepath.ToSlash(strings.TrimPrefix(full, prefix)), entry)
	})
}

// ListDirectory returns the names in a directory that can be jobs, in order.
func ListDirectory(dir string) (names []string, err error) {
	err = Walk(dir, func(name string, entry fs.DirEntry) error {
		isFile := entry.Type().IsRegular()
		if entry.Type()&fs.ModeSymlink != 0 {
			info, err := os.Stat(filepath.Join(dir, name))
			isFile = err == nil && info.Mode().IsRegular()
		}
		if clutter := isClutter(entry.Name()); clutter && entry.IsDir() {
			return fs.SkipDir
		} else if isFile && !clutter {
			names = append(names, name)
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// OpenDirectory lists a directory for copying, without .git and the directories in leaveOut.
//
// What a link reaches outside the directory is copied in its place, so that the copy is whole and no job can write
// through it to the original.
func OpenDirectory(name string, leaveOut ...string) (*Tree, error) {
	root, err := scratch.Resolve(name)
	if err != nil {
		return nil, err
	}
	l := &lister{root: root, tree: &Tree{Name: name}}
	for _, dir := range leaveOut {
		if resolved, err := scratch.Resolve(dir); err == nil {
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

// list adds a directory under a name. within holds the directories that are being listed, to notice a loop.
func (l *lister) list(dir, as string, within []string) error {
	return Walk(dir, func(name string, entry fs.DirEntry) error {
		full := filepath.Join(dir, name)
		if entry.IsDir() && (entry.Name() == ".git" || slices.Contains(l.leaveOut, full)) {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		m := member{name: path.Join(as, name), mode: info.Mode()}
		if m.mode&fs.ModeSymlink == 0 {
			return l.add(m, full, info)
		}
		target, err := filepath.EvalSymlinks(full)
		if err != nil || slices.ContainsFunc(within, func(dir string) bool { return contains(target, dir) }) && target != l.root {
			return nil //nolint:nilerr // a link to nothing, or to a directory above, has nothing to copy
		}
		if contains(l.root, target) {
			if m.link, err = filepath.Rel(filepath.Join(l.root, path.Dir(m.name)), target); err != nil {
				return err
			}
			return l.add(m, "", nil)
		}
		if info, err = os.Stat(target); err != nil {
			return err
		}
		if m.mode = info.Mode(); info.IsDir() {
			return l.list(target, m.name, append(slices.Clip(within), target))
		}
		return l.add(m, target, info)
	})
}

func contains(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func (l *lister) add(m member, full string, info fs.FileInfo) error {
	if m.mode.IsRegular() {
		m.size, m.modified, m.open = info.Size(), info.ModTime(), func() (io.ReadCloser, error) { return os.Open(full) }
	} else if !m.mode.IsDir() && m.link == "" {
		return nil
	}
	l.tree.listed = append(l.tree.listed, m)
	return l.total.add(m)
}
