package joblog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// Options say how to open a log.
type Options struct {
	// Resume adds to an earlier log. Otherwise that is moved aside, and OnMoved is told its new name.
	Resume  bool
	OnMoved func(newName string)
	// OnWait is called before waiting for the jobs of a run that was killed.
	OnWait func()
	// EarlierRunIsOver says that a scheduler has ended the jobs of such a run, so that no lock is needed to know that.
	EarlierRunIsOver bool
	// StdoutPath is the regular file that the run's own stdout goes to, or "".
	StdoutPath string
}

// A Log is a file of entries that this process has locked. An earlier log stays as it is until the first job starts.
type Log struct {
	path    string
	options Options
	// lock and marker are nil for a log that is a pipe or a device.
	lock   *store.Lock
	marker *runMarker
	// isUnused is true while the file exists only because Open had to lock it.
	isUnused atomic.Bool

	begin    sync.Once
	beginErr error
	file     *os.File
}

// Open locks a log, and waits for the jobs that a killed run has left. Close must follow.
func Open(ctx context.Context, name string, options Options) (*Log, error) {
	path, isStream := store.FollowLinks(name)
	info, err := os.Stat(path)
	if isStream || err == nil && !info.Mode().IsRegular() {
		return openStream(name, options)
	}
	l := &Log{path: path, options: options}
	l.isUnused.Store(errors.Is(err, fs.ErrNotExist))
	if err := l.openAndLock(); err != nil {
		return nil, err
	}
	err = checkIsLog(path)
	if err == nil {
		err = l.takeMarker(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func openStream(name string, options Options) (*Log, error) {
	if options.Resume {
		return nil, fmt.Errorf("--resume needs a log that it can read back, and %s is not a regular file", name)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	return &Log{path: name, options: options, file: file}, nil
}

func (l *Log) openAndLock() error {
	file, err := os.OpenFile(l.path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	lock, err := store.TryLock(l.path)
	if err != nil {
		_ = file.Close()
		return err
	}
	l.file = file
	l.lock = lock
	return nil
}

// Begin makes the file ready for this run's entries. It happens by itself when the first job starts.
func (l *Log) Begin() error {
	l.begin.Do(func() {
		l.isUnused.Store(false)
		if l.lock != nil {
			l.beginErr = l.makeReady()
		}
	})
	return l.beginErr
}

func (l *Log) makeReady() error {
	info, err := l.file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	if l.options.Resume {
		return mendEnd(l.path)
	}
	_ = l.file.Close() // Nothing was written to it, and Windows cannot rename an open file.
	earlierLock := l.lock
	defer earlierLock.Release()
	newName, err := store.MoveAside(l.path)
	if err != nil {
		return err
	}
	if l.options.OnMoved != nil {
		l.options.OnMoved(newName)
	}
	return l.openAndLock()
}

// Add writes an entry with one system call, so that entries of different workers never mix.
func (l *Log) Add(entry *Entry) error {
	if err := l.Begin(); err != nil {
		return err
	}
	return l.write(entry)
}

func (l *Log) write(entry *Entry) error {
	if err := json.NewEncoder(l.file).Encode(entry); err != nil {
		return fmt.Errorf("cannot write the log: %w", err)
	}
	return nil
}

// Listener logs each attempt. It must come after the listener that prints, so that the log never claims a job whose
// output was lost.
func (l *Log) Listener(origin Origin) job.Listener {
	var unlogged sync.Map // It maps each *job.Attempt to its *pendingEntry.
	return func(event job.Event) error {
		switch event := event.(type) {
		case job.Starting:
			pending, err := l.start(origin, event.Attempt)
			unlogged.Store(event.Attempt, pending)
			return err
		case job.Ended:
			pending, _ := unlogged.Load(event.Attempt)
			pending.(*pendingEntry).noteEnd(string(origin.Dir), event.Attempt)
		case job.Finished:
			pending, _ := unlogged.LoadAndDelete(event.Attempt)
			return l.finish(origin, event.Attempt, pending.(*pendingEntry))
		case job.Counted: // A run without any job has an empty log.
			l.isUnused.Store(false)
		}
		return nil
	}
}

// A pendingEntry is what the log keeps of an attempt until that is finished.
type pendingEntry struct {
	// files has the names in the spec's MayRead that existed at the start.
	files         []string
	before, after []Digest
	stdout        Digest
	// markerID is 0 if the marker has no line for the attempt.
	markerID int64
}

func (p *pendingEntry) noteEnd(dir string, attempt *job.Attempt) {
	p.after = stampsOf(dir, slices.Concat(attempt.Record.Fields, p.files))
	if path := attempt.Spec.StdoutPath; path != "" && attempt.OK() && store.IsReplaceable(path) {
		p.stdout = stampOf(dir, path)
	}
}

func (l *Log) start(origin Origin, attempt *job.Attempt) (*pendingEntry, error) {
	pending := &pendingEntry{before: stampsOf(string(origin.Dir), attempt.Record.Fields)}
	for _, name := range attempt.Spec.MayRead {
		if stamp := stampOf(string(origin.Dir), name); stamp != noFile {
			pending.files = append(pending.files, name)
			pending.before = append(pending.before, stamp)
		}
	}
	err := l.Begin()
	if err == nil && l.marker != nil && anyFile(pending.before) {
		pending.markerID, err = l.marker.noteStart(origin, attempt, pending)
	}
	return pending, err
}

func (l *Log) finish(origin Origin, attempt *job.Attempt, pending *pendingEntry) error {
	entry := newEntry(origin, attempt)
	entry.Files = text.Convert[text.Exact](pending.files)
	entry.CommonOutput = text.Exact(attempt.CommonOutput)
	if attempt.Printed > 0 {
		entry.PrintedTo = text.Exact(l.options.StdoutPath)
	}
	if pending.stdout != noFile {
		entry.Stdout = text.Exact(attempt.Spec.StdoutPath)
		entry.StdoutStamp = pending.stdout
	}
	if anyFile(pending.after) {
		entry.Stamps = pending.after
	}
	if !slices.Equal(pending.before, pending.after) {
		entry.StampsBefore = pending.before
	}
	err := l.Add(entry)
	if err != nil || pending.markerID == 0 {
		return err
	}
	return l.marker.noteLogged(pending.markerID)
}

// Close releases the log. One that Open had to create is removed again if the run never began.
func (l *Log) Close() error {
	if l.lock == nil {
		return l.file.Close()
	}
	defer l.lock.Release()
	err := l.file.Close()
	if l.marker != nil {
		l.marker.close()
	}
	if l.isUnused.Load() {
		return os.Remove(l.path)
	}
	return err
}

// Files returns a test for the files that belong to the named log: the log itself, its marker, and the earlier logs
// that were moved aside.
func Files(name string) func(path string) bool {
	logPath, _ := store.FollowLinks(name)
	dir, err := store.Resolve(filepath.Dir(logPath))
	logPath = filepath.Join(dir, filepath.Base(logPath))
	bases := []string{filepath.Base(logPath), filepath.Base(name)}
	return func(path string) bool {
		// Resolving every input would be slow, so the name is looked at first.
		base := filepath.Base(path)
		if err != nil || !strings.HasPrefix(base, bases[0]) && base != bases[1] {
			return false
		}
		resolved, _ := store.Resolve(path)
		suffix, isBeside := strings.CutPrefix(resolved, logPath)
		number, isNumbered := strings.CutPrefix(suffix, ".old.")
		isOld := suffix == ".old" || isNumbered && strings.Trim(number, "0123456789") == ""
		return isBeside && (suffix == "" || suffix == markerSuffix || isOld)
	}
}
