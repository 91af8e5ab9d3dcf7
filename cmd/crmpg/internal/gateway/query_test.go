package gateway_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

func TestValuesInTextAndBinary(t *testing.T) {
	var exact pgtype.Numeric
	require.NoError(t, exact.Scan("12345678.0123456789"))
	day, at := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC), time.Date(2026, 1, 31, 23, 30, 5, 0, time.UTC)
	columns := []string{"new_name", "new_bigint", "new_decimal", "new_boolean", "new_choice", "new_date", "new_datetime", "new_wallclock", "new_memo"}
	values := []any{"007", int64(1<<53 + 1), exact, true, "Green", day, at, at, nil}
	list := strings.Join(columns, ", ")
	for _, mode := range []string{"cache_statement", "copy"} {
		t.Run(mode, func(t *testing.T) {
			f := start(t, "Time Zone=Asia/Tokyo")
			conn := f.connect("")
			if mode == "copy" {
				require.NoError(t, second(conn.CopyFrom(t.Context(), pgx.Identifier{"new_sample"}, columns, pgx.CopyFromRows([][]any{values}))))
			} else {
				run(t, conn, "INSERT INTO new_sample ("+list+") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)", values...)
			}
			assert.Subset(t, f.Records("new_sample")[0], emulator.Record{
				"new_name": "007", "new_bigint": "9007199254740993", "new_decimal": "12345678.0123456789", "new_boolean": "true",
				"new_choice": "100000001", "new_date": "2026-01-31", "new_datetime": "2026-01-31T23:30:05Z", "new_wallclock": "2026-01-31T23:30:05Z",
			})

			rows, _ := conn.Query(t.Context(), "SELECT "+list+" FROM new_sample WHERE new_bigint > $1", 5)
			read, err := pgx.CollectOneRow(rows, func(r pgx.CollectableRow) ([]any, error) { return r.Values() })
			require.NoError(t, err)
			read[6] = read[6].(time.Time).UTC()
			assert.Equal(t, []any{"007", int64(1<<53 + 1), exact, true, "100000001", day, at, at, nil}, read)
			assert.Equal(t, "007|9007199254740993|12345678.0123456789|t|100000001|2026-01-31|2026-01-31 23:30:05+00|2026-01-31 23:30:05|",
				text(t, conn, "SELECT "+list+" FROM new_sample"))
		})
	}
}

func TestDeclaredParameterTypes(t *testing.T) {
	f := start(t, "")
	conn := f.connect("").PgConn()
	const sql = "INSERT INTO new_sample (new_name, new_date, new_datetime, new_double) VALUES ($1, $2, $3, $4)"
	// The spellings are JDBC's.
	args := [][]byte{{0, 0, 0, 42}, []byte("2026-01-31 +09"), []byte("2026-01-31 08:00:00+09"), {0x3d, 0xcc, 0xcc, 0xcd}}
	require.NoError(t, conn.ExecParams(t.Context(), sql, args, []uint32{pgtype.Int4OID, 0, 0, pgtype.Float4OID}, []int16{1, 0, 0, 1}, nil).Read().Err)
	assert.Subset(t, f.Records("new_sample")[0], emulator.Record{"new_name": "42", "new_date": "2026-01-31", "new_datetime": "2026-01-30T23:00:00Z", "new_double": "0.1"})

	refused(t, conn.ExecParams(t.Context(), sql, args, []uint32{pgtype.TextArrayOID}, nil, nil).Read().Err, "0A000", "$1", "arrays")
	refused(t, conn.ExecParams(t.Context(), sql, args, []uint32{pgtype.Int8OID}, []int16{1, 0, 0, 1}, nil).Read().Err, "22P03", "$1")
	refused(t, conn.ExecParams(t.Context(), sql, args[:1], nil, nil, nil).Read().Err, "08P01", "4 parameters")
}

func TestTextAndBinaryParametersAgree(t *testing.T) {
	f := start(t, "Time Zone=Asia/Tokyo")
	conn := f.connect("").PgConn()
	const sql = "INSERT INTO new_sample (new_date, new_wallclock, new_money, new_name) VALUES ($1, $2, $3, $4)"
	oids := []uint32{pgtype.TimestamptzOID, pgtype.TimestamptzOID, pgtype.Float8OID, pgtype.UUIDOID}
	// The spellings are psycopg's.
	texts := [][]byte{[]byte("2026-01-31 00:00:00+09:00"), []byte("2026-01-31 00:00:00+09:00"), []byte("0.30000000000000004"), []byte("01000000000000000000000000000000")}
	midnight := time.Date(2026, 1, 30, 15, 0, 0, 0, time.UTC)
	var binaries [][]byte
	for i, v := range []any{midnight, midnight, 0.30000000000000004, [16]byte{1}} {
		encoded, err := pgtype.NewMap().Encode(oids[i], pgtype.BinaryFormatCode, v, nil)
		require.NoError(t, err)
		binaries = append(binaries, encoded)
	}
	for format, args := range [][][]byte{texts, binaries} {
		require.NoError(t, conn.ExecParams(t.Context(), sql, args, oids, []int16{int16(format)}, nil).Read().Err)
		assert.Subset(t, f.Records("new_sample")[format], emulator.Record{
			"new_date": "2026-01-31", "new_wallclock": "2026-01-31T00:00:00Z", "new_money": "0.3", "new_name": "01000000-0000-0000-0000-000000000000",
		})
	}
}

func TestReturningAndReadsInABatch(t *testing.T) {
	f := start(t, "")
	batch := batchOf(accounts(2))
	var count int
	var id string
	batch.Queue("SELECT count(*) FROM account").QueryRow(func(r pgx.Row) error { return r.Scan(&count) })
	batch.Queue(insert+" RETURNING accountid", "B", "Last").QueryRow(func(r pgx.Row) error { return r.Scan(&id) })
	require.NoError(t, f.connect("").SendBatch(t.Context(), batch).Close())
	assert.Equal(t, 2, count)
	assert.Equal(t, f.Find("account", "accountnumber", "B")[0]["accountid"], id)
}

func TestAClientMayWriteBetweenFetches(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	run(t, conn, "BEGIN")
	wire := conn.PgConn().Frontend()
	// fetch reads one row of the portal.
	fetch := func() (value string) {
		wire.Send(&pgproto3.Execute{Portal: "cursor", MaxRows: 1})
		wire.Send(&pgproto3.Sync{})
		require.NoError(t, wire.Flush())
		for {
			reply, err := wire.Receive()
			require.NoError(t, err)
			switch reply := reply.(type) {
			case *pgproto3.DataRow:
				value = string(reply.Values[0])
			case *pgproto3.ReadyForQuery:
				return value
			}
		}
	}
	wire.Send(&pgproto3.Parse{Query: "VALUES ('One'), ('Two')"})
	wire.Send(&pgproto3.Bind{DestinationPortal: "cursor"})
	for _, number := range []string{"A1", "A2"} {
		run(t, conn, insert, pgx.QueryExecModeExec, number, fetch())
	}
	run(t, conn, "COMMIT")
	assert.Equal(t, map[string]string{"A1": "One", "A2": "Two"}, f.names())
}

func TestWhatClientsAsk(t *testing.T) {
	f := start(t, "")
	conn := f.connect("application_name=tool")
	require.NoError(t, conn.Ping(t.Context()))
	assert.Equal(t, "15.0", conn.PgConn().ParameterStatus("server_version"))
	var one int
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT 1").Scan(&one))
	assert.Equal(t, 1, one)
	for sql, want := range map[string]string{
		"select pg_catalog.version()": "PostgreSQL 15.0 (crmpg)",
		"SELECT current_schema(), current_database(), current_user, 'current_user'":                                     "public|crm|ada|current_user",
		"SELECT current_setting('server_version_num')":                                                                  "150000",
		"SET extra_float_digits = -3; SHOW extra_float_digits":                                                          "-3",
		"SET search_path TO a, b; SHOW search_path":                                                                     "a, b",
		"SET application_name = 'x'; DISCARD ALL; SHOW application_name":                                                "tool",
		"SET NAMES 'utf8'; SET TIME ZONE 'UTC'; DEALLOCATE ALL; SHOW TIME ZONE":                                         "UTC",
		"SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; SHOW TRANSACTION ISOLATION LEVEL": "read committed",
		"SELECT * FROM information_schema.tables WHERE table_name = 'account'":                                          "crm|public|account|BASE TABLE",
		`SELECT c.column_name, data_type, character_maximum_length FROM information_schema.columns c
		 WHERE table_schema = current_schema AND table_name = 'account' AND column_name IN ('name', 'revenue') ORDER BY 1`: "name|text|160\nrevenue|numeric|",
	} {
		assert.Equal(t, want, text(t, conn, sql), sql)
	}
	for _, sql := range []string{
		"SET TIME ZONE 'Asia/Tokyo'", "SET client_encoding = latin1", "SET standard_conforming_strings = off",
		"SET statement_timeout = 5", "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", "SET datestyle = German",
	} {
		refused(t, second(conn.Exec(t.Context(), sql)), "0A000", "cannot be set")
	}
	refused(t, second(pgx.Connect(t.Context(), f.url("timezone=Asia/Tokyo"))), "0A000", "Time Zone")
	refused(t, second(conn.Exec(t.Context(), "SELECT relname FROM pg_catalog.pg_class")), "0A000", "no pg_catalog", `\d`, "information_schema")
}

func TestProbesReadLittle(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	run(t, conn, insert, "A1", "One")
	f.ResetCounters()
	assert.Empty(t, text(t, conn, "SELECT * FROM account WHERE 1=0"))
	var n int
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM information_schema.columns WHERE table_name = $1", "account").Scan(&n))
	assert.Greater(t, n, 20)
	assert.Zero(t, f.Counters().Reads)
	assert.LessOrEqual(t, f.Counters().Metadata, 1, "no other table is described")
}

// text returns the rows of a simple query's last statement, as psql -At prints them.
func text(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	require.NoError(t, err, sql)
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		var cells []string
		for _, cell := range row {
			cells = append(cells, string(cell))
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return strings.Join(lines, "\n")
}

func TestALocalTableTakesAllOfSQLitesWrites(t *testing.T) {
	conn := start(t, "").connect("")
	run(t, conn, "CREATE TEMP TABLE staging (n integer PRIMARY KEY, name text)")
	assert.Equal(t, "INSERT 0 2", run(t, conn, "INSERT INTO staging VALUES (1, 'One'), (2, 'Two')"))
	assert.Equal(t, "INSERT 0 1", run(t, conn, "INSERT OR REPLACE INTO staging VALUES ($1, $2)", 2, "Again"))
	assert.Equal(t, "1|One\n2|Again", text(t, conn, "SELECT * FROM staging"))
}

func TestAReadOnlyGatewaySaysSoAndWritesNothing(t *testing.T) {
	f := start(t, "Read Only=true")
	conn := f.connect("")
	assert.Equal(t, "on", text(t, conn, "SHOW transaction_read_only"))
	refused(t, second(conn.Exec(t.Context(), "BEGIN READ WRITE; INSERT INTO account (name) VALUES ('One'); COMMIT")), "25006")
	assert.Zero(t, f.Counters().Writes)
}
