package driver_test

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// BenchmarkRow compares the ways to hand over a row of 20 columns. It is a dry
// run, so the figures leave out encoding and HTTP.
func BenchmarkRow(b *testing.B) {
	emu, err := emulator.New(emulator.Config{Provider: "dynamics365"})
	require.NoError(b, err)
	defer emu.Close()
	wide := emulator.Table{Name: "new_wide"}
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprint("new_c", i))
		wide.Columns = append(wide.Columns, emulator.Column{Name: names[i], Type: emulator.Text, Length: 100})
	}
	require.NoError(b, emu.AddTable(wide))
	cfg, err := driver.ParseDSN(emu.DSN() + "Dry Run=true")
	require.NoError(b, err)
	cfg.Transport = emu.Transport()
	connector, err := driver.NewConnector(cfg)
	require.NoError(b, err)
	db := sql.OpenDB(connector)
	defer db.Close()

	insert := "INSERT INTO new_wide (" + strings.Join(names, ", ") + ") VALUES "
	withParams := insert + "(?" + strings.Repeat(", ?", 19) + ")"
	args := slices.Repeat([]any{"some usual text"}, 20)
	var literals [64]string
	for i := range literals {
		literals[i] = fmt.Sprintf("%s('row %d'%s)", insert, i, strings.Repeat(", 'some usual text'", 19))
	}
	run := func(name string, exec func(tx *sql.Tx, stmt *sql.Stmt, i int) (sql.Result, error)) {
		b.Run(name, func(b *testing.B) {
			tx, err := db.Begin()
			require.NoError(b, err)
			stmt, err := tx.Prepare(withParams)
			require.NoError(b, err)
			b.ReportAllocs()
			b.ResetTimer()
			for i := range b.N {
				if _, err := exec(tx, stmt, i); err != nil {
					b.Fatal(err)
				}
			}
			require.NoError(b, tx.Commit())
		})
	}
	run("prepared", func(_ *sql.Tx, stmt *sql.Stmt, _ int) (sql.Result, error) { return stmt.Exec(args...) })
	run("parameters", func(tx *sql.Tx, _ *sql.Stmt, _ int) (sql.Result, error) { return tx.Exec(withParams, args...) })
	run("literals", func(tx *sql.Tx, _ *sql.Stmt, i int) (sql.Result, error) { return tx.Exec(literals[i%len(literals)]) })
}
