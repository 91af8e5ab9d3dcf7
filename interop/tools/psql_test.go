package tools

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func loadWithPsql(o *org, accounts []Account) error {
	_, err := o.run(o.save(accounts), "sh", "-c", `
psql -c "\copy account (accountnumber, name, revenue, lastonholdtime) FROM accounts.csv CSV HEADER"
`)
	return err
}

func TestPsqlCopiesTheSP500(t *testing.T) {
	shared := os.Getenv("CRMBULK_SHARED")
	if shared == "" {
		t.Skip("set CRMBULK_SHARED to the folder that holds data/sp500.csv")
	}
	dir := filepath.Join(shared, "data")
	text, err := os.ReadFile(filepath.Join(dir, "sp500.csv"))
	require.NoError(t, err)
	want, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	require.NoError(t, err)
	want = want[1:]
	require.Len(t, want, 503)

	o := newOrg(t)
	require.NoError(t, o.AddColumn("account", emulator.Column{Name: "new_added", Type: emulator.Date}))
	require.NoError(t, o.AddColumn("account", emulator.Column{Name: "new_cik", Type: emulator.Integer}))
	const columns = "accountnumber, name, address1_line1, address1_line2, address1_city, new_added, new_cik, description"
	printed, err := o.run(dir, "psql", "-c", `\copy account (`+columns+`) FROM sp500.csv CSV HEADER`)
	require.NoError(t, err)
	assert.Equal(t, "COPY 503\n", printed)
	for _, row := range want {
		record := o.Find("account", "accountnumber", row[0])
		require.Len(t, record, 1)
		for i, column := range strings.Split(columns, ", ") {
			require.Equal(t, row[i], record[0][column])
		}
	}

	printed, err = o.run(dir, "psql", "--csv", "--tuples-only", "-c", "SELECT "+columns+" FROM account")
	require.NoError(t, err)
	got, err := csv.NewReader(strings.NewReader(printed)).ReadAll()
	require.NoError(t, err)
	assert.ElementsMatch(t, want, got)
}
