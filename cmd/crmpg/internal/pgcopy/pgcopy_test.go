package pgcopy_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgcopy"
)

const null, signature = "(null)", "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"

var (
	columns    = []string{"a", "b"}
	text       = pgcopy.Options{Format: pgcopy.Text, Columns: columns, Delimiter: '\t', Null: `\N`}
	commas     = pgcopy.Options{Format: pgcopy.CSV, Columns: columns, Delimiter: ',', Quote: '"', Escape: '"'}
	withHeader = pgcopy.Options{Format: pgcopy.CSV, Columns: columns, Delimiter: ',', Quote: '"', Escape: '"', Header: true}
	backslash  = pgcopy.Options{Format: pgcopy.CSV, Columns: columns, Delimiter: ',', Quote: '"', Escape: '\\'}
	binary     = pgcopy.Options{Format: pgcopy.Binary, Columns: columns}
)

// read returns all fields, row after row.
func read(in io.Reader, o pgcopy.Options) (values []string, _ error) {
	r, err := pgcopy.NewReader(in, o)
	for err == nil {
		var row []pgcopy.Field
		row, err = r.Read()
		for _, f := range row {
			if values = append(values, f.Data); f.Null {
				values[len(values)-1] = null
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return values, err
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		pgcopy.Options
		data string
		want []string
	}{
		{text, "\\N\t\\\\N\n", []string{null, `\N`}},
		{text, "\\t\\n\\101\\x41\\xg\\q\t\\\tx\\\ny", []string{"\t\nAAxgq", "\tx\ny"}},
		{text, "1\t\r\n\\.\r\n", []string{"1", ""}},
		{commas, ",1\n , \n,\n \n2,\"\"\n", []string{null, "1", "2", ""}},
		{text, "\\N\t\\N\n", []string{null, null}},
		{commas, "\ufeff1,2\r3,4\r\r", []string{"1", "2", "3", "4"}},
		{commas, "\n\"\\.\",C:\\new\n\n\\.x,\" \r\n\"\n\\.", []string{`\.`, `C:\new`, `\.x`, " \r\n"}},
		{backslash, `"\"\\\n",2`, []string{`"\\n`, "2"}},
		{withHeader, "", nil},
		{binary, signature + "\x00\x02\xff\xff\xff\xff\x00\x00\x00\x01x\xff\xff", []string{null, "x"}},
	} {
		got, err := read(iotest.OneByteReader(strings.NewReader(c.data)), c.Options)
		require.NoError(t, err, c.data)
		assert.Equal(t, c.want, got, c.data)
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for _, c := range []struct {
		pgcopy.Options
		data, want string
	}{
		{commas, "1,\"x\ny\"\n1;2\n", "line 3: 1 fields, for 2 columns"},
		{commas, "1,5\" disk\n2,8\" disk\n", "line 1: field 2 has a quote"},
		{commas, "1,\"x\"y\n", "text follows the closing quote of field 2"},
		{commas, "1,2\n3,\"open\n", "line 2: the quote that opens field 2 is never closed"},
		{commas, "1,2\n3,4\r5,6\n", "line 2: a carriage return"},
		{commas, "1,2\n\\.\n3,4\n", "more data follows the end marker"},
		{commas, "1,caf\xe9\n", "field 2 is not UTF-8"},
		{commas, "1\x00,\x002\x00\n", "field 1 is not UTF-8"},
		{commas, "A,B\n1,2\n", "add HEADER"},
		{commas, strings.Repeat(",", pgcopy.MaxFields), "1600 fields"},
		{withHeader, "Report\na,b\n1,2\n", "remove any title"},
		{withHeader, "Report,\na,b\n1,2\n", "remove any title"},
		{withHeader, "Report,\nAs of today,\n,\na,b\n1,2\n", "line 4: this row holds the names"},
		{withHeader, "b,a\n1,2\n", "the header has a in another place"},
		{text, "1\t\\", "ends in a backslash"},
		{binary, strings.Repeat("text", 10), "check FORMAT"},
		{binary, signature + "\x00\x03", "row 1: 3 fields"},
		{binary, signature + "\x00\x02\x00\x00\x00\x05abc", "cut short"},
		{binary, signature + "\x00\x02\x7f\xff\xff\xff", "64 MiB"},
	} {
		_, err := read(strings.NewReader(c.data), c.Options)
		assert.ErrorContains(t, err, c.want, c.data)
	}
}

func TestABrokenStreamIsNeverTheEndOfARow(t *testing.T) {
	for o, data := range map[*pgcopy.Options]string{&commas: "1,\"2\"", &text: "1\t2", &binary: signature + "\x00\x02\x00\x00\x00\x00\x00\x00\x00\x01"} {
		for cut := range len(data) + 1 {
			got, err := read(io.MultiReader(strings.NewReader(data[:cut]), iotest.ErrReader(io.ErrClosedPipe)), *o)
			require.ErrorIs(t, err, io.ErrClosedPipe)
			assert.Empty(t, got)
		}
	}
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{`"`, ",", "\n", "\r", `\`, `\.`, " ", "é", "x"}
	var data bytes.Buffer
	var want []string
	w := csv.NewWriter(&data)
	for range 2000 {
		row := make([]string, 2)
		for i := range row {
			for range 1 + random.IntN(5) {
				row[i] += parts[random.IntN(len(parts))]
			}
		}
		if strings.TrimSpace(row[0]+row[1]) != "" {
			want = append(want, row...)
		}
		require.NoError(t, w.Write(row))
	}
	w.Flush()
	got, err := read(&data, commas)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
