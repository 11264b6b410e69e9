package input

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
)

// SourceOptions say how to open what --from names.
type SourceOptions struct {
	From   string
	Filter Filter
	// IsOwnFile, if set, recognises the absolute paths of the run's own files, such as its log. They are not inputs.
	IsOwnFile func(path string) bool

	// UnpackTo is an existing directory where an archive goes and stays. Without it, an archive goes to a temporary
	// directory, under ScratchDir if that is set.
	UnpackTo   string
	ScratchDir string
	// IsDone is set when a run is resumed in UnpackTo. It names the members whose jobs have succeeded.
	IsDone func(name string) bool
	// WantsHash asks for ArchiveHash, which may take another reading of the archive.
	WantsHash bool
}

// A Source is a directory in which jobs run, and whose files are their inputs.
type Source struct {
	Dir   string
	Names []string
	// Found is the number of files before the filter.
	Found int
	// ArchiveHash is 0 for a directory.
	ArchiveHash uint64

	isTemporary bool
	fingerprint uint64 // fingerprint is that of a temporary directory before any job.
}

// OpenSource lists the inputs, after unpacking them if need be. Close must follow.
func OpenSource(ctx context.Context, options SourceOptions) (*Source, error) {
	s := new(Source)
	if err := s.open(ctx, options); err != nil {
		if s.isTemporary {
			_ = store.RemoveAll(s.Dir) // The first error is the one to tell.
		}
		return nil, err
	}
	return s, nil
}

func (s *Source) open(ctx context.Context, options SourceOptions) error {
	list := s.unpack
	if IsDirectory(options.From) {
		list = s.listInPlace
	}
	listing, err := list(ctx, options)
	if err != nil {
		return err
	}
	s.Found = len(listing.Files)
	listing = listing.Where(func(name string) bool {
		isOwn := options.IsOwnFile != nil && options.IsOwnFile(filepath.Join(s.Dir, name))
		return !isOwn && options.Filter.Chooses(name)
	})
	s.Names = listing.Files
	return listing.CheckLinks(options.From)
}

func (s *Source) listInPlace(_ context.Context, options SourceOptions) (Listing, error) {
	var err error
	s.Dir, err = store.Resolve(options.From)
	if err != nil {
		return Listing{}, err
	}
	return ListDirectory(s.Dir)
}

func (s *Source) unpack(ctx context.Context, options SourceOptions) (Listing, error) {
	tree, err := OpenArchive(options.From)
	if err != nil {
		return Listing{}, err
	}
	defer tree.Close()
	if err := s.chooseDir(options); err != nil {
		return Listing{}, err
	}
	listing, err := tree.Unpack(ctx, Unpacking{
		Dir:          s.Dir,
		KeepExisting: options.IsDone != nil,
		IsDone:       options.IsDone,
		Lasting:      !s.isTemporary,
	})
	if err != nil {
		return Listing{}, err
	}
	if options.WantsHash {
		s.ArchiveHash, err = tree.Hash()
		if err != nil {
			return Listing{}, err
		}
	}
	if s.isTemporary {
		s.fingerprint, err = fingerprint(s.Dir)
	}
	return listing, err
}

func (s *Source) chooseDir(options SourceOptions) error {
	var err error
	if options.UnpackTo != "" {
		s.Dir, err = store.Resolve(options.UnpackTo)
		return err
	}
	s.Dir, err = store.MakeDir(options.ScratchDir, "allcores-")
	s.isTemporary = err == nil
	return err
}

// Close removes a temporary directory, unless jobs have changed anything there. It reports whether one was kept.
func (s *Source) Close() (isKept bool, err error) {
	if !s.isTemporary {
		return false, nil
	}
	now, err := fingerprint(s.Dir)
	if err != nil || now != s.fingerprint {
		return true, nil //nolint:nilerr // What cannot be read any more has been changed.
	}
	return false, store.RemoveAll(s.Dir)
}

// fingerprint hashes the names and stamps of everything below a directory. It is a sum, so the order does not matter.
func fingerprint(dir string) (uint64, error) {
	var names []string
	err := WalkUnsorted(dir, func(name string, _ fs.DirEntry) error {
		names = append(names, name)
		return nil
	})
	if err != nil {
		return 0, err
	}
	hashes, err := allcores.Map(context.Background(), names, func(_ context.Context, name string) (uint64, error) {
		info, err := os.Lstat(dir + string(filepath.Separator) + name)
		if err != nil {
			return 0, err
		}
		if info.IsDir() { // A directory's own time changes with a file that comes and goes.
			return xxh3.HashString(name), nil
		}
		return xxh3.HashStringSeed(name, store.StampOf(info).Hash()), nil
	})
	var sum uint64
	for _, hash := range hashes {
		sum += hash
	}
	return sum, CauseOf(err)
}

// IsUnused reports whether a directory holds nothing but files of the run's own.
func IsUnused(dir string, isOwnFile func(path string) bool) (bool, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false, fmt.Errorf("--unpack-to: %w", err)
	}
	for _, entry := range entries {
		if !isOwnFile(filepath.Join(dir, entry.Name())) {
			return false, nil
		}
	}
	return true, nil
}
