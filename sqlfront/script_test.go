package sqlfront_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/sqlfront"
)

func readScript(r io.Reader) (pieces []sqlfront.Piece, err error) {
	for s := sqlfront.NewSplitter(r); ; {
		p, err := s.Next()
		if errors.Is(err, io.EOF) {
			return pieces, nil
		} else if err != nil {
			return pieces, err
		}
		pieces = append(pieces, p)
	}
}

const pgDump = "\uFEFF--\n-- PostgreSQL database dump; it's here\n--\n" + `\restrict abc'; ` + "\r\n" + `SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
/* ; */ INSERT INTO public.t (a, "b;") VALUES ('x;
\', E'\';'); ; SELECT $é$;$$;$é$, [;], 1e+5 -- ;
;
SELECT pg_catalog.setval('s', 1, true);
\unrestrict abc
FLUSH -- no semicolon`

func TestSplitter(t *testing.T) {
	for _, r := range []io.Reader{strings.NewReader(pgDump), iotest.OneByteReader(strings.NewReader(pgDump)), iotest.DataErrReader(strings.NewReader(pgDump))} {
		pieces, err := readScript(r)
		require.NoError(t, err)
		var got []string
		for _, p := range pieces {
			got = append(got, fmt.Sprintf("%d:%d %s %s", p.Line, p.Column, []string{"sql", "command", "skip"}[p.Kind], p.Text))
		}
		assert.Equal(t, []string{
			`4:1 command \restrict abc';`,
			`5:1 skip SET standard_conforming_strings = on`,
			`6:1 skip SELECT pg_catalog.set_config('search_path', '', false)`,
			"7:9 sql INSERT INTO public.t (a, \"b;\") VALUES ('x;\n\\', E'\\';')",
			`8:16 sql SELECT $é$;$$;$é$, [;], 1e+5`,
			`10:1 skip SELECT pg_catalog.setval('s', 1, true)`,
			`11:1 command \unrestrict abc`,
			`12:1 sql FLUSH`,
		}, got)
	}
}

func TestACommandEndsAtAnyLineEnd(t *testing.T) {
	for _, end := range []string{"\n", "\r\n", "\r"} {
		pieces, err := readScript(strings.NewReader(`\timing on` + end + "FLUSH;" + end))
		assert.NoError(t, err)
		assert.Len(t, pieces, 2, "%q", end)
	}
}

func TestScriptsThatWouldBeMisread(t *testing.T) {
	for script, want := range map[string]string{
		"-- MySQL dump 10.13\nSELECT 1;":                       "MySQL",
		"-- MariaDB dump 10.19\nSELECT 1;":                     "MySQL",
		"/*M!999999\\- enable the sandbox mode */ SELECT 1;":   "MySQL",
		"/*!40101 SET NAMES utf8 */;":                          "MySQL",
		"LOCK TABLES `t` WRITE;":                               "MySQL",
		"INSERT INTO `t` (a) VALUES ('It\\'s; here');":         "MySQL",
		"INSERT INTO `t` (a) VALUES ('two\\nlines');":          "MySQL",
		"SET standard_conforming_strings = off;":               "standard_conforming_strings = on",
		"SET client_encoding = 'LATIN1';":                      "client_encoding = UTF8",
		"COPY public.t (a) FROM stdin;\nDELETE FROM t;\n\\.\n": "--column-inserts",
	} {
		pieces, err := readScript(strings.NewReader("FLUSH;\n" + script))
		assert.ErrorContains(t, err, want, script)
		assert.ErrorContains(t, err, "line 2,", script)
		assert.Len(t, pieces, 1, script)
	}
}

func TestReadErrorNeverYieldsHalfAStatement(t *testing.T) {
	pieces, err := readScript(io.MultiReader(strings.NewReader("DELETE FROM t "), iotest.ErrReader(io.ErrUnexpectedEOF)))
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	assert.Empty(t, pieces)
}

// endless repeats a line for ever.
type endless struct {
	line string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	for n := 0; n < len(p); {
		copied := copy(p[n:], e.line[e.at:])
		n, e.at = n+copied, (e.at+copied)%len(e.line)
	}
	return len(p), nil
}

func TestUnclosedQuoteStopsAnEndlessScript(t *testing.T) {
	_, err := readScript(io.MultiReader(strings.NewReader("\nSELECT '"), &endless{line: strings.Repeat("x", 1000)}))
	assert.ErrorContains(t, err, "line 2, column 8: this value is longer than the limit")
}

func TestLocate(t *testing.T) {
	pieces, err := sqlfront.Split("FLUSH;\nFLUSH; FLUSH now")
	require.NoError(t, err)
	_, err = sqlfront.Parse(pieces[2].Text)
	assert.ErrorContains(t, pieces[2].Locate(err), "line 2, column 14:")
}

func TestComplete(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "-- c": true, "SELECT 1; -- c": true, `\dt`: true,
		"SELECT 1": false, "SELECT ';": false, "SELECT 1; /*": false, "SELECT 1; SELECT": false, "SELECT 1 -- ;": false,
	} {
		assert.Equal(t, want, sqlfront.Complete(text), text)
	}
}
