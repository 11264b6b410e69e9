package main

// This file names each job's files for --stdin, --stdout and --stderr, and keeps two jobs from writing one.

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores"
	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

type redirectFlags struct {
	Stdin  string `help:"The file that each job reads, such as {}." placeholder:"PATH"`
	Stdout string `help:"The file for each job's stdout, such as {.}.out. It appears only if the job succeeds." placeholder:"PATH"`
	Stderr string `help:"The file for each job's stderr." placeholder:"PATH"`
}

// redirects has the parsed flags. A path without a Template was not given.
type redirects struct {
	stdin, stdout, stderr template.Path
	// isInPlace says that the user has asked for a job's stdout to replace its input.
	isInPlace bool
}

func (f redirectFlags) parse(options template.RecordOptions) (redirects, error) {
	// With {} or a column's {name} alone, the user names the input itself. {.} or {/} could equal it by accident.
	isOneField := regexp.MustCompile(`^\{[^{}./%#]*\}$`).MatchString(f.Stdout)
	r := redirects{isInPlace: isOneField || f.Stdout == f.Stdin || f.Stdout == options.Replace}
	for _, flag := range []struct {
		name, written string
		path          *template.Path
	}{{"--stdin", f.Stdin, &r.stdin}, {"--stdout", f.Stdout, &r.stdout}, {"--stderr", f.Stderr, &r.stderr}} {
		if flag.written == "" {
			continue
		}
		var err error
		*flag.path, err = template.ParseRecordPath(flag.written, options)
		if err != nil {
			return r, fmt.Errorf("%s: %w", flag.name, err)
		}
		isOutput := flag.path != &r.stdin
		if isOutput && options.InBatches && !flag.path.UsesSeq() && store.IsReplaceable(flag.written) {
			return r, fmt.Errorf("%s: -X may start several jobs, so the name needs {#}; "+
				"for one file, use > in your shell", flag.name)
		}
		if strings.HasSuffix(flag.written, "/") {
			return r, fmt.Errorf("%s needs the name of a file, and not of a directory, as in %s{/}",
				flag.name, flag.written)
		}
		if isOutput && flag.path.UsesSlot() {
			return r, fmt.Errorf("%s: the jobs of one slot would overwrite each other's file: use {#} for {%%}",
				flag.name)
		}
	}
	return r, nil
}

func (r redirects) writesFiles() bool { return r.stdout.Template != nil || r.stderr.Template != nil }

func (r redirects) readsInput() bool { return r.stdin.Template != nil && r.stdin.UsesInput() }

func (r redirects) usesSeq() bool {
	return slices.ContainsFunc([]template.Path{r.stdin, r.stdout, r.stderr}, func(path template.Path) bool {
		return path.Template != nil && path.UsesSeq()
	})
}

// apply gives a spec its files. A relative path starts at the job's directory, as it would in a shell.
func (r redirects) apply(spec *job.Spec, record input.Record, slot int) error {
	for _, redirect := range [...]struct {
		path template.Path
		into *string
	}{{r.stdin, &spec.StdinFile}, {r.stdout, &spec.StdoutPath}, {r.stderr, &spec.StderrPath}} {
		if redirect.path.Template == nil {
			continue
		}
		name, err := redirect.path.ForRecord(record, slot)
		if err != nil {
			return err
		}
		if name == "" {
			return errors.New("the name of a file for --stdin, --stdout or --stderr is empty")
		}
		*redirect.into = fromDir(spec.Dir, name)
	}
	return nil
}

func fromDir(dir, name string) string {
	if dir == "" || filepath.IsAbs(name) {
		return name
	}
	return dir + string(filepath.Separator) + name // Join would resolve ".." without looking at links.
}

var errWritesInput = errors.New("an input of another job")

// claims records which job reads and which job writes each file. The key is the hash of the file's path.
type claims struct {
	redirects
	// isNoFile has the words of every job that name no file, such as options. They are looked at only once.
	isNoFile         map[string]bool
	command          *template.RecordCommand
	dir              string
	isOwnFile        func(path string) bool
	writers, readers map[xxh3.Uint128]int
}

// untilClash passes records on, and ends with an error at the first job whose output is another job's output or input.
func (r redirects) untilClash(
	records input.Records, command *template.RecordCommand, dir string, isOwnFile func(path string) bool,
) input.Records {
	return input.UntilError(records, func() input.Check {
		c := &claims{redirects: r, command: command, dir: dir, isOwnFile: isOwnFile}
		c.writers = map[xxh3.Uint128]int{}
		c.readers = map[xxh3.Uint128]int{}
		c.isNoFile = map[string]bool{}
		for _, word := range command.Literals() {
			_, err := os.Stat(fromDir(dir, word))
			c.isNoFile[word] = err != nil
		}
		return c.add
	})
}

// readingAhead delays checked records for a moment. If a job among the delayed ones would overwrite another's input, it
// drops them all. A list from a pipe usually arrives at once, so the clash is found before any job has run.
func readingAhead(checked input.Records) input.Records {
	const mostHeld, longestHeld = 1 << 14, 200 * time.Millisecond
	type result struct {
		record input.Record
		err    error
	}
	results := func(yield func(result, error) bool) {
		checked(func(record input.Record, err error) bool { return yield(result{record, err}, nil) })
	}
	return func(yield func(input.Record, error) bool) {
		//nolint:errcheck // Each error travels inside its result, so the batches have none.
		for batch := range allcores.Batch(results, mostHeld, longestHeld) {
			if err := batch[len(batch)-1].err; errors.Is(err, errWritesInput) {
				yield(input.Record{}, fmt.Errorf("%w. If that job has run already, the file is overwritten", err))
				return
			}
			for _, next := range batch {
				if !yield(next.record, next.err) {
					return
				}
			}
		}
	}
}

// add records the files that a job reads and writes, and fails if they clash with an earlier job's.
func (c *claims) add(record input.Record) error {
	spec := job.Spec{Dir: c.dir}
	if err := c.apply(&spec, record, 1); err != nil {
		return nil //nolint:nilerr // That job will fail with this error, and write nothing.
	}
	var reads []string
	if spec.StdinFile != "" {
		reads = append(reads, spec.StdinFile)
	}
	args, _ := c.command.Args(record, 1) // If this fails, so will the job.
	for _, word := range slices.Concat(record.Fields, args) {
		if !c.isNoFile[word] {
			reads = append(reads, fromDir(c.dir, word))
		}
	}
	ownInputs := map[xxh3.Uint128]bool{}
	slices.Sort(reads)
	for _, name := range slices.Compact(reads) {
		// Only a file that exists by now is taken to be read: the input may be a mere word, such as a sample's name.
		if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		key := xxh3.HashString128(store.Canonical(name))
		if writer, isWritten := c.writers[key]; isWritten {
			return fmt.Errorf("job %d writes %s, %w (job %d)", writer, name, errWritesInput, record.Seq)
		}
		ownInputs[key] = true
	}
	if err := c.claim(spec.StdoutPath, record, ownInputs, c.isInPlace); err != nil {
		return err
	}
	if err := c.claim(spec.StderrPath, record, ownInputs, false); err != nil {
		return err
	}
	for key := range ownInputs {
		c.readers[key] = record.Seq
	}
	return nil
}

func (c *claims) claim(name string, record input.Record, ownInputs map[xxh3.Uint128]bool, mayReplaceInput bool) error {
	if name == "" {
		return nil
	}
	path, isReplaceable := store.Destination(name)
	if !isReplaceable {
		return nil
	}
	key := xxh3.HashString128(path)
	writer, isWritten := c.writers[key]
	reader, isRead := c.readers[key]
	switch {
	case isWritten && writer == record.Seq:
		return fmt.Errorf("--stdout and --stderr both name %s: to join the two, use --shell with 2>&1", name)
	case isWritten:
		return fmt.Errorf("jobs %d and %d would both write %s: give each its own file, as with {} or {#}",
			writer, record.Seq, name)
	case isRead:
		return fmt.Errorf("job %d would write %s, %w (job %d)", record.Seq, name, errWritesInput, reader)
	case ownInputs[key] && !mayReplaceInput:
		return fmt.Errorf("job %d would overwrite its own input, %s: to replace a file with the job's output, "+
			"give --stdin and --stdout the same name", record.Seq, name)
	case c.isOwnFile(path):
		return fmt.Errorf("job %d would write %s, which the run itself reads or writes", record.Seq, name)
	}
	c.writers[key] = record.Seq
	return nil
}
