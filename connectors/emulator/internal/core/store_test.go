package core_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

func openParts(t testing.TB, path string) (*core.Store, *core.Table) {
	store, err := core.OpenStore(path, "test")
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	require.NoError(t, store.Define(core.Table{Name: "part", IDColumn: "id", Keys: [][]string{{"name", "year"}}, Columns: []core.Column{
		{Name: "id", Type: core.ID}, {Name: "code", Type: core.Text, Unique: true}, {Name: "name", Type: core.Text}, {Name: "year", Type: core.Integer},
	}}))
	return store, store.Table("PART")
}

func TestKeysIgnoreCaseAndNulls(t *testing.T) {
	store, part := openParts(t, "")
	require.NoError(t, store.Do(func(tx *core.Tx) error {
		require.Nil(t, tx.Insert(part, core.Record{"id": "1", "code": "Écu", "name": "a", "year": "1"}))
		require.Nil(t, tx.Insert(part, core.Record{"id": "2", "name": "A"}))
		require.Nil(t, tx.Insert(part, core.Record{"id": "3", "name": "a"}))
		require.Equal(t, []string{"id"}, tx.Insert(part, core.Record{"id": "1"}).Key)
		require.Equal(t, "1", tx.Insert(part, core.Record{"id": "4", "code": "éCU"}).Holder["id"])
		require.Equal(t, []string{"name", "year"}, tx.Update(part, core.Record{"id": "2", "name": "A", "year": "1"}).Key)
		require.Len(t, tx.Find(part, "name", "a"), 3)
		require.Nil(t, tx.Update(part, core.Record{"id": "2", "name": "b"}))
		require.Len(t, tx.Find(part, "name", "a"), 2)
		require.Len(t, slices.Collect(tx.Scan(part, "1")), 2)
		require.Equal(t, "3", slices.Collect(tx.ScanBack(part, ""))[0]["id"])
		return nil
	}))
}

func TestRollbackUndoesRecordsAndNewIndexes(t *testing.T) {
	store, part := openParts(t, "")
	refused := errors.New("refused")
	require.ErrorIs(t, store.Do(func(tx *core.Tx) error {
		require.Nil(t, tx.Insert(part, core.Record{"id": "1", "name": "a"}))
		require.Len(t, tx.Find(part, "name", "a"), 1)
		return refused
	}), refused)
	require.NoError(t, store.Do(func(tx *core.Tx) error {
		require.Nil(t, tx.Insert(part, core.Record{"id": "2", "name": "a"}))
		require.Equal(t, []core.Record{{"id": "2", "name": "a"}}, tx.Find(part, "name", "a"))
		return nil
	}))
}

func TestDataFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "an org?#%.db")
	store, part := openParts(t, path)
	require.NoError(t, store.Do(func(tx *core.Tx) error {
		require.Nil(t, tx.Insert(part, core.Record{"id": strconv.FormatInt(tx.Next(), 10), "code": "k"}))
		return nil
	}))
	_, err := core.OpenStore(path, "test")
	require.ErrorContains(t, err, "locked")
	require.NoError(t, store.Close())
	require.FileExists(t, path)

	_, err = core.OpenStore(path, "other")
	require.ErrorContains(t, err, "holds a test org")
	store, err = core.OpenStore(path, "test")
	require.NoError(t, err)
	require.NoError(t, store.Do(func(tx *core.Tx) error {
		require.EqualValues(t, 2, tx.Next())
		require.NotNil(t, tx.Insert(store.Table("part"), core.Record{"id": "2", "code": "K"}))
		return nil
	}))
	require.NoError(t, store.Close())
}

func TestForeignFilesAreRefusedUntouched(t *testing.T) {
	for want, script := range map[string]string{
		"not an emulator's": `CREATE TABLE mine (x)`,
		"has format 2":      `PRAGMA application_id = 0x63726d65; PRAGMA user_version = 2; CREATE TABLE org (x)`,
	} {
		path := filepath.Join(t.TempDir(), "other.db")
		db := sqlx.MustOpen("sqlite3", path)
		db.MustExec(script)
		require.NoError(t, db.Close())
		before, _ := os.ReadFile(path)
		_, err := core.OpenStore(path, "test")
		require.ErrorContains(t, err, want)
		after, _ := os.ReadFile(path)
		require.Equal(t, before, after)
	}
}

// BenchmarkInsert writes records of 20 columns, 100 to a transaction.
func BenchmarkInsert(b *testing.B) {
	store, part := openParts(b, "")
	r := core.Record{}
	for i := range 18 {
		r["column"+strconv.Itoa(i)] = "some usual value"
	}
	for b.Loop() {
		require.NoError(b, store.Do(func(tx *core.Tx) error {
			for range 100 {
				r["id"] = strconv.FormatInt(tx.Next(), 10)
				r["code"] = "K-" + r["id"]
				require.Nil(b, tx.Insert(part, r))
			}
			return nil
		}))
	}
	b.ReportMetric(100*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
