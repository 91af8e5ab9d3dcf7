// Package driver bulk-loads CRMs through database/sql, under the name "crmbulk".
//
//	db, err := sql.Open("crmbulk", "Provider=Dynamics365;Url=https://acme.crm.dynamics.com;Client Id=…;Client Secret=…")
//	tx, err := db.Begin()
//	stmt, err := tx.Prepare("UPSERT INTO account (accountnumber, name) KEY (accountnumber) VALUES (?, ?)")
//	for _, a := range accounts {
//		_, err = stmt.Exec(a.Number, a.Name) // buffered
//	}
//	err = tx.Commit() // nil, or a *bulkexec.LoadError that lists the rows not written
//
// Outside a transaction, a nil error means that the rows are written. Inside
// one they are buffered, leave in parallel chunks, and are reported by Commit.
// A CRM has no transactions, so Rollback only drops the rows not yet sent.
//
// [ParseDSN] and [NewConnector] add a logger, a transport and callbacks.
// database/sql is a thin layer over [Client] and [Session], which programs may
// use directly, or reach with [ClientOf] and [WithSession].
package driver

import (
	"errors"

	"github.com/crmbulk/crmbulk/bulkexec"
)

// Errors to test for with errors.Is.
var (
	// ErrReadOnly refuses a write under Read Only, or in a read-only transaction.
	ErrReadOnly = errors.New("writes are refused")
	// ErrNoTransaction refuses a commit or a rollback.
	ErrNoTransaction = errors.New("no transaction is open; with database/sql, use DB.Begin, or run BEGIN on one sql.Conn")
	// ErrInTransaction refuses a second BEGIN.
	ErrInTransaction = errors.New("a transaction is open already, and they do not nest")
	// ErrRolledBack is why a load stopped whose transaction was rolled back.
	ErrRolledBack = errors.New("the transaction was rolled back")
	// ErrClosed refuses the use of a closed client or session.
	ErrClosed = bulkexec.ErrClosed
)
