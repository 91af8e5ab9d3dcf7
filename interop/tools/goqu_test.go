package tools

import (
	"testing"

	"github.com/doug-martin/goqu/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func loadWithGoqu(o *org, accounts []Account) error {
	sqlDB := o.db()
	db := goqu.New("default", sqlDB)
	_, err := db.Insert("account").Rows(accounts).Executor().Exec()
	return err
}

func TestGoquUpsertsUpdatesAndReads(t *testing.T) {
	o, all := newOrg(t), accounts(3)
	require.NoError(t, loadWithGoqu(o, all[:2]))
	db := goqu.New("default", o.db())

	all[0].Name = "Upserted"
	_, err := db.Insert("account").Rows(all).OnConflict(goqu.DoUpdate("accountnumber", goqu.Record{"name": goqu.I("excluded.name")})).Executor().Exec()
	require.NoError(t, err)
	all[1].Revenue = "7"
	_, err = db.Update("account").Set(goqu.Record{"revenue": 7}).Where(goqu.Ex{"accountnumber": all[1].Number}).Executor().Exec()
	require.NoError(t, err)
	o.holds(all)

	var got []Account
	require.NoError(t, db.From("account").Where(goqu.C("revenue").Gt(1)).Order(goqu.C("accountnumber").Asc()).ScanStructs(&got))
	assert.Equal(t, all[1:], got)
}
