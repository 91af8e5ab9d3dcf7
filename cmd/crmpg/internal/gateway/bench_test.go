//go:build unix

package gateway_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/gateway"
	"github.com/crmbulk/crmbulk/driver"
)

const (
	benchRows    = 20_000
	benchColumns = `name, description, revenue, creditlimit, numberofemployees, telephone1, fax, emailaddress1, websiteurl,
		tickersymbol, sic, industrycode, creditonhold, donotemail, lastonholdtime,
		address1_line1, address1_line2, address1_city, address1_stateorprovince, address1_county`
	benchRow = "Account #,Customer since day #,#.25,5000,#,555-#,555-0100,a#@example.com,https://example.com/#," +
		"T#,7372,Brokers,true,false,2026-01-31T10:00:00Z,# Main Street,Suite 5,Springfield,Oregon,Lane"
)

// BenchmarkCPUPerRow loads rows of 20 columns through the driver and through the
// gateway. The emulator is another process, and the client's messages are
// encoded beforehand, so nearly all of this process's CPU time is theirs.
func BenchmarkCPUPerRow(b *testing.B) {
	crmemu := filepath.Join(b.TempDir(), "crmemu")
	output, err := exec.Command("go", "build", "-o", crmemu, "github.com/crmbulk/crmbulk/cmd/crmemu").CombinedOutput()
	require.NoError(b, err, string(output))

	insert := "INSERT INTO account (" + benchColumns + ") VALUES (?" + strings.Repeat(", ?", 19) + ")"
	copied := []pgproto3.FrontendMessage{&pgproto3.Query{String: "COPY account (" + benchColumns + ") FROM STDIN CSV"}}
	piped := []pgproto3.FrontendMessage{&pgproto3.Parse{Query: insert}}
	rows := make([][]any, benchRows)
	for i := range rows {
		line := strings.ReplaceAll(benchRow, "#", fmt.Sprint(i))
		for value := range strings.SplitSeq(line, ",") {
			rows[i] = append(rows[i], value)
		}
		copied = append(copied, &pgproto3.CopyData{Data: []byte(line + "\n")})
		piped = append(piped, &pgproto3.Bind{Parameters: bytes.Split([]byte(line), []byte(","))}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{})
	}

	b.Run("driver", func(b *testing.B) {
		session := benchClient(b, crmemu).NewSession(driver.SessionOptions{})
		defer session.Close()
		measure(b, func() {
			require.NoError(b, session.Begin(driver.TxOptions{}))
			stmt, err := session.Prepare(b.Context(), insert)
			for i := 0; i < len(rows) && err == nil; i++ {
				_, err = stmt.Exec(b.Context(), rows[i]...)
			}
			require.NoError(b, err)
			require.NoError(b, second(session.Commit(b.Context())))
		})
	})
	b.Run("copy", func(b *testing.B) { replay(b, benchClient(b, crmemu), append(copied, &pgproto3.CopyDone{})) })
	b.Run("pipeline", func(b *testing.B) { replay(b, benchClient(b, crmemu), append(piped, &pgproto3.Sync{})) })
}

func benchClient(b *testing.B, crmemu string) *driver.Client {
	emu := exec.CommandContext(b.Context(), crmemu, "--provider", "dynamics365")
	stdout, err := emu.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, emu.Start())
	b.Cleanup(func() { _ = emu.Wait() })
	dsn, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(b, err)
	config, err := driver.ParseDSN(strings.TrimSpace(dsn))
	require.NoError(b, err)
	client, err := driver.NewClient(config)
	require.NoError(b, err)
	b.Cleanup(func() { assert.NoError(b, client.Close()) })
	return client
}

func replay(b *testing.B, client *driver.Client, messages []pgproto3.FrontendMessage) {
	server, err := gateway.Listen(b.Context(), client, gateway.Config{Address: "127.0.0.1:0", Password: password, Logger: slog.Default()})
	require.NoError(b, err)
	var serving sync.WaitGroup
	serving.Go(func() { assert.NoError(b, server.Serve(b.Context())) })
	b.Cleanup(serving.Wait)
	conn, err := pgx.Connect(b.Context(), fmt.Sprintf("postgres://ada:%s@%s/crm", password, server.Addr()))
	require.NoError(b, err)
	defer conn.Close(context.Background())

	var encoded []byte
	for _, message := range messages {
		encoded, err = message.Encode(encoded)
		require.NoError(b, err)
	}
	measure(b, func() {
		require.NoError(b, second(conn.PgConn().Conn().Write(encoded)))
		for {
			switch reply, err := conn.PgConn().Frontend().Receive(); reply.(type) {
			case nil, *pgproto3.ErrorResponse:
				b.Fatal(reply, err)
			case *pgproto3.ReadyForQuery:
				return
			}
		}
	})
}

func measure(b *testing.B, load func()) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.ReportAllocs()
	before := cpu()
	for b.Loop() {
		load()
	}
	b.ReportMetric(float64((cpu()-before).Microseconds())/float64(b.N*benchRows), "cpu-µs/row")
}
