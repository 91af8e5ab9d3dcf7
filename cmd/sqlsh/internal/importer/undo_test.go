package importer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func (d *desk) header() string {
	return strings.Join([]string{d.key, d.name, d.revenue, d.description}, ",")
}

func (d *desk) state() []string { return d.values(d.table, d.key, d.name, d.revenue, d.description) }

func TestUndoLeavesTheDataAsItWas(t *testing.T) {
	onEveryProvider(t, func(d *desk) {
		d.seed(emulator.Record{d.key: "1", d.name: "O'Rourke", d.revenue: "1234", d.description: "a;\n\\dt -- \"b\"\r\nDELETE c"},
			emulator.Record{d.key: "2", d.name: "Bare"}, emulator.Record{d.key: "3", d.name: "Untouched"})
		before := d.state()
		d.write("a.csv", d.header(), "1,First,1,NULL", "2,Filled,2,text", "4,Made,,", "1,Second,3,", "4,Made twice,4,", "5,Bad,lots,")
		flags := []string{"a.csv", d.table, "--key", d.key, "--null", "NULL", "--undo", "u.sql"}
		d.load(3, flags...)
		assert.Equal(d, []string{"1|Second|3|", "2|Filled|2|text", "3|Untouched||", "4|Made twice|4|"}, d.state())

		assert.Contains(d, d.refused(1, flags...), "u.sql exists")
		d.run(0, "-f", "u.sql")
		assert.Equal(d, before, d.state())
	})
}

func TestAnOldValueThatIsRefusedCostsNoOtherColumn(t *testing.T) {
	onEveryProvider(t, func(d *desk) {
		d.seed(emulator.Record{d.key: "1", d.name: "Old", d.description: strings.Repeat("o", 70_000)})
		d.write("a.csv", d.header(), "1,New,5,short")
		d.load(0, "a.csv", d.table, "--key", d.key, "--undo", "u.sql")
		assert.Contains(d, d.run(3, "-f", "u.sql").stderr.String(), "TOO_LONG")
		assert.Equal(d, []string{"1|Old||short"}, d.state())
	})
}

func TestUndoCoversAnInsertAndItsRejects(t *testing.T) {
	d := dynamics(t)
	d.write("a.csv", "name,revenue", "Good,1", "Bad,lots")
	d.load(3, "a.csv", "account", "--undo", "u.sql")
	d.write("a.rejects.csv", strings.Replace(d.read("a.rejects.csv"), "Bad,lots", "Bad,2", 1))
	d.load(0, "a.rejects.csv", "account", "--undo", "u.sql")
	d.run(0, "-f", "u.sql")
	assert.Zero(t, d.org.Count("account"))
}

func TestUndoRestoresLookups(t *testing.T) {
	d := dynamics(t)
	parents := d.seed(emulator.Record{"accountnumber": "1"}, emulator.Record{"accountnumber": "2"})
	_, err := d.org.Seed("contact", emulator.Record{"new_externalid": "a", "parentcustomerid": parents[0]}, emulator.Record{"new_externalid": "b"})
	require.NoError(t, err)
	d.write("a.csv", "new_externalid,parentcustomerid.accountnumber", "a,2", "b,2")
	d.load(0, "a.csv", "contact", "--op", "update", "--undo", "u.sql")
	assert.Equal(t, []string{parents[1], parents[1]}, d.values("contact", "parentcustomerid"))
	d.run(0, "-f", "u.sql")
	assert.Equal(t, []string{parents[0], ""}, d.values("contact", "parentcustomerid"))
}

func TestOldValuesAreOnDiskBeforeTheirRecordChanges(t *testing.T) {
	d := dynamics(t)
	d.seed(emulator.Record{d.key: "1", d.name: "Old"})
	d.write("a.csv", d.header(), "1,New,,")
	gate := d.org.HoldWrites()
	p := d.command("import", "a.csv", d.table, "--key", d.key, "--undo", "u.sql")
	require.NoError(t, p.Start())
	require.NoError(t, gate.Wait(t.Context(), 1))
	d.write("copy.sql", d.read("u.sql"))
	gate.Open()
	require.NoError(t, p.Wait())
	assert.Equal(t, []string{"1|New||"}, d.state())
	d.run(0, "-f", "copy.sql")
	assert.Equal(t, []string{"1|Old||"}, d.state())
}

func TestUndoSurvivesKills(t *testing.T) {
	onEveryProvider(t, func(d *desk) {
		d.settings = "Batch Chunk Size=10;Thread Count=3;Loader Batch Size=40;"
		var old []emulator.Record
		rows := []string{d.header()}
		for i := range 120 {
			rows = append(rows, fmt.Sprintf("k%d,New %d,%d,x", i, i, i))
			if i%2 == 0 {
				// Long enough for the script to outgrow its room.
				old = append(old, emulator.Record{d.key: fmt.Sprint("k", i), d.name: fmt.Sprint("Old ", i), d.description: strings.Repeat("o", 1500)})
			}
		}
		d.seed(old...)
		before := d.state()
		d.write("a.csv", rows...)
		d.killUntilDone("a.csv", d.table, "--key", d.key, "--undo", "u.sql")
		assert.Equal(d, 120, d.org.Count(d.table))
		d.run(0, "-f", "u.sql")
		require.Equal(d, len(before), d.org.Count(d.table))
		assert.Equal(d, before, d.state())
	})
}
