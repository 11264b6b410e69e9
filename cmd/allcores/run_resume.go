package main

// This file decides when a job is the same as one in the log, and when --resume must refuse.

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/job/joblog"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/ui"
)

// ifChanged says what --resume does with a job whose success may not count any more.
type ifChanged string

const (
	refuse ifChanged = ""
	rerun  ifChanged = "rerun"
	skip   ifChanged = "skip"
)

func (c *ifChanged) UnmarshalText(word []byte) error {
	*c = ifChanged(word)
	if *c != rerun && *c != skip {
		return fmt.Errorf("%q is neither rerun nor skip", word)
	}
	return nil
}

// origin identifies the command and the directory of this run's jobs, and creates the directory of --unpack-to. If an
// archive will be unpacked into a temporary directory, Dir is still empty.
func (r *runner) origin() (joblog.Origin, error) {
	from := ""
	dir := "."
	if r.From != "" {
		var err error
		from, err = filepath.Abs(r.From)
		if err != nil {
			return joblog.Origin{}, err
		}
		dir = r.From
	}
	meaning := append(r.identityFlags(), r.namedColumns()...)
	origin := joblog.Origin{Command: r.command.Hash(from, meaning...)}
	if r.From != "" {
		origin.Words = r.command.Hash("", meaning...)
	}
	if r.fromArchive() {
		dir = r.UnpackTo
		if dir == "" && slices.ContainsFunc(r.exampleOutputs(), leadsUp) {
			return origin, errors.New("jobs run in a temporary directory, so a path with .. would leave their output " +
				"among the scratch files: give an absolute path, or --unpack-to")
		}
		if dir == "" && r.Resume && !r.DryRun {
			return origin, errors.New("--resume needs --unpack-to for an archive: " +
				"the directory that holds what the finished jobs made")
		}
		if dir == "" || r.DryRun && !input.IsDirectory(dir) {
			return origin, nil
		}
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return origin, err
		}
	}
	resolved, err := store.Resolve(dir)
	origin.Dir = text.Exact(resolved)
	return origin, err
}

// exampleOutputs returns the words that could name a job's output.
func (r *runner) exampleOutputs() []string {
	return append(r.command.OwnPathsOf("input"), r.Redirect.Stdout, r.Redirect.Stderr)
}

// namedColumns returns "name=position" for each column that the command may use by name.
func (r *runner) namedColumns() []string {
	written := strings.Join(slices.Concat(r.words, []string{r.Redirect.Stdin, r.Redirect.Stdout}), " ")
	var columns []string
	for i, name := range r.layout.Names {
		name = strings.ToLower(name)
		if strings.Contains(strings.ToLower(written), "{"+name) {
			columns = append(columns, fmt.Sprint(name, "=", i+1))
		}
	}
	return columns
}

func (r *runner) usesSeq() bool { return r.command.UsesSeq() || r.redirects.usesSeq() }

// resultsFile returns the regular file that stdout goes to. It returns "" on systems other than Linux.
func resultsFile() string {
	stdout, err := os.Stdout.Stat()
	if err != nil || !stdout.Mode().IsRegular() {
		return ""
	}
	path, _ := os.Readlink("/proc/self/fd/1")
	return path
}

// checkFailedOutput refuses to add to a file that holds the output of a failed job, which would then be there twice.
func (r *runner) checkFailedOutput(history *joblog.History) error {
	if history.FailedInStdout == "" || r.IfChanged == skip {
		return nil
	}
	return fmt.Errorf("%s holds what the job for %s printed before it failed, and would get that job's output again. "+
		"Nothing was run: start anew without --resume, or add --if-changed=skip to append all the same",
		resultsFile(), history.FailedInStdout)
}

func (r *runner) matching() joblog.Matching {
	stdout, err := os.Stdout.Stat()
	return joblog.Matching{
		Stdout:        resultsFile(),
		IsStdoutEmpty: err == nil && stdout.Size() == 0,
		CanShift:      r.Stream.Pipe || r.bundleSize() > 1,
		// A block's name has its position already, and the numbers of batches differ from run to run.
		ByPosition: r.usesSeq() && !r.Stream.Pipe && !r.Batch,
	}
}

func (r *runner) checkDoubts(records input.Records, history *joblog.History) error {
	if r.Stream.Pipe { // A stream cannot be looked through beforehand.
		if why, isInDoubt := history.SomeDoubt(); isInDoubt {
			return ui.DoubtError(1, input.Record{Fields: []string{"a block"}}, why)
		}
		return nil
	}
	count, example, why, err := history.Doubts(records)
	if err != nil || count == 0 {
		return err
	}
	return ui.DoubtError(count, example, why)
}

// checkStreamGoesOn refuses to resume an ordered stream whose earlier output has holes.
func (r *runner) checkStreamGoesOn(history *joblog.History) error {
	printsWholeStream := r.Stream.Pipe && r.KeepOrder && r.Redirect.Stdout == "" && r.Cluster.Shard.Count <= 1
	if !printsWholeStream || !history.HasSuccesses() {
		return nil
	}
	if history.HasHoles() || r.IfChanged == rerun {
		return errors.New("the blocks that are left cannot be printed in their places among the earlier ones. " +
			"Nothing was run: start anew without --resume, or give each block a file with --stdout 'part{#}'")
	}
	r.console.NoteStreamIsPartial()
	return nil
}

// checkUnpackDir refuses an --unpack-to directory that does not fit the log. If it is empty although jobs have
// succeeded, --if-changed=rerun clears the history instead.
func (r *runner) checkUnpackDir(isUsed bool, history *joblog.History) error {
	switch {
	case isUsed && !r.Resume:
		return fmt.Errorf("--unpack-to %s is not empty; only --resume goes on in a used directory", r.UnpackTo)
	case isUsed || !history.HasSuccesses() || r.IfChanged == skip:
		return nil
	case r.IfChanged == rerun:
		history.ForgetSuccesses()
		return nil
	default:
		return fmt.Errorf("the log shows jobs that succeeded, but what they made is not in %s, which is empty. "+
			"Nothing was run: give the earlier --unpack-to, or add --if-changed=rerun to run them again, "+
			"or --if-changed=skip to count them as done", r.UnpackTo)
	}
}

// untilEarlierStdout passes records on, and ends with an error at the first job that would overwrite a finished job's
// output.
func (r *runner) untilEarlierStdout(records input.Records, history *joblog.History, dir string) input.Records {
	return input.UntilError(records, func() input.Check {
		return func(record input.Record) error {
			spec := job.Spec{Dir: dir}
			hasPath := r.redirects.apply(&spec, record, 1) == nil
			if hasPath && history.IsOthersStdout(spec.StdoutPath, record.Fields) {
				return fmt.Errorf("job %d would overwrite %s, which a finished job with other inputs has written: "+
					"if that is meant, add --if-changed=rerun", record.Seq, spec.StdoutPath)
			}
			return nil
		}
	})
}

// withoutEarlierOutputs keeps the files that the logged jobs have written from becoming inputs unasked.
func (r *runner) withoutEarlierOutputs(
	files []string, history *joblog.History, origin joblog.Origin,
) ([]string, error) {
	if !r.Resume || r.fromArchive() || r.IfChanged == rerun {
		return files, nil
	}
	unfinished := slices.DeleteFunc(slices.Clone(files), history.IsDone)
	if len(unfinished) == 0 {
		return files, nil
	}
	isOutput, err := joblog.LikelyOutputs(r.Log, origin, unfinished)
	if err != nil {
		return nil, err
	}
	if len(isOutput) > 0 && r.IfChanged == refuse {
		return nil, fmt.Errorf("the logged jobs seem to have written %s in %s, which would now be taken for inputs. "+
			"Nothing was run: add --exclude or --if-changed=skip to leave them out, or --if-changed=rerun to take them",
			text.List(slices.Sorted(maps.Keys(isOutput)), 3), r.From)
	}
	return slices.DeleteFunc(files, func(name string) bool { return isOutput[name] }), nil
}

// checkCommonOutput refuses to resume a command such as "tar cf all.tar", which would replace its output with one that
// has only the remaining inputs. Only the user knows whether a command replaces a file or adds to it. Under
// --if-changed=rerun, it clears the history instead, so that all inputs run again.
func (r *runner) checkCommonOutput(records input.Records, history *joblog.History) error {
	for _, err := range history.Pending(records, false, func() {}) {
		if err != nil {
			return err
		}
		if r.IfChanged == rerun {
			history.ForgetSuccesses()
			return nil
		}
		return fmt.Errorf("a finished job has written %s, which the remaining inputs could overwrite. "+
			"Nothing was run: add --if-changed=rerun to run all inputs again, "+
			"or --if-changed=skip if the command adds to that file", history.CommonOutput)
	}
	return nil
}

func leadsUp(path string) bool {
	return strings.HasPrefix(filepath.Clean(path), ".."+string(filepath.Separator))
}
