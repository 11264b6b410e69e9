package golden

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/proc"
	"github.com/allcores/allcores/cmd/allcores/internal/runner"
	"github.com/allcores/allcores/cmd/allcores/internal/scratch"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// fixedTime is every input's time, and SOURCE_DATE_EPOCH.
var fixedTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// A sandbox is a fresh copy of the inputs, in which jobs run.
type sandbox struct {
	*session
	dir     scratch.Dir
	root    *os.Root
	command runner.Command
	masker  masker
	inputs  []string
	before  []fileState // sorted
}

// A keeper says which parts go into a store: those that the expected outcome lacks. With no store, none do.
type keeper struct {
	store    store
	expected *Outcome
}

func (s *session) keeper(to store, expected *Outcome) keeper {
	if s.spec.HashOnly {
		return keeper{}
	}
	return keeper{to, expected}
}

// inSandbox calls f with a sandbox, which is gone afterwards.
func (s *session) inSandbox(ctx context.Context, f func(*sandbox) error) error {
	b := &sandbox{session: s, dir: scratch.Dir{Parent: scratch.InMemory(s.tree.Size)}, command: *s.Command}
	progress := s.Console.Progress("unpacking")
	err := b.fill(ctx)
	if progress.End(); err == nil {
		err = f(b)
	}
	if b.root != nil {
		_ = b.root.Close() // it is a directory
	}
	return cmp.Or(context.Cause(ctx), err, b.dir.Remove())
}

func (b *sandbox) fill(ctx context.Context) error {
	parent, err := b.dir.Path()
	if err != nil {
		return err
	}
	parent = padPath(parent)
	dir, temporary := filepath.Join(parent, "in"), filepath.Join(parent, "tmp")
	if err := cmp.Or(os.MkdirAll(dir, 0o777), os.Mkdir(temporary, 0o777)); err != nil {
		return err
	}
	b.masker = masker{patterns: b.patterns, paths: []maskedPath{{[]byte(dir), []byte("<inputs>")}, {[]byte(parent), []byte("<scratch>")}}}
	for _, program := range b.programs {
		b.masker.paths = append(b.masker.paths, maskedPath{[]byte(program), []byte(filepath.Base(program))})
	}
	b.command.Dir, b.command.Env = dir, proc.SetEnv(b.command.Environ(), "LC_ALL=C", "LANG=C", "LANGUAGE", "TZ=UTC", "OLDPWD", "PWD="+dir,
		"TMPDIR="+temporary, "SOURCE_DATE_EPOCH="+strconv.FormatInt(fixedTime.Unix(), 10))
	names, err := b.tree.Unpack(ctx, input.Unpacking{Dir: dir, Time: fixedTime})
	if err != nil {
		return err
	}
	if b.inputs, err = b.choose(names); err != nil {
		return err
	}
	if b.root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	return cmp.Or(b.takeSnapshot(ctx), b.checkNamesakes())
}

// A run is an outcome with what else is known of the job.
type run struct {
	*Outcome
	seconds   float64
	complaint string // the first line of stderr, if the job failed
}

func (b *sandbox) run(ctx context.Context, name string, slot int, keep keeper) (r run, err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	r.Outcome = &Outcome{Input: text.Exact(name)}
	outputs := b.owners.outputs(name)
	if r.Source, err = b.source(name); err != nil {
		return r, err
	}
	if err := b.clear(name, outputs); err != nil {
		return r, err
	}
	stdout, stderr := &scratch.Spool{Dir: &b.spill, Limit: b.MaxOutput}, &scratch.Spool{Dir: &b.spill, Limit: b.MaxOutput}
	defer stdout.Reset()
	defer stderr.Reset()
	_, result := b.command.Run(ctx, runner.Job{Inputs: []string{name}}, slot, stdout, stderr)
	b.Crew.Spent(result)
	r.Status, r.seconds = result.String(), result.Wall.Seconds()
	switch {
	case result.Interrupted:
		return r, ctx.Err()
	case errors.Is(result.Err, scratch.ErrTooLarge):
		r.Status = ranAway
	case result.Err != nil:
		return r, result.Err
	case result.Signal != 0 && !result.TimedOut:
		r.Status = fmt.Sprint("signal ", int(result.Signal)) // its description differs between systems
	case result.Leaked && !result.TimedOut:
		r.Status += ", leaving processes that were ended"
	}
	if r.cutShort() { // how far it got is chance
		return r, b.clear(name, outputs)
	}
	if !result.OK() {
		if r.complaint = firstLine(stderr); b.isFull(r.complaint) {
			return r, fmt.Errorf("the scratch space in %s is full, which may be why the job failed (TMPDIR chooses the place)", cmp.Or(b.dir.Parent, os.TempDir()))
		}
	}
	if r.Stdout, err = b.capture(part{stdoutArea, File{Path: r.Input}}, stdout.Read, keep); err != nil {
		return r, err
	}
	if r.Stderr, err = b.capture(part{stderrArea, File{Path: r.Input}}, stderr.Read, keep); err != nil {
		return r, err
	}
	for _, output := range outputs {
		if r.Files, err = b.collect(r.Files, output, output == name, keep); err != nil {
			return r, err
		}
	}
	slices.SortFunc(r.Files, byPath)
	return r, b.checkNotMade(r.Files)
}

// isFull also goes by a failed job's words, since a tool may have removed the file that did not fit.
func (b *sandbox) isFull(complaint string) bool {
	free := scratch.FreeSpace(b.command.Dir)
	return free < 64<<10 || free < 16<<30 && strings.Contains(complaint, "No space left on device")
}

func firstLine(spool *scratch.Spool) string {
	start := make([]byte, 300)
	_ = spool.Read(func(r io.Reader) error { n, err := io.ReadFull(r, start); start = start[:n]; return err }) // as much as there is
	line, _, _ := strings.Cut(strings.TrimSpace(string(start)), "\n")
	return line
}

// clear removes a job's outputs, so that nothing can stand in for them, and makes their directories.
func (b *sandbox) clear(name string, outputs []string) (err error) {
	for _, output := range outputs {
		if output == name {
			continue
		}
		if dir := path.Dir(output); dir != "." && dir != path.Dir(name) {
			err = cmp.Or(err, b.root.MkdirAll(dir, 0o777))
		}
		if removeErr := b.root.Remove(output); removeErr != nil && !errors.Is(removeErr, fs.ErrNotExist) {
			err = cmp.Or(err, b.root.RemoveAll(output))
		}
	}
	return err
}

// collect adds the files at an output's path, and unless they are to stay removes them, to keep the sandbox small.
func (b *sandbox) collect(files []File, output string, stays bool, keep keeper) ([]File, error) {
	add := func(name string, mode fs.FileMode) error {
		file, err := b.captureFile(filesArea, name, mode, keep)
		files = append(files, file)
		return err
	}
	info, err := b.root.Lstat(output)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return files, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		err = add(output, info.Mode())
	default:
		err = b.walk(output, func(name string, info fs.FileInfo) error { return add(name, info.Mode()) })
	}
	if err == nil && !stays {
		err = b.root.RemoveAll(output)
	}
	return files, err
}

func (b *sandbox) captureFile(in area, name string, mode fs.FileMode, keep keeper) (file File, err error) {
	file = File{Path: text.Exact(name), Kind: kindOf(mode)}
	file.Blob, err = b.capture(part{in, file}, b.content(name, mode), keep)
	return file, err
}

// capture hashes a part, and reads it again only if it is to be kept.
func (b *sandbox) capture(p part, read content, keep keeper) (_ Blob, err error) {
	if p.Blob, err = b.masker.digest(read); err != nil || keep.store == "" || keep.expected.has(p) || p.isStream() && p.Size == 0 {
		return p.Blob, err
	}
	return p.Blob, keep.store.write(p, func(w io.Writer) error {
		return read(func(r io.Reader) error { return b.masker.copy(w, r) })
	})
}
