package input

// Each group gives rows, which have one cell unless the group is a table. Linked groups are joined side by side, and
// a record is then one row from each of those.

import (
	"fmt"
	"iter"
	"slices"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
)

// A Format says how to read groups.
type Format struct {
	Separator Separator
	// Table is nil if each input is one field.
	Table *Table
	// LinkAll links every group to the one before it.
	LinkAll bool
}

// A Layout describes the fields of a record.
type Layout struct {
	// Width is their number. It is 0 for a table without any row, of which that is not known.
	Width int
	// Names has one for each, if there is a header.
	Names []string
}

// A row is one input of a group.
type row struct {
	cells []string
	line  int
}

type rows = iter.Seq2[row, error]

// Lists are groups that are ready to be read.
type Lists struct {
	Layout
	// IsRepeatable says that the records can be read more than once.
	IsRepeatable bool

	// factors are the lists whose Cartesian product gives the records. Each is a group, or several linked groups.
	factors []rows
}

// OpenLists reads only as much as it takes to know the layout, and to refuse what can be refused before any job.
func OpenLists(groups []Group, format Format) (*Lists, error) {
	l := &Lists{IsRepeatable: true}
	isWidthKnown := true
	for len(groups) > 0 {
		count := 1
		for count < len(groups) && (groups[count].IsLinked || format.LinkAll) {
			count++
		}
		var linked []rows
		for _, group := range groups[:count] {
			all, layout, err := format.open(group)
			if err != nil {
				return nil, err
			}
			linked = append(linked, all)
			l.Width += layout.Width
			l.Names = append(l.Names, layout.Names...)
			isWidthKnown = isWidthKnown && layout.Width > 0
			l.IsRepeatable = l.IsRepeatable && (group.isRepeatable() || count > 1)
		}
		factor, err := link(groups[:count], linked)
		if err != nil {
			return nil, err
		}
		l.factors = append(l.factors, factor)
		groups = groups[count:]
	}
	if !isWidthKnown {
		l.Layout = Layout{}
	}
	return l, nil
}

func (f Format) open(group Group) (rows, Layout, error) {
	if f.Table == nil {
		return group.inputs(f.Separator), Layout{Width: 1}, nil
	}
	return f.Table.open(group)
}

// link joins lists side by side. It reads them whole first: if their lengths differ, the pairs are likely wrong from
// some point on, and so no job may run.
func link(groups []Group, lists []rows) (rows, error) {
	if len(lists) == 1 {
		return lists[0], nil
	}
	joined, gaps, err := readWhole(lists[0])
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(lists); i++ {
		next, nextGaps, err := readWhole(lists[i])
		if err != nil {
			return nil, err
		}
		if gaps != nil && nextGaps != nil && !slices.Equal(gaps, nextGaps) {
			return nil, fmt.Errorf("%s has blank lines in other places than the list that it is linked to, "+
				"so the pairs may be wrong: remove them, or fill them in", groups[i].name())
		}
		if gaps == nil {
			gaps = nextGaps
		}
		if len(next) != len(joined) {
			return nil, fmt.Errorf("linked lists must be equally long, but %s has %s, and %s before it has %d",
				groups[i].name(), text.Count(len(next), "input"), groups[i-1].name(), len(joined))
		}
		for j, cells := range next {
			joined[j] = slices.Concat(joined[j], cells)
		}
	}
	return func(yield func(row, error) bool) {
		for _, cells := range joined {
			if !yield(row{cells: cells}, nil) {
				return
			}
		}
	}, nil
}

// readWhole returns all rows, and the indices of those that come after a gap, which is usually a blank line.
func readWhole(list rows) (all [][]string, gaps []int, err error) {
	lastLine := 0
	for next, err := range list {
		if err != nil {
			return nil, nil, err
		}
		if len(all) > 0 && next.line > lastLine+1 {
			gaps = append(gaps, len(all))
		}
		lastLine = next.line
		all = append(all, next.cells)
	}
	return all, gaps, nil
}

// Records yields each combination, with the last group changing fastest. The first group streams, and the others are
// read whole before it.
func (l *Lists) Records() Records {
	return func(yield func(Record, error) bool) {
		later := make([][][]string, len(l.factors)-1)
		for i, factor := range l.factors[1:] {
			var err error
			later[i], _, err = readWhole(factor)
			if err != nil {
				yield(Record{}, err)
				return
			}
		}
		seq := 0
		emit := func(fields []string) bool {
			seq++
			return yield(Record{Seq: seq, Fields: fields}, nil)
		}
		for first, err := range l.factors[0] {
			if err != nil {
				yield(Record{}, err)
				return
			}
			if !combine(first.cells, later, emit) {
				return
			}
		}
	}
}

// combine emits fields followed by each combination of one row from every list. It stops when emit returns false.
func combine(fields []string, lists [][][]string, emit func([]string) bool) bool {
	if len(lists) == 0 {
		return emit(fields)
	}
	for _, cells := range lists[0] {
		if !combine(slices.Concat(fields, cells), lists[1:], emit) {
			return false
		}
	}
	return true
}

// Bundle joins every size records into one, and numbers the bundles from 1. The last bundle may be smaller.
func Bundle(records Records, size int) Records {
	return func(yield func(Record, error) bool) {
		bundle := Record{Seq: 1}
		count := 0
		for record, err := range records {
			if err != nil {
				yield(Record{}, err) // A bundle that is cut short would be another job than was meant.
				return
			}
			bundle.Fields = append(bundle.Fields, record.Fields...)
			count++
			if count < size {
				continue
			}
			if !yield(bundle, nil) {
				return
			}
			bundle = Record{Seq: bundle.Seq + 1}
			count = 0
		}
		if count > 0 {
			yield(bundle, nil)
		}
	}
}
