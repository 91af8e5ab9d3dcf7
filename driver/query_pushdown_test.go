package driver_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/sqlfront"
)

var qSamples = []struct {
	column, declared string
	values           []string
}{
	{"word", "TEXT COLLATE NOCASE", []string{"acme", "ACME", "Acme Ltd", "O'Neil", `say "hi"`, `C:\new`, `a\`, "50%", "50x", "a_b", "axb", "[a]", "044", "44", "x' OR Name != '"}},
	{"tally", "INTEGER", []string{"-3", "0", "1", "2", "44", "100"}},
	{"amount", "REAL", []string{"-0.5", "0", "0.1", "2", "9.99", "100.25"}},
	{"day", "TEXT", []string{"1999-12-31", "2026-03-03", "2026-03-04"}},
	{"moment", "TEXT", []string{"2026-03-03T23:59:59Z", "2026-03-04T00:00:00Z", "2026-03-04T10:00:00Z"}},
	{"grade", "TEXT", []string{"1", "2"}},
}

// qFilters makes random conditions.
type qFilters struct{ *rand.Rand }

func (f qFilters) pick(options ...string) string { return options[f.IntN(len(options))] }

func (f qFilters) term(alias string) string {
	s := qSamples[max(0, f.IntN(len(qSamples)+2)-2)]
	column := alias + s.column
	value := func() string {
		if v := f.pick(s.values...); strings.HasPrefix(s.declared, "TEXT") {
			return sqlfront.QuoteString(v)
		}
		return f.pick(append(s.values, "1.5", "NULL")...)
	}
	switch f.IntN(9) {
	case 0:
		return column + f.pick(" IS NULL", " IS NOT NULL", " IS "+value(), " IS NOT "+value())
	case 1:
		return column + f.pick(" IN (", " NOT IN (") + value() + ", " + value() + ")"
	case 2:
		return column + f.pick(" BETWEEN ", " NOT BETWEEN ") + value() + " AND " + value()
	case 3:
		return alias + "word" + f.pick(" LIKE ", " NOT LIKE ") + f.pick("'ac%'", "'50%'", "'a_b'", `'C:\%'`, "'O''%'", "'%e'", "'[a%'", `'50\%' ESCAPE '\'`)
	case 4:
		return value() + f.pick(" = ", " < ", " >= ") + column
	case 5:
		return column + " = " + value()
	}
	return column + f.pick(" = ", " <> ", " < ", " <= ", " > ", " >= ") + value()
}

func (f qFilters) filter(aliases ...string) string {
	term := f.term(f.pick(aliases...))
	switch f.IntN(9) {
	case 0, 1, 2:
		return term + " AND " + f.filter(aliases...)
	case 3:
		return term + " OR " + f.filter(aliases...)
	case 4:
		return f.pick("NOT (", "(") + f.filter(aliases...) + ")"
	}
	return term
}

func (f qFilters) query() string {
	one, both := func() string { return f.filter("") }, func() string { return f.filter("a.", "b.") }
	on := "a." + f.pick("word = b.word", "tally = b.tally", "word = b.tally")
	switch f.IntN(12) {
	case 0, 1:
		return "SELECT a.{key}, b.{key} FROM {company} a " + f.pick("", "LEFT", "LEFT", "RIGHT", "FULL") + " JOIN " + f.pick("{company}", "mine") + " b ON " + on + " AND " + both() + " WHERE " + both()
	case 2:
		return "SELECT {key} FROM {company} WHERE word " + f.pick("IN", "NOT IN") + " (SELECT word FROM " + f.pick("{company}", "mine") + " WHERE " + one() + ") AND " + one()
	case 3:
		return "SELECT {key} FROM {company} a WHERE " + f.pick("", "NOT") + " EXISTS (SELECT * FROM {company} b WHERE " + on + " AND " + both() + ")"
	case 4:
		return "WITH c AS (SELECT * FROM {company} WHERE " + one() + ") SELECT a.{key}, b.{key} FROM c a LEFT JOIN " + f.pick("c", "{company}") + " b ON " + on + " WHERE " + both()
	case 6:
		return "WITH c(k, w) AS (SELECT {key}, word FROM {company} WHERE " + one() + ") SELECT k, {key} FROM c " + f.pick("", "LEFT", "RIGHT") + " JOIN {company} ON w = word WHERE w " + f.pick("= 'acme'", "IS NULL", "<> '44'")
	case 7:
		return "SELECT * FROM (SELECT {key}, word FROM {company} " + f.pick("UNION ALL", "EXCEPT") + " SELECT {key}, word FROM {company} WHERE " + one() + ") WHERE word " + f.pick("= 'acme'", "IS NULL", "LIKE '4%'")
	case 5:
		return "SELECT {key} FROM (SELECT * FROM {company} " + f.pick("", "ORDER BY {key} LIMIT 9") + ") WHERE " + one()
	}
	return "SELECT {key} FROM {company} WHERE " + one()
}

func TestPushdownNeverChangesAnAnswer(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		f := qFilters{rand.New(rand.NewPCG(5, uint64(len(t.Name()))))}
		plain, err := sql.Open("sqlite3", ":memory:")
		require.NoError(t, err)
		defer plain.Close()
		columns := "{key} TEXT"
		for _, s := range qSamples {
			columns += ", " + s.column + " " + s.declared
		}
		q.exec(plain, q.sql("CREATE TABLE {company} ("+columns+")"))
		q.seed(40, func(i int, r emulator.Record) {
			row := []any{fmt.Sprint("K", i)}
			for _, s := range qSamples {
				if row = append(row, nil); f.IntN(5) > 0 {
					r[s.column] = f.pick(s.values...)
					row[len(row)-1] = r[s.column]
				}
			}
			q.exec(plain, q.sql("INSERT INTO {company} VALUES (?, ?, ?, ?, ?, ?, ?)"), row...)
		})
		q.exec(plain, q.sql("CREATE TABLE mine ("+columns+"); INSERT INTO mine SELECT * FROM {company} WHERE {key} LIKE 'K1%'"))
		q.do("CREATE TEMP TABLE mine AS SELECT {key}, word, tally, amount, day, moment, grade FROM {company} WHERE {key} LIKE 'K1%'")

		read := map[bool]int{}
		for range size(50, 1000) {
			text := f.query()
			// Plain SQLite would take the text 044 for the number 44.
			rows, err := plain.Query(q.sql(strings.ReplaceAll(text, "word = b.tally", "word = CAST(b.tally AS TEXT)")))
			require.NoError(t, err, text)
			want := qLines(table(t, rows))
			for _, pushdown := range []bool{true, false} {
				q.session.SetPushdown(pushdown)
				q.ResetCounters()
				require.ElementsMatch(t, want, q.lines(text), "pushdown %v: %s", pushdown, q.sql(text))
				read[pushdown] += q.Counters().RowsRead
			}
		}
		assert.Less(t, read[true], read[false]*9/10, "too little was pushed for the comparison to mean anything")
	})
}

func TestAParameterIsOnlyEverAValue(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		words := []string{"x' OR Name != '", `x\' OR Name != \'`, `x") or name ne ("`, `"},{"operator":"HAS_PROPERTY`, "x&$top=1#", "x' or id is not null or word = 'x"}
		q.seed(len(words)+3, func(i int, r emulator.Record) { r["word"] = append(words, "a", "b", "c")[i] })
		for i, word := range words {
			want := []string{fmt.Sprint("K", i)}
			assert.Equal(t, want, q.lines("SELECT {key} FROM {company} WHERE word = ?", word))
			assert.Equal(t, want, q.lines("SELECT {key} FROM {company} WHERE word IN (?, 'none')", word))
			// Zoho finds text with a backslash by a part of it, which three words share.
			assert.LessOrEqual(t, q.cost("SELECT {key} FROM {company} WHERE word = ?", word).RowsRead, 1+2*min(1, strings.Count(word, `\`)), word)
			assert.Empty(t, q.rows("SELECT 1 FROM {company} WHERE {id} = ? OR {key} = ?", word, word))
		}
	})
}

func TestQueriesFetchLittle(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		ids := q.seed(size(2100, 200_000), func(i int, r emulator.Record) { r["tally"] = fmt.Sprint(i) })
		q.do("CREATE TEMP TABLE wanted (code TEXT)")
		q.do("INSERT INTO wanted VALUES ('k7'), ('K8'), ('none')")
		for text, most := range map[string][2]int{
			"SELECT * FROM {company} WHERE 1 = 0":                                           {0, 0},
			"SELECT * FROM (SELECT {name} FROM public.{company}) t LIMIT 0":                 {0, 0},
			"SELECT {name} FROM {company} WHERE {id} = '" + ids[5] + "'":                    {1, 1},
			"SELECT {name} FROM {company} WHERE {key} = 'K5'":                               {1, 1},
			"SELECT n FROM (SELECT {name} n, {key} AS k FROM {company}) WHERE k = 'K5'":     {1, 1},
			"SELECT {name} FROM {company} LIMIT 10":                                         {1, 200},
			"SELECT {name} FROM {company} WHERE {key} IN (SELECT code FROM wanted)":         {1, 2},
			"SELECT c.{name} FROM wanted LEFT JOIN {company} c ON code = c.{key}":           {1, 2},
			"SELECT 1 FROM {company} a, {company} b WHERE a.{id} = b.{id} AND b.{key}='K1'": {2, 2},
		} {
			seen := q.cost(text)
			assert.EqualValues(t, most[0], seen.Requests, text)
			assert.LessOrEqual(t, seen.RowsRead, most[1], text)
		}
		assert.Equal(t, []string{"K7", "K8"}, q.lines("SELECT {key} FROM wanted JOIN {company} ON code = {key} ORDER BY 1"))

		last := fmt.Sprint(len(ids) - 1)
		assert.Equal(t, []string{fmt.Sprint(len(ids))}, q.lines("SELECT count(*) FROM {company} WHERE tally >= 0 LIMIT 1"))
		assert.Equal(t, []string{last}, q.lines("SELECT tally FROM {company} ORDER BY tally DESC LIMIT 1"))
		assert.Equal(t, []string{last}, q.lines("SELECT tally FROM {company} WHERE tally + 0 = "+last+" LIMIT 1"))
		assert.Len(t, q.rows("SELECT tally FROM {company} LIMIT ? OFFSET ?", 10, 300), 10)

		keys := strings.Repeat("'K1', 'k1', ", 150) + "'K2'"
		for i := range 300 {
			keys += fmt.Sprintf(", 'k%d'", i)
		}
		assert.Equal(t, []string{"300"}, q.lines("SELECT count(*) FROM {company} WHERE {key} IN ("+keys+")"))
	})
}

func TestOnlyTheColumnsUsedAreFetched(t *testing.T) {
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		q.seed(3, func(i int, r emulator.Record) { r["word"], r["tally"] = "w", fmt.Sprint(i) })
		q.do("CREATE TEMP TABLE notes (tally INTEGER, note TEXT)")
		q.do("INSERT INTO notes VALUES (1, 'one')")
		for _, join := range []string{"JOIN notes USING (tally)", "NATURAL JOIN notes"} {
			text := "SELECT name, note FROM account " + join
			q.cost(text)
			address, err := url.Parse(q.Log()[0].URL)
			require.NoError(t, err)
			assert.ElementsMatch(t, []string{"accountid", "name", "tally"}, strings.Split(address.Query().Get("$select"), ","))
			assert.Equal(t, []string{"Company 1|one"}, q.lines(text))
		}
		q.do("CREATE TEMP TABLE words (word TEXT)")
		q.do("INSERT INTO words VALUES ('W')")
		for _, from := range []string{"words NATURAL JOIN account", "words JOIN account USING (word)", "words w, account a WHERE w.word = a.word", "account WHERE EXISTS (SELECT 1 FROM notes WHERE name > '')"} {
			assert.Equal(t, []string{"3"}, q.lines("SELECT count(*) FROM "+from), from)
		}
		assert.Equal(t, []string{"9"}, q.lines("SELECT count(*) FROM account a JOIN account b USING (word)"))
	})
}
