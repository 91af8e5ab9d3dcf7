package driver_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestLocalTablesNeverHideTheCRMs(t *testing.T) {
	qOn(t, "dynamics365", "Allow Local Files=true;", func(t *testing.T, q *qOrg) {
		q.seed(2, nil)
		q.do("CREATE TEMP TABLE t (n)")
		for _, text := range []string{
			"CREATE TEMP TABLE Account (name)", "CREATE TEMP VIEW account AS SELECT 1", "CREATE TEMP TABLE sys_tables (n)", "CREATE TABLE mine (n)",
			"CREATE TABLE public.account (name)", "DROP TABLE account", "DROP TABLE IF EXISTS account", "ALTER TABLE t RENAME TO account",
		} {
			assert.Contains(t, q.refused(text), "CRM", text)
		}
		assert.Equal(t, 1, q.do("CREATE TABLE local.account AS SELECT name FROM account LIMIT 1"))
		q.do("ATTACH ? AS src", filepath.Join(t.TempDir(), "src.db"))
		q.do("CREATE TABLE src.account (name TEXT)")
		q.do("CREATE TABLE src.people (name TEXT)")
		assert.Equal(t, []string{"2|1|0"}, q.lines("SELECT (SELECT count(*) FROM account), (SELECT count(*) FROM local.account), (SELECT count(src.account.name) FROM src.account)"))
		assert.Equal(t, []string{"src.account", "src.people", "t", "temp.account"}, q.session.LocalTables())
		assert.Contains(t, q.refused("SELECT * FROM people"), "src.people")
		assert.Contains(t, q.refused("SELECT naem FROM src.people"), `"name"`)

		assert.Contains(t, q.refused("DELETE FROM scr.account"), `did you mean "src"`)
		q.do("DETACH src")
		q.refused("DELETE FROM src.account")
		assert.Equal(t, 1, q.do("DELETE FROM local.account"))
		assert.Equal(t, 2, q.Count("account"))
	})
}

func TestFilesNeedAllowLocalFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new.db")
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		assert.Contains(t, q.refused("ATTACH ? AS f", path), "Allow Local Files")
		q.refused("VACUUM INTO '" + path + "'")
		q.refused("SELECT 1; ATTACH '" + path + "' AS f")
		q.refused("SELECT load_extension(?)", path)
		assert.NoFileExists(t, path)
	})
}

func TestLocalWritesAndViews(t *testing.T) {
	qOn(t, "salesforce", "", func(t *testing.T, q *qOrg) {
		q.seed(3, nil)
		q.do("CREATE TEMP TABLE t (code TEXT PRIMARY KEY, n INTEGER, born DATE)")
		q.do("CREATE INDEX by_n ON t (n)")
		q.do("BEGIN")
		assert.Equal(t, 3, q.do("INSERT INTO t (code, n) SELECT {key}, 0 FROM Account"))
		q.do("ROLLBACK")
		q.do("INSERT INTO t VALUES ('K0', 1, 'unknown') ON CONFLICT (code) DO UPDATE SET n = t.n + excluded.n, born = excluded.born")
		assert.Equal(t, []string{"5"}, q.lines("UPDATE t SET n = n + 5, born = '2026-03-04' FROM Account a WHERE a.{key} = t.code AND a.Name = 'company 1' RETURNING n"))
		assert.Equal(t, 1, q.do("DELETE FROM t WHERE code IN (SELECT {key} FROM Account WHERE Name LIKE '%2')"))
		q.refused("INSERT INTO t (code) VALUES ('fresh'), ('K0')")
		assert.Equal(t, []string{"K0|1|unknown", "K1|5|2026-03-04"}, q.lines("SELECT * FROM t"))

		q.do("CREATE TEMP VIEW named AS SELECT {key} AS code, Name FROM Account")
		assert.Equal(t, []string{"Company 1"}, q.lines("WITH Account AS (SELECT 1) SELECT Name FROM named JOIN t USING (code) WHERE n = 5"))
		assert.EqualValues(t, 1, q.cost("SELECT Name FROM named WHERE code = 'K2'").RowsRead)
		assert.Contains(t, q.refused("DELETE FROM named"), "is a view")
		q.do("DROP VIEW named")
		q.do("DROP TABLE t")
		q.do("DROP TABLE IF EXISTS t")
		assert.Empty(t, q.session.LocalTables())
	})
}

func TestLocalTablesBelongToTheWholePool(t *testing.T) {
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		q.db.SetMaxIdleConns(0) // Every statement gets a new connection.
		q.exec(q.db, "CREATE TEMP TABLE t (n)")
		q.exec(q.db, "INSERT INTO t VALUES (1)")
		done := make(chan error)
		for range 8 {
			go func() {
				_, err := q.db.Exec("INSERT INTO account (name) SELECT n FROM t LEFT JOIN contact ON 1")
				done <- err
			}()
		}
		for range 8 {
			require.NoError(t, <-done)
		}
		assert.Equal(t, 8, q.Count("account"))
		q.refused("SELECT * FROM t") // A native session has its own.
	})
}

func TestOneOrgIsCopiedToAnother(t *testing.T) {
	for _, provider := range emulator.Providers() {
		path := filepath.Join(t.TempDir(), "copy.db")
		const people = "SELECT {last}, {employer}.{key}, {employer}.amount, {employer}.moment, {employer}.flag, {employer}.day FROM {person} ORDER BY 1"
		var want []string
		amount := "1234.56"
		if provider == "salesforce" {
			amount = "9999999999999999.97"
		}
		qOn(t, provider, "Allow Local Files=true;", func(t *testing.T, q *qOrg) {
			q.seed(2, func(_ int, r emulator.Record) {
				r["amount"], r["moment"], r["flag"], r["day"] = amount, "2026-03-04T10:00:00Z", "true", "2026-03-04"
			})
			q.do("INSERT INTO {person} ({last}, {employer}.{key}) VALUES ('Ada', 'K1'), ('Bo', NULL)")
			q.do("ATTACH ? AS local", path)
			q.do("CREATE TABLE local.firms AS SELECT {key}, {name}, amount, moment, flag, day FROM {company}")
			q.do("CREATE TABLE local.people AS SELECT {last}, {employer}.{key} FROM {person}")
			want = q.lines(people)
		})
		qOn(t, provider, "Allow Local Files=true;Time Zone=Asia/Tokyo;", func(t *testing.T, q *qOrg) {
			q.do("ATTACH ? AS saved", path)
			q.do("INSERT INTO {company} ({key}, {name}, amount, moment, flag, day) SELECT * FROM saved.firms")
			q.do("INSERT INTO {person} ({last}, {employer}.{key}) SELECT {last}, {employer}.{key} FROM saved.people")
			assert.Equal(t, want, q.lines(people), provider)
		})

		plain, err := sql.Open("sqlite3", path)
		require.NoError(t, err)
		var n int
		require.NoError(t, plain.QueryRow("SELECT count(*) FROM firms WHERE amount > 5 AND moment > '2026'").Scan(&n))
		assert.Equal(t, 2, n)
		require.NoError(t, plain.Close())
	}
}

func TestStage(t *testing.T) {
	qOn(t, "dynamics365", "", func(t *testing.T, q *qOrg) {
		stage := func(name string, last error, rows ...[]string) error {
			_, err := q.session.Stage(t.Context(), name, rows[0], func(yield func([]connectors.Input, error) bool) {
				for row := range slices.Values(rows[1:]) {
					var inputs []connectors.Input
					for _, cell := range row {
						inputs = append(inputs, connectors.TextInput(cell))
					}
					if !yield(inputs, nil) {
						return
					}
				}
				if last != nil {
					yield(nil, last)
				}
			})
			return err
		}
		require.NoError(t, stage("f", nil, []string{"old"}))
		require.NoError(t, stage("f", nil, []string{"zip", "", "Zip", "n"}, []string{"044", "12.50", "Ab", "10"}, []string{"44", "9", "", "9"}))
		assert.Equal(t, [][]any{{"044", "12.50", "Ab", int64(10)}}, q.rows("SELECT * FROM f WHERE zip = '044' AND column2 > 10 AND zip_2 = 'aB' AND n > 9"))

		broken := errors.New("broken file")
		require.ErrorIs(t, stage("f", broken, []string{"a"}, []string{"1"}), broken)
		assert.Equal(t, []string{"9", "12.50"}, q.lines("SELECT column2 FROM f ORDER BY 1"))
		assert.ErrorContains(t, stage("account", nil, []string{"a"}), "CRM")
	})
}
