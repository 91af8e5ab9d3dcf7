package tools

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const rowCount, badRow = 10_000, 5001

// Account is the row that every tool loads.
type Account struct {
	Number  string    `db:"accountnumber"`
	Name    string    `db:"name"`
	Revenue string    `db:"revenue"`
	OnHold  time.Time `db:"lastonholdtime"`
}

func accounts(n int) []Account {
	all := make([]Account, n)
	for i := range all {
		all[i] = Account{
			Number: fmt.Sprintf("%06d", i+1), Name: fmt.Sprintf(`O'Neill & "Söhne" C:\new $1 ?, %d`, i+1),
			Revenue: fmt.Sprintf("%d.25", i), OnHold: time.Date(2026, 1, 31, 23, i, 0, 0, time.UTC),
		}
	}
	return all
}

func withBadRow() []Account {
	all := accounts(rowCount)
	all[badRow-1].Name = strings.Repeat("x", 161)
	return all
}

// holds checks that the org has these accounts and no other, whoever wrote them.
func (o *org) holds(want []Account) {
	o.t.Helper()
	require.Equal(o.t, len(want), o.Count("account"))
	got := map[string]Account{}
	for _, r := range o.Records("account") {
		onHold, err := time.Parse(time.RFC3339, r["lastonholdtime"])
		require.NoError(o.t, err)
		got[r["accountnumber"]] = Account{r["accountnumber"], r["name"], r["revenue"], onHold}
	}
	for _, a := range want {
		require.Equal(o.t, a, got[a.Number])
	}
}

// nativeRequests counts the write requests of a prepared statement in a transaction.
func nativeRequests(t *testing.T, verb string) int {
	o := newOrg(t)
	tx, err := o.db().Begin()
	require.NoError(t, err)
	stmt, err := tx.Prepare(verb + " INTO account (accountnumber, name, revenue, lastonholdtime) VALUES (?, ?, ?, ?)")
	require.NoError(t, err)
	for _, a := range accounts(rowCount) {
		_, err = stmt.Exec(a.Number, a.Name, a.Revenue, a.OnHold)
		require.NoError(t, err)
	}
	require.NoError(t, tx.Commit())
	return o.Counters().Writes
}

func (o *org) nearNative(native int) {
	o.t.Helper()
	writes := o.Counters().Writes
	o.t.Logf("%d write requests; the native path takes %d", writes, native)
	assert.LessOrEqual(o.t, float64(writes), 1.2*float64(native))
}

func TestRecipes(t *testing.T) {
	native := nativeRequests(t, "INSERT")
	for _, tool := range []struct {
		name string
		load func(*org, []Account) error
		// stops is true of a tool that hears of the bad row early, and gives up.
		stops bool
	}{
		{name: "sqlx", load: loadWithSqlx},
		{name: "GORM", load: loadWithGORM, stops: true},
		{name: "goqu", load: loadWithGoqu},
		{name: "psql", load: loadWithPsql},
		{name: "pgx.CopyFrom", load: loadWithCopyFrom},
		{name: "pgx.Batch", load: loadWithBatch},
		{name: "JDBC", load: loadWithJDBC},
		{name: "psycopg", load: loadWithPsycopg},
	} {
		t.Run(tool.name, func(t *testing.T) {
			o := newOrg(t)
			require.NoError(t, tool.load(o, accounts(rowCount)))
			o.holds(accounts(rowCount))
			o.nearNative(native)
		})
		t.Run(tool.name+" with a bad row", func(t *testing.T) {
			o := newOrg(t)
			err := tool.load(o, withBadRow())
			require.Error(t, err)
			assert.Regexp(t, fmt.Sprintf(`row %d rejected: .*\bname\b.*TOO_LONG`, badRow), err.Error())
			written := accounts(rowCount)
			if tool.stops {
				written = written[:6000]
			}
			o.holds(slices.Delete(written, badRow-1, badRow))
		})
	}
}
