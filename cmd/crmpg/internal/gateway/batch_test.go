package gateway_test

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPipelinedBatchIsOneLoad(t *testing.T) {
	for _, mode := range []string{"cache_statement", "exec", "simple_protocol"} {
		t.Run(mode, func(t *testing.T) {
			f := start(t, "Batch Chunk Size=100")
			conn := f.connect("default_query_exec_mode=" + mode)
			require.NoError(t, conn.SendBatch(t.Context(), batchOf(accounts(300))).Close())
			assert.Equal(t, []int{100, 100, 100}, f.WriteSizes())
			assert.Equal(t, "Account 300", f.names()["A300"])
		})
	}
}

func TestTheErrorOfABatchAnswersTheRejectedRow(t *testing.T) {
	for _, mode := range []string{"cache_statement", "exec", "simple_protocol"} {
		t.Run(mode, func(t *testing.T) {
			f := start(t, "")
			conn := f.connect("default_query_exec_mode=" + mode)
			results := conn.SendBatch(t.Context(), batchOf(accounts(50, 20, 30)))
			for range 19 {
				tag, err := results.Exec()
				require.NoError(t, err)
				require.Equal(t, "INSERT 0 1", tag.String())
			}
			_, err := results.Exec()
			refused(t, err, "23514", "48 written, 2 rejected", "row 20 ", "no bad names")
			assert.Contains(t, err.(*pgconn.PgError).Detail, "row 30 ") //nolint:errorlint // pgx does not wrap it
			require.Error(t, results.Close())
			assert.Equal(t, 48, f.Count("account"))
			run(t, conn, insert, "B", "The next load starts clean")
		})
	}
}

func TestAFlushReportsOnTheRowsSoFar(t *testing.T) {
	f := start(t, "")
	wire := f.connect("").PgConn().Frontend()
	write := func(number, name string) {
		wire.Send(&pgproto3.Bind{Parameters: [][]byte{[]byte(number), []byte(name)}})
		wire.Send(&pgproto3.Execute{})
	}
	// replies sends a last message, and lists the kinds of the next n replies.
	replies := func(last pgproto3.FrontendMessage, n int) (kinds string) {
		wire.Send(last)
		require.NoError(t, wire.Flush())
		for range n {
			reply, err := wire.Receive()
			require.NoError(t, err)
			encoded, err := reply.Encode(nil)
			require.NoError(t, err)
			kinds += string(encoded[0])
		}
		return kinds
	}
	wire.Send(&pgproto3.Parse{Query: insert})
	write("A1", "One")
	write("A2", "Two")
	assert.Equal(t, "12C2C", replies(&pgproto3.Flush{}, 5))
	assert.Equal(t, 2, f.Count("account"))

	write("A3", "Three")
	write("A4", "bad")
	assert.Equal(t, "2C2E", replies(&pgproto3.Flush{}, 4))
	write("A5", "Skipped up to Sync")
	assert.Equal(t, "Z", replies(&pgproto3.Sync{}, 1))
	assert.Equal(t, 3, f.Count("account"))
}

func TestALongPipelineLetsItsRepliesGoOnceTheRowsAreWritten(t *testing.T) {
	f := start(t, "")
	wire := f.connect("").PgConn().Frontend()
	wire.Send(&pgproto3.Parse{Name: "wide", Query: "SELECT name AS " + strings.Repeat("n", 64<<10) + " FROM account"})
	wire.Send(&pgproto3.Parse{Query: "INSERT INTO account (name) VALUES ('One')"})
	for range 2 {
		wire.Send(&pgproto3.Bind{})
		wire.Send(&pgproto3.Execute{})
		for range 65 {
			wire.Send(&pgproto3.Describe{ObjectType: 'S', Name: "wide"})
		}
	}
	require.NoError(t, wire.Flush())
	for completed := false; !completed; {
		reply, err := wire.Receive()
		require.NoError(t, err)
		_, completed = reply.(*pgproto3.CommandComplete)
	}
	assert.Equal(t, 2, f.Count("account"), "with no Sync")
	f.stop()
}

func TestABadRowInALongPipelineCostsNoOther(t *testing.T) {
	for _, last := range []string{"", "BEGIN", "ROLLBACK"} {
		f := start(t, "")
		conn := f.connect("")
		wire := conn.PgConn().Frontend()
		wire.Send(&pgproto3.Parse{Name: "wide", Query: "SELECT name AS " + strings.Repeat("n", 64<<10) + " FROM account"})
		wire.Send(&pgproto3.Parse{Query: "INSERT INTO account (name) VALUES ($1)"})
		for _, name := range []string{"One", "bad", "Three", "Four"} {
			wire.Send(&pgproto3.Bind{Parameters: [][]byte{[]byte(name)}})
			wire.Send(&pgproto3.Execute{})
			for range 65 {
				wire.Send(&pgproto3.Describe{ObjectType: 'S', Name: "wide"})
			}
		}
		wire.Send(&pgproto3.Query{String: last})
		require.NoError(t, wire.Flush())
		var completed int
		for {
			reply, err := wire.Receive()
			require.NoError(t, err)
			if _, ok := reply.(*pgproto3.CommandComplete); ok {
				completed++
			} else if failure, ok := reply.(*pgproto3.ErrorResponse); ok {
				assert.Contains(t, failure.Message, "3 written, 1 rejected; row 2 ", last)
				break
			}
		}
		assert.Equal(t, 1, completed, last)
		assert.Equal(t, 3, f.Count("account"), last)
	}
}

func TestAFaultyStatementDropsTheUnsentRowsOfItsBatch(t *testing.T) {
	f := start(t, "")
	results, err := f.connect("").PgConn().Exec(t.Context(), "INSERT INTO account (name) VALUES ('One');\nINSERT INTO account (namee) VALUES ('Two')").ReadAll()
	refused(t, err, "42703", "line 2", `did you mean "name"`)
	assert.Empty(t, results, "the first row was not written, so it has no reply")
	assert.Zero(t, f.Count("account"))
}

func TestAWriteThatComesAloneHasItsExactCount(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	assert.Equal(t, "INSERT 0 1", run(t, conn, insert, "A1", "One"))
	assert.Equal(t, "INSERT 0 0", run(t, conn, insert+" ON CONFLICT (accountnumber) DO NOTHING", "A1", "Other"))
	assert.Equal(t, "UPDATE 0", run(t, conn, "UPDATE account SET name = $1 WHERE accountnumber = $2", "x", "absent"))
	assert.Equal(t, "DELETE 1", run(t, conn, "DELETE FROM account WHERE accountnumber IN ('A1', 'absent')"))
}

func TestSQLStates(t *testing.T) {
	conn := start(t, "").connect("")
	run(t, conn, insert, "A1", "One")
	for sql, state := range map[string]string{
		"INSERT INTO account (accountnumber) VALUES ('A1')":                      "23505",
		"INSERT INTO account (name) VALUES ('" + strings.Repeat("x", 161) + "')": "22001",
		"INSERT INTO account (revenue) VALUES ('much')":                          "22P02",
		"INSERT INTO account (numberofemployees) VALUES (-1)":                    "22003",
		"INSERT INTO account (lastonholdtime) VALUES ('03/04/2026')":             "22007",
		"INSERT INTO account (parentaccountid.accountnumber) VALUES ('absent')":  "23503",
		"INSERT INTO acount (name) VALUES ('x')":                                 "42P01",
		"SELECT 1 FROM acount":                                                   "42P01",
		"SELECT namee FROM account":                                              "42703",
		"SELEC 1":                                                                "42601",
		"BEGIN READ ONLY; INSERT INTO account (name) VALUES ('x')":               "25006",
		"CREATE TABLE staging (name text)":                                       "42601",
		"ATTACH 'x.db' AS x":                                                     "42601",
	} {
		refused(t, second(conn.Exec(t.Context(), sql)), state)
		run(t, conn, "ROLLBACK")
	}
}

func TestCommitReportsTheRowsOfATransaction(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	tx, err := conn.Begin(t.Context())
	require.NoError(t, err)
	for _, row := range append(accounts(2), []any{"A3", strings.Repeat("x", 161)}) {
		run(t, conn, insert, row...)
	}
	assert.Zero(t, f.Count("account"))
	refused(t, tx.Commit(t.Context()), "22001", "row 3 rejected", "name", "TOO_LONG")
	assert.EqualValues(t, 'I', conn.PgConn().TxStatus())
	assert.Equal(t, 2, f.Count("account"))
}

func TestAFailedTransactionTakesOnlyItsEnd(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	tx, err := conn.Begin(t.Context())
	require.NoError(t, err)
	run(t, conn, insert, "A1", "One")
	refused(t, second(conn.Exec(t.Context(), "SAVEPOINT s")), "42601")
	assert.EqualValues(t, 'E', conn.PgConn().TxStatus())
	refused(t, second(conn.Exec(t.Context(), insert, "A2", "Two")), "25P02")
	refused(t, second(conn.Exec(t.Context(), "SHOW timezone")), "25P02")
	require.ErrorIs(t, tx.Commit(t.Context()), pgx.ErrTxCommitRollback)
	run(t, conn, insert, "A3", "Three")
	assert.Equal(t, map[string]string{"A3": "Three"}, f.names())
}

func TestARollbackTellsOfRowsAlreadyWritten(t *testing.T) {
	conn := start(t, "").connect("")
	run(t, conn, "BEGIN; INSERT INTO account (name) VALUES ('One'); FLUSH")
	refused(t, second(conn.Exec(t.Context(), "ROLLBACK")), "2D000", "1 written")

	run(t, conn, "BEGIN; INSERT INTO account (name) VALUES ('Two'); FLUSH")
	refused(t, second(conn.Exec(t.Context(), "SELEC")), "42601", "cannot undo", "1 written")
	assert.Equal(t, "ROLLBACK", run(t, conn, "ROLLBACK"))
}

func TestALostClientIsRolledBack(t *testing.T) {
	for name, open := range map[string]func(*testing.T, *pgx.Conn){
		"transaction": func(t *testing.T, conn *pgx.Conn) { run(t, conn, "BEGIN; INSERT INTO account (name) VALUES ('One')") },
		"batch": func(t *testing.T, conn *pgx.Conn) {
			wire := conn.PgConn().Frontend()
			wire.Send(&pgproto3.Parse{Query: "INSERT INTO account (name) VALUES ('One')"})
			wire.Send(&pgproto3.Bind{})
			wire.Send(&pgproto3.Execute{})
			require.NoError(t, wire.Flush())
		},
		"copy": func(t *testing.T, conn *pgx.Conn) {
			wire := conn.PgConn().Frontend()
			wire.Send(&pgproto3.Query{String: "COPY account (name) FROM STDIN"})
			wire.Send(&pgproto3.CopyData{Data: []byte("One\nTwo\n")})
			require.NoError(t, wire.Flush())
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, "")
			conn := f.connect("")
			open(t, conn)
			hangUp(t, conn)
			f.stop()
			counts, _ := f.client.LastLoad()
			assert.Positive(t, counts.Unsent)
			assert.Zero(t, f.Counters().Writes)
		})
	}
}

func TestCancel(t *testing.T) {
	f := start(t, "")
	conn := f.connect("")
	require.NoError(t, conn.PgConn().CancelRequest(t.Context()), "one that finds nothing running is forgotten")
	gate := f.HoldWrites()
	defer gate.Open()
	go func() {
		if gate.Wait(t.Context(), 1) == nil {
			assert.NoError(t, conn.PgConn().CancelRequest(context.Background()))
		}
	}()
	results := conn.SendBatch(t.Context(), batchOf(accounts(2)))
	refused(t, second(results.Exec()), "57014", "unknown")
	require.Error(t, results.Close())
	gate.Open()
	run(t, conn, insert, "B", "The connection lives on")
}

func TestUpsertSetting(t *testing.T) {
	f := start(t, "")
	conn := f.connect("options=-c%20crmbulk.upsert%3DAccount(accountnumber)")
	run(t, conn, insert, "A1", "One")
	run(t, conn, insert, "A1", "Again")
	require.NoError(t, second(conn.PgConn().CopyFrom(t.Context(), strings.NewReader("A1\tCopied\n"), "COPY public.account (accountnumber, name) FROM STDIN")))
	assert.Equal(t, map[string]string{"A1": "Copied"}, f.names())

	run(t, conn, "SET crmbulk.upsert = ''")
	refused(t, second(conn.Exec(t.Context(), insert, "A1", "Prepared before the change")), "23505")
	run(t, conn, "RESET ALL")
	run(t, conn, insert, "A1", "Last")
	assert.Equal(t, map[string]string{"A1": "Last"}, f.names())

	refused(t, second(conn.Exec(t.Context(), "SET crmbulk.upsert = 'acount(accountnumber)'")), "42P01", "account")
	refused(t, second(conn.Exec(t.Context(), "SET crmbulk.upsert = 'accountnumber'")), "42601", "must read like")
	refused(t, second(pgx.Connect(t.Context(), f.url("crmbulk.upsrt=account(name)"))), "42704", "crmbulk.upsrt")
}
