package main_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

func TestFilesAreAllowedUnlessTheUserSaysNo(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.run(0, "-c", "ATTACH 'a.db' AS a")
	u.settings = "Allow Local Files=false"
	_, said := u.run(1, "-c", "ATTACH 'b.db' AS b")
	assert.Contains(t, said, "Allow Local Files")
}

func TestUsageErrors(t *testing.T) {
	u := newUser(t, "dynamics365")
	for want, args := range map[string][]string{
		"unknown flag":           {"--dns", "x"},
		"unknown shorthand flag": {"-dsn=Client Secret=hunter2"},
		"table, csv and json":    {"--format", "xml", "-c", "FLUSH"},
		"not both":               {"-c", "FLUSH", "-f", "x.sql"},
		`did you mean "import"`:  {"imprt", "a.csv", "account"},
		"a connection string --": {"Provider=Zoho;Client Secret=hunter2"},
		"--emulator is one of":   {"--emulator", "sugar", "-c", "FLUSH"},
		`did you mean "status"`:  {"job", "stats"},
		"id is missing":          {"job", "abort"},
		"--external-id-field":    {"job", "create", "--action", "upsert", "--object", "Account", "--file", "a.csv"},
	} {
		_, said := u.run(2, args...)
		assert.Contains(t, said, want)
		assert.NotContains(t, said, "hunter2")
	}
}

func TestEmulatorIsNeverAFallback(t *testing.T) {
	u := newUser(t, "dynamics365")
	const insert = "INSERT INTO account (name) VALUES ('a')"
	unnamed := u.command("-c", insert)
	unnamed.Env = append(unnamed.Env, "CRMBULK_DSN=")
	_, said := u.finish(2, unnamed)
	assert.Contains(t, said, "--emulator")

	_, said = u.run(0, "--emulator", "dynamics365", "-c", insert)
	assert.Equal(t, "1 written\n", said)
	assert.Zero(t, u.org.Counters().Requests, "--emulator wins over CRMBULK_DSN")

	u.settings = "Client Secret=wrong-hunter2"
	_, said = u.run(1, "-c", insert)
	assert.NotContains(t, said, "hunter2")
}

func TestHelpVersionAndCompletion(t *testing.T) {
	u := newUser(t, "dynamics365")
	out, _ := u.run(0, "--help")
	assert.Contains(t, out, "sqlsh help settings")
	out, _ = u.run(0, "help", "settings")
	for _, setting := range driver.Settings() {
		assert.Contains(t, out, setting.Name)
	}
	out, _ = u.run(0, "--version")
	assert.Regexp(t, `^sqlsh version \S+\n$`, out)
	out, _ = u.run(0, "completion", "bash")
	assert.Contains(t, out, "complete -o default")
	out, _ = u.run(0, "__complete", "--emulator", "")
	assert.Contains(t, out, "salesforce\n")
}

func TestFormats(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.run(0, "-c", `INSERT INTO contact (lastname, birthdate, creditlimit, donotemail) VALUES
		('=1+1', '1915-12-10', 115056052.25, true), (E'株式\x1b[2J\u009b, "x"', NULL, NULL, false)`)
	const query = "SELECT lastname, birthdate, creditlimit, donotemail, -5 AS n, 1e15 AS n FROM contact ORDER BY 1"

	out, said := u.run(0, "-c", query)
	assert.Empty(t, said)
	assert.Equal(t, ` lastname               | birthdate  | creditlimit  | donotemail | n  | n
------------------------+------------+--------------+------------+----+------------------
 =1+1                   | 1915-12-10 | 115056052.25 | true       | -5 | 1000000000000000
 株式\x1b[2J\u009b, "x" |            |              | false      | -5 | 1000000000000000
(2 rows)
`, out)

	out, _ = u.run(0, "--format", "csv", "-c", query)
	assert.Equal(t, "lastname,birthdate,creditlimit,donotemail,n,n\n"+
		"'=1+1,1915-12-10,115056052.25,true,-5,1000000000000000\n"+
		"\"株式\x1b[2J\u009b, \"\"x\"\"\",,,false,-5,1000000000000000\n", out)

	out, _ = u.run(0, "--format", "json", "-c", query, "-c", "SELECT 1 WHERE 0")
	assert.Equal(t, `[
{"lastname":"=1+1","birthdate":"1915-12-10","creditlimit":115056052.25,"donotemail":true,"n":-5,"n_2":1000000000000000},
{"lastname":"株式\u001b[2J\u009b, \"x\"","birthdate":null,"creditlimit":null,"donotemail":false,"n":-5,"n_2":1000000000000000}
]
[]
`, out)

	out, _ = u.run(0, "-c", `\x`, "-c", "SELECT 1 AS a, 'x' AS long")
	assert.Equal(t, "-[ RECORD 1 ]-\na    | 1\nlong | x\n(1 row)\n", out)
}

func TestLongResultsArePrintedWhole(t *testing.T) {
	u := newUser(t, "dynamics365")
	const query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2500) SELECT i FROM n"
	out, _ := u.run(0, "-c", query)
	assert.True(t, strings.HasSuffix(out, " 2500\n(2500 rows)\n"))
	assert.Equal(t, 2500+3*2+1, strings.Count(out, "\n"), "three pages, each with a header")

	out, _ = u.run(0, "--format", "json", "-c", query)
	var rows []struct{ I int }
	require.NoError(t, json.Unmarshal([]byte(out), &rows))
	assert.Len(t, rows, 2500)
}

func TestServiceMessagesCannotSteerATerminal(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.org.Inject(emulator.Fault{Kind: emulator.Reply, Status: 400, Body: `{"error":{"code":"0x80040265","message":"no\u001b]0;title\u0007\u009b"}}`})
	_, said := u.run(3, "-c", "INSERT INTO account (name) VALUES ('a')")
	assert.Contains(t, said, "]0;title")
	assert.False(t, strings.ContainsAny(said, "\x1b\a\u009b"), said)
}

func TestBackslashCommands(t *testing.T) {
	u := newUser(t, "dynamics365")
	out, _ := u.run(0, "-c", `\dt cont`, "-c", `\d account`)
	assert.Regexp(t, `contact +\| Contact`, out)
	assert.NotContains(t, out, "opportunity")
	assert.Regexp(t, `accountid .*primary key`, out)
	assert.Regexp(t, `accountnumber .*text\(20\) .*unique key`, out)
	assert.Regexp(t, `createdon .*read-only`, out)
	assert.Regexp(t, `statecode .*0=Active, 1=Inactive`, out)

	u.write("my firms.csv", "Code;Name;Sales", "044;Acme;10.5", "7;Bolt;")
	u.write("load.sql", "INSERT INTO account (accountnumber, name, revenue) SELECT code, name, sales FROM firms;")
	u.stdin = strings.Join([]string{`\stage 'my firms.csv' firms`, `\timing`, `\i load.sql`, `\format csv`,
		`\o out.csv`, "SELECT accountnumber, revenue FROM account ORDER BY name;", `\o`, `\dt firms`, `\d firms`, `\q`, "nonsense;"}, "\n")
	out, said := u.run(0)
	assert.Equal(t, "accountnumber,revenue\n044,10.5\n7,\n", u.read("out.csv"))
	assert.Contains(t, out, "firms,")
	assert.Contains(t, out, "Sales,")
	assert.Regexp(t, `2 written\nTime: `, said)

	u.write("ragged.csv", "a,b", "1,2", "1,2,3")
	u.write("self.sql", `\i self.sql`)
	for command, want := range map[string]string{
		`\timng`: `did you mean "\timing"`, `\i`: `usage: \i FILE`, `\d acount`: `did you mean "account"`,
		`\stage ragged.csv r`: "line 3", `\i self.sql`: "include itself",
	} {
		_, said := u.run(1, "-c", command)
		assert.Contains(t, said, want)
	}
}
