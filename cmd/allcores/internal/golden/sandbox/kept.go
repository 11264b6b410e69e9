package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// A check of a few inputs would spend nearly all its time on copying the others, which jobs may read. So it keeps its
// copy for the next such check. The next check reuses a file only if neither it nor its origin in the source has a new
// stamp. The copy stays among the temporary files, since tools look for their settings in the directories above.

const (
	// contentsFile lies beside a kept copy. Its name changes with the type Contents.
	contentsFile = "contents-1"
	// A corpus below both of these limits is copied so quickly that the copy is not worth keeping.
	leastKeptFiles, leastKeptBytes = 500, 8 << 20
)

func (s *Sandbox) keptDir() store.KeptDir {
	from, _ := store.Resolve(s.From) // Opening it reports an error.
	key := fmt.Sprintf("%q %q %q %q %q", from, s.Settings.Include, s.Settings.Exclude, s.Settings.Outputs,
		s.Settings.Stdin)
	return store.KeptIn(filepath.Dir(s.volumes[0]), key)
}

func (s *Sandbox) fillFromKept(ctx context.Context) error {
	if err := s.makeHome(""); err != nil {
		return err
	}
	if err := os.Remove(s.home); err != nil {
		return err
	}
	wasKept := s.keptDir().Take(s.home)
	if wasKept {
		s.Contents = store.ReadCache[Contents](filepath.Join(s.home, contentsFile))
	}
	if err := s.openCopy(); err != nil {
		return err
	}

	// Listing a source directory takes as long as verifying the copy, so the two overlap. An archive's version is known
	// without a listing.
	var tree *input.Tree
	var treeErr error
	var listing sync.WaitGroup
	if input.IsDirectory(s.From) {
		listing.Go(func() { tree, treeErr = s.openTree() })
	}
	isWhole, undoErr := s.undo(ctx)
	listing.Wait()
	if treeErr != nil {
		return treeErr
	}
	if undoErr == nil && isWhole && s.Version != 0 && s.Version == input.VersionOf(s.From, tree) {
		return nil
	}
	if undoErr != nil {
		if err := s.empty(); err != nil {
			return err
		}
	}
	if tree == nil {
		tree, treeErr = s.openTree()
		if treeErr != nil {
			return treeErr
		}
	}
	defer tree.Close()
	return s.update(ctx, tree)
}

// removeOutdated removes the files whose origin has changed or gone. For an archive, that is all or none.
func (s *Sandbox) removeOutdated(tree *input.Tree) error {
	for _, file := range s.Files {
		if file.Origin == 0 || file.Origin != tree.OriginOf(file.Name) {
			if err := s.remove(file.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sandbox) noteOrigins(tree *input.Tree) {
	for i := range s.Files {
		s.Files[i].Origin = tree.OriginOf(s.Files[i].Name)
	}
	s.Version = tree.Version()
	// Remove the old file first, so that it cannot survive a failure to write the new one.
	path := filepath.Join(s.home, contentsFile)
	if err := os.Remove(path); err != nil && !isAbsent(err) {
		return
	}
	if s.isWorthKeeping() {
		store.WriteCache(path, s.Contents)
	}
}

func (s *Sandbox) isWorthKeeping() bool {
	var bytes int64
	for _, file := range s.Files {
		bytes += file.Size
	}
	isLarge := len(s.Files) >= leastKeptFiles || bytes >= leastKeptBytes
	return s.KeepsCopy && s.root != nil && isLarge && !s.ReachesOutside
}

func (s *Sandbox) keep() {
	// What jobs have left would only take room.
	if _, err := s.undo(context.Background()); err == nil {
		s.closeCopy()
		s.keptDir().Keep(s.home)
	}
}
