package driver_test

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

func TestOpenByNameOverHTTP(t *testing.T) {
	emu, err := emulator.New(emulator.Config{Provider: "dynamics365"})
	require.NoError(t, err)
	defer emu.Close()
	_, err = emu.Listen("127.0.0.1:0")
	require.NoError(t, err)

	db, err := sql.Open("crmbulk", emu.DSN())
	require.NoError(t, err)
	defer db.Close()
	assert.Zero(t, emu.Counters().Requests)
	require.NoError(t, db.Ping())
	result, err := db.Exec(insertAccount, "A", "Acme")
	require.NoError(t, err)
	assert.Equal(t, 1, emu.Count("account"))
	_, err = result.LastInsertId()
	assert.ErrorContains(t, err, "RETURNING")

	wrong, err := sql.Open("crmbulk", emu.DSN()+"Client Secret=not-the-secret")
	require.NoError(t, err)
	defer wrong.Close()
	err = wrong.Ping()
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "not-the-secret")
}

func TestNilMeansWritten(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.insert(o.db, 3)
		assert.Equal(t, 3, o.Count("account"), "before the statement is closed")

		_, err := o.db.Exec("INSERT INTO account (name) VALUES ('a'), (?), ('c')", tooLong)
		failed := loadError(t, err)
		assert.Equal(t, bulkexec.Counts{Written: 2, Created: 2, Rejected: 1}, failed.Counts)
		assert.Equal(t, int64(2), failed.Rows[0].Row)
		assert.ErrorContains(t, err, "160")
		assert.Equal(t, 5, o.Count("account"))

		counts, rows := o.client().LastLoad()
		assert.Equal(t, failed.Counts, counts)
		assert.Equal(t, failed.Rows, rows)
		o.exec(o.db, insertAccount, "B", "next load")
		_, rows = o.client().LastLoad()
		assert.Empty(t, rows)
	})
}

func TestStoppedStatementAccountsForEveryRow(t *testing.T) {
	onDynamics(t, "Max Errors=5", func(t *testing.T, o *org) {
		_, err := o.db.Exec(accountRows(50, tooLong))
		assert.Equal(t, bulkexec.Counts{Rejected: 5, Unsent: 45}, loadError(t, err).Counts)
		assert.ErrorIs(t, err, bulkexec.ErrTooManyErrors)
		assert.Equal(t, map[string]int{"rejected": 5, "unsent": 45}, o.statuses())
		assert.Equal(t, 1, o.exec(o.db, insertAccount, "B", "starts clean"))
	})
}

func TestGoroutinesShareRequests(t *testing.T) {
	on(t, modelled, "", func(t *testing.T, o *org) {
		var callers sync.WaitGroup
		for i := range 200 {
			callers.Go(func() {
				_, err := o.db.Exec(insertAccount, fmt.Sprint("A", i), "Acme")
				assert.NoError(t, err)
			})
		}
		callers.Wait()
		assert.Equal(t, 200, o.Count("account"))
		assert.Less(t, o.Counters().Writes, 50)
	})
}

func TestEndedContextReturnsAtOnce(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		gate := o.HoldWrites()
		defer gate.Open()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		_, err := o.db.ExecContext(ctx, insertAccount, "A", "Acme")
		assert.Equal(t, time.Second, time.Since(start))
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, int64(1), loadError(t, err).Unknown)
	})
}

func TestOneHintAboutTransactions(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.exec(o.db, "INSERT INTO account (name) VALUES ('first')")
		assert.Empty(t, o.log())
		o.insert(o.db, 110)
		assert.Equal(t, 1, strings.Count(o.log(), "in a transaction"))
	})
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestErrBadConnNeverEscapes(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		cfg := o.config("")
		cfg.Transport = transportFunc(func(*http.Request) (*http.Response, error) { return nil, sqldriver.ErrBadConn })
		assert.NotErrorIs(t, o.open(cfg).Ping(), sqldriver.ErrBadConn)

		conn, err := o.db.Conn(t.Context())
		require.NoError(t, err)
		defer conn.Close()
		for _, text := range []string{"BEGIN", "INSERT INTO account (name) VALUES ('a')"} {
			_, err = conn.ExecContext(t.Context(), text)
			require.NoError(t, err)
		}
		require.NoError(t, driver.WithSession(conn, func(s *driver.Session) error {
			assert.True(t, s.Stop(sqldriver.ErrBadConn))
			return nil
		}))
		_, err = conn.ExecContext(t.Context(), "COMMIT")
		assert.Equal(t, int64(1), loadError(t, err).Unsent)
		assert.NotErrorIs(t, err, sqldriver.ErrBadConn)
	})
}

func TestReadOnly(t *testing.T) {
	onDynamics(t, "Read Only=true", func(t *testing.T, o *org) {
		_, err := o.db.Prepare(insertAccount)
		assert.ErrorIs(t, err, driver.ErrReadOnly)
		_, err = o.client().Begin(t.Context(), bulkexec.LoadOptions{})
		assert.ErrorIs(t, err, driver.ErrReadOnly)

		tx, err := o.open(o.config("")).BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
		require.NoError(t, err)
		_, err = tx.Exec(insertAccount, "A", "Acme")
		assert.ErrorIs(t, err, driver.ErrReadOnly)
		require.NoError(t, tx.Commit())
		assert.Zero(t, o.Counters().Writes)
	})
}

func TestDryRun(t *testing.T) {
	onDynamics(t, "Dry Run=true;Journal=/no/such/folder/j;Load Name=n", func(t *testing.T, o *org) {
		_, err := o.Seed("account", emulator.Record{"accountnumber": "A", "name": "old"})
		require.NoError(t, err)
		_, err = o.db.Exec("UPSERT INTO account (accountnumber, name) VALUES ('A', 'new'), ('B', 'new'), ('C', ?)", tooLong)
		assert.Equal(t, bulkexec.Counts{Written: 2, Created: 1, Rejected: 1}, loadError(t, err).Counts)

		tx := o.begin()
		o.exec(tx, insertAccount, "D", "Acme")
		o.exec(tx, "FLUSH")
		require.NoError(t, tx.Rollback(), "nothing was written that it could not undo")
		assert.Zero(t, o.Counters().Writes)
	})
}

func TestSkipUnchanged(t *testing.T) {
	onDynamics(t, "Skip Unchanged=true", func(t *testing.T, o *org) {
		o.exec(o.db, accountRows(2, "same"))
		o.ResetCounters()
		assert.Equal(t, 2, o.exec(o.db, "UPSERT INTO account (accountnumber, name) VALUES ('A0', 'same'), ('A1', 'new')"))
		assert.Equal(t, 1, o.Counters().RowsSent)
	})
}

func TestLogLevel(t *testing.T) {
	for level, want := range []struct{ retries, requests bool }{{false, false}, {true, false}, {true, true}} {
		onDynamics(t, fmt.Sprint("Log Level=", level), func(t *testing.T, o *org) {
			o.Inject(emulator.Fault{Kind: emulator.Throttle, Nth: 1, RetryAfter: 300 * time.Second})
			o.exec(o.db, insertAccount, "A", "Acme")
			assert.Contains(t, o.log(), "WARNING: the service requires a 300s wait")
			assert.Equal(t, want.retries, strings.Contains(o.log(), "retry 1/4"), o.log())
			assert.Equal(t, want.requests, strings.Contains(o.log(), "level=DEBUG"), o.log())
			assert.NotContains(t, o.log(), emulator.ClientSecret)
		})
	}
}
