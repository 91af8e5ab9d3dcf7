package driver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

func TestWhatIsReadHasItsTypeAndCanBeWrittenBack(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		ids := q.seed(2, func(i int, r emulator.Record) {
			if i == 0 {
				r["word"], r["amount"], r["day"], r["moment"], r["flag"], r["tier"] = "044", "115056052", "2026-03-04", "2026-03-04T23:30:00Z", "true", "2"
			}
		})
		const read = "SELECT word, amount, day, moment, flag, tier, {id} FROM {company} WHERE {key} = ?"
		rows, err := q.db.Query(q.sql(read), "K0")
		require.NoError(t, err)
		types, err := rows.ColumnTypes()
		require.NoError(t, err)
		var names []string
		for _, c := range types {
			names = append(names, c.DatabaseTypeName())
		}
		assert.Equal(t, []string{"TEXT", "DECIMAL", "DATE", "DATETIME", "BOOLEAN", "CHOICE", "ID"}, names)
		got := table(t, rows)[0]
		day := time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)
		assert.Equal(t, []any{"044", "115056052", day, day.Add(23*time.Hour + 30*time.Minute), true}, got[:5])
		assert.Equal(t, ids[0], got[6])

		q.do("UPDATE {company} SET word = ?, amount = ?, day = ?, moment = ?, flag = ?, tier = ? WHERE {key} = 'K1'", got[:6]...)
		assert.Equal(t, got[:6], q.rows(read, "K1")[0][:6])
		before := q.rows(read, "K0")
		assert.Equal(t, 2, q.do("UPDATE {company} SET word = word, amount = amount, day = day, moment = moment, flag = flag, tier = tier"))
		assert.Equal(t, before, q.rows(read, "K0"))
	})
}

func TestDecimalsStayExactAndAreNumbers(t *testing.T) {
	qOn(t, "salesforce", "", func(t *testing.T, q *qOrg) {
		amounts := []string{"9999999999999999.97", "5", "9999999999999999.98", "100.1", "0.2", "-1234567890123456.78"}
		q.seed(len(amounts), func(i int, r emulator.Record) { r["amount"] = amounts[i] })
		sorted := []string{"-1234567890123456.78", "0.2", "5", "100.1", "9999999999999999.97", "9999999999999999.98"}
		assert.Equal(t, sorted, q.lines("SELECT amount FROM Account ORDER BY amount"))
		assert.Equal(t, sorted, q.lines("WITH t AS (SELECT amount a FROM Account) SELECT DISTINCT a FROM t ORDER BY 1"))
		assert.Equal(t, []string{"K2"}, q.lines("SELECT {key} FROM Account WHERE amount = 9999999999999999.98"))
		assert.Equal(t, []string{"K0"}, q.lines("SELECT {key} FROM Account WHERE amount = ?", json.Number(amounts[0])))
		assert.Equal(t, []string{"K5"}, q.lines("SELECT {key} FROM Account WHERE amount = -1234567890123456.78"))
		assert.Equal(t, []string{"3"}, q.lines("SELECT count(*) FROM Account WHERE coalesce(amount, 0) > 99"))
		assert.Equal(t, [][]any{{"105.3", "100.1", 2.5}}, q.rows("SELECT sum(amount), max(amount), min(CASE amount WHEN 5 THEN amount / 2 END) FROM Account WHERE amount BETWEEN 0 AND 1000"))

		q.do("UPDATE Account SET amount = CASE WHEN tally IS NULL THEN amount END, word = amount")
		assert.Equal(t, sorted, q.lines("SELECT word FROM Account ORDER BY amount"))
		q.do("CREATE TEMP TABLE saved AS SELECT {key}, amount FROM Account")
		q.do("UPDATE Account SET amount = NULL")
		q.do("UPSERT INTO Account ({key}, amount) SELECT * FROM saved")
		assert.Equal(t, sorted, q.lines("SELECT amount FROM Account ORDER BY amount"))

		q.do("UPDATE Account SET amount = amount / 3 - 1 WHERE {key} = 'K1'")
		assert.Equal(t, "0.67", q.only("Account", "External_Id__c", "K1")["amount"])
	})
}

func TestConstantsAreReadByTheColumnsType(t *testing.T) {
	qOn(t, "dynamics365", "Time Zone=Asia/Tokyo;", func(t *testing.T, q *qOrg) {
		ids := q.seed(2, func(i int, r emulator.Record) {
			r["word"], r["day"], r["moment"] = []string{"Müller", "b"}[i], fmt.Sprint("2026-03-0", 4+i), fmt.Sprintf("2026-03-04T%d:00:00Z", 10+i)
			r["tier"], r["flag"] = fmt.Sprint(1+i), fmt.Sprint(i == 0)
		})
		tokyo := time.FixedZone("", 9*3600)
		for condition, args := range map[string][]any{
			"word = 'MÜLLER'": nil, "word LIKE 'MÜ%'": nil, "upper(word) = 'MÜLLER'": nil, "word = ?": {[]byte("müller")},
			"day = ?": {time.Date(2026, 3, 4, 1, 0, 0, 0, tokyo)}, "day = '4 March 2026'": nil, "day < date('2026-03-04', '+1 day')": nil,
			"moment = ?": {time.Date(2026, 3, 4, 19, 0, 0, 0, tokyo)}, "moment = '2026-03-04 19:00'": nil, "moment < '2026-03-04T10:00:00.5Z'": nil,
			"moment <= datetime('2026-03-04 09:00', '+1 hour')": nil, "coalesce(moment, day) < '2026-03-04 19:30'": nil,
			"tier = 'gold'": nil, "tier = 1": nil, "coalesce(tier, 0) + 0 = 1": nil, "flag": nil, "flag = 'yes'": nil, "flag = ?": {true},
			"accountid = upper(?) COLLATE NOCASE": {ids[0]}, "accountid = ?": {"{" + ids[0] + "}"},
		} {
			for _, from := range []string{"account", "(SELECT * FROM account)"} {
				assert.Equal(t, []string{"K0"}, q.lines("SELECT {key} FROM "+from+" WHERE "+condition, args...), condition)
			}
		}
		assert.Empty(t, q.rows("SELECT 1 FROM account WHERE accountid = upper(accountid)"))
		assert.Contains(t, q.refused("SELECT 1 FROM account WHERE day > '03/04/2026'"), "Date Order")
		for _, condition := range []string{"amount < 'ten'", "amount < '1,234'", "tier <> 'Glod'", "flag <> 'maybe'", "tally NOT IN (1, 'x')"} {
			assert.Contains(t, q.refused("DELETE FROM account WHERE "+condition), "column 27: "+strings.Fields(condition)[0]+": ")
		}

		q.do("UPDATE account SET moment = datetime(moment, '+1 day')")
		assert.Equal(t, "2026-03-05T10:00:00Z", q.only("account", "new_externalid", "K0")["moment"])
	})
}

func TestLookupColumns(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		q.seed(300, nil)
		q.do("INSERT INTO {person} ({last}, {employer}.{key}) VALUES ('Ada', 'K1'), ('Bo', 'K2'), ('Cy', NULL)")
		const text = "SELECT {last}, {employer}.{name} FROM {person} p WHERE p.{employer}.{key} IS NOT 'k2' ORDER BY 1"
		assert.Equal(t, []string{"Ada|Company 1", "Cy|<nil>"}, q.lines(text))
		assert.Less(t, q.cost(text).RowsRead, 10)
		assert.Len(t, q.rows("SELECT *, {employer}.{name} FROM {person}")[0], len(q.rows("SELECT * FROM {person}")[0])+1)
		assert.Contains(t, q.refused("SELECT {employer}.wort FROM {person}"), `"word"`)
		assert.Equal(t, 1, q.do("DELETE FROM {person} WHERE {employer}.{key} = 'K2'"))
	})
}

func TestResultNamesAndDescribe(t *testing.T) {
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		st, err := q.session.Prepare(t.Context(), `SELECT name, name, upper(name), tier = 'Gold', count(*) n, parentaccountid.parentaccountid.name, max(day)
			FROM account WHERE amount > $1 LIMIT $2`)
		require.NoError(t, err)
		params, columns, err := st.Describe(t.Context())
		require.NoError(t, err)
		spell := func(columns []driver.Column) (all []string) {
			for _, c := range columns {
				all = append(all, c.Name+" "+string(c.Type))
			}
			return all
		}
		want := []string{"name TEXT", "name TEXT", "upper(name) ", "tier = 'Gold' INTEGER", "n INTEGER", "parentaccountid.parentaccountid.name TEXT", "max(day) DATE"}
		assert.Equal(t, []string{" DECIMAL", " INTEGER"}, spell(params))
		assert.Equal(t, want, spell(columns))
		assert.Zero(t, q.Counters().Reads)
		rows, err := st.Query(t.Context(), "1", "5")
		require.NoError(t, err)
		defer rows.Close()
		assert.Equal(t, want, spell(rows.Columns()))
	})
}

func TestSQLitesOwnFeatures(t *testing.T) {
	qOn(t, "salesforce", "", func(t *testing.T, q *qOrg) {
		q.seed(4, func(i int, r emulator.Record) {
			r["tally"], r["word"], r["day"] = fmt.Sprint(i), []string{"a", "A", "b", "B"}[i], "2026-01-02"
		})
		for text, want := range map[string][]string{
			"SELECT count(*) FROM Account GROUP BY word":                                                                      {"2", "2"},
			"SELECT sum(tally) OVER (ORDER BY tally) FROM Account LIMIT 2 OFFSET 2":                                           {"3", "6"},
			"WITH RECURSIVE n(i) AS (SELECT 2 UNION SELECT i+1 FROM n WHERE i < 9) SELECT i FROM n JOIN Account ON tally = i": {"2", "3"},
			"WITH Contact AS (SELECT 7 x) SELECT x FROM Contact":                                                              {"7"},
			"SELECT tally - 1 FROM Account, json_each('[3]') j WHERE j.value = tally":                                         {"2"},
			"SELECT count(*) FROM Case c LEFT JOIN \"Order\" ON 1":                                                            {"0"},
			"SELECT day FROM Account WHERE tally = 0 UNION ALL SELECT 'never'":                                                {"2026-01-02", "never"},
			"VALUES (1, 'a' || 'b')": {"1|ab"},
		} {
			assert.Equal(t, want, q.lines(text), text)
		}
	})
}

func TestUnknownNamesAreErrorsWithASuggestion(t *testing.T) {
	qOn(t, "hubspot", "", func(t *testing.T, q *qOrg) {
		q.do("INSERT INTO contacts (email) VALUES ('a@example.com')")
		_, err := q.db.Exec(`DELETE FROM contacts WHERE "emial" <> 'x'`)
		var placed *sqlfront.Error
		require.ErrorAs(t, err, &placed)
		assert.Contains(t, placed.Message, `did you mean "email"`)
		assert.Equal(t, 28, placed.Column)
		assert.Equal(t, 1, q.Count("contacts"))

		assert.Contains(t, q.refused("SELECT c.emial FROM contacts c, companies"), `"email"`)
		assert.Contains(t, q.refused("SELECT emial FROM contacts c, companies"), `"email"`)
		assert.Contains(t, q.refused("SELECT compnay.name FROM contacts"), `"company"`)
		assert.Contains(t, q.refused("SELECT 1 FROM contcts"), `"contacts"`)
		assert.Contains(t, q.refused("SELECT 1 FROM scr.contacts"), `no database is attached as "scr"`)
		assert.Contains(t, q.refused("SELECT external_id FROM contacts, companies"), "ambiguous")

		time.Sleep(2 * time.Minute)
		require.NoError(t, q.AddColumn("contacts", emulator.Column{Name: "brand_new", Type: emulator.Text}))
		assert.Equal(t, []string{"<nil>"}, q.lines("SELECT brand_new FROM contacts"))
	})
}

func TestLargeResultsLeaveNoFile(t *testing.T) {
	dir := t.TempDir()
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		t.Setenv("TMPDIR", dir)
		q.seed(1, nil)
		rows, err := q.session.Query(t.Context(), "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < 3000) SELECT i, printf('%1000s', name) FROM n, account")
		require.NoError(t, err)
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left)
		assert.Len(t, q.rows("SELECT name FROM account"), 1, "another statement runs while the rows are open")
		n := int64(0)
		for rows.Next() {
			n++
			require.Equal(t, n, rows.Values()[0])
		}
		require.NoError(t, rows.Err())
		assert.EqualValues(t, 3000, n)
	})
}

func TestAQueryEndsWithItsContext(t *testing.T) {
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		remove := q.Inject(emulator.Fault{Kind: emulator.Hang, Match: func(r emulator.Request) bool { return r.Kind == emulator.Read }})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := q.session.Exec(ctx, "DELETE FROM account")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		remove()
		assert.Empty(t, q.rows("SELECT 1 FROM account"))
	})

	// Fake time stands still while SQLite works.
	client, err := driver.NewClient(driver.Config{Provider: "HubSpot", URL: "http://127.0.0.1:1", AccessToken: "unused"})
	require.NoError(t, err)
	defer client.Close()
	s := client.NewSession(driver.SessionOptions{})
	defer s.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = s.Exec(ctx, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n) SELECT count(*) FROM n")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = s.Exec(t.Context(), "SELECT 1")
	require.NoError(t, err)
}
