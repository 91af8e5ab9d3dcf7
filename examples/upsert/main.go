// Upsert loads accounts into Dynamics 365 through a prepared statement, and
// reports the rows that the CRM did not take.
//
//	CRMBULK_DSN='Provider=Dynamics365;…' go run ./examples/upsert
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/jmoiron/sqlx"

	"github.com/crmbulk/crmbulk/bulkexec"
	_ "github.com/crmbulk/crmbulk/driver"
)

type account struct {
	Number  string `db:"number"`
	Name    string `db:"name"`
	Revenue string `db:"revenue"` // as text, so that it stays exact
}

var accounts = []account{
	{"A-100", "Larkspur Mills", "1250000.50"},
	{"A-101", "Quill & Anchor", "about a million"},
	{"A-102", "Tidewater Glass", "87000"},
}

func main() {
	if err := load(os.Getenv("CRMBULK_DSN"), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func load(dsn string, out io.Writer) error {
	db, err := sqlx.Open("crmbulk", dsn)
	if err != nil {
		return err
	}
	defer db.Close()

	tx, err := db.Beginx()
	if err != nil {
		return err
	}
	stmt, err := tx.PrepareNamed("UPSERT INTO account (accountnumber, name, revenue) KEY (accountnumber) VALUES (:number, :name, :revenue)")
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	for _, a := range accounts {
		// Exec only buffers the row. A bad row is reported by Commit.
		if _, err := stmt.Exec(a); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}

	err = tx.Commit()
	if failed, ok := errors.AsType[*bulkexec.LoadError](err); ok && failed.Cause == nil {
		fmt.Fprintln(out, failed.Counts)
		for _, row := range failed.Rows {
			fmt.Fprintf(out, "%s: %s\n", accounts[row.Row-1].Number, row.Reason())
		}
		return nil
	}
	return err
}
