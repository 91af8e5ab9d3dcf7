package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

// onDataverse runs a test online and on-premises, by every method.
func onDataverse(t *testing.T, test func(*org)) {
	for _, c := range []crm{dynamics365, dynamicsCRM} {
		for _, method := range c.bulkMethods() {
			t.Run(c.provider+"/"+string(method), func(t *testing.T) { onEmulator(t, c, instant, "Bulk Method="+string(method), test) })
		}
	}
}

func (o *org) state(t table, key string) string {
	o.Helper()
	r := o.only(t, key)
	return r["statecode"] + "/" + r["statuscode"]
}

func TestDataverseState(t *testing.T) {
	onDataverse(t, func(o *org) {
		o.load("INSERT INTO contact (new_externalid, lastname, statecode) VALUES (?, 'Lee', ?)", row{"a", "Inactive"}, row{"b", 0})
		require.Equal(o, []string{"1/2", "0/1"}, []string{o.state(o.child, "a"), o.state(o.child, "b")})
		o.load("UPSERT INTO contact (new_externalid, lastname, statuscode) VALUES (?, 'Lee', ?)", row{"a", "Active"}, row{"b", 2}, row{"c", "inactive"})
		require.Equal(o, []string{"0/1", "1/2", "1/2"}, []string{o.state(o.child, "a"), o.state(o.child, "b"), o.state(o.child, "c")})
		_, err := o.db.Exec("INSERT INTO contact (lastname, statecode, statuscode) VALUES ('Torn', 0, 2)")
		require.ErrorContains(o, err, "statuscode")
		require.Equal(o, 3, o.emu.Count("contact"))
	})
}

func TestDataverseWonAndLost(t *testing.T) {
	onDataverse(t, func(o *org) {
		t := table{table: "opportunity", key: "new_externalid"}
		set := func(a, b, c string, want ...string) {
			o.Helper()
			o.load("UPSERT INTO opportunity (new_externalid, name, statuscode) VALUES (?, 'Deal', ?)", row{"a", a}, row{"b", b}, row{"c", c})
			require.Equal(o, want, []string{o.state(t, "a"), o.state(t, "b"), o.state(t, "c")})
		}
		set("Won", "Out-Sold", "On Hold", "1/3", "2/5", "0/2")
		set("Won", "Out-Sold", "On Hold", "1/3", "2/5", "0/2")
		set("Canceled", "In Progress", "Won", "2/4", "0/1", "1/3")
	})
}

func TestDataverseClosingKeepsRevenueAndDate(t *testing.T) {
	onDataverse(t, func(o *org) {
		o.exec("INSERT INTO opportunity (new_externalid, actualvalue, actualclosedate) VALUES ('a', 12.5, '2020-05-06')")
		for _, step := range [][3]string{
			{"statuscode = 'Won'", "12.5", "2020-05-06"},
			{"statuscode = 'Out-Sold', actualvalue = 7", "7", "2020-05-06"},
			{"statuscode = 'Canceled', actualvalue = NULL", "", "2020-05-06"},
		} {
			o.exec("UPDATE opportunity SET " + step[0] + " WHERE new_externalid = 'a'")
			deal := o.only(table{table: "opportunity", key: "new_externalid"}, "a")
			require.Equal(o, step[1:], []string{deal["actualvalue"], deal["actualclosedate"]}, step[0])
		}
	})
}

func TestDataverseCreationDate(t *testing.T) {
	onDataverse(t, func(o *org) {
		_, err := o.db.Prepare("INSERT INTO account (name, createdon) VALUES (?, ?)")
		require.ErrorContains(o, err, "overriddencreatedon")
		const migrate = "UPSERT INTO account (new_externalid, name, overriddencreatedon) KEY (new_externalid) VALUES ('a', ?, ?)"
		o.exec(migrate, "First", "1999-05-06T07:08:09Z")
		o.exec(migrate, "Second", "1998-01-01T00:00:00Z")
		require.Subset(o, o.only(o.parent, "a"), emulator.Record{"name": "Second", "createdon": "1999-05-06T07:08:09Z"})
	})
}

func TestDataverseClearsACustomLookup(t *testing.T) {
	onDataverse(t, func(o *org) {
		o.exec("INSERT INTO new_region (new_externalid, new_name) VALUES ('n', 'North')")
		o.exec("INSERT INTO new_sample (new_externalid, new_regionid.new_externalid) VALUES ('s', 'n')")
		require.Contains(o, o.only(o.typed, "s"), "new_regionid")
		o.exec("UPDATE new_sample SET new_regionid = NULL WHERE new_externalid = 's'")
		require.NotContains(o, o.only(o.typed, "s"), "new_regionid")
	})
}

func TestDataverseDryRunAgreesOnRequiredColumns(t *testing.T) {
	onEmulator(t, dynamics365, instant, "", func(o *org) {
		require.NoError(o, o.emu.AddColumn("contact", emulator.Column{Name: "acme_code", Type: emulator.Text, Required: true}))
		for _, settings := range []string{"Dry Run=true", ""} {
			o.connect(settings)
			// The id, the owner and the state are System Required too, and lastname is Business Required.
			o.exec("INSERT INTO contact (acme_code) VALUES ('c')")
			outcomes, err := o.try("INSERT INTO contact (lastname) VALUES (?)", row{"Lee"})
			require.ErrorContains(o, err, "acme_code", settings)
			require.Equal(o, settings != "", outcomes[0].Code == connectors.CodeRequired)
		}
		require.Equal(o, 1, o.emu.Count("contact"))
	})
}
