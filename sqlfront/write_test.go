package sqlfront_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/sqlfront"
)

func parse(t *testing.T, sql string) *sqlfront.Statement {
	t.Helper()
	s, err := sqlfront.Parse(sql)
	require.NoError(t, err, sql)
	return s
}

func showValues(values []sqlfront.Value) string {
	var shown []string
	for _, v := range values {
		shown = append(shown, map[sqlfront.ValueKind]string{
			sqlfront.NullValue: "null", sqlfront.DefaultValue: "default", sqlfront.ParamValue: fmt.Sprint("arg", v.Param),
			sqlfront.TextValue: "<" + v.Text + ">", sqlfront.NumberValue: "#" + v.Text, sqlfront.BoolValue: v.Text,
			sqlfront.BlobValue: fmt.Sprintf("x%x", v.Text),
		}[v.Kind])
	}
	return "(" + strings.Join(shown, " ") + ")"
}

// show spells out all that a write says, apart from its Source.
func show(s *sqlfront.Statement) string {
	w := s.Write
	out := fmt.Sprintf("%v %s %v", w.Op, strings.TrimPrefix(w.Table.Schema+"/"+w.Table.Name, "/"), w.Columns)
	if len(w.Key) > 0 {
		out += fmt.Sprint(" key", w.Key)
	}
	for _, row := range s.Rows {
		out += " " + showValues(row)
	}
	if w.Conflict != nil {
		out += " conflict"
		for _, a := range w.Conflict.Set {
			if a.Excluded {
				out += fmt.Sprintf(" %v=new.%v", a.Column, w.Columns[a.Index])
			} else {
				out += fmt.Sprintf(" %v=%s", a.Column, showValues(s.Constants[a.Index:a.Index+1]))
			}
		}
	}
	for _, r := range w.Returning {
		if out += " ->" + r.Column.String(); r.Star {
			out += "*"
		} else if r.Alias != "" {
			out += "=" + r.Alias
		}
	}
	return out
}

var directWrites = [][2]string{
	{`INSERT INTO contact (lastname, parentcustomerid.accountnumber) VALUES (?, ?), (?, ?) RETURNING contactid;`,
		`INSERT contact [lastname parentcustomerid.accountnumber] (arg0 arg1) (arg2 arg3) ->contactid`},
	{`UPSERT INTO Account (External_Id__c, Name) KEY (External_Id__c) VALUES ($2, $1)`,
		`UPSERT Account [External_Id__c Name] key[External_Id__c] (arg1 arg0)`},
	{`upsert into a (b) values (@x), (:y), (:x)`, `UPSERT a [b] (arg0) (arg1) (arg0)`},
	{`INSERT INTO c (e, f) VALUES (:e, :f) ON CONFLICT (e) DO UPDATE SET f = EXCLUDED.f, g = 'x', h = :h`,
		`INSERT c [e f] key[e] (arg0 arg1) conflict f=new.f g=(<x>) h=(arg2)`},
	{`INSERT INTO "public"."c" ("e","f") VALUES ($1,DEFAULT) ON CONFLICT ("e") DO UPDATE SET "f"="excluded"."f" RETURNING "c"."id" AS "Id", e mail, *, c.*`,
		`INSERT public/c [e f] key[e] (arg0 default) conflict f=new.f ->id=Id ->e=mail ->* ->*`},
	{`INSERT INTO c (e) VALUES (1) ON CONFLICT DO NOTHING`, `INSERT c [e] (#1) conflict`},
	{`INSERT IGNORE INTO c (e) VALUES (1)`, `INSERT c [e] (#1) conflict`},
	{`INSERT INTO c (e) VALUES (1)`, `INSERT c [e] (#1)`},
	{"INSERT INTO `c` (`e`,`f`) VALUES (?,?) ON DUPLICATE KEY UPDATE `f`=VALUES(`e`)", `INSERT c [e f] (arg0 arg1) conflict f=new.e`},
	{`INSERT INTO c (e) VALUES (?) ON DUPLICATE KEY UPDATE id=id`, `INSERT c [e] (arg0) conflict`},
	{`INSERT INTO c (id) OVERRIDING SYSTEM VALUE VALUES (7)`, `INSERT c [id] (#7)`},
	{`UPDATE Leads SET Company = ?, n = -1.10 WHERE id = ?`, `UPDATE Leads [Company n] key[id] (arg0 #-1.10 arg1)`},
	{`UPDATE "t" SET "a"=$1 WHERE (("t"."k" IN (1, 2)) AND (j = 'x')) RETURNING a`, `UPDATE t [a] key[k j] (arg0 #1 <x>) (arg0 #2 <x>) ->a`},
	{`UPDATE s.t AS x SET x.a = 1, account:p.n = :n WHERE s.t.id = :id`, `UPDATE s/t [a account:p.n] key[id] (#1 arg0 arg1)`},
	{`DELETE FROM Case WHERE Id IN (?, ?)`, `DELETE Case [] key[Id] (arg0) (arg1)`},

	// What the MySQL grammar gets wrong when it is left to itself.
	{`INSERT INTO t (a, b, c) VALUES ('C:\new', 'it''s', 'ends\')`, `INSERT t [a b c] (<C:\new> <it's> <ends\>)`},
	{`INSERT INTO Contact (Account.Ext__c) VALUES (1)`, `INSERT Contact [Account.Ext__c] (#1)`},
	{`INSERT INTO [Order] ([a b], Größe, 名前, Key, Date, Case, "x""y") VALUES (1,2,3,4,5,6,7)`,
		`INSERT Order [a b Größe 名前 Key Date Case x"y] (#1 #2 #3 #4 #5 #6 #7)`},
	{`UPSERT INTO Order (Key) KEY (Key) VALUES (1)`, `UPSERT Order [Key] key[Key] (#1)`},
	{`UPDATE Order SET Date = 1 WHERE Key = 2`, `UPDATE Order [Date] key[Key] (#1 #2)`},
	{"\uFEFF-- c\nINSERT /* ; */ INTO\u00a0\"2-1234\" (a) VALUES ('--;') ;; -- d", `INSERT 2-1234 [a] (<--;>)`},
}

func TestDirectWrites(t *testing.T) {
	for _, c := range directWrites {
		for range 2 { // parsed, then cached
			s := parse(t, c[0])
			assert.Equal(t, sqlfront.DirectWrite, s.Kind, c[0])
			assert.Equal(t, c[1], show(s))
		}
	}
}

func TestValues(t *testing.T) {
	for sql, want := range map[string]string{
		`12345678901234567890.123456789`: `#12345678901234567890.123456789`,
		`- 1e-3`:                         `#-1e-3`, `+.5`: `#.5`, `True`: `true`, `FALSE`: `false`, `null`: `null`,
		`N'é'`: `<é>`, `''`: `<>`, `X'00fF'`: `x00ff`, `$q$a'$$b$q$`: `<a'$$b>`,
		`E'a\n\\\'''\101\x41\u00e9\ud83d\ude00\q'`: "<a\n\\''AAé😀q>",
		`DATE '2026-01-31'`:                        `<2026-01-31>`, `'2026-01-31 +01'::date`: `<2026-01-31>`,
		`TIMESTAMP WITH TIME ZONE '2026-01-31 10:00+01'`: `<2026-01-31 10:00+01>`,
		`CAST('2026-01-31' AS date)`:                     `<2026-01-31>`,
		`('5'::int4)`:                                    `#5`, `('1.10'::double precision)`: `#1.10`, `('TRUE'::boolean)`: `true`,
		`007::text`: `<007>`, `(($1))::uuid`: `arg0`, `NULL::character varying`: `null`,
	} {
		s := parse(t, "INSERT INTO t (a) VALUES ("+sql+")")
		require.Len(t, s.Rows, 1, sql)
		assert.Equal(t, "("+want+")", showValues(s.Rows[0]), sql)
	}
}

func TestManyRowsKeepTheirValues(t *testing.T) {
	rows := parse(t, insertOf(0, 1000)).Rows
	require.Len(t, rows, 1000)
	for i, row := range rows {
		require.Equal(t, fmt.Sprintf("(<Company %d> #%d.25 null true)", i, i), showValues(row[16:]))
	}
}

func TestLookupColumns(t *testing.T) {
	want := []sqlfront.Column{{Target: "account", Name: "parent", Parent: "number"}}
	for _, name := range []string{`account:parent.number`, `"account:parent.number"`, `"account":[parent]."number"`, `t.account:parent.number`} {
		assert.Equal(t, want, parse(t, "INSERT INTO t ("+name+") VALUES (1)").Write.Columns, name)
	}
}

func TestParams(t *testing.T) {
	assert.Equal(t, []string{"b", "a"}, parse(t, `UPDATE t SET x=:b, y=@a WHERE z > :b`).Params)
	assert.Equal(t, []string{"", "", ""}, parse(t, `SELECT $3, '?'`).Params)
	assert.Equal(t, []string{"", ""}, parse(t, `INSERT INTO t (a, b) VALUES (?, ? + 1)`).Params)
}

func TestOneShapeSharesItsWrite(t *testing.T) {
	first := parse(t, `INSERT INTO t (a, b) VALUES (1, 'x')`).Write
	assert.Same(t, first, parse(t, `insert into t (a,b) values (NULL, ?), (-2, DEFAULT)`).Write)
	assert.NotSame(t, first, parse(t, `INSERT INTO t (b, a) VALUES (1, 'x')`).Write)
}

var computedWrites = []struct {
	sql, write string
	source     sqlfront.Source
}{
	{`INSERT INTO t (a) SELECT "x" FROM Case c JOIN u ON c.i = $1 ON CONFLICT (a) DO UPDATE SET b = $2 RETURNING id`,
		`INSERT t [a] key[a] conflict b=(arg1) ->id`, sqlfront.Source{Query: "SELECT `x` FROM `Case` c JOIN u ON c.i = ?1"}},
	{`WITH w AS (SELECT 1) UPSERT INTO t (a) KEY (a) SELECT * FROM w`, `UPSERT t [a] key[a]`, sqlfront.Source{Query: `WITH w AS (SELECT 1) SELECT * FROM w`}},
	{`INSERT INTO t (a) (SELECT 1)`, `INSERT t [a]`, sqlfront.Source{Query: `SELECT * FROM (SELECT 1)`}},
	{`INSERT INTO t (a) VALUES (1) UNION SELECT 2`, `INSERT t [a]`, sqlfront.Source{Query: `VALUES (1) UNION SELECT 2`}},
	{`INSERT INTO t (a, b) VALUES (?, 0.10), ('a' || ?, 7), ("x", 99999999999999999999)`, `INSERT t [a b]`,
		sqlfront.Source{Query: "VALUES (?1, '0.10'), ('a' || ?2, 7), (`x`, '99999999999999999999')"}},
	{`WITH w(i) AS (VALUES (?)) UPDATE t x SET a = CASE WHEN b IS DISTINCT FROM 1 THEN f(1, 2) END, x.c = ? FROM w, Order o WHERE w.i = x.id AND o.n NOT IN (?) RETURNING *`,
		`UPDATE t [a c] ->*`, sqlfront.Source{With: `WITH w(i) AS (VALUES (?1))`, Alias: "x",
			Set: []string{`CASE WHEN b IS DISTINCT FROM 1 THEN f(1, 2) END`, `?2`}, From: "w, `Order` o", Where: `w.i = x.id AND o.n NOT IN (?3)`}},
	{`UPDATE t SET a = a + 1 WHERE id = ?`, `UPDATE t [a]`, sqlfront.Source{Set: []string{`a + 1`}, Where: `id = ?1`}},
	{`DELETE FROM contact WHERE "emial" <> 'x'`, `DELETE contact []`, sqlfront.Source{Where: "`emial` <> 'x'"}},
	{`DELETE FROM t WHERE id = ? OR id = ?`, `DELETE t []`, sqlfront.Source{Where: `id = ?1 OR id = ?2`}},
	{`DELETE FROM t WHERE id = 1 AND ID = 2`, `DELETE t []`, sqlfront.Source{Where: `id = 1 AND ID = 2`}},
	{`DELETE FROM t WHERE (id = 1) = 0`, `DELETE t []`, sqlfront.Source{Where: `(id = 1) = 0`}},
	{`DELETE FROM t WHERE a IN (1) AND b IN (2)`, `DELETE t []`, sqlfront.Source{Where: `a IN (1) AND b IN (2)`}},
	{`DELETE FROM t WHERE parent.name = 'x'`, `DELETE t []`, sqlfront.Source{Where: `parent.name = 'x'`}},
	{`DELETE FROM t USING u WHERE NOT EXISTS (SELECT 1)`, `DELETE t []`, sqlfront.Source{From: `u`, Where: `NOT EXISTS (SELECT 1)`}},
	{`DELETE FROM t`, `DELETE t []`, sqlfront.Source{}},
}

func TestComputedWrites(t *testing.T) {
	for _, c := range computedWrites {
		s := parse(t, c.sql)
		require.Equal(t, sqlfront.ComputedWrite, s.Kind, c.sql)
		assert.Equal(t, c.write, show(s))
		assert.Equal(t, c.source, *s.Source)
	}
}

func TestDirectWriteAsComputed(t *testing.T) {
	s, err := parse(t, `EXPLAIN UPDATE t SET a = ? WHERE "city" = ?`).Inner.Computed()
	require.NoError(t, err)
	assert.Equal(t, `UPDATE t [a]`, show(s))
	assert.Equal(t, sqlfront.Source{Set: []string{"?1"}, Where: "`city` = ?2"}, *s.Source)
	assert.Len(t, s.Params, 2)
}

func TestWriteThatOnlySQLiteTakes(t *testing.T) {
	for _, sql := range []string{
		`INSERT INTO temp.x VALUES (?1)`, `INSERT OR REPLACE INTO temp.x (a) VALUES (?1)`, `REPLACE INTO temp.x (a) VALUES (?1)`,
		`INSERT INTO temp.x (a) VALUES (?1) ON CONFLICT (a) DO UPDATE SET n = n + 1`, `DELETE FROM temp.x RETURNING a + ?1`,
	} {
		local := refusal(t, sql).Local
		require.NotNil(t, local, sql)
		assert.Equal(t, sqlfront.Table{Schema: "temp", Name: "x"}, local.Write.Table)
		assert.Equal(t, sql, local.SQLite())
		assert.Len(t, local.Params, 1)
		assert.Nil(t, refusal(t, "EXPLAIN "+sql).Local)
	}
	assert.Nil(t, refusal(t, `INSERT INTO x VALUES (1); DROP TABLE x`).Local)
}
