package sqlfront_test

import (
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/sqlfront"
)

func FuzzSQL(f *testing.F) {
	f.Add(pgDump)
	for _, c := range directWrites {
		f.Add(c[0])
	}
	for _, c := range computedWrites {
		f.Add(c.sql)
	}
	for _, c := range refusals {
		f.Add(strings.Replace(c[0], "^", "", 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for token := range sqlfront.Tokens(text) {
			require.True(t, token.Offset >= end && token.Text != "" && token.Text == text[token.Offset:token.End()])
			end, _ = token.End(), token.Value()
		}
		checkSplit(t, text)
		checkParse(t, text)
	})
}

// checkSplit requires the same pieces however the reader cuts the text.
func checkSplit(t *testing.T, text string) {
	whole, wholeErr := readScript(strings.NewReader(text))
	bytewise, bytewiseErr := readScript(iotest.OneByteReader(strings.NewReader(text)))
	require.Equal(t, whole, bytewise)
	require.Equal(t, wholeErr == nil, bytewiseErr == nil)
	for _, p := range whole {
		require.Equal(t, sqlfront.PosAt(text, p.Offset), p.Pos)
		require.True(t, strings.HasPrefix(text[p.Offset:], p.Text))
	}
}

func checkParse(t *testing.T, text string) {
	s, err := sqlfront.Parse(text)
	if err != nil {
		refused := refusal(t, text)
		require.Equal(t, sqlfront.PosAt(text, refused.Offset), refused.Pos)
		return
	}
	for token := range sqlfront.Tokens(s.SQLite()) {
		require.False(t, token.Is(";") || token.Kind == sqlfront.Unclosed || token.Text[0] == '"', s.SQLite())
	}
	if s.Kind != sqlfront.DirectWrite {
		return
	}
	width := len(s.Write.Columns)
	if s.Write.Op == sqlfront.Update || s.Write.Op == sqlfront.Delete {
		width += len(s.Write.Key)
	}
	require.NotEmpty(t, s.Rows)
	for _, row := range s.Rows {
		require.Len(t, row, width)
		for _, v := range row {
			require.True(t, v.Kind != sqlfront.ParamValue || v.Param < len(s.Params))
		}
	}
}
