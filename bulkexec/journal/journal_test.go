package journal_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/bulkexec/journal"
)

var (
	key     = journal.Key{Org: "org", Name: "load"}
	a, b, c = bulkexec.Mark{1}, bulkexec.Mark{2}, bulkexec.Mark{3}
)

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "a journal?.db") }

func open(t *testing.T, path string, opts journal.Options) *journal.Load {
	t.Helper()
	l, err := journal.Open(path, key, opts)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close(bulkexec.Counts{}, false)) })
	return l
}

// write runs a load that notes these entries, and does not finish.
func write(t *testing.T, path, input string, reached bulkexec.Extent, entries ...bulkexec.Entry) {
	t.Helper()
	l := open(t, path, journal.Options{Input: input})
	for i := range entries {
		recalled, err := l.Recall([]bulkexec.Mark{entries[i].Mark})
		require.NoError(t, err)
		entries[i].Ref = recalled[0].Ref
	}
	require.NoError(t, l.Note(entries, reached))
	require.NoError(t, l.Close(bulkexec.Counts{Written: 1}, false))
}

func states(t *testing.T, l *journal.Load, marks ...bulkexec.Mark) (states []bulkexec.EntryState) {
	t.Helper()
	entries, err := l.Recall(marks)
	require.NoError(t, err)
	for _, e := range entries {
		states = append(states, e.State)
	}
	return states
}

func TestEntriesComeBackWhole(t *testing.T) {
	path := newPath(t)
	entries := []bulkexec.Entry{{
		Mark: a, Table: "account", Line: 7, State: bulkexec.EntrySent, ID: "id", Job: "job", Column: "name", Code: "CODE",
		FirstSent: time.UnixMilli(1e12), LastSent: time.UnixMilli(2e12),
	}}
	write(t, path, "", bulkexec.Extent{}, entries...)
	recalled, err := open(t, path, journal.Options{}).Recall([]bulkexec.Mark{a})
	require.NoError(t, err)
	assert.Equal(t, entries, recalled)
}

func TestIdenticalRowsEachGetOneEntry(t *testing.T) {
	path := newPath(t)
	write(t, path, "", bulkexec.Extent{},
		bulkexec.Entry{Mark: a, State: bulkexec.EntrySent}, bulkexec.Entry{Mark: a, State: bulkexec.EntryDone},
		bulkexec.Entry{Mark: b, State: bulkexec.EntryRejected}, bulkexec.Entry{Mark: c, State: bulkexec.EntryDone})
	l := open(t, path, journal.Options{})
	compared, err := l.Compare(slices.Values([]bulkexec.Mark{a, a, a, b}))
	require.NoError(t, err)
	assert.Equal(t, journal.Comparison{Shared: 2, Gone: 1, New: 2}, compared)
	assert.Equal(t, []bulkexec.EntryState{bulkexec.EntryDone, bulkexec.EntrySent, bulkexec.EntryNew, bulkexec.EntryNew}, states(t, l, a, a, a, b))
}

func TestOrderedRowsNeedTheSameInput(t *testing.T) {
	for input, want := range map[string]bulkexec.EntryState{"same": bulkexec.EntryDone, "other": bulkexec.EntryNew} {
		path := newPath(t)
		write(t, path, "same", bulkexec.Extent{Rows: 1, Mark: a},
			bulkexec.Entry{Mark: a, Ordered: true, State: bulkexec.EntryDone}, bulkexec.Entry{Mark: b, State: bulkexec.EntryDone})
		l := open(t, path, journal.Options{Input: input})
		assert.Equal(t, input == "same", l.Unfinished().SameInput)
		assert.Equal(t, []bulkexec.EntryState{want, bulkexec.EntryDone}, states(t, l, a, b))
	}
}

func TestAgainForgetsOnlyOnceItHasRows(t *testing.T) {
	path := newPath(t)
	write(t, path, "", bulkexec.Extent{}, bulkexec.Entry{Mark: a, State: bulkexec.EntryDone})
	again := open(t, path, journal.Options{Again: true})
	assert.Equal(t, []bulkexec.EntryState{bulkexec.EntryNew}, states(t, again, a))
	require.NoError(t, again.Close(bulkexec.Counts{}, false))
	assert.Equal(t, []bulkexec.EntryState{bulkexec.EntryDone}, states(t, open(t, path, journal.Options{}), a))
}

func TestListUnwrittenAndForget(t *testing.T) {
	path := newPath(t)
	write(t, path, "", bulkexec.Extent{},
		bulkexec.Entry{Mark: a, Line: 9, State: bulkexec.EntrySent}, bulkexec.Entry{Mark: b, Line: 3, State: bulkexec.EntryRejected, Code: "BAD"},
		bulkexec.Entry{Mark: c, Line: 4, State: bulkexec.EntryDone})
	loads, err := journal.List(path)
	require.NoError(t, err)
	require.Len(t, loads, 1)
	rows, err := journal.Unwritten(path, loads[0].ID)
	require.NoError(t, err)
	assert.Equal(t, []journal.Row{{Line: 3, Status: bulkexec.Rejected, Code: "BAD"}, {Line: 9, Status: bulkexec.Unknown}}, rows)

	running := open(t, path, journal.Options{})
	require.ErrorIs(t, journal.Forget(path, loads[0].ID), journal.ErrInUse)
	require.NoError(t, running.Close(bulkexec.Counts{}, false))
	require.NoError(t, journal.Forget(path, loads[0].ID))
	require.ErrorIs(t, journal.Forget(path, loads[0].ID), journal.ErrNoLoad)
}

func TestFilesThatCannotBeUsedAreRefused(t *testing.T) {
	for change, want := range map[string]string{
		"PRAGMA user_version = 2":                           "format version 2",
		"PRAGMA application_id = 5":                         "some other database",
		"UPDATE notes SET entries = substr(entries, 1, 20)": "damaged",
	} {
		path := filepath.Join(t.TempDir(), "journal")
		write(t, path, "", bulkexec.Extent{}, bulkexec.Entry{Mark: a, State: bulkexec.EntryDone})
		db := sqlx.MustOpen("sqlite3", path)
		db.MustExec(change)
		require.NoError(t, db.Close())
		_, err := journal.Open(path, key, journal.Options{})
		assert.ErrorContains(t, err, want)
	}

	path := newPath(t)
	require.NoError(t, os.WriteFile(path, []byte("name,city\nAcme,Oslo\n"), 0o600))
	_, err := journal.Open(path, key, journal.Options{})
	require.Error(t, err)
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "name,city\nAcme,Oslo\n", string(text))
}
