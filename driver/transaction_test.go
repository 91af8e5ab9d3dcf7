package driver_test

import (
	"context"
	"database/sql"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/driver"
)

func TestTransactionBuffersUntilCommit(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		tx := o.begin()
		require.NoError(t, o.insert(tx, 3).Close())
		assert.Equal(t, 2, o.exec(tx, "INSERT INTO account (name) VALUES ('b'), (?)", tooLong))
		name := []byte("mine")
		ctx, cancel := context.WithCancel(t.Context())
		_, err := tx.ExecContext(ctx, insertAccount, "B", name)
		require.NoError(t, err)
		cancel()
		copy(name, "lost")
		_, err = tx.Exec("INSERT INTO account (no_such_column) VALUES ('x')")
		require.Error(t, err, "a fault of the statement")
		time.Sleep(time.Minute)
		assert.Zero(t, o.Counters().Writes)

		failed := loadError(t, tx.Commit())
		assert.Equal(t, bulkexec.Counts{Written: 5, Created: 5, Rejected: 1}, failed.Counts)
		assert.Equal(t, "mine", o.account("B")["name"])
	})
}

func TestFlushReportsEarly(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		tx := o.begin()
		stmt := o.insert(tx, 2)
		_, err := stmt.Exec()
		require.NoError(t, err)
		assert.Equal(t, 2, o.Count("account"))

		_, err = tx.Exec(insertAccount)
		assert.ErrorContains(t, err, "takes 2 arguments, and got 0", "only a prepared statement flushes so")
		o.exec(tx, insertAccount, "A0", "duplicate")
		_, err = tx.Exec("FLUSH")
		assert.Equal(t, int64(1), loadError(t, err).Rejected)
		assert.Equal(t, int64(1), loadError(t, tx.Commit()).Rejected)
	})
}

func TestInterleavedStatementsKeepOrderAndFillChunks(t *testing.T) {
	onDynamics(t, "Batch Chunk Size=100", func(t *testing.T, o *org) {
		tx := o.begin()
		for i := range 100 {
			o.exec(tx, fmt.Sprintf("INSERT INTO account (accountnumber, name) VALUES ('A%d', 'first')", i))
			o.exec(tx, "INSERT INTO contact (lastname, parentcustomerid.accountnumber) VALUES ($1, $1)", fmt.Sprint("A", i))
			o.exec(tx, "UPDATE account SET name = 'second' WHERE accountnumber = ?", fmt.Sprint("A", i))
		}
		require.NoError(t, tx.Commit())
		assert.Equal(t, []int{100, 100, 100}, o.WriteSizes())
		assert.Len(t, o.Find("account", "name", "second"), 100)
		assert.Equal(t, o.account("A7")["accountid"], o.only("contact", "lastname", "A7")["parentcustomerid"])
	})
}

func TestMissingRecord(t *testing.T) {
	for _, text := range []string{"UPDATE account SET name = 'x' WHERE accountnumber = 'none'", "DELETE FROM account WHERE accountid = '00000000-0000-0000-0000-000000000001'"} {
		onDynamics(t, "", func(t *testing.T, o *org) {
			assert.Zero(t, o.exec(o.db, text))
			tx := o.begin()
			assert.Equal(t, 1, o.exec(tx, text))
			assert.Equal(t, int64(1), loadError(t, tx.Commit()).Rejected)
			assert.Zero(t, o.Count("account"))
		})
	}
}

func TestRollback(t *testing.T) {
	onDynamics(t, "Loader Batch Size=10", func(t *testing.T, o *org) {
		tx := o.begin()
		o.insert(tx, 5)
		require.NoError(t, tx.Rollback())
		assert.Zero(t, o.Count("account"))
		assert.Empty(t, o.log())

		gate := o.HoldWrites()
		tx = o.begin()
		o.insert(tx, 15)
		synctest.Wait()
		time.AfterFunc(time.Second, gate.Open)
		err := tx.Rollback()
		assert.ErrorIs(t, err, driver.ErrRolledBack)
		assert.Equal(t, bulkexec.Counts{Written: 10, Created: 10, Unsent: 5}, loadError(t, err).Counts)
		assert.Equal(t, 10, o.Count("account"))
		assert.Contains(t, o.log(), "10 written, 5 unsent")
	})
}

func TestCancelledTransactionReachesLogAndCallback(t *testing.T) {
	onDynamics(t, "Loader Batch Size=10", func(t *testing.T, o *org) {
		ctx, cancel := context.WithCancel(t.Context())
		tx, err := o.db.BeginTx(ctx, nil)
		require.NoError(t, err)
		o.insert(tx, 12)
		synctest.Wait()
		cancel()
		synctest.Wait()
		assert.Equal(t, map[string]int{"written": 10, "unsent": 2}, o.statuses())
		assert.Contains(t, o.log(), "cannot undo")
	})
}

func TestCommitEndsWithItsContext(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		defer o.HoldWrites().Open()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		tx, err := o.db.BeginTx(ctx, nil)
		require.NoError(t, err)
		o.insert(tx, 1)
		assert.Equal(t, int64(1), loadError(t, tx.Commit()).Unknown)
	})
}

func TestStoppedTransactionRefusesRows(t *testing.T) {
	onDynamics(t, "Max Errors=1", func(t *testing.T, o *org) {
		tx := o.begin()
		o.exec(tx, insertAccount, "A", tooLong)
		_, err := tx.Exec(insertAccount, "B", "Acme")
		assert.ErrorIs(t, err, bulkexec.ErrTooManyErrors)
		assert.ErrorIs(t, tx.Commit(), bulkexec.ErrTooManyErrors)
		o.load(1)
	})
}

func TestTransactionAsSQL(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		conn, err := o.db.Conn(t.Context())
		require.NoError(t, err)
		run := func(text string) error {
			_, err := conn.ExecContext(t.Context(), text)
			return err
		}
		assert.ErrorIs(t, run("COMMIT"), driver.ErrNoTransaction)
		for _, text := range []string{"BEGIN", accountRows(2, "kept"), "COMMIT", "BEGIN", "DELETE FROM account WHERE accountnumber = 'A0'", "ROLLBACK",
			"BEGIN", "INSERT INTO account (name) VALUES ('abandoned')"} {
			require.NoError(t, run(text), text)
		}
		assert.ErrorIs(t, run("BEGIN"), driver.ErrInTransaction)

		require.NoError(t, conn.Close())
		assert.Zero(t, o.db.Stats().OpenConnections)
		assert.Contains(t, o.log(), "inside BEGIN")
		assert.Equal(t, map[string]int{"written": 2, "unsent": 2}, o.statuses())
		assert.Equal(t, 2, o.Count("account"))
	})
}

func TestWhatATransactionRefuses(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		_, err := o.db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelSerializable})
		assert.ErrorContains(t, err, "Serializable")
		tx, err := o.db.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelReadCommitted})
		require.NoError(t, err)
		_, err = tx.Exec("SAVEPOINT s")
		assert.ErrorContains(t, err, "savepoints")
		_, err = tx.Exec("COMMIT")
		assert.ErrorContains(t, err, "sql.Tx")
		require.NoError(t, tx.Commit())
	})
}
