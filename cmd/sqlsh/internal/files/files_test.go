package files_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
)

func known(header string) bool {
	return slices.Contains([]string{"name", "city", "description", "email"}, strings.ToLower(header))
}

func open(content string, opts files.Options) (*files.File, error) {
	return files.Open(context.Background(), "-", strings.NewReader(content), opts)
}

// table spells a file as its header and rows, with | between cells and the kind of any that is no text.
func table(t *testing.T, content string, opts files.Options) []string {
	t.Helper()
	f, err := open(content, opts)
	require.NoError(t, err)
	defer f.Close()
	lines := []string{strings.Join(f.Header, "|")}
	for row, err := range f.Rows() {
		require.NoError(t, err)
		var cells []string
		for i, cell := range row.Cells {
			kind := map[connectors.InputKind]string{connectors.Clear: "null", connectors.Number: "#", connectors.Computed: "~", connectors.Truth: "?"}[cell.Kind]
			if slices.Contains(row.Failed, i) {
				kind = "failed "
			}
			cells = append(cells, kind+cell.Text)
		}
		if row.Problem != "" {
			cells = append(cells, "problem")
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	require.EqualValues(t, len(lines)-1, f.Count)
	return lines
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "name,city\n\"Müller, Söhne\",Köln\n044,\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"clean":                clean,
		"mark before a quote":  "\ufeff\"name\",\"city\"\n\"Müller, Söhne\",\"Köln\"\n\"044\",\"\"",
		"UTF-16":               utf16,
		"CRLF":                 strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                   strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons":           "name;city\nMüller, Söhne;Köln\n044;\n",
		"tabs":                 "name\tcity\nMüller, Söhne\tKöln\n044\t\n",
		"sep line":             "sep=:\r\nname:city\nMüller, Söhne:Köln\n044:\n",
		"title":                "Customers\n\n" + clean,
		"title that is a name": "Name,\n,\n" + clean,
		"empty rows":           "\nname,city\n,\n\"Müller, Söhne\",Köln\n  \n044,\n,\n\n",
		"spaces":               " name , city\n \"Müller, Söhne\" ,\u00a0Köln \n044, \n",
		"trailing separators":  "name,city,\n\"Müller, Söhne\",Köln,\n044,,\n",
		"also on rows only":    "name,city\n\"Müller, Söhne\",Köln,\n044,,\n",
		"text as a formula":    "name,city\n\"=\"\"Müller, Söhne\"\"\",Köln\n=\"044\",=\"\"\n",
		"joined files":         "name,city\n\"Müller, Söhne\",Köln\nname,city\n044,\n",
		"accents apart":        "name,city\n\"Mu\u0308ller, So\u0308hne\",Ko\u0308ln\n044,\n",
		"JSON Lines":           "{\"name\":\"M\\u00fcller, Söhne\",\"city\":\"Köln\"}\r\n\n{\"name\":\"044\"}",
		"JSON array":           "[\n {\n  \"name\": \"Müller, Söhne\",\n  \"city\": \"Köln\"\n },\n {\"city\": \"\", \"name\": \"044\"}\n]\n",
	} {
		t.Run(name, func(t *testing.T) {
			want := []string{"name|city", "Müller, Söhne|Köln", "044|"}
			assert.Equal(t, want, table(t, content, files.Options{Known: known}))
			assert.Equal(t, want, table(t, content, files.Options{}), "with no names known")
		})
	}
}

func TestValuesAreKept(t *testing.T) {
	for content, want := range map[string][]string{
		"name,city\n\" a \",\"b\r\n\"\"c\"\"\"\n":                                    {"name|city", " a |b\r\n\"c\""},
		"name\tcity\n\"Big\" Al\t5\" disk\n":                                         {"name|city", `"Big" Al|5" disk`},
		"name\nAcme, Inc\nBolt\n":                                                    {"name", "Acme, Inc", "Bolt"},
		"name,kind,via\nAcme,Email,City\n":                                           {"name|kind|via", "Acme|Email|City"},
		"Description,Leads\nname,city,x\na,b,c\n":                                    {"name|city|x", "a|b|c"},
		"name,city\n\ufa19田,'t Zand\n":                                               {"name|city", "\ufa19田|'t Zand"},
		"name,city\na,b\nAcme, Inc,\nc\nd,e,f\ng,h\n":                                {"name|city", "a|b", "Acme|Inc|problem", "c||problem", "d|e|f|problem", "g|h"},
		`{"a":12345678901234567890.10,"b":null,"c":true}` + "\n" + `{"d":["x","}"]}`: {"a|b|c|d", "#12345678901234567890.10|null|?true|", `|||["x","}"]`},
	} {
		assert.Equal(t, want, table(t, content, files.Options{Known: known}))
	}
}

func TestShortRows(t *testing.T) {
	for rows, want := range map[string][]string{
		"a,b,c,d\ne,f\ng\nh,i,j\n":   {"a|b|c|d", "e|f||", "g|||", "h|i|j|"},
		"a,b,c,d\ne,f,g\n":           {"a|b|c|d", "e|f|g||problem"},
		"a,b,,\ne,f\ng,h\n":          {"a|b||", "e|f|||problem", "g|h|||problem"},
		"a,cut\nin two,c,d\ne,f,g,h": {"a|cut|||problem", "in two|c|d||problem", "e|f|g|h"},
	} {
		assert.Equal(t, want, table(t, "name,city,x,y\n"+rows, files.Options{Known: known})[1:])
	}
}

func TestExcelsBlocksOfSixteenRows(t *testing.T) {
	for padded, want := range map[int]string{15: "c|d|", 14: "c|d||problem"} {
		rows := table(t, "name,city,x\n"+strings.Repeat("a,b,\n", padded)+"c,d\nc,d\n", files.Options{Known: known})
		assert.Equal(t, want, rows[len(rows)-1])
	}
}

func TestARecordOfColumnNamesIsNoHeader(t *testing.T) {
	assert.Equal(t, []string{"|name|kind|via|note", "0|Acme|Email|City|x"}, table(t, ",name,kind,via,note\n0,Acme,Email,City,x\n", files.Options{Known: known}))
}

func TestEncodings(t *testing.T) {
	assert.Equal(t, []string{"name", "Café €"}, table(t, "name\nCaf\xe9 \x80\n", files.Options{Encoding: "windows-1252"}))
	assert.Equal(t, []string{"name", "Café"}, table(t, "\ufeffname\nCafé\n", files.Options{Encoding: "latin1"}), "the mark wins")
	_, err := open("name\n\x81\n", files.Options{Encoding: "shift_jis"})
	assert.ErrorContains(t, err, "line 2 has bytes")
	_, err = open("name\n", files.Options{Encoding: "klingon"})
	assert.ErrorContains(t, err, `--encoding "klingon"`)
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for content, want := range map[string]string{
		"":                               "empty",
		"name\n\"a\nb\"\nCaf\xe9\n":      "line 4 has bytes that are not valid text; name the file's encoding, as in --encoding",
		"\ufeffname\nCaf\xe9\n":          "line 2 has bytes",
		"n\x00a\x00m\x00e\x00":           "--encoding",
		"name,city\na,b\n\"c,d\ne,f\n":   "line 3 has a quote that is never closed",
		"name,city\n\"c,d\ne,\"f\"\n":    "line 2 has a quoted value with text after",
		"name,city\n\"a \"b\" c\",d\n":   "line 2 has a quoted value with text after",
		"{\"a\":1}\n{\"a\":NaN}\n":       "line 2 is not valid JSON",
		"{\"a\":1}\n{\"a\":1\n{\"a\":2}": "line 2 is not valid JSON",
		"{\"a\":1,\"a\":2}":              `has "a" twice`,
		"{\"a\":1}\r\n\r\n7\n":           "line 3 is no JSON object",
		"[{\"a\":1},":                    "cut short",
		"\xd0\xcf\x11\xe0....":           "save it as .xlsx",
		"PK\x03\x04....":                 "cannot be read",
	} {
		_, err := open(content, files.Options{Known: known})
		assert.ErrorContains(t, err, want, "%q", content)
	}
	_, err := open("sep=,\n"+strings.Repeat(",", files.MaxColumns), files.Options{})
	assert.ErrorContains(t, err, "line 2 has more than 16384 cells")
}

func TestLinesAcrossBuffers(t *testing.T) {
	const rows = 20_000
	for header, row := range map[string]string{"name,city\r\n": "\"a\"\"%d\",\"x\r\ny\"\r\n", "\r\n": "{\"name\":\"a\\\"%d\",\r\n\"city\":\"y\"}\r\n"} {
		content := []byte(header)
		for i := range rows {
			content = fmt.Appendf(content, row, i)
		}
		f, err := open(string(content), files.Options{})
		require.NoError(t, err)
		i := 0
		for row, err := range f.Rows() {
			require.NoError(t, err)
			require.EqualValues(t, 2+2*i, row.Line)
			require.Equal(t, fmt.Sprintf(`a"%d`, i), row.Cells[0].Text)
			i++
		}
		assert.Equal(t, rows, i)
		f.Close()
	}
}

func TestWrittenTextIsNoFormulaAndReadsBack(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("='+-@\t\r\n \",;|1a＝")), 1, 6, -1).Filter(func(s string) bool { return strings.TrimSpace(s) != "" })
	rapid.Check(t, func(r *rapid.T) {
		a, b := text.Draw(r, "a"), text.Draw(r, "b")
		separator := rapid.SampledFrom([]byte(",;\t")).Draw(r, "separator")
		require.NotRegexp(r, `^ *([=+@\t\r＝]|-.*[^0-9.,])`, files.Guard(a))
		content := files.AppendCSV(files.AppendCSV(nil, separator, []string{"name", "city"}), separator, []string{a, b})
		require.Equal(r, []string{"name|city", a + "|" + b}, table(t, string(content), files.Options{Known: known}))
	})
}
