// This program upserts a list of companies twice, through database/sql and then
// through sqlx, and prints what each commit returned.
package main

import (
	"encoding/csv"
	"fmt"
	"log"
	"os"

	"github.com/jmoiron/sqlx"

	_ "github.com/crmbulk/crmbulk/driver"
)

const upsert = "UPSERT INTO account (accountnumber, name, address1_county) KEY (accountnumber) VALUES "

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	rows := must(csv.NewReader(must(os.Open(os.Args[1]))).ReadAll())[1:]
	db := must(sqlx.Open("crmbulk", os.Getenv("CRMBULK_DSN")))
	defer db.Close()

	tx := must(db.DB.Begin())
	stmt := must(tx.Prepare(upsert + "(?, ?, ?)"))
	for _, row := range rows {
		must(stmt.Exec(row[0], row[1], row[3]))
	}
	fmt.Println("database/sql:", tx.Commit())

	txx := must(db.Beginx())
	named := must(txx.PrepareNamed(upsert + "(:symbol, :name, :industry)"))
	for _, row := range rows {
		must(named.Exec(struct{ Symbol, Name, Industry string }{row[0], row[1], row[3]}))
	}
	fmt.Println("sqlx:", txx.Commit())

	var count int
	err := db.Get(&count, "SELECT count(*) FROM account")
	fmt.Println("count:", count, err)
}
