package jobrows_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/jobrows"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
)

func insert(t *testing.T, rows ...[]string) *connectors.JobRows {
	id, ref := &connectors.Column{Name: "Id", Type: connectors.ID}, &connectors.Column{Name: "Ref"}
	table := &connectors.Table{
		ID:      id,
		Columns: []*connectors.Column{id, ref, {Name: "Name"}, {Name: "City"}, {Name: "Worth", Type: connectors.Decimal, Scale: 2}},
		Keys:    []*connectors.Key{{Columns: []*connectors.Column{ref}, Unique: true}},
	}
	req := &connectors.Request{Table: table}
	for _, pairs := range rows {
		req.Rows = append(req.Rows, wiretest.Row(t, table, pairs...))
	}
	return wiretest.JobRows(req)
}

func TestCSVTellsNullFromUnset(t *testing.T) {
	req := insert(t, []string{"Name", `a "b", c`}, []string{"City", "x\ny", "Name", ""})
	file, err := jobrows.CSVAsGiven(req, func(_ *connectors.Column, v connectors.Value) string {
		if v == connectors.Null {
			return "NULL"
		}
		return string(v)
	}, wiretest.Scratch)
	require.NoError(t, err)
	text, err := io.ReadAll(file.Data)
	require.NoError(t, err)
	assert.Equal(t, "Name,City\n\"a \"\"b\"\", c\",\"\"\n\"NULL\",\"x\ny\"\n", string(text))
}

func TestTellingFirst(t *testing.T) {
	req := insert(t,
		[]string{"Worth", "1", "Name", "a", "City", "x"}, []string{"Worth", "1", "Name", "a", "City", "y"},
		[]string{"Worth", "1", "Name", "b", "City", "y"}, []string{"Worth", "1", "Name", "b", "City", "z"})
	columns := jobrows.Columns(req)
	jobrows.TellingFirst(req, columns, 2)
	assert.Equal(t, []string{"City", "Name", "Worth"}, connectors.Names(columns))
}

func judge(l jobrows.Line) connectors.Result {
	return connectors.Result{State: connectors.Applied, ID: l.Cell("R")}
}

func parse(c *connectors.Column, cell string) connectors.Value {
	v, _ := c.Canonical(cell)
	return v
}

func TestAResultFileMustBeWhole(t *testing.T) {
	for text, want := range map[string]string{"R,Ref\n1,a\n": "is cut short", "R,Ref\n1,a\n2,\"b": "is not CSV"} {
		_, err := jobrows.Trace(insert(t, []string{"Ref", "a"}), []jobrows.File{{Name: "results", Text: wiretest.Stored(text), Lines: 2, Judge: judge}}, parse)
		assert.ErrorContains(t, err, "the job's file of results "+want)
	}
}

func TestTrace(t *testing.T) {
	for name, c := range map[string]struct {
		rows [][]string
		file string
		// want holds each row's id, or nothing for a row in doubt.
		want []string
	}{
		"by a unique value, whatever else changed": {
			[][]string{{"Ref", "a", "Name", "x"}, {"Ref", "b", "Name", "y"}}, "\ufeffR,Ref,Name\n2,b,Y!\n1,a,X!\n", []string{"1", "2"}},
		"by the other values where a unique one repeats": {
			[][]string{{"Ref", "a", "Name", "x"}, {"Ref", "a", "Name", "y"}}, "R,Ref,Name\n2,a,y\n1,a,x\n", []string{"1", "2"}},
		"by the other values where two lines have the unique one": {
			[][]string{{"Ref", "a", "Name", "x"}, {"Ref", "b", "Name", "x"}}, "R,Ref,Name\n9,a,y\n2,b,x\n1,a,x\n8,b,x\n", []string{"1", ""}},
		"numbers that passed through a float": {
			[][]string{{"Worth", "25000000"}, {"Worth", "1234567890123456.78"}}, "R,Worth\n2,1.2345678901234568E15\n1,2.5E7\n", []string{"1", "2"}},
		"numbers that a float cannot tell apart": {
			[][]string{{"Worth", "1234567890123456.77"}, {"Worth", "1234567890123456.78"}}, "R,Worth\n2,1.2345678901234568E15\n1,1.2345678901234568E15\n", []string{"", ""}},
		"identical rows take one result each": {
			[][]string{{"Name", "x"}, {"Name", "x"}, {"Name", "x"}}, "R,Name\n1,x\n2,x\n", []string{"1", "2", ""}},
		"rows that differ only in what is not echoed": {
			[][]string{{"Name", "x", "City", "a"}, {"Name", "x", "City", "b"}, {"Name", "y"}}, "R,Name\n1,x\n2,x\n3,y\n", []string{"", "", "3"}},
		"NULL and unset echo alike": {
			[][]string{{"Name", "x", "City", ""}, {"Name", "x"}}, "R,Name,City\n1,x,\n2,x,\n", []string{"", ""}},
		"a twin of the row was settled before": {
			[][]string{{"Name", "x"}}, "R,Name\n1,x\n2,x\n", []string{""}},
		"the only result is another row's": {
			[][]string{{"Name", "x"}}, "R,Name,City\n1,x,Oslo\n", []string{""}},
		"values do not run into each other": {
			[][]string{{"Name", "a", "City", "bc"}, {"Name", "ab", "City", "c"}}, "R,Name,City\n2,ab,c\n1,a,bc\n", []string{"1", "2"}},
		"no results": {[][]string{{"Name", "x"}}, "", []string{""}},
	} {
		t.Run(name, func(t *testing.T) {
			results, err := jobrows.Trace(insert(t, c.rows...), []jobrows.File{{Text: wiretest.Stored(c.file), Judge: judge}}, parse)
			require.NoError(t, err)
			for i, want := range c.want {
				assert.Equal(t, want, results[i].ID)
				assert.Equal(t, want == "", results[i].State == connectors.InDoubt)
			}
		})
	}
}
