package salesforce_test

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
	"github.com/crmbulk/crmbulk/connectors/salesforce"
)

// canned answers by the last part of the path.
type canned map[string]string

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(c[path.Base(r.URL.Path)]))}, nil
}

// BenchmarkInsert measures the connector's own work on rows of 20 columns.
func BenchmarkInsert(b *testing.B) {
	const jobRows, batchRows = 10_000, 200
	table := &connectors.Table{Name: "Account", ID: &connectors.Column{Name: "Id"}}
	for i := range 20 {
		table.Columns = append(table.Columns, &connectors.Column{Name: fmt.Sprintf("Column_%d__c", i)})
	}
	table.Keys = []*connectors.Key{{Columns: table.Columns[:1], Unique: true}}
	job := &connectors.Request{Table: table, Rows: make([]connectors.Row, jobRows)}
	results := []string{"sf__Id,sf__Created," + strings.Join(table.ColumnNames(), ",")}
	for r := range job.Rows {
		value := fmt.Sprintf("value number %d", r)
		for _, c := range table.Columns {
			job.Rows[r].Fields = append(job.Rows[r].Fields, connectors.Field{Column: c, Value: connectors.Value(value)})
		}
		results = append(results, accountID+",true"+strings.Repeat(`,"`+value+`"`, len(table.Columns)))
	}
	info := `{"id":"750","state":"JobComplete","numberRecordsProcessed":10000}`
	c, err := salesforce.New(connectors.Config{URL: site, AccessToken: "given-token", Transport: canned{
		"sobjects": "[" + strings.Repeat(saved[1:len(saved)-1]+",", batchRows-1) + saved[1:],
		"ingest":   info, "750": info, "successfulResults": strings.Join(results, "\n"),
	}})
	require.NoError(b, err)

	b.Run("batch", func(b *testing.B) {
		for b.Loop() {
			_, err := c.Send(b.Context(), &connectors.Request{Table: table, Rows: job.Rows[:batchRows]})
			require.NoError(b, err)
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batchRows), "ns/row")
	})
	b.Run("job", func(b *testing.B) {
		fit := c.Methods(table, connectors.Insert, "")[0].Fit
		for b.Loop() {
			for _, row := range job.Rows {
				fit(table, connectors.Insert, nil, row)
			}
			require.Equal(b, connectors.Applied, wiretest.RunJob(b, c, job)[0].State)
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*jobRows), "ns/row")
	})
}
