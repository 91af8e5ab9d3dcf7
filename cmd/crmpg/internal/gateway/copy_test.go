package gateway_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCopyReadsRowsThatSpanMessages(t *testing.T) {
	for sql, data := range map[string]string{
		`COPY account (accountnumber, name) FROM STDIN`:                                         "A1\tO\"ne,\\nü\nA2\t\\N\n\\.\n",
		`COPY account (accountnumber, name) FROM STDIN WITH (FORMAT csv, HEADER match)`:         "\ufeffaccountnumber,NAME\r\nA1,\"O\"\"ne,\nü\"\r\n\r\nA2,",
		`copy "account" from stdin csv header delimiter as ';' null 'NA' quote '''' escape '\'`: "AccountNumber;Name\nA1;'O\"ne,\nü'\nA2;NA\n",
	} {
		f := start(t, "")
		tag, err := f.connect("").PgConn().CopyFrom(t.Context(), iotest.OneByteReader(strings.NewReader(data)), sql)
		require.NoError(t, err, sql)
		assert.Equal(t, "COPY 2", tag.String())
		assert.Equal(t, map[string]string{"A1": "O\"ne,\nü", "A2": ""}, f.names(), sql)
	}
}

func TestCopyIsOneLoad(t *testing.T) {
	f := start(t, "Batch Chunk Size=100")
	conn := f.connect("")
	n, err := conn.CopyFrom(t.Context(), pgx.Identifier{"public", "account"}, []string{"accountnumber", "name"}, pgx.CopyFromRows(accounts(300)))
	require.NoError(t, err)
	assert.EqualValues(t, 300, n)
	assert.Equal(t, []int{100, 100, 100}, f.WriteSizes())
}

func TestCopyTakesAParentAfterItsChild(t *testing.T) {
	f := start(t, "")
	_, err := f.connect("").PgConn().CopyFrom(t.Context(), strings.NewReader("child,top\ntop,\n"), "COPY account (accountnumber, parentaccountid.accountnumber) FROM STDIN CSV")
	require.NoError(t, err)
	assert.Equal(t, f.Find("account", "accountnumber", "top")[0]["accountid"], f.Find("account", "accountnumber", "child")[0]["parentaccountid"])
}

func TestCopyFaults(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	copyIn := func(sql string, data io.Reader) error { return second(conn.PgConn().CopyFrom(t.Context(), data, sql)) }
	const sql = "COPY account (accountnumber, name) FROM STDIN CSV"

	refused(t, copyIn(sql, strings.NewReader("A1,One\nA2\n"+strings.Repeat("A3,Unread\n", 50_000))), "22P04", "line 2", "1 fields")
	refused(t, copyIn(sql, io.MultiReader(strings.NewReader("A1,One\n"), iotest.ErrReader(errors.New("disk on fire")))), "57014", "disk on fire")
	refused(t, copyIn("COPY account FROM STDIN CSV HEADER", strings.NewReader("name;fax\nOne;1\n")), "42703", "DELIMITER")
	for sql, cure := range map[string]string{
		"COPY account (name) TO STDOUT":                      "FROM STDIN",
		"COPY account (name) FROM 'accounts.csv'":            `\copy`,
		"COPY account (name) FROM STDIN (ENCODING 'latin1')": "UTF-8",
		"COPY account (name) FROM STDIN (FREEZE)":            "options",
		"COPY account (name) FROM STDIN (QUOTE '|')":         "FORMAT csv",
		"COPY account (name) FROM STDIN (DELIMITER '\\t')":   `E'\t'`,
	} {
		refused(t, second(conn.Exec(t.Context(), sql)), "42601", cure)
	}
	refused(t, second(conn.Exec(t.Context(), "COPY account FROM STDIN")), "0A000", "list them")
	assert.Zero(t, f.Count("account"))

	refused(t, copyIn(sql, strings.NewReader("A1,One\nA2,bad\nA3,Three\n")), "23514", "2 written, 1 rejected", "row 2 rejected")
	assert.Equal(t, map[string]string{"A1": "One", "A3": "Three"}, f.names())
}

func TestCopyIntoALocalTable(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	run(t, conn, "CREATE TEMP TABLE staging (code text, title text)")
	require.NoError(t, second(conn.CopyFrom(t.Context(), pgx.Identifier{"staging"}, []string{"code", "title"}, pgx.CopyFromRows(accounts(2)))))
	assert.Equal(t, "INSERT 0 2", run(t, conn, "INSERT INTO account (accountnumber, name) SELECT code, upper(title) FROM staging"))
	assert.Equal(t, map[string]string{"A1": "ACCOUNT 1", "A2": "ACCOUNT 2"}, f.names())
}
