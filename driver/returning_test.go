package driver_test

import (
	"database/sql"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (o *org) query(text string, args ...any) [][]any {
	o.t.Helper()
	rows, err := o.db.Query(text, args...)
	require.NoError(o.t, err)
	return table(o.t, rows)
}

func TestReturningKeepsInputOrder(t *testing.T) {
	on(t, modelled, "Batch Chunk Size=7", func(t *testing.T, o *org) {
		rows := o.query(accountRows(30, "Acme") + " RETURNING accountnumber, accountid")
		require.Len(t, rows, 30)
		for i, row := range rows {
			number := fmt.Sprint("A", i)
			assert.Equal(t, []any{number, o.account(number)["accountid"]}, row)
		}
	})
}

func TestReturningOfEveryWrite(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		o.load(2)
		assert.Equal(t, [][]any{{"A2"}}, o.query(accountRows(3, "x")+" ON CONFLICT DO NOTHING RETURNING accountnumber"))
		assert.Equal(t, [][]any{{"Acme"}, {nil}}, o.query("UPSERT INTO account (accountnumber, fax) VALUES ('A0', '1'), ('B', '2') RETURNING name"))
		assert.Equal(t, [][]any{{"new"}}, o.query("UPDATE account SET name = 'new' WHERE accountnumber IN ('none', 'A1') RETURNING name"))
		assert.Equal(t, [][]any{{"new"}}, o.query("DELETE FROM account WHERE accountnumber = 'A1' RETURNING name"))
		assert.Contains(t, o.query("INSERT INTO account (name) VALUES ('starred') RETURNING *")[0], "starred")
	})
}

func TestReturningInATransaction(t *testing.T) {
	onDynamics(t, "", func(t *testing.T, o *org) {
		tx := o.begin()
		o.exec(tx, insertAccount, "earlier", tooLong)
		var id string
		require.NoError(t, tx.QueryRow(insertAccount+" RETURNING accountid", "A", "Acme").Scan(&id), "the earlier row is Commit's to report")
		assert.Equal(t, o.account("A")["accountid"], id)

		_, err := tx.Query(insertAccount+" RETURNING accountid", "A", "duplicate")
		assert.ErrorContains(t, err, "row 3 rejected")
		assert.Equal(t, int64(2), loadError(t, tx.Commit()).Rejected)

		_, err = o.db.Query(accountRows(2, tooLong) + " RETURNING accountid")
		assert.Equal(t, int64(2), loadError(t, err).Rejected)
	})
}

func TestResultsAreTypedAndCanBeWrittenBack(t *testing.T) {
	onDynamics(t, "Time Zone=+09:00", func(t *testing.T, o *org) {
		const columns = "new_name, new_bigint, new_money, new_boolean, new_choice, new_date, new_datetime, new_wallclock, new_memo"
		const text = "INSERT INTO new_sample (" + columns + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING " + columns
		rows, err := o.db.Query(text, "044", "9007199254740993", "115056052.10", "yes", "Red", "2026-03-04", "2026-03-04 09:30", "2026-03-04 09:30", nil)
		require.NoError(t, err)
		types, err := rows.ColumnTypes()
		require.NoError(t, err)
		day := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
		want := []any{"044", int64(9007199254740993), "115056052.1", true, "100000000", day, day.Add(30 * time.Minute), day.Add(570 * time.Minute), nil}
		assert.Equal(t, [][]any{want}, table(t, rows))
		assert.Equal(t, [][]any{want}, o.query(text, want...))

		var names []string
		for _, c := range types {
			names = append(names, c.DatabaseTypeName())
		}
		assert.Equal(t, []string{"TEXT", "INTEGER", "DECIMAL", "BOOLEAN", "CHOICE", "DATE", "DATETIME", "LOCAL DATETIME", "TEXT"}, names)
		length, _ := types[0].Length()
		_, scale, _ := types[2].DecimalSize()
		assert.Equal(t, []int64{100, 4}, []int64{length, scale})
		assert.Equal(t, reflect.TypeFor[sql.NullTime](), types[5].ScanType())
	})
}
