package driver_test

import (
	"database/sql"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

const insertAccount = "INSERT INTO account (accountnumber, name) VALUES (?, ?)"

// org is an emulated CRM with a sql.DB, its log and its rows' outcomes.
type org struct {
	*emulator.Emulator
	t  *testing.T
	db *sql.DB

	mu       sync.Mutex
	logged   strings.Builder
	outcomes []bulkexec.Outcome
}

// onDynamics runs a test against an instant Dynamics 365, under fake time.
func onDynamics(t *testing.T, settings string, test func(*testing.T, *org)) {
	t.Helper()
	on(t, emulator.Config{Provider: "dynamics365"}, settings, test)
}

func on(t *testing.T, service emulator.Config, settings string, test func(*testing.T, *org)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		emu, err := emulator.New(service)
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, emu.Close()) })
		o := &org{Emulator: emu, t: t}
		o.db = o.open(o.config(settings))
		test(t, o)
	})
}

func (o *org) config(settings string) driver.Config {
	cfg, err := driver.ParseDSN(o.DSN() + settings)
	require.NoError(o.t, err)
	cfg.Transport, cfg.Logger = o.Transport(), slog.New(slog.NewTextHandler(o, nil))
	cfg.OnOutcome = func(outcome bulkexec.Outcome) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.outcomes = append(o.outcomes, outcome)
	}
	return cfg
}

func (o *org) open(cfg driver.Config) *sql.DB {
	connector, err := driver.NewConnector(cfg)
	require.NoError(o.t, err)
	db := sql.OpenDB(connector)
	o.t.Cleanup(func() { _ = db.Close() })
	return db
}

func (o *org) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.logged.Write(line)
}

func (o *org) log() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.logged.String()
}

// statuses counts the outcomes that the callback has had.
func (o *org) statuses() map[string]int {
	o.mu.Lock()
	defer o.mu.Unlock()
	counts := map[string]int{}
	for _, outcome := range o.outcomes {
		counts[outcome.Status.String()]++
	}
	return counts
}

func (o *org) client() *driver.Client {
	client, err := driver.ClientOf(o.db)
	require.NoError(o.t, err)
	return client
}

func (o *org) begin() *sql.Tx {
	tx, err := o.db.Begin()
	require.NoError(o.t, err)
	return tx
}

type runner interface {
	Exec(string, ...any) (sql.Result, error)
	Prepare(string) (*sql.Stmt, error)
}

// exec runs a statement that must succeed, and returns the rows affected.
func (o *org) exec(on runner, text string, args ...any) int {
	o.t.Helper()
	result, err := on.Exec(text, args...)
	require.NoError(o.t, err)
	n, err := result.RowsAffected()
	require.NoError(o.t, err)
	return int(n)
}

// insert adds the accounts A0 to A<n-1> through a prepared statement.
func (o *org) insert(on runner, n int) *sql.Stmt {
	o.t.Helper()
	stmt, err := on.Prepare(insertAccount)
	require.NoError(o.t, err)
	for i := range n {
		_, err := stmt.Exec(fmt.Sprint("A", i), "Acme")
		require.NoError(o.t, err)
	}
	return stmt
}

// load is insert in a transaction that must commit.
func (o *org) load(n int) {
	o.t.Helper()
	tx := o.begin()
	o.insert(tx, n)
	require.NoError(o.t, tx.Commit())
}

// only returns the one record that has a value.
func (o *org) only(table, column, value string) emulator.Record {
	o.t.Helper()
	found := o.Find(table, column, value)
	require.Len(o.t, found, 1)
	return found[0]
}

func (o *org) account(number string) emulator.Record {
	o.t.Helper()
	return o.only("account", "accountnumber", number)
}

// accountRows is an INSERT of the accounts A0 to A<n-1>, with literals.
func accountRows(n int, name string) string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf("('A%d', '%s')", i, name)
	}
	return "INSERT INTO account (accountnumber, name) VALUES " + strings.Join(rows, ", ")
}

var tooLong = strings.Repeat("x", 161) // for an account's name

func loadError(t *testing.T, err error) *bulkexec.LoadError {
	t.Helper()
	var failed *bulkexec.LoadError
	require.ErrorAs(t, err, &failed)
	return failed
}

// table reads a result set to its end.
func table(t *testing.T, rows *sql.Rows) (all [][]any) {
	t.Helper()
	names, err := rows.Columns()
	require.NoError(t, err)
	for rows.Next() {
		row, into := make([]any, len(names)), make([]any, len(names))
		for i := range row {
			into[i] = &row[i]
		}
		require.NoError(t, rows.Scan(into...))
		all = append(all, row)
	}
	require.NoError(t, rows.Err())
	return all
}
