package conformance

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSP500TwiceLeavesEveryCharacter(t *testing.T) {
	shared := os.Getenv("CRMBULK_SHARED")
	if shared == "" {
		t.Skip("set CRMBULK_SHARED to the folder that holds data/sp500.csv")
	}
	file, err := os.Open(filepath.Join(shared, "data", "sp500.csv"))
	require.NoError(t, err)
	defer file.Close()
	lines, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	var rows []row
	var want [][]string
	for _, line := range lines[1:] {
		symbol, name, about := line[0], line[1], line[3]+"; "+line[4]+"; "+line[7]
		rows, want = append(rows, row{symbol, name, about}), append(want, []string{symbol, name, about})
	}
	require.Len(t, rows, 503)

	each(t, modelled, "", func(o *org) {
		t := o.parent
		o.load(t.sql(upsert), rows...)
		o.load(t.sql(upsert), rows...)
		var stored [][]string
		for _, r := range o.emu.Records(t.table) {
			stored = append(stored, []string{r[t.key], r[t.name], r[t.note]})
		}
		require.Equal(o, sorted(want), sorted(stored))
		require.Equal(o, sorted(want), sorted(o.query(t.sql("SELECT {key}, {name}, {note} FROM {table}"))))
	})
}

func sorted(rows [][]string) [][]string {
	return slices.SortedFunc(slices.Values(rows), slices.Compare)
}
