package spool

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextsComeBackWholeWhenTheDiskFillsUp(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	var f File
	first, second := strings.Repeat("first ", 20_000), strings.Repeat("second ", 20_000)
	a, err := f.Keep(func(w io.Writer) error {
		_, err := io.WriteString(w, first)
		return err
	})
	require.NoError(t, err)
	assert.Empty(t, f.rest)

	_, err = f.Keep(func(w io.Writer) error {
		_, err := io.WriteString(w, second)
		return errors.Join(err, io.ErrUnexpectedEOF)
	})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)

	b, err := f.Keep(func(w io.Writer) error {
		_, err := io.WriteString(w, second)
		f.full = true
		_, again := io.WriteString(w, first)
		return errors.Join(err, again)
	})
	require.NoError(t, err)
	assert.NotEmpty(t, f.rest)
	assert.NoError(t, iotest.TestReader(a, []byte(first)))
	assert.NoError(t, iotest.TestReader(b, []byte(second+first)))

	f.Close()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
	_, err = a.ReadAt(make([]byte, 1), 0)
	assert.ErrorContains(t, err, "cannot read a temporary file")
}
