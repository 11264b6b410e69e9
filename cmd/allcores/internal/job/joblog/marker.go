package joblog

// SIGKILL ends allcores but not its jobs, and the next run would start the same jobs beside them. So a run keeps a
// marker file beside its log, and removes it when it ends in order. A marker that is still there leads to the earlier
// run's processes in two ways, since a program may close its descriptors or clear its environment, but hardly both:
// jobs inherit a lock on the marker, and a variable with the name of their run.

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/machine"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

const (
	markerSuffix = ".running"
	runVariable  = "ALLCORES_RUN"
	// earlierRunTimeout is how long a run waits for the jobs of a killed one, before it refuses.
	earlierRunTimeout = 10 * time.Second
)

// markerContent is the first line of the marker.
type markerContent struct {
	Run string `json:"run"`
	// SlurmDir is the directory of a job array that the run has submitted.
	SlurmDir text.Exact `json:"slurm_dir,omitempty"`
}

type runMarker struct {
	markerContent
	path string
	lock *store.Lock
	file *os.File
	// lastID counts the attempts that the file has lines for.
	lastID atomic.Int64
}

// takeMarker writes this run's marker. If a killed run has left one, it first waits for that run's jobs, and logs the
// ones that changed their files.
func (l *Log) takeMarker(ctx context.Context) error {
	path := l.path + markerSuffix
	data, err := os.ReadFile(path)
	if err == nil {
		err = l.takeOver(ctx, path, data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666)
	if err != nil {
		return fmt.Errorf("a log needs a second file beside it while its run lasts: %w", err)
	}
	lock, err := store.TryLock(path)
	if err != nil {
		_ = file.Close()
		return err
	}
	l.marker = &runMarker{path: path, file: file, lock: lock, Run: rand.Text()}
	return l.marker.writeStart()
}

func (l *Log) takeOver(ctx context.Context, path string, marker []byte) error {
	firstLine, rest, _ := bytes.Cut(marker, []byte("\n"))
	if err := waitForEarlierRun(ctx, path, firstLine, l.options); err != nil {
		return err
	}
	unseen := unseenChanges(rest)
	if len(unseen) == 0 {
		return nil
	}
	l.isUnused.Store(false)
	if err := mendEnd(l.path); err != nil {
		return err
	}
	for _, entry := range unseen {
		if err := l.write(entry); err != nil {
			return err
		}
	}
	return nil
}

// writeStart empties the marker, and writes its first line.
func (m *runMarker) writeStart() error {
	if err := os.Truncate(m.path, 0); err != nil {
		return err
	}
	return json.NewEncoder(m.file).Encode(m.markerContent)
}

func (m *runMarker) close() {
	m.lock.Release()
	_ = m.file.Close()
	if m.SlurmDir == "" {
		_ = os.Remove(m.path) // If it stays, the next run finds no process of this one.
	}
}

func waitForEarlierRun(ctx context.Context, path string, data []byte, options Options) error {
	var earlier markerContent
	err := json.Unmarshal(data, &earlier)
	// A power cut may leave the marker empty, or full of NULs. Any other content means that the file is not a marker.
	isBlank := len(data) == 0 || data[0] == 0
	if !isBlank && (err != nil || earlier.Run == "") {
		return fmt.Errorf("%s is in the way: the log needs that name while its run lasts", path)
	}
	if earlier.SlurmDir != "" {
		return fmt.Errorf("an earlier run has left a Slurm job array, "+
			"which may still run (see squeue --name=allcores). "+
			"Once that has ended, its output is in the files *.out and *.err in %s. "+
			"Add the files *.log there to the end of the log, and remove %s", earlier.SlurmDir, path)
	}
	deadline := time.Now().Add(earlierRunTimeout)
	for isFirst := true; ; isFirst = false {
		processes := machine.ProcessesWith(runVariable + "=" + earlier.Run)
		isLocked, err := isStillLocked(path, options.EarlierRunIsOver)
		if err != nil {
			return err
		}
		if !isLocked && len(processes) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return stillRunning(path, processes)
		}
		if isFirst && options.OnWait != nil {
			options.OnWait()
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func isStillLocked(path string, mayAssumeNot bool) (bool, error) {
	lock, err := store.TryLock(path)
	if errors.Is(err, store.ErrLocked) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	defer lock.Release()
	if !lock.IsHeld() && !mayAssumeNot {
		return false, fmt.Errorf("another run with this log was killed or still goes on, and without locks "+
			"allcores cannot tell whether its jobs still run: once they have ended, remove %s", path)
	}
	return false, nil
}

func stillRunning(path string, processes []int) error {
	which := "the processes that have " + path + " open"
	if len(processes) > 0 {
		var ids []string
		for _, pid := range processes {
			ids = append(ids, strconv.Itoa(pid))
		}
		which = "process " + text.List(ids, 20)
	}
	return fmt.Errorf("an earlier run with this log was killed, and its jobs still run: %s. "+
		"Wait for them or end them; if they are servers that may stay, remove %s", which, path)
}

// JobVariables returns what jobs must have in their environment, for a later run to find them.
func (l *Log) JobVariables() []string {
	if l.marker == nil {
		return nil
	}
	return []string{runVariable + "=" + l.marker.Run}
}

// JobLock returns the open file that jobs must inherit, for a later run to find them. It is nil if there is none.
func (l *Log) JobLock() *os.File {
	if l.marker == nil {
		return nil
	}
	return l.marker.lock.File()
}

// NoteSlurmArray records that the jobs run on other machines, where no lock and no variable can show them. The marker
// then stays, until it is called again with "".
func (l *Log) NoteSlurmArray(dir string) error {
	if l.marker == nil {
		return nil
	}
	l.marker.SlurmDir = text.Exact(dir)
	return l.marker.writeStart()
}
