package template

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
	"github.com/allcores/allcores/cmd/allcores/internal/job"
	"github.com/allcores/allcores/cmd/allcores/internal/machine"
)

// RecordOptions describe the records that a command will get.
type RecordOptions struct {
	Shell bool
	// Fields is the number of fields in a record. 0 counts as 1.
	Fields int
	// IsTable says that the fields are the cells of a row. Columns has their names, if there is a header.
	IsTable bool
	Columns []string
	// InBundles says that the fields are several inputs from one list, as under -N. The last record may have fewer.
	InBundles bool
	// HasNoInputs says that the command does not get the fields as arguments.
	HasNoInputs bool
	// InBatches says that a record may be a batch of any size.
	InBatches bool
	// InTree says that jobs run in another directory, and that their inputs are relative paths below it.
	InTree bool
	// InputIsStdin says that a job reads its input on stdin, so a command without a placeholder does not get it added.
	InputIsStdin bool

	// Plus turns on further forms.
	Plus bool
	// OffersPlus says that the user could have asked for those forms.
	OffersPlus bool
	// Replace, if set, is the text that stands for the input, in place of {}.
	Replace string
}

// A RecordCommand is the command of run or golden.
type RecordCommand struct {
	*Command
	// Words are as the user wrote them.
	Words       []string
	vocabulary  *vocabulary
	commonNames func() []Name
}

// NewRecordCommand parses a command, refuses what is likely a mistake, and finds its program.
func NewRecordCommand(words []string, options RecordOptions) (*RecordCommand, error) {
	v := newVocabulary(options)
	marked := v.withOwnPlaceholder(words)
	if err := checkBraces(marked, options.Shell, v); err != nil {
		return nil, err
	}
	t, err := placeInputs(marked, v)
	if err != nil {
		return nil, err
	}
	command, err := resolve(t, words, options.Shell)
	if err != nil {
		return nil, err
	}
	if !options.Shell {
		if err := CheckOperators(words); err != nil {
			return nil, err
		}
	}
	if options.InTree {
		command.relocate()
	}
	c := &RecordCommand{Command: command, Words: words, vocabulary: v}
	c.commonNames = sync.OnceValue(c.findCommonNames)
	if options.InBatches || options.InBundles && options.Fields > 1 && !readsFixedArguments(t) {
		if err := checkBatches(t, marked); err != nil {
			return nil, err
		}
	}
	if options.InBatches {
		if _, err := c.Args(input.Record{Fields: []string{"a", "b"}, IsBatch: true}, 1); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// Hash identifies the command as the user wrote it, with the path of --from if there is one, and with any other flags
// that change what a job does. Job logs store it.
func (c *RecordCommand) Hash(from string, flags ...string) string {
	identity := fmt.Sprintf("%t %q %q", c.vocabulary.Shell, c.Words, from)
	if len(flags) > 0 {
		identity += fmt.Sprintf(" %q", flags)
	}
	return fmt.Sprintf("%016x", xxh3.HashString(identity))
}

// Args returns a job's arguments.
func (c *RecordCommand) Args(record input.Record, slot int) ([]string, error) {
	if err := c.vocabulary.checkFits(record); err != nil {
		return nil, err
	}
	return c.Expand(c.vocabulary.values(record, slot))
}

// CommonNames returns the names that every job's command line has, whatever its inputs.
func (c *RecordCommand) CommonNames() []Name {
	return slices.Clone(c.commonNames())
}

func (c *RecordCommand) findCommonNames() []Name {
	namesFor := func(value string, number int) []Name {
		fields := slices.Repeat([]string{value}, max(1, c.vocabulary.Fields))
		args, _ := c.Args(input.Record{Seq: number, Fields: fields}, number) // Without them, nothing is known.
		return NamesIn(args)
	}
	others := namesFor("no/such.input", 2)
	return slices.DeleteFunc(namesFor("nor/that.one", 1), func(name Name) bool { return !slices.Contains(others, name) })
}

// OwnPaths returns the paths in a job's arguments that differ from job to job.
func (c *RecordCommand) OwnPaths(args []string) []string {
	var paths []string
	for _, name := range NamesIn(args) {
		if !slices.Contains(c.commonNames(), name) && !slices.Contains(paths, name.Path) {
			paths = append(paths, name.Path)
		}
	}
	return paths
}

// OwnPathsOf is OwnPaths for a job of one input.
func (c *RecordCommand) OwnPathsOf(name string) []string {
	fields := slices.Repeat([]string{name}, max(1, c.vocabulary.Fields))
	args, _ := c.Args(input.Record{Seq: 1, Fields: fields}, 1) // The job itself reports an error.
	return c.OwnPaths(args)
}

// Builder returns the function that turns a record into a job's spec. It fills in the program, the arguments and stdin,
// and takes the rest from base.
func (c *RecordCommand) Builder(base job.Spec) func(input.Record, int) (job.Spec, error) {
	return func(record input.Record, slot int) (job.Spec, error) {
		if err := c.vocabulary.checkFits(record); err != nil {
			return base, err
		}
		spec, err := c.Spec(base, c.vocabulary.values(record, slot))
		if err != nil {
			return spec, err
		}
		spec.Stdin = record.Stdin
		if machine.IsCmd(spec.Path) {
			return spec, checkForCmd(spec.Args, record.Fields)
		}
		return spec, c.checkNotEvaluated(record.Fields)
	}
}

// checkForCmd refuses the inputs that cmd.exe would not take as one word of data.
func checkForCmd(args, inputs []string) error {
	syntax := machine.CmdSyntax + "\r\n"
	isOneLine := len(args) == 3 // The arguments are cmd, /C and the line.
	if isOneLine {
		syntax += " \t,;="
	}
	for _, value := range inputs {
		if strings.ContainsAny(value, syntax) {
			return fmt.Errorf("cmd.exe would read %q as part of its command: put the command in a .cmd file", value)
		}
	}
	return nil
}

const (
	// pointerSize is what an argument takes besides its bytes and its terminator. It also has room for quotes.
	pointerSize = 8
	// headroom is for what the system adds, and for the digits of {#} and {%}.
	headroom = 4096 + 64
)

// Batcher returns a batcher whose batches, together with env, fit the system's limit on arguments.
func (c *RecordCommand) Batcher(env []string, workers int) input.Batcher {
	// A script is one argument, and wrappers join theirs into one. So the text of a batch must fit the limit for one.
	const mostText = input.MaxLength + 1
	free := machine.ArgumentLimit() - sizeOf(env, pointerSize)
	room := min(free, mostText) - headroom
	if machine.IsBatchFile(c.program) || machine.IsCmd(c.program) {
		room = machine.CmdLineLimit - len(c.program)
	}
	overhead := pointerSize
	if free >= mostText*(1+pointerSize) { // Then the pointers fit, however short the arguments are.
		overhead = 0
	}

	// Expanding each input to see its cost would be too slow. So the cost is measured once, and then bounded.
	const sample = 1000
	fixed := c.batchSize(1, overhead)
	perInput := (c.batchSize(1+sample, overhead) - fixed + sample - 1) / sample
	uses := len(c.Placeholders())
	// A path may get "./" before it. Other forms, such as {+.}, may make nothing of the sample's byte.
	extra := 3
	if !c.vocabulary.InTree && !slices.ContainsFunc(c.Placeholders(), func(name string) bool { return name != "" }) {
		extra = 0
	}
	cost := func(input string) int {
		// In a script, a quote takes four bytes.
		return perInput + uses*(max(0, len(input)-1)+extra+3*strings.Count(input, "'"))
	}
	return input.Batcher{Room: room - fixed, Cost: cost, Workers: workers}
}

// batchSize returns the size of the arguments for a batch in which each input is one byte long.
func (c *RecordCommand) batchSize(inputs, overhead int) int {
	batch := input.Record{Fields: slices.Repeat([]string{"x"}, inputs), IsBatch: true}
	args, _ := c.Args(batch, 1) // NewRecordCommand has tried a batch.
	return sizeOf(args, overhead)
}

// sizeOf counts each argument with its terminator, and some overhead.
func sizeOf(args []string, overhead int) int {
	size := 0
	for _, arg := range args {
		size += len(arg) + 1 + overhead
	}
	return size
}
