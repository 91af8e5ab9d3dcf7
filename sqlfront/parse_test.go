package sqlfront_test

import (
	"database/sql"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/sqlfront"
)

func refusal(t *testing.T, sql string) *sqlfront.Error {
	t.Helper()
	_, err := sqlfront.Parse(sql)
	var refused *sqlfront.Error
	require.ErrorAs(t, err, &refused, "%.200s", sql)
	return refused
}

func TestKinds(t *testing.T) {
	for kind, statements := range map[sqlfront.Kind][]string{
		sqlfront.Empty:    {"", " ; -- ping"},
		sqlfront.Query:    {"select 1", "VALUES (1)", "WITH RECURSIVE a(x) AS (SELECT 1), b AS (SELECT 2) SELECT * FROM a"},
		sqlfront.Begin:    {"BEGIN", "begin transaction;", "START TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE"},
		sqlfront.Commit:   {"COMMIT WORK", "END"},
		sqlfront.Rollback: {"ROLLBACK", "ABORT"},
		sqlfront.Flush:    {"flush"},
		sqlfront.Attach:   {"ATTACH 'f.db' AS local"},
		sqlfront.Detach:   {"DETACH local"},
		sqlfront.Explain:  {"EXPLAIN SELECT 1"},
		sqlfront.Housekeeping: {"SET client_encoding = 'UTF8'", "SET search_path TO a, b", "SET extra_float_digits = 3",
			"SELECT pg_catalog.set_config('search_path', '', false)", "SELECT pg_catalog.setval('public.s', 3, true)"},
	} {
		for _, sql := range statements {
			assert.Equal(t, kind, parse(t, sql).Kind, sql)
		}
	}
	assert.True(t, parse(t, "BEGIN READ ONLY").ReadOnly)
	assert.Equal(t, "SELECT ?1", parse(t, "EXPLAIN SELECT ?;").Inner.SQLite())
	assert.Equal(t, &sqlfront.Object{Verb: "CREATE", Type: "TABLE", Temp: true, Name: sqlfront.Table{Name: "x"}, Query: "SELECT * FROM `Order`"},
		parse(t, `create temp table if not exists "x" as SELECT * FROM Order`).Object)
	assert.Equal(t, &sqlfront.Object{Verb: "DROP", Type: "VIEW", Name: sqlfront.Table{Schema: "l", Name: "v"}}, parse(t, `DROP VIEW IF EXISTS l.v`).Object)
}

// Each statement has ^ where its error must point.
var refusals = [][2]string{
	{"INSERT INTO t (a, b)\n  VALUES ('é', 2), ^(3)", "one value per column"},
	{"INSERT INTO t (a ^b) VALUES (1, 2)", `syntax error at "b"`},
	{"INSERT INTO t (a,^) VALUES (1)", `syntax error at ")"`},
	{"INSERT INTO t (a, ^A) VALUES (1, 2)", "named twice"},
	{"INSERT INTO t (^a.b.c) VALUES (1)", "lookup.column"},
	{"INSERT INTO t ^VALUES (1)", "--column-inserts"},
	{"INSERT INTO t (a, b) VALUES (1 ^2)", "expected , or )"},
	{"INSERT INTO t (a, b) VALUES (1, ^)", "expected a value"},
	{"INSERT INTO t (a) VALUES (1) ^(2)", "not supported"},
	{"INSERT INTO t (a) VALUES (^'it)", "never closed"},
	{"INSERT INTO t (a) VALUES (^\"\")", "cannot be empty"},
	{"INSERT INTO t (a, b) VALUES (^DEFAULT, 1 + 1)", "DEFAULT"},
	{"INSERT INTO t (a, b) VALUES (?, ^$2)", "one style"},
	{"INSERT INTO t (a) VALUES (^$0)", "numbered from 1"},
	{"INSERT INTO t (a) VALUES (1.7^::int)", "not of the type"},
	{"INSERT INTO t (a) VALUES ('abc'^::varchar(2))", "cast is not supported"},
	{`INSERT INTO t (a) VALUES (^E'\xff')`, "valid text"},
	{"INSERT INTO t (a) VALUES ('^\xe9')", "UTF-8"},
	{"INSERT INTO t (a) VALUES (1) ON CONFLICT ^ON CONSTRAINT c DO NOTHING", "list of columns"},
	{"INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 1 ^WHERE b", "not supported"},
	{"INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET a = ^excluded.a + 1", "only to excluded"},
	{"INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET a = ^b", "only to excluded"},
	{"INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET b = ^excluded.b", "not among"},
	{"UPSERT INTO t (a) VALUES (1) ^ON CONFLICT DO NOTHING", "already say"},
	{"INSERT INTO t (a) VALUES (1) RETURNING^", "syntax error"},
	{"INSERT INTO t (a) VALUES (1) RETURNING count^(a)", "RETURNING takes"},
	{"INSERT INTO t (a) VALUES (1) RETURNING ^a * b", "RETURNING takes"},
	{"INSERT INTO t (a) VALUES (1) RETURNING ^other.*", "RETURNING takes"},
	{"^REPLACE INTO t (a) VALUES (1)", "use UPSERT"},
	{"UPDATE t SET a = 1 WHERE id = 1 ^LIMIT 1", "not supported"},
	{"UPDATE t SET a = 1 ^b = 2 WHERE id = 1", "not supported"},
	{"UPDATE t SET a = 1 ^WERE id = 1", "not supported"},
	{"UPDATE t SET a = ^WHERE id = 1", "expected a value"},
	{"DELETE FROM t WHERE^", "expected a value"},
	{"DELETE FROM t WERE ^id = 1", "not supported"},
	{"DELETE FROM t ^ORDER BY a", "not supported"},
	{"DELETE FROM t WHERE a > 1 ^UNION SELECT 1", "not supported"},
	{"DELETE FROM t WHERE (id = 1^", "missing"},
	{"DELETE FROM t WHERE id = 1^) OR (1", "closes nothing"},
	{"DELETE FROM t; ^WHERE id = 1", "second statement"},
	{"DELETE FROM t ^/*! WHERE id = 1 */", "MySQL"},
	{"SELECT a^::text FROM t", "use CAST"},
	{"^USE [staging]", "sqlsh import"},
	{"^SAVEPOINT a", "savepoints"},
	{"ROLLBACK ^TO SAVEPOINT a", "savepoints"},
	{"COMMIT ^AND CHAIN", "not supported"},
	{"BEGIN ISOLATION LEVEL ^SERIALIZABLE", "cannot isolate"},
	{"CREATE ^nonsense", "TABLE, VIEW or INDEX"},
	{"^VACUUM INTO 'f'", "expected a statement"},
	{"SET ^TIME ZONE 'CET'", "Time Zone"},
	{"SET ^role = admin", "not supported"},
	{"SELECT pg_catalog.set_config('standard_conforming_strings', ^'off', false)", "export again"},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		err := refusal(t, strings.Replace(c[0], "^", "", 1))
		assert.Contains(t, err.Message, c[1], c[0])
		assert.Equal(t, strings.Index(c[0], "^"), err.Offset, c[0])
	}
	assert.EqualError(t, refusal(t, strings.Replace(refusals[0][0], "^", "", 1)), "line 2, column 20: a row needs one value per column: expected 2, found 1")
}

func TestLimits(t *testing.T) {
	nested := func(n int) string {
		return "DELETE FROM t WHERE a = " + strings.Repeat("(", n) + "1" + strings.Repeat(")", n)
	}
	assert.Equal(t, sqlfront.DirectWrite, parse(t, nested(sqlfront.MaxDepth)).Kind)
	for _, sql := range []string{
		nested(sqlfront.MaxDepth + 1),
		"SELECT '" + strings.Repeat("x", sqlfront.MaxValueBytes) + "'",
		"INSERT INTO t (" + strings.Repeat("a,", sqlfront.MaxWriteTokens) + "a) VALUES (1)",
		"SELECT $99999999999999999999",
		string(make([]byte, sqlfront.MaxStatementBytes+1)),
	} {
		assert.Contains(t, refusal(t, sql).Message, "limit")
	}
}

func TestFind(t *testing.T) {
	assert.Equal(t, sqlfront.Pos{Offset: 15, Line: 2, Column: 2}, parse(t, "SELECT 'name'\n \"Name\"").Find("name"))
	assert.Equal(t, 16, parse(t, `INSERT INTO t ("account:parent.code") VALUES (1)`).Find("parent").Column)
}

func TestSQLiteRunsTheDialect(t *testing.T) {
	db, err := sql.Open("sqlite3", ":memory:")
	require.NoError(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	for _, setup := range []string{
		`CREATE TABLE Case (Id integer PRIMARY KEY, Order text, "Date" text, "a:b" text)`, `CREATE TABLE Order (Id, [Index])`,
		`CREATE UNIQUE INDEX i ON Case (Order)`,
		`INSERT INTO Case (Id, Order, Date, "a:b") VALUES (1, E'a\tb', DATE '2026-01-31', 'ab')`, `INSERT INTO Order (Id, Index) VALUES (1, 5)`,
	} {
		_, err := db.Exec(parse(t, setup).SQLite())
		require.NoError(t, err, setup)
	}
	for query, want := range map[string]string{
		`SELECT Case.Order FROM Case JOIN Order ON Order.Id = Case.Id ORDER BY CASE WHEN 1 THEN 2 END`: "a\tb",
		`SELECT CASE Order.Index WHEN 5 THEN 'five' END FROM Order, Case c GROUP BY Index`:             "five",
		`SELECT CASE Case.Id WHEN 1 THEN a:b END FROM Case WHERE Order ILIKE N'A%'`:                    "ab",
		`SELECT Date FROM Case WHERE Date = CAST('2026-01-31' AS date) -- c`:                           "2026-01-31",
		`SELECT 1-'-5'::int || $$'$$`:        "6",
		`SELECT CAST('1.7' AS integer)/**/;`: "1",
	} {
		var got string
		require.NoError(t, db.QueryRow(parse(t, query).SQLite()).Scan(&got), query)
		assert.Equal(t, want, got, query)
	}
	_, err = db.Exec(parse(t, `DELETE FROM Case WHERE "emial" <> 'x'`).SQLite())
	assert.ErrorContains(t, err, "no such column: emial")
}
