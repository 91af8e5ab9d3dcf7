package driver_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestLocalKeysMatchInAnySpelling(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		ids := q.seed(3, func(i int, r emulator.Record) { r["word"] = []string{"044", "44", "x"}[i] })
		respelt := strings.ToUpper(ids[1])
		if strings.HasSuffix(t.Name(), "salesforce") {
			respelt = ids[1][:15]
		}
		q.do("CREATE TEMP TABLE mine ({id} TEXT, word INTEGER, rate REAL)")
		q.do("INSERT INTO mine VALUES (?, 44, 44)", respelt)
		for _, from := range []string{
			"{company} WHERE {id} IN (SELECT {id} FROM mine)", "{company} c JOIN mine m ON m.{id} = c.{id}",
			"{company} c WHERE EXISTS (SELECT 1 FROM mine m WHERE c.{id} = m.{id})", "{company} JOIN mine USING ({id})",
			"{company} WHERE word IN (SELECT word FROM mine)", "mine m LEFT JOIN {company} c ON m.word = c.word",
			"{company} c JOIN mine ON c.word = rate", "mine m, {company} c WHERE NOT c.word <> m.word", "mine NATURAL JOIN {company}",
		} {
			assert.Equal(t, []string{"K1"}, q.lines("SELECT {key} FROM "+from), from)
		}
		assert.Equal(t, []string{"0|1"}, q.lines("SELECT word IN (SELECT word FROM {company} WHERE {key} = 'K0'), {id} IN (SELECT {id} FROM {company}) FROM mine"))
		assert.EqualValues(t, 1, q.cost("SELECT 1 FROM mine JOIN {company} c ON c.word = rate").RowsRead)
		assert.Equal(t, 2, q.do("DELETE FROM {company} WHERE {id} NOT IN (SELECT {id} FROM mine)"))
	})
}

func TestALabelMatchesWhereverItsColumnGoes(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		q.seed(3, func(i int, r emulator.Record) { r["tier"], r["tally"] = []string{"1", "2", "2"}[i], fmt.Sprint(i) })
		q.do("CREATE TEMP TABLE one AS SELECT 1 AS n")
		for _, text := range []string{
			"SELECT 1 FROM {company} WHERE CASE tier WHEN 'Gold' THEN 0 WHEN 'Iron' THEN 1 END",
			"WITH c AS (SELECT tier FROM {company}) SELECT 1 FROM c, one WHERE tier <> 'Gold'",
			"WITH c(t) AS (SELECT tier FROM {company}) SELECT 1 FROM c WHERE t <> 'Gold'",
			"SELECT 1 FROM (SELECT tier FROM {company} UNION ALL SELECT tier FROM {company} WHERE tally = 0) WHERE tier <> 'Gold'",
			"SELECT 1 FROM (SELECT * FROM {company}, one) WHERE tier <> 'Gold'",
			"SELECT 1 FROM {company} WHERE EXISTS (SELECT 1 FROM one WHERE tier <> 'Gold')",
			"SELECT tier AS t FROM {company} WHERE t <> 'Gold'",
			"SELECT 1 FROM {company} WHERE (tier, tally) <> ('Gold', 0)",
			"SELECT 1 FROM {company} WHERE (tier, tally) IN (VALUES ('Iron', 1), ('Iron', 2))",
		} {
			assert.Len(t, q.rows(text), 2, text)
		}
	})
}

func TestSumsAndArithmeticShowNoFloatErrors(t *testing.T) {
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		q.seed(2, func(i int, r emulator.Record) { r["amount"] = []string{"0.1", "0.2"}[i] })
		assert.Equal(t, []string{"0.3"}, q.lines("SELECT s FROM (SELECT sum(amount) s FROM account HAVING sum(amount) = 0.3)"))
		assert.Equal(t, [][]any{{"0.1"}, {"0.3"}}, q.rows("SELECT sum(amount) FILTER (WHERE 1) OVER (ORDER BY amount) FROM account"))
		q.do("UPDATE account SET word = amount * 3")
		assert.Equal(t, []string{"0.3", "0.6"}, q.lines("SELECT word FROM account ORDER BY 1"))
	})
}

func TestComputedTimesKeepTheirMoment(t *testing.T) {
	qOn(t, "dynamics365", "Time Zone=Asia/Tokyo;", func(t *testing.T, q *qOrg) {
		q.seed(1, func(_ int, r emulator.Record) { r["moment"] = "2026-03-01T23:00:00Z" })
		for _, set := range []string{
			"coalesce(datetime(moment, '+1 day'), moment)",
			"CASE WHEN flag THEN moment ELSE iif(1, datetime(moment, '+1 day'), NULL) END",
			"(SELECT datetime(max(moment), '+1 day') AS later FROM account)",
		} {
			q.do("UPDATE account SET moment = " + set)
		}
		assert.Equal(t, []string{"2026-03-04 23:00:00"}, q.lines("SELECT datetime(moment) FROM account"))
	})
}

func TestSetBasedWritesHitOnlyWhatIsMeant(t *testing.T) {
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		q.seed(2, func(_ int, r emulator.Record) { r["day"], r["word"] = "2026-05-01", "mine" })
		assert.Contains(t, q.refused("DELETE FROM account WHERE day < 2026-03-04"), "in quotes")

		q.do("CREATE TEMP TABLE codes AS SELECT 'K0' AS code, 'theirs' AS word")
		q.do("CREATE TEMP TABLE counts AS SELECT 'theirs' AS word, 7 AS n")
		assert.Equal(t, 1, q.do("UPDATE account SET tally = n FROM codes JOIN counts USING (word) WHERE code = {key}"))
		assert.Equal(t, 2, q.do("UPDATE account SET tally = n FROM codes RIGHT JOIN counts ON 0"))

		q.refused("ATTACH 'old.db' AS old")
		q.refused("INSERT INTO old.account (name) VALUES ('meant for the file')")
		assert.Equal(t, 2, q.Count("account"))
	})
}

func TestSavedDigitsCarryTheirFormat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved.db")
	plain, err := sql.Open("sqlite3", path)
	require.NoError(t, err)
	defer plain.Close()
	qOn(t, "dynamics365", "Allow Local Files=true;", func(t *testing.T, q *qOrg) {
		q.exec(plain, `CREATE TABLE firms (amount DECIMAL REAL); INSERT INTO firms VALUES (1e16);
			CREATE TABLE crmbulk_digits (format INTEGER, stored REAL PRIMARY KEY ON CONFLICT IGNORE, digits TEXT);
			INSERT INTO crmbulk_digits VALUES (1, 1e16, '10000000000000000.03')`)
		q.do("ATTACH ? AS saved", path)
		assert.Equal(t, []string{"10000000000000000.03"}, q.lines("SELECT amount FROM saved.firms"))
		q.exec(plain, "UPDATE crmbulk_digits SET format = 2")
		assert.Contains(t, q.refused("SELECT amount FROM saved.firms"), "not in format 1")
	})
}
