package importer_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestEveryFormatGivesTheSameRecords(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"accounts.csv", "accounts.xlsx", "accounts.jsonl"} {
		for _, piped := range []bool{false, true} {
			d, path := newDesk(t, "dynamics365"), absolute(t, "testdata/"+name)
			if piped {
				content, err := os.ReadFile(path)
				require.NoError(t, err)
				d.stdin, path = string(content), "-"
			}
			got, _ := d.load(0, path, "account")
			assert.Equal(t, counts{Written: 3}, got)
			assert.ElementsMatch(t, []string{
				`044|Café Lumière|1234567.5|2026-03-25T00:00:00Z|true|Said "hi", twice`,
				"A-2|Müller & Söhne|980.25|2026-01-04T00:00:00Z|false|",
				"A-3|Rushmere Timber|12000|2025-12-31T00:00:00Z|true|Third",
			}, d.values("account", "accountnumber", "name", "revenue", "lastonholdtime", "donotemail", "description"), name)
		}
	}
}

func TestTheExampleLoadsIntoAnEmulatorEachTime(t *testing.T) {
	d := dynamics(t)
	for range 2 {
		got, _ := d.load(0, "--emulator", "dynamics365", absolute(t, "../../../../examples/accounts.csv"), "account", "--strict")
		assert.Equal(t, counts{Written: 36}, got)
	}
	left, err := os.ReadDir(d.folder)
	require.NoError(t, err)
	assert.Empty(t, left, "no journal and no rejects")
}

func TestSP500(t *testing.T) {
	if os.Getenv("CRMBULK_SHARED") == "" {
		t.Skip("CRMBULK_SHARED does not name the folder with data/sp500.csv")
	}
	d := dynamics(t)
	for range 2 {
		got, said := d.load(3, absolute(t, filepath.Join(os.Getenv("CRMBULK_SHARED"), "data/sp500.csv")), "account", "--key", "accountnumber",
			"--map", "Symbol=accountnumber", "--map", "Security=name", "--map", "GICS Sub-Industry=address1_county")
		assert.Equal(t, counts{Written: 499, Rejected: 4}, got)
		assert.Contains(t, said, `Skipping "GICS Sector", "Headquarters Location", "Date added", "CIK", "Founded"`)
		assert.Regexp(t, `4 rejected, on lines \d+, \d+, \d+, \d+\n +line \d+: address1_county: .* holds 50`, said)
		assert.Equal(t, 499, d.org.Count("account"))
	}
	assert.Equal(t, d.read("sp500.rejects.csv"), d.read("sp500.rejects-2.csv"))
}

func TestHeaders(t *testing.T) {
	d := dynamics(t)
	parent := d.seed(emulator.Record{"name": "Parent", "accountnumber": "P-1"})[0]
	d.write("a.csv", "Customers", "", " ACCOUNT NAME *;Account_Number;parentaccountid.accountnumber;Shoe size;Town;Fax", "Acme;1;P-1;44;Oslo;555")
	flags := []string{"a.csv", "account", "--map", "town=Address 1: City", "--map", "Fax="}
	assert.Contains(t, d.refused(1, append(flags, "--strict")...), `"Shoe size"`)
	_, said := d.load(0, flags...)
	assert.Contains(t, said, `Skipping "Shoe size":`)
	assert.Equal(t, "Acme|1|"+parent+"|Oslo|", d.values("account", "name", "accountnumber", "parentaccountid", "address1_city", "fax")[1])

	for header, want := range map[string]string{
		"naem,revenue":                      `did you mean "name"?`,
		"name,Annual Revenoo":               `did you mean "revenue"?`,
		"name,parentacountid.accountnumber": `did you mean "parentaccountid.accountnumber"?`,
		"name,parentaccountid.acountnumber": `did you mean "accountnumber"?`,
		"name,NAME":                         "both mean the column name",
		"name,createdon":                    "--map 'createdon=' skips it",
		"Acme,Oslo":                         "none of the headers",
	} {
		d.write("b.csv", header, "1,2")
		assert.Contains(t, d.refused(1, "b.csv", "account"), want)
	}
}

func TestAmbiguousColumnsStopBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		column string
		cells  []string
		// If cure is given, the import stops and names its flag.
		cure []string
		want []string
	}{
		{"birthdate", []string{"03/04/2026", "13/04/2026"}, nil, []string{"2026-04-03", "2026-04-13"}},
		{"birthdate", []string{"03/04/2026", "04/13/2026"}, nil, []string{"2026-03-04", "2026-04-13"}},
		{"birthdate", []string{"01/01/2026", "2 Mar 2026"}, nil, []string{"2026-01-01", "2026-03-02"}},
		{"birthdate", []string{"2026-12-31", "03/04/2026"}, []string{"--date-order", "mdy"}, []string{"2026-12-31", "2026-03-04"}},
		{"creditlimit", []string{"1,230", "12,5"}, nil, []string{"1.23", "12.5"}},
		{"creditlimit", []string{"1.234", "1.234.567"}, nil, []string{"1234", "1234567"}},
		{"creditlimit", []string{"1,234", "12.5"}, nil, []string{"1234", "12.5"}},
		{"creditlimit", []string{"7", "1,234"}, []string{"--decimal-mark", "point"}, []string{"7", "1234"}},
		{"creditlimit", []string{"7", "12.000"}, []string{"--decimal-mark", "comma"}, []string{"7", "12000"}},
		{"department", []string{"Null", "NULL"}, []string{"--null", "NULL"}, []string{"Null", ""}},
		{"department", []string{"044", "NULL"}, []string{"--null", ""}, []string{"044", "NULL"}},
	} {
		d := newDesk(t, "dynamics365")
		d.write("a.csv", "lastname;"+c.column, "A;"+c.cells[0], "B;"+c.cells[1])
		if c.cure != nil {
			assert.Regexp(t, `on line 3.*`+c.cure[0], d.refused(1, "a.csv", "contact"))
		}
		d.load(0, append(c.cure, "a.csv", "contact")...)
		assert.ElementsMatch(t, []string{"A|" + c.want[0], "B|" + c.want[1]}, d.values("contact", "lastname", c.column))
	}
}

func TestFaultsLateInAFileStopItsFirstRows(t *testing.T) {
	d := dynamics(t)
	good := "lastname,birthdate\n" + strings.Repeat("A,13/04/2026\n", 3000)
	d.write("a.csv", good+"Caf\xe9,")
	assert.Regexp(t, "line 3002 .*--encoding", d.refused(1, "a.csv", "contact"))
	d.write("a.csv", good+"B,04/13/2026")
	assert.Regexp(t, "line 2.*line 3002.*--date-order", d.refused(1, "a.csv", "contact"))
}

func TestDatesKeepTheirDayAndABadOneCostsOnlyItsRow(t *testing.T) {
	d := dynamics(t)
	d.settings = "Time Zone=Asia/Tokyo;"
	d.write("a.csv", "\ufeff\"lastname\",birthdate", "A,2022-03-25T09:00:00", "B,2026-02-30", "C,2022-03-25T00:30:00")
	got, _ := d.load(3, "a.csv", "contact", "--results", "r.csv")
	assert.Equal(t, counts{Written: 2, Rejected: 1}, got)
	r := d.readCSV("r.csv")
	assert.Equal(t, []string{"lastname", "birthdate", "crmbulk_line", "crmbulk_status", "crmbulk_id", "crmbulk_error", "crmbulk_load"}, r[0])
	assert.Equal(t, []string{"B", "2026-02-30", "3", "rejected", ""}, r[2][:5])
	assert.ElementsMatch(t, []string{"A|2022-03-25|" + r[1][4], "C|2022-03-25|" + r[3][4]}, d.values("contact", "lastname", "birthdate", "contactid"))
}

func TestBlankCellsAndDeletes(t *testing.T) {
	onEveryProvider(t, func(d *desk) {
		d.seed(emulator.Record{d.key: "044", d.name: "Old", d.description: "Kept"}, emulator.Record{d.key: "44", d.name: "Other"})
		d.write("a.csv", strings.Join([]string{d.key, d.name, d.revenue, d.description}, ","), "044,New,115056052,")
		d.load(0, "a.csv", d.table, "--op", "update")
		assert.Equal(d, []string{"New|115056052|Kept", "Other||"}, d.values(d.table, d.name, d.revenue, d.description))
		d.load(0, "a.csv", d.table, "--key", d.key, "--blank", "clear")
		assert.Equal(d, []string{"New|", "Other|"}, d.values(d.table, d.name, d.description))
		d.load(0, "a.csv", d.table, "--op", "delete")
		assert.Equal(d, []string{"Other"}, d.values(d.table, d.name))
	})
}

func TestRejectsImportAsTheyAreOnceCorrected(t *testing.T) {
	d := dynamics(t)
	const formula = `=HYPERLINK("x")`
	d.write("a.csv", "Who;birthdate;creditlimit;gendercode;department",
		"A;13/04/2026;12,5;Male;", formula+";03/04/2026;1.234;Mael;'t \x1b[31mZand", "@B;;1,230;Mael;\" x \"", "C;1;2")
	got, said := d.load(3, "a.csv", "contact", "--map", "Who=lastname")
	assert.Equal(t, counts{Written: 1, Rejected: 3}, got)
	assert.Contains(t, said, "2 rejected, on lines 3, 4\n")
	assert.Contains(t, said, "1 rejected, on line 5\n    the row has 3 cells and the header 5")
	rejects := d.read("a.rejects.csv")
	assert.NotRegexp(t, `(?m)(^|;)"?[=@]`, rejects)

	d.write("a.rejects.csv", strings.ReplaceAll(rejects, ";Mael;", ";Male;"))
	got, _ = d.load(3, "a.rejects.csv", "contact", "--map", "Who=lastname", "--strict")
	assert.Equal(t, counts{Written: 2, Rejected: 1}, got)
	assert.ElementsMatch(t, []string{"A|2026-04-13|12.5|", formula + "|2026-04-03|1234|'t \x1b[31mZand", "@B||1.23| x "},
		d.values("contact", "lastname", "birthdate", "creditlimit", "department"))
	assert.Equal(t, 1, strings.Count(d.read("a.rejects-2.csv"), "crmbulk_error"))
}

func TestJSONRejectsKeepTheirNulls(t *testing.T) {
	d := dynamics(t)
	d.seed(emulator.Record{"accountnumber": "1", "name": "Old", "fax": "555", "sic": "7"})
	d.write("a.jsonl", `{"accountnumber":"1","name":"NULL","fax":null,"revenue":"lots"}`, `{"accountnumber":"2","sic":"8"}`)
	d.load(3, "a.jsonl", "account", "--key", "accountnumber")
	d.write("a.rejects.jsonl", strings.Replace(d.read("a.rejects.jsonl"), `"lots"`, "1.25", 1))
	d.load(0, "a.rejects.jsonl", "account", "--key", "accountnumber")
	assert.Equal(t, "NULL||7|1.25", d.values("account", "name", "fax", "sic", "revenue")[0])
}

func TestRowsThatAreNoRecords(t *testing.T) {
	d := dynamics(t)
	d.write("a.csv", "name,revenue,Remark", "Total,1,", ",,see below", "Bolt,2,", "Total,3,")
	got, said := d.load(3, "a.csv", "account")
	assert.Equal(t, counts{Written: 2, Rejected: 2}, got)
	assert.Regexp(t, `line 3\n.*no value in any column(?s:.*)line 5\n.*totals`, said)
	assert.Contains(t, d.run(0, "loads").stdout.String(), "2 written, 2 rejected")
	assert.Regexp(t, `3 +rejected +BAD_ROW *\n5 +rejected +DOUBTFUL`, d.run(0, "loads", "show", "1").stdout.String())

	d.write("b.csv", "name,revenue")
	got, said = d.load(0, "b.csv", "account")
	assert.Zero(t, got)
	assert.Contains(t, said, "only a header")
	assert.Contains(t, d.refused(1, "b.csv", "account", "--strict"), "only a header")
}

func TestAReportsTotalsAndNotesAreNoRecords(t *testing.T) {
	d := dynamics(t)
	d.write("a.csv", "name;revenue", "A;1.000,5", "B;2", "Subtotal;1.002,5", "C;4", "Total;9", "D;5", "Subtotal;18", "E;1", ";1.021,5", "", "Confidential;", "By Pat;")
	got, _ := d.load(3, "a.csv", "account")
	assert.Equal(t, counts{Written: 6, Rejected: 5}, got)
	assert.ElementsMatch(t, []string{"A", "B", "C", "Total", "D", "E"}, d.values("account", "name"))

	got, _ = d.load(3, "a.rejects.csv", "account")
	assert.Equal(t, counts{Rejected: 5}, got, "until the user says otherwise")
	d.write("a.rejects.csv", regexp.MustCompile(`(Confidential.*)".*"`).ReplaceAllString(d.read("a.rejects.csv"), "$1"))
	got, _ = d.load(3, "a.rejects.csv", "account")
	assert.Equal(t, counts{Written: 1, Rejected: 4}, got)
}

func TestCodesThatASpreadsheetHasRounded(t *testing.T) {
	d := dynamics(t)
	d.write("a.csv", "name,telephone1,revenue", "A,4.93012E+12,", "B,1E5,1.5E+10")
	_, said := d.load(3, "a.csv", "account")
	assert.Regexp(t, `line 2\n.*telephone1: .*rounded`, said)
	d.load(3, "a.rejects.csv", "account")
	d.write("a.rejects.csv", strings.Replace(d.read("a.rejects.csv"), "4.93012E+12", "4930123456789", 1))
	d.load(0, "a.rejects.csv", "account")
	assert.Equal(t, []string{"1E5|15000000000", "4930123456789|"}, d.values("account", "telephone1", "revenue"))
}

func TestDryRun(t *testing.T) {
	d := dynamics(t)
	d.seed(emulator.Record{"accountnumber": "1", "name": "Old"})
	d.write("a.csv", "accountnumber,name,parentaccountid.accountnumber", "1,New,", "2,Child,1", "3,Orphan,9")
	_, said := d.load(3, "a.csv", "account", "--key", "accountnumber", "--dry-run", "--undo", "u.sql")
	assert.Contains(t, said, "1 created, 1 updated, 1 rejected")
	assert.Zero(t, d.org.Counters().Writes)
	assert.NoFileExists(t, filepath.Join(d.folder, "u.sql"))
}

func TestOutcomesOfManyRowsLandOnTheirOwnLines(t *testing.T) {
	d := dynamics(t)
	d.settings = "Max Errors=-1;"
	rows := []string{"name,revenue"}
	for i := range 5000 {
		rows = append(rows, []string{"Good,1", "Short", "Bad,\x1b[2J" + strings.Repeat("x", i%7)}[min(i%10, 2)])
	}
	d.write("a.csv", rows...)
	got, said := d.load(3, "a.csv", "account", "--results", "r.csv")
	assert.Equal(t, counts{Written: 500, Rejected: 4500}, got)
	assert.NotContains(t, said, "\x1b")
	for _, r := range d.readCSV("r.csv")[1:] {
		want := map[string]string{"Good": "written .+ $", "Short": "rejected  the row has 1 cells", "Bad": "rejected  revenue: .*2J" + r[1][min(4, len(r[1])):] + `"`}[r[0]]
		require.Regexp(t, want, strings.Join(r[3:6], " "))
	}
	assert.Len(t, d.readCSV("a.rejects.csv"), 4501)
}

func TestUsage(t *testing.T) {
	d := dynamics(t)
	d.write("a.csv", "name", "Acme")
	for flags, want := range map[string]string{
		"--op merge":                   "--op is",
		"--op insert --key name":       "--key",
		"--op delete --undo u.sql":     "--undo cannot",
		"--map name":                   "Header=column",
		"--blank drop":                 "keep or clear",
		"--rejects ./a.csv":            "same file",
		"--results r.csv --undo r.csv": "same file",
		"--emulator siebel":            "dynamics365",
		"extra":                        "not expected",
	} {
		assert.Contains(t, d.refused(2, append([]string{"a.csv", "account"}, strings.Fields(flags)...)...), want)
	}
	assert.Contains(t, d.refused(1, "a.csv", "account", "--results", "no/such/folder"), "--results")
	assert.Contains(t, d.refused(1, "a.csv", "acount"), `"account"`)
}
