package tools

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

func (o *org) pgx() (context.Context, *pgx.Conn) {
	conn, err := pgx.Connect(o.t.Context(), fmt.Sprintf("postgres://loader:%s@127.0.0.1:%s/crm", password, o.gatewayPort()))
	require.NoError(o.t, err)
	o.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return o.t.Context(), conn
}

func loadWithCopyFrom(o *org, accounts []Account) error {
	ctx, conn := o.pgx()
	columns := []string{"accountnumber", "name", "revenue", "lastonholdtime"}
	_, err := conn.CopyFrom(ctx, pgx.Identifier{"account"}, columns, pgx.CopyFromSlice(len(accounts), func(i int) ([]any, error) {
		a := accounts[i]
		return []any{a.Number, a.Name, a.Revenue, a.OnHold}, nil
	}))
	return err
}

func loadWithBatch(o *org, accounts []Account) error {
	ctx, conn := o.pgx()
	var batch pgx.Batch
	for _, a := range accounts {
		batch.Queue("INSERT INTO account (accountnumber, name, revenue, lastonholdtime) VALUES ($1, $2, $3, $4)",
			a.Number, a.Name, a.Revenue, a.OnHold)
	}
	err := conn.SendBatch(ctx, &batch).Close()
	return err
}
