package conformance

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// The files in testdata/format1 stand for those that users keep, so never write
// them again. Each has the parent "p", its child "c", a deleted child "gone", and
// a column of its own on the typed table, whose record "t" has the value "kept".
func TestDataFilesOfFormat1Open(t *testing.T) {
	own := values{"Dynamics365": "acme_own", "DynamicsCRM": "acme_own", "Salesforce": "Own__c", "HubSpot": "own", "Zoho": "Own"}
	for _, c := range []crm{dynamics365, dynamicsCRM, salesforce, hubspot, zoho} {
		t.Run(c.provider, func(t *testing.T) {
			onEmulator(t, c, emulator.Config{DataFile: unpack(t, "testdata/format1/"+c.provider+".db.gz")}, "", func(o *org) {
				parent := o.query(c.parent.sql("SELECT {id}, {name}, {note} FROM {table} WHERE {key} = ?"), "P")
				require.Len(o, parent, 1)
				id := parent[0][0]
				require.Equal(o, []string{"Parent", prose}, parent[0][1:])
				require.Equal(o, [][]string{{"c", id}}, o.query(c.child.sql("SELECT {key}, "+c.linkColumn()+" FROM {table} WHERE {key} IN (?, ?)"), "c", "gone"))
				require.Equal(o, [][]string{{"kept"}}, o.query(c.typed.sql("SELECT "+own[c.provider]+" FROM {table} WHERE {key} = ?"), "t"))

				outcomes, err := o.try(c.parent.sql(insert), row{"p", "Twin", nil}, row{"q", "New", nil})
				require.Equal(o, "rejected written", statuses(outcomes), err)
				require.NotEqual(o, id, outcomes[1].ID)
				require.Equal(o, 2, o.emu.Count(c.parent.table))
			})
		})
	}
}

func unpack(t *testing.T, name string) (path string) {
	file, err := os.Open(name)
	require.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(t, err)
	content, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	path = filepath.Join(t.TempDir(), "org.db")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
