package driver_test

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestBulkLoadLeavesOnSizeTimerAndClose(t *testing.T) {
	onDynamics(t, "Load Option=Bulk Load;Loader Batch Size=10", func(t *testing.T, o *org) {
		stmt := o.insert(o.db, 13)
		synctest.Wait()
		assert.Equal(t, 10, o.Count("account"))
		time.Sleep(time.Second)
		assert.Equal(t, 13, o.Count("account"))

		_, err := stmt.Exec("B", "Acme")
		require.NoError(t, err)
		synctest.Wait()
		assert.Equal(t, 13, o.Count("account"))
		require.NoError(t, stmt.Close())
		synctest.Wait()
		assert.Equal(t, 14, o.Count("account"))
	})
}

func TestBulkLoadKeepsFailuresUntilAsked(t *testing.T) {
	onDynamics(t, "Use Bulk Mode=true", func(t *testing.T, o *org) {
		stmt := o.insert(o.db, 1)
		for _, ask := range []func() error{
			func() error { _, err := o.db.Exec("FLUSH"); return err },
			func() error { _, err := stmt.Exec(); return err },
			o.db.Close,
		} {
			_, err := stmt.Exec("A0", "duplicate")
			require.NoError(t, err)
			o.exec(o.db, "INSERT INTO contact (lastname) VALUES ('not buffered')")
			assert.Equal(t, int64(1), loadError(t, ask()).Rejected)
		}
		assert.Contains(t, o.log(), "a buffered row failed")
		assert.Equal(t, 3, o.Count("contact"))
	})
}

func TestBulkLoadComesBeforeLaterWritesAndClose(t *testing.T) {
	onDynamics(t, "Load Option=Bulk Load", func(t *testing.T, o *org) {
		stmt := o.insert(o.db, 2)
		assert.Equal(t, 1, o.exec(o.db, "DELETE FROM account WHERE accountnumber = 'A1'"))
		_, err := stmt.Exec("B", "Acme")
		require.NoError(t, err)
		require.NoError(t, o.db.Close())
		assert.Equal(t, 2, o.Count("account"))
	})
}

func TestBulkLoadComesBeforeLaterWritesOfAnOpenTransaction(t *testing.T) {
	for _, mode := range []string{"Parallel", "Sequential"} {
		onDynamics(t, "Load Option=Bulk Load;Loader Batch Size=10;Job Submission Mode="+mode, func(t *testing.T, o *org) {
			o.Inject(emulator.Fault{Kind: emulator.Slow, Delay: time.Second})
			tx := o.begin()
			o.exec(tx, insertAccount, "B", "starts the load")
			o.insert(o.db, 15)
			o.exec(tx, "UPDATE account SET name = 'later' WHERE accountnumber = 'A14'")
			require.NoError(t, tx.Commit(), mode)
			assert.Equal(t, "later", o.account("A14")["name"], mode)
		})
	}
}

func journalSettings(t *testing.T) string {
	return "Load Name=nightly;Journal=" + filepath.Join(t.TempDir(), "journal.db") + ";"
}

func TestJournalledLoadGoesOnWhereItStopped(t *testing.T) {
	settings := journalSettings(t)
	onDynamics(t, settings, func(t *testing.T, o *org) {
		tx := o.begin()
		o.insert(tx, 3)
		o.exec(tx, "FLUSH")
		require.Error(t, tx.Rollback())
		require.NoError(t, o.db.Close())

		o.db = o.open(o.config(settings))
		o.load(5)
		assert.Equal(t, map[string]int{"written": 5, "skipped": 3}, o.statuses())
	})
}

func TestLoadsOfOneNameWaitForEachOther(t *testing.T) {
	onDynamics(t, journalSettings(t)+"Load Option=Bulk Load", func(t *testing.T, o *org) {
		stmt := o.insert(o.db, 1)
		_, err := stmt.Exec("bad", tooLong)
		require.NoError(t, err)
		tx := o.begin()
		o.exec(tx, insertAccount, "B", "ends the buffer's load")
		second := make(chan error)
		go func() {
			_, err := o.db.Exec(insertAccount, "C", "waits")
			second <- err
		}()
		time.Sleep(time.Minute)
		assert.Equal(t, 1, o.Count("account"))
		assert.Contains(t, o.log(), "waiting for another load")
		require.NoError(t, tx.Commit())
		require.NoError(t, <-second)
		assert.Equal(t, 3, o.Count("account"))

		_, err = stmt.Exec("worse", tooLong)
		require.NoError(t, err)
		assert.Len(t, loadError(t, o.db.Close()).Rows, 2, "the failures of both buffered loads")
	})
}
