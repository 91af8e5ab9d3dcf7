package main_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var tooLong = "'" + strings.Repeat("x", 200) + "'"

func TestConsecutiveWritesAreOneLoad(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.stdin = inserts(1000) + "SELECT count(*) AS n FROM account;\nDELETE FROM account WHERE accountnumber = 'N0'"
	out, said := u.run(0, "--format", "csv")
	assert.Equal(t, "n\n1000\n", out)
	assert.Equal(t, "1000 written\n1 written\n", said)
	assert.Equal(t, 999, u.org.Count("account"))
	assert.Less(t, u.org.Counters().Writes, 100)
}

func TestARejectedRowOfAComputedUpdateNamesItsRecord(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.run(0, "-c", "INSERT INTO account (name) VALUES ('a')")
	_, said := u.run(3, "-c", "UPDATE account SET name = name || "+tooLong)
	assert.Contains(t, said, `rejected (accountid = "`+u.org.Records("account")[0]["accountid"]+`")`)
}

func TestRejectedRowsAreReportedByLine(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.write("s.sql",
		"-- a comment",
		"INSERT INTO account (name) VALUES ("+tooLong+");",
		"INSERT INTO account (name) VALUES",
		"  ('a\n'),",
		"  ("+tooLong+");",
		"INSERT INTO account (name) VALUES ('b'), ("+tooLong+"); INSERT INTO account (name) VALUES ("+tooLong+");",
		"BEGIN;",
		"UPDATE account SET name = 'c' WHERE accountnumber = 'none';",
		"FLUSH;",
		"INSERT INTO account (name) VALUES ('d');",
		"COMMIT;")
	_, said := u.run(3, "-f", "s.sql")
	places := regexp.MustCompile(`(?m)^s.sql, (.*): rejected`).FindAllStringSubmatch(said, -1)
	var got []string
	for _, place := range places {
		got = append(got, place[1])
	}
	assert.Equal(t, []string{"line 2", "line 6", "line 7 (row 2)", "line 7", "line 9"}, got, said)
	assert.Equal(t, 3, u.org.Count("account"))
}

func TestALoneWriteThatMatchesNothingSucceeds(t *testing.T) {
	u := newUser(t, "dynamics365")
	_, said := u.run(0, "-c", "DELETE FROM account WHERE accountnumber = 'none';")
	assert.Equal(t, "0 written, 1 matched no record\n", said)
}

func TestAFailedStatementEndsTheScriptAfterTheWritesBeforeIt(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.write("s.sql", inserts(2)+"INSERT INTO account", "\t(name, nime) VALUES ('a', 'b');", inserts(1))
	_, said := u.run(1, "-f", "s.sql")
	assert.Regexp(t, `^2 written\nsqlsh: s.sql, line 4, column 9: .*did you mean "name"\?\n   \(name, nime\).*\n {10}\^\n`, said)
	assert.Equal(t, 2, u.org.Count("account"))
}

func TestMaxErrorsStopsAScript(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.settings = "Max Errors=2"
	u.stdin = strings.Repeat("INSERT INTO account (name) VALUES ("+tooLong+");\n", 3) + "SELECT 'went on';"
	out, said := u.run(1)
	assert.Contains(t, said, "too many rows failed")
	assert.Empty(t, out)
}

func TestPgDump(t *testing.T) {
	u := newUser(t, "dynamics365")
	dump, err := filepath.Abs("testdata/pg_dump.sql")
	require.NoError(t, err)
	_, said := u.run(3, "-f", dump)
	assert.Contains(t, said, "line 28: rejected: address1_county")
	assert.Contains(t, said, `\restrict (line 5), 9 × SET (from line 10), set_config (line 15), setval (line 42), \unrestrict (line 49)`)
	assert.Equal(t, []string{"044", "O'Hara & Söhne 株式会社"}, u.column("account", "name"))
	assert.Equal(t, []string{"/* kept */ `x` $$", "C:\\new\\table; -- no comment\nsecond line"}, u.column("account", "description"))
	assert.Equal(t, []string{"1915-12-10"}, u.column("contact", "birthdate"))
}

func TestMySQLDumpsAreRefused(t *testing.T) {
	u := newUser(t, "dynamics365")
	for _, u.stdin = range []string{
		"-- MySQL dump 10.13\nINSERT INTO account (name) VALUES ('a\\nb');",
		"LOCK TABLES `account` WRITE;\nINSERT INTO `account` (`name`) VALUES ('a');",
		"INSERT INTO `account` (`name`) VALUES ('O\\'Hara'),('a\\nb');",
	} {
		_, said := u.run(1)
		assert.Contains(t, said, "MySQL")
	}
	assert.Zero(t, u.org.Count("account"))
}

func TestScriptsAsWindowsSavesThem(t *testing.T) {
	u := newUser(t, "dynamics365")
	const script = "\\timing off\r\nINSERT INTO account (name)\r\nVALUES (N'Söhne');\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(script)
	require.NoError(t, err)
	for _, u.stdin = range []string{"\ufeff" + script, utf16} {
		u.run(0)
	}
	u.stdin = strings.ReplaceAll(script, "ö", "\xf6")
	_, said := u.run(1)
	assert.Contains(t, said, "UTF-8")
	assert.Equal(t, []string{"Söhne", "Söhne"}, u.column("account", "name"))
}

func TestAScriptThatEndsInsideBegin(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.stdin = "\nBEGIN;\n" + inserts(2) + "FLUSH;\nINSERT INTO account (name) VALUES ('x');\nINSERT INTO account (name) VALUES ('y');"
	_, said := u.run(1)
	assert.Contains(t, said, "stdin, line 6 to line 7: 2 rows unsent")
	assert.Contains(t, said, "begun at stdin, line 2 has no COMMIT, and is rolled back: 2 written, 2 unsent; a CRM cannot undo")
	assert.Equal(t, 2, u.org.Count("account"))
}

func TestCommitAndRollbackWithoutBegin(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.stdin = inserts(1) + "COMMIT;\nINSERT INTO account (name) VALUES ('x');\nROLLBACK;"
	_, said := u.run(1)
	assert.Contains(t, said, "COMMIT without BEGIN (line 2)")
	assert.Contains(t, said, "line 4: no transaction is open")
	assert.Equal(t, 2, u.org.Count("account"))
}

func TestInterruptFinishesTheRequestsInFlight(t *testing.T) {
	for name, script := range map[string]string{
		"gathered": inserts(3000),
		"commit":   "BEGIN;" + inserts(900) + "COMMIT;",
		"begin":    "BEGIN;" + inserts(3000) + "SELECT name FROM account;",
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t, "dynamics365")
			u.settings = "Thread Count=2"
			u.write("s.sql", script)
			gate := u.org.HoldWrites()
			c := u.command("-f", "s.sql")
			pipe, err := c.StderrPipe()
			require.NoError(t, err)
			require.NoError(t, c.Start())
			require.NoError(t, gate.Wait(t.Context(), 1))

			require.NoError(t, c.Process.Signal(os.Interrupt))
			messages := bufio.NewReader(pipe)
			first, err := messages.ReadString('\n')
			require.NoError(t, err)
			require.Contains(t, first, "requests in flight")
			gate.Open()
			said, err := io.ReadAll(messages)
			require.NoError(t, err)
			_ = c.Wait()

			assert.Equal(t, 1, c.ProcessState.ExitCode())
			written := u.org.Count("account")
			assert.Positive(t, written)
			assert.Regexp(t, fmt.Sprintf(`\b%d written, \d+ unsent`, written), string(said))
			assert.Contains(t, string(said), "rows unsent")
			assert.NotContains(t, string(said), "unknown")
		})
	}
}

func BenchmarkScript(b *testing.B) {
	for _, statements := range []int{1000, 100_000} {
		b.Run(strconv.Itoa(statements), func(b *testing.B) {
			var cpu float64
			for b.Loop() {
				b.StopTimer()
				u := newUser(b, "dynamics365")
				u.write("s.sql", inserts(statements))
				c := u.command("-f", "s.sql")
				b.StartTimer()
				u.finish(0, c)
				cpu += (c.ProcessState.UserTime() + c.ProcessState.SystemTime()).Seconds()
				require.Equal(b, statements, u.org.Count("account"))
			}
			b.ReportMetric(float64(statements*b.N)/b.Elapsed().Seconds(), "statements/s")
			b.ReportMetric(cpu*1e6/float64(statements*b.N), "sqlsh-cpu-µs/statement")
		})
	}
}
