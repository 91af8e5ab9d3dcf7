package conformance

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// org is one test's connection to a CRM.
type org struct {
	*testing.T
	crm
	db *sql.DB
	// emu is nil in a sandbox.
	emu *emulator.Emulator
	// reading, if set, changes the emulator's replies.
	reading func(*exchange)
	// ownerAddress is the e-mail address of a user who may own records.
	ownerAddress string

	// prefix starts every key, so that none can be an existing record's.
	prefix string
	keys   map[table][]any

	mu       sync.Mutex
	log      strings.Builder
	outcomes []bulkexec.Outcome
}

func newOrg(t *testing.T, c crm) *org {
	return &org{T: t, crm: c, prefix: "crmbulk-" + strings.ToLower(rand.Text()[:10]) + "-", keys: map[table][]any{}}
}

// emulated runs test against a new emulator, in memory and on a fake clock.
func emulated(t *testing.T, c crm, config emulator.Config, settings string, test func(*org)) {
	synctest.Test(t, func(t *testing.T) {
		o := newOrg(t, c)
		o.emu, o.ownerAddress = start(t, c, config), "sales@example.com"
		o.connect(settings)
		test(o)
	})
}

var (
	instant  = emulator.Config{}
	modelled = emulator.Config{Timing: emulator.Modelled}
)

// onEmulator is emulated for a whole test.
func onEmulator(t *testing.T, c crm, config emulator.Config, settings string, test func(*org)) {
	t.Parallel()
	emulated(t, c, config, settings, test)
}

// only returns the stored record that has a key.
func (o *org) only(t table, key string) emulator.Record {
	o.Helper()
	found := o.emu.Find(t.table, t.key, key)
	require.Len(o, found, 1)
	return found[0]
}

// start returns an emulator that has the user sales@example.com.
func start(t *testing.T, c crm, config emulator.Config) *emulator.Emulator {
	config.Provider = c.provider
	emu, err := emulator.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, emu.Close()) })
	isUsers := func(t emulator.Table) bool { return t.Name == c.users.table }
	if slices.ContainsFunc(emu.Tables(), isUsers) && len(emu.Find(c.users.table, c.users.key, "sales@example.com")) == 0 {
		_, err = emu.Seed(c.users.table, emulator.Record{c.users.key: "sales@example.com"})
		require.NoError(t, err)
	}
	return emu
}

// connect replaces o.db. In a sandbox, settings is the whole connection string.
func (o *org) connect(settings string) {
	if o.emu != nil {
		settings = o.emu.DSN() + settings
	}
	cfg, err := driver.ParseDSN(settings)
	require.NoError(o, err)
	if o.emu != nil {
		if cfg.Transport = o.emu.Transport(); o.reading != nil {
			cfg.Transport = rewriter{cfg.Transport, o.reading}
		}
	}
	cfg.Logger = slog.New(slog.NewTextHandler(o, nil))
	cfg.OnOutcome = func(outcome bulkexec.Outcome) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.outcomes = append(o.outcomes, outcome)
	}
	connector, err := driver.NewConnector(cfg)
	require.NoError(o, err)
	db := sql.OpenDB(connector)
	o.Cleanup(func() { require.NoError(o, db.Close()) })
	o.db = db
}

// Write takes the driver's log.
func (o *org) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.Write(p)
}

func (o *org) logged() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.String()
}

// key returns a key of this test's own, and remembers it for reads and removal.
func (o *org) key(t table, name any) string {
	key := fmt.Sprint(o.prefix, name)
	o.keys[t] = append(o.keys[t], key)
	return key
}

// sql fills in {table}, {id}, {key}, {name} and {note}.
func (t table) sql(text string) string {
	return strings.NewReplacer("{table}", t.table, "{id}", t.id, "{key}", t.key, "{name}", t.name, "{note}", t.note).Replace(text)
}

const (
	insert = "INSERT INTO {table} ({key}, {name}, {note}) VALUES (?, ?, ?)"
	upsert = "UPSERT INTO {table} ({key}, {name}, {note}) KEY ({key}) VALUES (?, ?, ?)"
	remove = "DELETE FROM {table} WHERE {key} = ?"
)

type row = []any

// rows makes n rows for insert or upsert.
func (o *org) rows(t table, n int, note string) (rows []row) {
	for i := range n {
		rows = append(rows, row{o.key(t, i), fmt.Sprint(o.prefix, "name ", i), note})
	}
	return rows
}

// statement is SQL with its arguments.
type statement struct {
	text string
	args row
}

// commit runs statements in one transaction. It returns their rows' outcomes, in
// order, and the first error.
func (o *org) commit(statements ...statement) ([]bulkexec.Outcome, error) {
	o.Helper()
	o.mu.Lock()
	o.outcomes = nil
	o.mu.Unlock()
	tx, err := o.db.Begin()
	require.NoError(o, err)
	defer tx.Rollback() //nolint:errcheck // it acts only if the test has failed
	prepared := map[string]*sql.Stmt{}
	var stopped error
	for _, s := range statements {
		if prepared[s.text] == nil {
			prepared[s.text], err = tx.Prepare(s.text)
			require.NoError(o, err)
		}
		if _, stopped = prepared[s.text].Exec(s.args...); stopped != nil {
			break
		}
	}
	if err = tx.Commit(); err == nil {
		err = stopped
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.SortedFunc(slices.Values(o.outcomes), func(a, b bulkexec.Outcome) int { return int(a.Row - b.Row) }), err
}

// try runs one statement for each row, in a transaction.
func (o *org) try(text string, rows ...row) ([]bulkexec.Outcome, error) {
	o.Helper()
	statements := make([]statement, len(rows))
	for i, r := range rows {
		statements[i] = statement{text, r}
	}
	return o.commit(statements...)
}

// load is try for rows that must all be written.
func (o *org) load(text string, rows ...row) []bulkexec.Outcome {
	o.Helper()
	outcomes, err := o.try(text, rows...)
	require.NoError(o, err, text)
	require.Len(o, outcomes, len(rows))
	return outcomes
}

// exec runs a statement outside a transaction, and returns the rows affected.
func (o *org) exec(text string, args ...any) int64 {
	o.Helper()
	result, err := o.db.Exec(text, args...)
	require.NoError(o, err, text)
	n, err := result.RowsAffected()
	require.NoError(o, err)
	return n
}

func statuses(outcomes []bulkexec.Outcome) (words string) {
	for _, o := range outcomes {
		words += " " + o.Status.String()
	}
	return strings.TrimSpace(words)
}

const null = "NULL"

// query returns a result as text.
func (o *org) query(text string, args ...any) (result [][]string) {
	o.Helper()
	rows, err := o.db.QueryContext(context.Background(), text, args...) // the test's own ends before its cleanup
	require.NoError(o, err, text)
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	require.NoError(o, err)
	for rows.Next() {
		values, texts := make([]any, len(columns)), make([]string, len(columns))
		for i := range values {
			values[i] = &values[i]
		}
		require.NoError(o, rows.Scan(values...))
		for i, v := range values {
			switch at, isTime := v.(time.Time); {
			case v == nil:
				texts[i] = null
			case isTime && columns[i].DatabaseTypeName() == string(driver.TypeDate):
				texts[i] = at.Format(time.DateOnly)
			case isTime:
				texts[i] = at.Format(time.RFC3339Nano)
			default:
				texts[i] = fmt.Sprint(v)
			}
		}
		result = append(result, texts)
	}
	require.NoError(o, rows.Err())
	return result
}

// read returns one column of this test's records, by the name given to o.key, in lower case.
func (o *org) read(t table, column string) map[string]string {
	o.Helper()
	keys, values := o.keys[t], map[string]string{}
	for _, r := range o.query(t.sql("SELECT {key}, "+column+" FROM {table} WHERE {key} IN (?"+strings.Repeat(", ?", len(keys)-1)+")"), keys...) {
		name := strings.TrimPrefix(strings.ToLower(r[0]), o.prefix)
		require.NotContains(o, values, name, "two records have one key")
		values[name] = r[1]
	}
	return values
}

type values = map[string]string

// holds checks all of this test's records in a table.
func (o *org) holds(t table, column string, want values) {
	o.Helper()
	require.Equal(o, want, o.read(t, column))
}
