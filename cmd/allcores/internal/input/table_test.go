package input_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allcores/allcores/cmd/allcores/internal/input"
)

// readTable returns the header, if there is one, and the rows.
func readTable(t *testing.T, table input.Table, content string) ([][]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sheet")
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	lists, err := input.OpenLists([]input.Group{{File: path}}, input.Format{Table: &table})
	if err != nil {
		return nil, err
	}
	if table.HasHeader {
		return slices.Insert(fieldsOf(t, lists.Records()), 0, lists.Names), nil
	}
	return fieldsOf(t, lists.Records()), nil
}

func TestASheetAsPeopleSaveItIsTheCleanOne(t *testing.T) {
	for _, content := range []string{
		"id,note,file\na,,x y\nb,z,\n",
		"\uFEFFid,note,file\r\na,,x y\r\nb,z,",
		"\"id\",\"note\",\"file\"\n\"a\",\"\",\"x y\"\n\"b\",\"z\",\"\"\n",
		"\n,,\nid,note,file\n\na,,x y\n , , \n,,\nb,z,\n,,\n",
		"id , note, \"file\"\n a,, x y \nb\u00a0,z,\n",
		"id,note,file,,\na,,x y,,\nb,z,,,\n",
	} {
		got, err := readTable(t, input.Table{Separator: ',', HasHeader: true}, content)
		if fmt.Sprintf("%q", got) != `[["id" "note" "file"] ["a" "" "x y"] ["b" "z" ""]]` {
			t.Errorf("%q gives %q and %v", content, got, err)
		}
	}
}

func TestADoubtfulSheetIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct {
		separator     input.ColumnSeparator
		content, want string
	}{
		{',', "a;b\n1;2,5\n", "line 1: it has only one column: if \";\" separates"},
		{'\t', "a,b\n", "use --colsep ,"},
		{',', "Samples\na,b\n", "line 2: it has 2 cells, and line 1 has 1: if line 1 is a title"},
		{',', "Samples,,\n\na,b,c\n", "if line 1 is a title"},
		{',', "a,b\n\"1\n1\",2\n3\n", "line 4: it has 1 cell,"},
		{',', "a,b\n1,2,3\n", "needs quotes"},
		{',', "a,b\n1,\"2\n3,4\n", "line 2: its quotes"},
		{',', "a,b\r1,2\r", "carriage return"},
		{',', "PK\x03\x04\x00,x\n", "not text"},
		{',', "a,\"" + strings.Repeat("x\n", 9<<20), "is a quote not closed"},
		{'\t', "a\tb\n\"1,5\"\t2\n", "add --csv"},
		{'\t', "a\tb\n1\t\"2\n3\"\n", "line 2: it has quotes"},
		{',', "\n", "has no header"},
		{'\t', "\"a\"\t\"b\"\n", "add --csv"},
	} {
		_, err := readTable(t, input.Table{Separator: c.separator, HasHeader: true}, c.content)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q gives %v, want %q", c.content, err, c.want)
		}
	}
}

func FuzzACellArrivesIntact(f *testing.F) {
	f.Add(" a \"b\",\nc ", "x,\"")
	f.Fuzz(func(t *testing.T, cell, anything string) {
		for _, separator := range []input.ColumnSeparator{',', '\t', ' ', input.Blanks} {
			_, _ = readTable(t, input.Table{Separator: separator}, anything) // It must not panic.
		}
		if strings.ContainsAny(cell, "\r\x00") || len(cell) > input.MaxLength {
			t.Skip()
		}
		quoted := `first,"` + strings.ReplaceAll(cell, `"`, `""`) + "\"\n"
		got, err := readTable(t, input.Table{Separator: ','}, quoted)
		if err != nil || len(got) != 1 || got[0][1] != cell {
			t.Errorf("%q gives %q and %v", quoted, got, err)
		}
	})
}
