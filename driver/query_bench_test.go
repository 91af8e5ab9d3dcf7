package driver_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// qMadeUp opens a Salesforce org whose accounts are made up page by page, so
// that the process's memory is the driver's and not the emulator's.
func qMadeUp(b *testing.B, records int) *sql.DB {
	emu, err := emulator.New(emulator.Config{Provider: "salesforce"})
	require.NoError(b, err)
	b.Cleanup(func() { _ = emu.Close() })
	cfg, err := driver.ParseDSN(emu.DSN())
	require.NoError(b, err)
	service := emu.Transport()
	cfg.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
		_, cursor, isQuery := strings.Cut(r.URL.Path, "/query")
		if !isQuery {
			return service.RoundTrip(r)
		}
		first, _ := strconv.Atoi(strings.TrimPrefix(cursor, "/"))
		end := min(first+2000, records)
		var page []string
		for i := first; i < end; i++ {
			page = append(page, fmt.Sprintf(`{"Id":"0010%011dAAA","Name":"Company %d","External_Id__c":"K%d","AnnualRevenue":%d.25,"CreatedDate":"2026-03-04T10:%02d:%02d.000+0000"}`,
				i, i*7919%records, i, i, i/60%60, i%60))
		}
		body := fmt.Sprintf(`{"done":%t,"nextRecordsUrl":"/services/data/v60.0/query/%d","records":[%s]}`, end == records, end, strings.Join(page, ","))
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body)), Request: r}, nil
	})
	connector, err := driver.NewConnector(cfg)
	require.NoError(b, err)
	db := sql.OpenDB(connector)
	b.Cleanup(func() { _ = db.Close() })
	return db
}

// BenchmarkQuery reports each query's time as a multiple of only fetching the
// records, and the process's peak memory so far.
func BenchmarkQuery(b *testing.B) {
	const columns = "Id, Name, External_Id__c, AnnualRevenue, CreatedDate"
	for _, records := range []int{100_000, 1_000_000} {
		db := qMadeUp(b, records)
		for _, query := range [][2]string{
			{"scan", "SELECT " + columns + " FROM Account"},
			{"sort", "SELECT " + columns + " FROM Account ORDER BY Name"},
			{"like", "SELECT " + columns + " FROM Account WHERE Name LIKE '%pany%'"},
			{"join", "SELECT a.Name, b.CreatedDate FROM Account a JOIN Account b USING (External_Id__c)"},
			{"correlated", "SELECT Name, (SELECT count(*) FROM Account b WHERE b.Id = a.Id) FROM Account a"},
			{"local", "SELECT Name FROM Account a WHERE NOT EXISTS (SELECT 1 FROM saved s WHERE s.Name = a.External_Id__c)"},
		} {
			b.Run(fmt.Sprint(query[0], "/", records), func(b *testing.B) {
				if query[0] == "local" {
					_, err := db.Exec("CREATE TEMP TABLE IF NOT EXISTS saved AS SELECT Name FROM Account")
					require.NoError(b, err)
				}
				fetching := qFetchTime(b, db, strings.Split(columns, ", "))
				for b.Loop() {
					rows, err := db.Query(query[1])
					require.NoError(b, err)
					n := 0
					for rows.Next() {
						n++
					}
					require.NoError(b, rows.Err())
					require.Equal(b, records, n)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(fetching), "x-fetch")
				status, _ := os.ReadFile("/proc/self/status") // Only Linux has it.
				if m := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); m != nil {
					kb, _ := strconv.ParseFloat(string(m[1]), 64)
					b.ReportMetric(kb/1024, "peak-MB")
				}
			})
		}
	}
}

func qFetchTime(b *testing.B, db *sql.DB, columns []string) time.Duration {
	client, err := driver.ClientOf(db)
	require.NoError(b, err)
	table, err := client.Describe(b.Context(), "Account")
	require.NoError(b, err)
	q := &connectors.Query{Table: table}
	for _, name := range columns {
		q.Columns = append(q.Columns, table.Column(name))
	}
	start := time.Now()
	for _, err := range client.Read(b.Context(), q) {
		require.NoError(b, err)
	}
	return time.Since(start)
}

// BenchmarkSmallQuery is the cost of a statement apart from its rows.
func BenchmarkSmallQuery(b *testing.B) {
	db := qMadeUp(b, 1)
	for b.Loop() {
		var name string
		require.NoError(b, db.QueryRow("SELECT Name FROM Account WHERE External_Id__c = ?", "K0").Scan(&name))
	}
}
