package spool_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec/internal/spool"
)

func TestRowsComeBackInAnyOrderAndLeaveNoFile(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	row := func(i int) string {
		return strconv.Itoa(i) + "\xff" + strings.Repeat("é", i%7*i%3*20_000) // some rows are larger than a block
	}
	var s spool.Spool
	refs := make([]spool.Ref, 1500) // enough for a second file
	for i := range refs {
		var err error
		refs[i], err = s.Put(row(i))
		require.NoError(t, err)
	}
	for i, ref := range refs {
		values, err := s.Get(ref)
		require.NoError(t, err)
		require.Equal(t, row(i), values)
	}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(refs)) {
		values, err := s.Get(refs[i])
		require.NoError(t, err)
		require.Equal(t, row(i), values)
		s.Drop(refs[i])
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAMissingFolderNamesTheCure(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	_, err := new(spool.Spool).Put("a")
	assert.ErrorContains(t, err, "set TMPDIR")
}
