// Migrate copies companies and their people from a SQLite file into a CRM with
// two statements, and checks the counts with a third. It may be run again.
//
//	sqlite3 old.db < examples/migrate/sample.sql
//	CRMBULK_DSN='Provider=...' go run ./examples/migrate old.db
package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/crmbulk/crmbulk/driver"
)

// The statements, with a provider's own names left open. A person's company is
// named by its code, so no CRM id is ever handled.
const (
	companies = `
		UPSERT INTO {companies} ({key}, {name}) KEY ({key})
		SELECT code, trim(name) FROM old.companies`
	people = `
		UPSERT INTO {people} ({key}, {first}, {last}, {email}, {company}.{key}) KEY ({key})
		SELECT 'P' || p.id, p.first_name, p.last_name, lower(p.email), c.code
		FROM old.people p LEFT JOIN old.companies c ON c.id = p.company_id`
	check = `
		SELECT 'companies' AS what, count(*) AS expected, count(n.{key}) AS found
		FROM old.companies c LEFT JOIN {companies} n ON n.{key} = c.code
		UNION ALL
		SELECT 'people', count(*), count(n.{key})
		FROM old.people p LEFT JOIN old.companies c ON c.id = p.company_id
		LEFT JOIN {people} n ON n.{key} = 'P' || p.id AND n.{company}.{key} IS c.code`
)

var (
	blanks   = []string{"{companies}", "{name}", "{people}", "{first}", "{last}", "{email}", "{company}", "{key}"}
	dynamics = []string{"account", "name", "contact", "firstname", "lastname", "emailaddress1", "account:parentcustomerid", "new_externalid"}
	// The key is a unique text column that the org has on both tables.
	names = map[string][]string{
		"dynamics365": dynamics,
		"dynamicscrm": dynamics,
		"salesforce":  {"Account", "Name", "Contact", "FirstName", "LastName", "Email", "Account", "External_Id__c"},
		"hubspot":     {"companies", "name", "contacts", "firstname", "lastname", "email", "company", "external_id"},
		"zoho":        {"Accounts", "Account_Name", "Contacts", "First_Name", "Last_Name", "Email", "Account_Name", "External_Id"},
	}
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: CRMBULK_DSN=... migrate FILE.db")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := migrate(ctx, os.Getenv("CRMBULK_DSN"), os.Args[1], os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "migrate:", err)
		os.Exit(1)
	}
}

func migrate(ctx context.Context, dsn, file string, out io.Writer) error {
	// ATTACH would create a file that is missing.
	if _, err := os.Stat(file); err != nil {
		return err
	}
	cfg, err := driver.ParseDSN(dsn)
	if err != nil {
		return err
	}
	cfg.AllowLocalFiles = true
	connector, err := driver.NewConnector(cfg)
	if err != nil {
		return err
	}
	db := sqlx.NewDb(sql.OpenDB(connector), "crmbulk")
	defer db.Close()

	var pairs []string
	for i, name := range names[strings.ToLower(cfg.Provider)] {
		pairs = append(pairs, blanks[i], name)
	}
	fill := strings.NewReplacer(pairs...).Replace

	if _, err := db.ExecContext(ctx, "ATTACH ? AS old", file); err != nil {
		return err
	}
	// In one load, a rejected company costs only its own people, and a dry run finds their parents.
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, statement := range []string{companies, people} {
		if _, err := tx.ExecContext(ctx, fill(statement)); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	var counts []struct {
		What            string
		Expected, Found int
	}
	if err := db.SelectContext(ctx, &counts, fill(check)); err != nil {
		return err
	}
	for _, c := range counts {
		fmt.Fprintf(out, "%s: %d of %d\n", c.What, c.Found, c.Expected)
		if c.Found != c.Expected {
			err = errors.New("the CRM does not hold all that the file does")
		}
	}
	return err
}
