package driver_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

func TestComputedWrites(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		q.seed(3, func(i int, r emulator.Record) { r["tally"] = fmt.Sprint(i) })
		all := func() []string { return q.lines("SELECT {key}, word, tally + 0 > 9 FROM {company} ORDER BY 1") }

		assert.Equal(t, 3, q.do("INSERT INTO {company} ({key}, {name}, tally) SELECT {key} || 'b', {name} || 'b', tally + 10 FROM {company}"))
		assert.Equal(t, 2, q.do("DELETE FROM {company} WHERE tally > (SELECT min(tally) FROM {company} WHERE tally >= ?)", 10))
		assert.Equal(t, 1, q.do("INSERT INTO {company} ({key}, {name}, word) VALUES ('N', 'New', upper(?) || 1 + 1)", "1"))
		q.do("CREATE TEMP TABLE fixes (code TEXT, word TEXT)")
		q.do("INSERT INTO fixes VALUES ('k1', 'one'), ('K1', 'one'), ('K2', 'two')")
		assert.Equal(t, 2, q.do("UPDATE {company} c SET word = f.word FROM fixes f WHERE f.code = c.{key}"))
		want := []string{"K0|<nil>|0", "K0b|<nil>|1", "K1|one|0", "K2|two|0", "N|12|<nil>"}
		assert.Equal(t, want, all())

		q.do("INSERT INTO fixes VALUES ('K2', 'deux')")
		assert.Contains(t, q.refused("UPDATE {company} SET word = fixes.word || '!' FROM fixes WHERE code = {key}"), "different values")
		assert.Contains(t, q.refused("UPDATE {company} SET tally = max(tally)"), "aggregate")
		assert.Contains(t, q.refused("INSERT INTO {company} ({name}) SELECT * FROM fixes"), "lists 1 columns")
		assert.Contains(t, q.refused("UPDATE {company} SET word = CASE {key} WHEN 'N' THEN json('{') ELSE 'x' END"), "malformed JSON")
		assert.Equal(t, want, all())

		assert.Equal(t, []string{"K2|z", "M|z", "K0|z"},
			q.lines("UPSERT INTO {company} ({key}, {name}, word) KEY ({key}) SELECT value, value, 'z' FROM json_each(?) RETURNING {key}, word", `["K2","M","K0"]`))
		assert.Equal(t, 3, q.do("UPDATE {company} SET tally = 7 WHERE word = 'Z'"))
		assert.ElementsMatch(t, []string{"K2", "M", "K0"}, q.lines("DELETE FROM {company} WHERE tally = 7 RETURNING {key}"))
	})
}

func TestAQuerySeesTheTransactionsWrites(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		q.do("BEGIN")
		for _, key := range []string{"a", "b"} {
			q.do("INSERT INTO {company} ({key}, {name}, word) VALUES (?1, upper(?1), 'new')", key)
		}
		assert.Zero(t, q.Counters().Writes, "an expression that reads no table does not flush")
		assert.Equal(t, 2, q.do("UPDATE {company} SET word = word || 'er' WHERE word = 'new'"))
		assert.Equal(t, []string{"newer", "newer"}, q.lines("SELECT word FROM {company}"))
		q.do("COMMIT")
	})
}

func TestAnyColumnIsAKey(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		q.seed(4, func(i int, r emulator.Record) { r["word"], r["tally"] = []string{"a", "b", "b", "c"}[i], fmt.Sprint(i) })
		assert.Equal(t, 2, q.do("UPSERT INTO {company} (word, tally, {name}) KEY (word, tally) VALUES ('B', 2, 'Found'), ('b', 9, 'Made')"))
		assert.Equal(t, []string{"K2|Found", "<nil>|Made"}, q.lines("SELECT {key}, {name} FROM {company} WHERE {name} NOT LIKE 'Company%' ORDER BY 2"))

		q.refused("INSERT INTO {person} ({last}, {employer}.word) VALUES ('Ada', 'a'), ('Bo', 'b'), ('Cy', 'zz')")
		assert.Equal(t, []string{"Ada|K0"}, q.lines("SELECT {last}, {employer}.{key} FROM {person}"))
		failed := q.lines("SELECT row, status, message FROM sys_last_load")
		require.Len(t, failed, 2)
		assert.Regexp(t, `^2\|rejected\|.*"b"`, failed[0])
		assert.Regexp(t, `^3\|rejected\|.*"zz"`, failed[1])
	})
}

func TestAShuffledTreeLoadsInOneStatement(t *testing.T) {
	parents := map[string]string{"dynamics365": "parentaccountid", "dynamicscrm": "parentaccountid", "salesforce": "Parent", "zoho": "Parent_Account", "hubspot": "parent_company"}
	for provider, parent := range parents {
		t.Run(provider, func(t *testing.T) {
			qOn(t, provider, "", func(t *testing.T, q *qOrg) {
				n, children := size(341, 20_000), size(4, 12) // five levels
				_, err := q.session.Stage(t.Context(), "tree", []string{"code", "above"}, func(yield func([]connectors.Input, error) bool) {
					for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
						row := []connectors.Input{connectors.TextInput(fmt.Sprint("T", i)), {}}
						if i > 0 {
							row[1] = connectors.TextInput(fmt.Sprint("T", (i-1)/children))
						}
						if !yield(row, nil) {
							return
						}
					}
				})
				require.NoError(t, err)
				assert.Equal(t, n, q.do("INSERT INTO {company} ({key}, {name}, "+parent+".{key}) SELECT code, code, above FROM tree"))
				assert.Equal(t, []string{fmt.Sprint(n)}, q.lines("SELECT count(*) FROM {company} c JOIN tree ON code = c.{key} WHERE c."+parent+".{key} IS above"))
			})
		})
	}
}

func TestChangesCanBeConfirmed(t *testing.T) {
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		q.seed(3, nil)
		var asked []driver.Change
		declined := errors.New("declined")
		q.session.ConfirmChanges(func(_ context.Context, c driver.Change) error {
			asked = append(asked, c)
			return declined
		})
		for _, text := range []string{"DELETE FROM account", "UPDATE account SET word = 'x' WHERE {key} IN ('K0', 'K1')"} {
			_, err := q.try(text)
			require.ErrorIs(t, err, declined)
		}
		assert.Equal(t, []driver.Change{{Op: connectors.Delete, Table: "account", Rows: 3}, {Op: connectors.Update, Table: "account", Rows: 2}}, asked)
		assert.Zero(t, q.Counters().Writes)
	})
}

func TestDryRunAndReadOnlyWriteNothing(t *testing.T) {
	for _, provider := range emulator.Providers() {
		qOn(t, provider, "Dry Run=true;", func(t *testing.T, q *qOrg) {
			q.seed(2, nil)
			result, err := q.session.Exec(t.Context(), q.sql("UPSERT INTO {company} ({key}, {name}, day) KEY ({key}) SELECT value, value, iif(value = 'bad', 'never', NULL) FROM json_each(?)"), `["K0","K1","new","bad"]`)
			require.Error(t, err)
			assert.Equal(t, []int64{3, 1, 1}, []int64{result.Counts.Written, result.Counts.Created, result.Counts.Rejected}, provider)
			assert.Zero(t, q.Counters().Writes)
		})
	}
	qOn(t, "zoho", "Read Only=true;", func(t *testing.T, q *qOrg) {
		for _, text := range []string{"DELETE FROM Accounts", "UPDATE Accounts SET word = word", "INSERT INTO Accounts (word) SELECT 1"} {
			_, err := q.try(text)
			require.ErrorIs(t, err, driver.ErrReadOnly)
		}
		assert.Zero(t, q.Counters().Reads)
	})
}

func TestExplain(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		q.seed(250, func(i int, r emulator.Record) { r["amount"] = fmt.Sprint(i) })
		q.cost("SELECT 1 FROM {company} LIMIT 0")
		steps := q.lines("EXPLAIN SELECT {name} FROM {company} WHERE amount > ? AND length(word) = 2", 5)
		require.Len(t, steps, 2)
		assert.Contains(t, steps[0], "pushed: amount > '5';")
		assert.Regexp(t, `\|1\|1\|<nil>$`, q.lines("EXPLAIN SELECT word FROM {company} WHERE {key} = 'K1'")[0])
		assert.Zero(t, q.Counters().RowsRead)

		plan := q.rows("EXPLAIN UPDATE {company} SET word = 'x' WHERE amount >= 10")
		require.Len(t, plan, 3)
		assert.Equal(t, []any{"update", q.sql("{company}")}, plan[1][:2])
		assert.Contains(t, plan[1][2], "chunks of")
		assert.EqualValues(t, 240, plan[1][3])
		assert.EqualValues(t, 1, q.rows("EXPLAIN INSERT INTO {company} ({name}) VALUES ('a')")[0][4])
		assert.Zero(t, q.Counters().Writes)

		q.do("UPDATE {company} SET word = 'x' WHERE amount >= 10")
		assert.InEpsilon(t, plan[1][4], q.Counters().Writes, 0.35)
	})
}

func TestCatalogue(t *testing.T) {
	qEach(t, func(t *testing.T, q *qOrg) {
		assert.Len(t, q.rows("SELECT label FROM sys_tables WHERE table_name IN ('{company}', '{person}')"), 2)
		q.rows("SELECT 1 FROM {company} LIMIT 0")
		const text = "SELECT type, max_length IS NULL, is_key FROM (SELECT * FROM sys_columns) WHERE table_name = ? AND column_name = '{id}'"
		assert.Zero(t, q.cost(text, q.sql("{company}")).Requests)
		assert.Equal(t, []string{"ID|1|true"}, q.lines(text, q.sql("{company}")))
		limits, err := q.client().Limits(t.Context())
		require.NoError(t, err)
		assert.Len(t, q.rows("SELECT name, maximum, remaining FROM sys_limits"), len(limits))
		assert.Contains(t, q.refused("DELETE FROM sys_tables"), "only be read")
	})
}
