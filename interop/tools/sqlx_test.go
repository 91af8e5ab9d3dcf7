package tools

import (
	"slices"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadWithSqlx(o *org, accounts []Account) error {
	sqlDB := o.db()
	db := sqlx.NewDb(sqlDB, "crmbulk")
	_, err := db.NamedExec(`INSERT INTO account (accountnumber, name, revenue, lastonholdtime)
		VALUES (:accountnumber, :name, :revenue, :lastonholdtime)`, accounts)
	return err
}

func TestSqlxInRebindAndStructScan(t *testing.T) {
	o, all := newOrg(t), accounts(5)
	require.NoError(t, loadWithSqlx(o, all))
	db := sqlx.NewDb(o.db(), "crmbulk")

	query, args, err := sqlx.In("SELECT accountnumber, name, revenue, lastonholdtime FROM account WHERE accountnumber IN (?) ORDER BY 1", []string{"000002", "000004"})
	require.NoError(t, err)
	for _, text := range []string{db.Rebind(query), sqlx.Rebind(sqlx.DOLLAR, query)} {
		rows, err := db.Queryx(text, args...)
		require.NoError(t, err)
		var got []Account
		for rows.Next() {
			var a Account
			require.NoError(t, rows.StructScan(&a))
			got = append(got, a)
		}
		require.NoError(t, rows.Err())
		assert.Equal(t, []Account{all[1], all[3]}, got)
	}

	query, args, err = sqlx.In("DELETE FROM account WHERE accountnumber IN (?)", []string{"000001", "000002"})
	require.NoError(t, err)
	_, err = db.Exec(db.Rebind(query), args...)
	require.NoError(t, err)
	o.holds(slices.Delete(all, 0, 2))
}
