package compare

// Each revision gets a clone that borrows the repository's objects. Unlike a worktree, that leaves no trace in the
// user's repository, whatever happens to allcores.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/store"
	"github.com/allcores/allcores/cmd/allcores/internal/template"
)

// repositoryVariables would make git in a checkout work on the user's repository. A hook has them set.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
}

// A Checkout is a revision in a scratch directory.
type Checkout struct {
	Revision, Commit string
	// Root is the top of the checkout. Dir is the place in it that matches the current directory.
	Root, Dir string

	made time.Time
	// differing has the files in which any two of the revisions differ, relative to Root.
	differing []string
}

// A Repository is the one that holds the current directory.
type Repository struct {
	executor job.Executor
	root     string
	// prefix is the current directory, relative to root.
	prefix string
}

// OpenRepository finds the repository that holds the current directory.
func OpenRepository(ctx context.Context, executor job.Executor) (*Repository, error) {
	printed, err := job.Output(ctx, executor, "", "git", "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return nil, fmt.Errorf("--git: %w", err)
	}
	root, prefix, _ := strings.Cut(strings.TrimSuffix(string(printed), "\n"), "\n")
	return &Repository{executor: executor, root: filepath.FromSlash(root), prefix: prefix}, nil
}

// HasChanges reports whether files differ from the last commit. Those changes are in no revision.
func (r *Repository) HasChanges(ctx context.Context) bool {
	printed, _ := job.Output(ctx, r.executor, "", "git", "--no-optional-locks", "status", "--porcelain", "-uno")
	return len(printed) > 0
}

// CheckOut makes a checkout of each revision, below a directory.
func (r *Repository) CheckOut(ctx context.Context, revisions []string, parent string) ([]Checkout, error) {
	checkouts := make([]Checkout, len(revisions))
	for i, revision := range revisions {
		commit, err := job.Output(ctx, r.executor, "",
			"git", "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
		if err != nil {
			return nil, fmt.Errorf("--git %s: there is no such commit", revision)
		}
		// All checkouts get paths of equal length, since the length of a program's path can change its speed.
		root := filepath.Join(parent, fmt.Sprintf("%03d", i), filepath.Base(r.root))
		checkouts[i] = Checkout{
			Revision: revision,
			Commit:   strings.TrimSpace(string(commit)),
			Root:     root,
			made:     time.Now(),
			Dir:      filepath.Join(root, r.prefix),
		}
	}
	differing, err := r.differingFiles(ctx, checkouts)
	if err != nil {
		return nil, fmt.Errorf("--git: %w", err)
	}
	for i, checkout := range checkouts {
		checkouts[i].differing = differing
		if err := r.clone(ctx, checkout); err != nil {
			return nil, fmt.Errorf("--git %s: %w", checkout.Revision, err)
		}
	}
	return checkouts, nil
}

func (r *Repository) differingFiles(ctx context.Context, checkouts []Checkout) ([]string, error) {
	var files []string
	for _, other := range checkouts[1:] {
		printed, err := job.Output(ctx, r.executor, r.root,
			"git", "diff-tree", "-r", "--name-only", "-z", checkouts[0].Commit, other.Commit)
		if err != nil {
			return nil, err
		}
		files = append(files, strings.FieldsFunc(string(printed), func(r rune) bool { return r == 0 })...)
	}
	return files, nil
}

// sources returns the paths of the files that make this revision differ from another.
func (c *Checkout) sources() []string {
	var paths []string
	for _, name := range c.differing {
		paths = append(paths, filepath.Join(c.Root, name))
	}
	return paths
}

// checkRunsOwnBuild refuses a line that shows a sign of running the same program in every revision.
func (c *Checkout) checkRunsOwnBuild(line string) error {
	for _, program := range template.ProgramsIn(line) {
		if err := c.checkNotShadowed(program); err != nil {
			return err
		}
	}
	if words := template.LikelyPaths(line); len(words) > 0 && filepath.IsAbs(words[0]) {
		return c.checkIsBuilt(words)
	}
	return nil
}

// checkNotShadowed refuses an installed program, if the checkout has one of that name in a usual place.
func (c *Checkout) checkNotShadowed(program string) error {
	name := filepath.Base(program)
	if program != name && !filepath.IsAbs(program) {
		return nil
	}
	installed, err := template.Find(program)
	if err != nil || wasWrittenSince(installed, c.made) {
		return nil //nolint:nilerr // A program that is missing fails its sample.
	}
	for _, dir := range []string{".", "bin", "build", "target/release", "target/debug"} {
		if store.IsProgram(filepath.Join(c.Dir, dir, name)) {
			return fmt.Errorf("every revision would run the same %s: to run the revision's own, write %s/%s",
				installed, dir, name)
		}
	}
	return nil
}

// wasWrittenSince reports whether a file has changed since a moment, as a program has if a setup installed it.
func wasWrittenSince(path string, moment time.Time) bool {
	info, err := os.Stat(path)
	return err == nil && store.StampOf(info).LastChange() >= moment.UnixNano()
}

func (r *Repository) clone(ctx context.Context, checkout Checkout) error {
	git := func(dir string, args ...string) error {
		_, err := job.Output(ctx, withoutRepository{r.executor}, dir, append([]string{"git"}, args...)...)
		return err
	}
	if err := git("", "clone", "--quiet", "--shared", "--no-checkout", "--", r.root, checkout.Root); err != nil {
		return err
	}
	// A clone of a shallow repository copies only what its branches reach.
	hasCommit := git(checkout.Root, "cat-file", "-e", checkout.Commit) == nil
	if !hasCommit {
		if err := git(checkout.Root, "fetch", "--quiet", "--update-shallow", "origin", checkout.Commit); err != nil {
			return err
		}
	}
	if err := git(checkout.Root, "checkout", "--quiet", "--detach", checkout.Commit); err != nil {
		return err
	}
	return os.MkdirAll(checkout.Dir, 0o777) // The current directory may be one that git ignores, such as build.
}

// withoutRepository is an executor that removes repositoryVariables from each job's environment.
type withoutRepository struct{ job.Executor }

func (e withoutRepository) Run(ctx context.Context, spec *job.Spec) job.Result {
	spec.Env = job.SetEnv(spec.Env, repositoryVariables...)
	return e.Executor.Run(ctx, spec)
}

// CheckStaysOut refuses a command or a script that leads back into the user's own checkout, where every revision would
// run the same code. A file of data there is fine.
func (r *Repository) CheckStaysOut(line string) error {
	words := template.LikelyPaths(line)
	if len(words) > 0 && words[0] == filepath.Base(words[0]) {
		words[0], _ = template.Find(words[0]) // One that is not on the PATH leads nowhere.
	}
	for _, word := range words {
		if filepath.IsAbs(word) && r.hasCodeAt(word) {
			return fmt.Errorf("%s is in your own checkout, so every revision would run the same code: "+
				"give its path from the current directory", word)
		}
	}
	return nil
}

// hasCodeAt reports whether a path is a program or a script in the user's checkout, the top of that checkout, or the
// current directory.
func (r *Repository) hasCodeAt(path string) bool {
	isSame := func(dir string) bool { return store.IsWithin(path, dir) && store.IsWithin(dir, path) }
	isSource := slices.Contains([]string{".py", ".js", ".rb", ".pl", ".sh", ".jar"}, filepath.Ext(path))
	return isSame(r.root) || isSame(".") || (store.IsProgram(path) || isSource) && store.IsWithin(path, r.root)
}

// CheckEnvironment refuses a search path for libraries, such as PYTHONPATH, that leads into the user's own checkout.
func (r *Repository) CheckEnvironment() error {
	searchPaths := []string{
		"PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "NODE_PATH", "PERL5LIB", "RUBYLIB", "CLASSPATH",
	}
	for _, name := range searchPaths {
		for _, dir := range filepath.SplitList(os.Getenv(name)) {
			if filepath.IsAbs(dir) && store.IsWithin(dir, r.root) {
				return fmt.Errorf("%s leads into your own checkout, so every revision would run the same code: "+
					"give it the path from the current directory", name)
			}
		}
	}
	return nil
}

// explain adds the likely cause to a failure: a file that the line names, and that git does not have.
func (c *Checkout) explain(failure error, line string) error {
	words, _ := template.SplitWords(line) // A line that cannot be split gets no hint.
	for i, word := range words {
		_, hereErr := os.Stat(word)
		_, thereErr := os.Stat(filepath.Join(c.Dir, word))
		if filepath.IsAbs(word) || hereErr != nil || !errors.Is(thereErr, os.ErrNotExist) {
			continue
		}
		if i == 0 {
			return fmt.Errorf("%w (%s is not in that revision: build it with --setup)", failure, word)
		}
		return fmt.Errorf("%w (%s is not in that revision: give its absolute path)", failure, word)
	}
	return failure
}

// checkIsBuilt refuses a program outside the checkout that no script has built, unless it is an installed tool or is
// given something in the checkout.
func (c *Checkout) checkIsBuilt(words []string) error {
	program := words[0]
	_, notInstalled := template.Find(filepath.Base(program))
	isInCheckout := func(word string) bool {
		_, err := os.Stat(filepath.Join(c.Dir, word))
		return err == nil && !filepath.IsAbs(word)
	}
	if notInstalled == nil || wasWrittenSince(program, c.made) || slices.ContainsFunc(words[1:], isInCheckout) {
		return nil
	}
	return fmt.Errorf("no revision has built %s, so each would run the same program: build it with --setup, "+
		"or name it by a path in the checkout", program)
}
