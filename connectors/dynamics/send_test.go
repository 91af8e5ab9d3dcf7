package dynamics_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/dynamics"
)

func TestCreateMultiple(t *testing.T) {
	w := online(t)
	w.reply = canned{status: 200, body: `{"Ids":["` + id1 + `"]}`}
	row := w.row(id1, "name", "044 \"A\"\n", "actualvalue", "922337203685476.99", "acme_hot", "true", "acme_tags", "17;3", "acme_year", "",
		"acme_day", "2025-03-09", "acme_seen", "2025-03-09T14:05:00Z", "acme_opens", "2025-03-09T09:00:00", "acme_regionid", id2)
	results, err := w.Send(t.Context(), w.request(connectors.Multiple, connectors.Insert, row))
	require.NoError(t, err)
	assert.Equal(t, []connectors.Result{{State: connectors.Applied, ID: id1}}, results)
	assert.Equal(t, "https://acme.test/api/data/v9.2/opportunities/Microsoft.Dynamics.CRM.CreateMultiple", w.last.URL.String())
	assert.Equal(t, "4.0", w.last.Header.Get("OData-Version"))
	assert.Equal(t, `{"Targets":[{"@odata.type":"Microsoft.Dynamics.CRM.opportunity","opportunityid":"`+id1+`","name":"044 \"A\"\n",`+
		`"actualvalue":922337203685476.99,"acme_hot":true,"acme_tags":"17,3","acme_year":null,"acme_day":"2025-03-09",`+
		`"acme_seen":"2025-03-09T14:05:00Z","acme_opens":"2025-03-09T09:00:00Z","acme_RegionId@odata.bind":"/acme_regionz(`+id2+`)"}]}`, w.body)

	_, err = w.Send(t.Context(), w.request(connectors.Multiple, connectors.Insert, row, w.row(id2)))
	assert.True(t, faultOf(t, err).InDoubt(), "one id for two rows")
}

func TestUpsertByKey(t *testing.T) {
	w := online(t)
	req := w.request(connectors.Multiple, connectors.Upsert, w.row("", "name", "A"))
	req.Key, req.Rows[0].Key = w.table.Keys[0], []connectors.Value{"O'B é"}
	_, err := w.Send(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, `{"Targets":[{"@odata.type":"Microsoft.Dynamics.CRM.opportunity","@odata.id":"opportunities(acme_code='O''B é')","name":"A"}]}`, w.body)

	req.Method.Kind = connectors.Single
	_, err = w.Send(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, "/api/data/v9.2/opportunities(acme_code='O''B%20%C3%A9')", w.last.URL.RequestURI())
	assert.Empty(t, w.last.Header.Get("If-Match"))

	req.Key, req.Rows[0].Key = w.table.Keys[1], []connectors.Value{"2025", id2}
	w.reply.header = http.Header{"Odata-Entityid": {"https://acme.test/api/data/v9.2/opportunities(acme_year=2025,_acme_regionid_value=" + id2 + ")"}}
	results, err := w.Send(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, "/api/data/v9.2/opportunities(acme_year=2025,_acme_regionid_value="+id2+")", w.last.URL.RequestURI())
	assert.Equal(t, []connectors.Result{{State: connectors.Applied}}, results, "an echoed key is no id")
}

func (w *wire) batchText() string {
	return strings.ReplaceAll(randomBoundary.ReplaceAllString(w.body, "B"), "\r\n", "¶\n")
}

func TestBatchFraming(t *testing.T) {
	w := newWire(t, dynamics.New, connectors.Config{URL: "acme.test", BypassAutomation: true}, definition)
	w.reply = batchReply(200, noContent)
	_, err := w.Send(t.Context(), w.request(connectors.Batch, connectors.Update, w.row(id1, "customerid", "")))
	require.NoError(t, err)
	assert.Equal(t, "odata.continue-on-error", w.last.Header.Get("Prefer"))
	assert.Equal(t, `--B¶
Content-Type: application/http¶
Content-Transfer-Encoding: binary¶
¶
PATCH /api/data/v9.2/opportunities(`+id1+`) HTTP/1.1¶
MSCRM.BypassBusinessLogicExecution: CustomSync,CustomAsync¶
MSCRM.SuppressCallbackRegistrationExpanderJob: true¶
Content-Type: application/json; type=entry¶
If-Match: *¶
¶
{"customerid_account":null,"customerid_contact":null}¶
--B--¶
`, w.batchText())
}

func TestOldServersGetAChangesetForEachRow(t *testing.T) {
	w := onPremises(t, "8.2")
	w.reply = batchReply(200)
	w.reply.body = "--batchresponse_1\r\nContent-Type: multipart/mixed; boundary=changesetresponse_2\r\n\r\n" +
		strings.ReplaceAll(batchReply(200, noContent).body, "batchresponse_1", "changesetresponse_2") + w.reply.body
	req := w.request(connectors.Batch, connectors.Update, w.row(id1, "acme_regionid", ""))
	req.Step = "clear acme_RegionId"
	results, err := w.Send(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, []connectors.State{connectors.Applied}, states(results))
	assert.Equal(t, `--B¶
Content-Type: multipart/mixed; boundary=changeset_1_B¶
¶
--changeset_1_B¶
Content-ID: 1¶
Content-Type: application/http¶
Content-Transfer-Encoding: binary¶
¶
DELETE /Acme/api/data/v8.2/opportunities(`+id1+`)/acme_RegionId/$ref HTTP/1.1¶
¶
¶
--changeset_1_B--¶
--B--¶
`, w.batchText())
}

func TestWinOpportunity(t *testing.T) {
	w := online(t)
	req := w.request(connectors.Single, connectors.Update, w.row(id1, "statecode", "1", "statuscode", "3", "actualvalue", "9.5"))
	req.Step = "WinOpportunity"
	_, err := w.Send(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, "/api/data/v9.2/WinOpportunity", w.last.URL.Path)
	assert.JSONEq(t, `{"Status":3,"OpportunityClose":{"opportunityid@odata.bind":"/opportunities(`+id1+`)","actualrevenue":9.5}}`, w.body)
}

func TestBatchOutcomes(t *testing.T) {
	w := online(t)
	req := w.request(connectors.Batch, connectors.Delete, w.row(id1), w.row(id2), w.row(id3))
	throttled := "429 Too Many Requests\r\nRetry-After: 30\r\n\r\n" + failure("0x80072321", "Combined execution time")

	w.reply = batchReply(429, noContent, throttled)
	results, err := w.Send(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, []connectors.State{connectors.Applied, connectors.Refused, connectors.NotRun}, states(results))
	assert.Equal(t, connectors.Throttled, results[1].Fault.Kind)
	assert.Equal(t, 30*time.Second, results[1].Fault.RetryAfter)

	whole := batchReply(200, noContent, noContent, noContent)
	for cut := range len(strings.TrimSpace(whole.body)) {
		w.reply = canned{200, whole.header, whole.body[:cut]}
		if results, err = w.Send(t.Context(), req); err != nil {
			require.True(t, faultOf(t, err).InDoubt(), cut)
		}
		require.Subset(t, []connectors.State{connectors.Applied, connectors.InDoubt}, states(results), cut)
	}

	for _, w.reply = range []canned{
		batchReply(200, noContent, noContent, noContent, noContent),
		{status: 200, body: "<html>"},
		{status: 500, body: failure("0x80044151", "SQL timeout")},
	} {
		_, err = w.Send(t.Context(), req)
		assert.True(t, faultOf(t, err).InDoubt(), w.reply.body)
	}
}

func TestFaults(t *testing.T) {
	w := online(t)
	for _, tc := range []struct {
		status        int
		code, message string
		alone, bulk   connectors.FaultKind
		column        string
		suspects      []int
	}{
		{404, "0x80040217", "opportunity With Id = " + id1 + " Does Not Exist", connectors.NotFound, connectors.Sunk, "opportunityid", []int{0}},
		{404, "0x80040217", "account With Id = " + strings.ToUpper(id3) + " Does Not Exist", connectors.Invalid, connectors.Sunk, "customerid", []int{0}},
		{404, "0x8006088a", "Resource not found for the segment", connectors.Invalid, connectors.Sunk, "", nil},
		{400, "0x8004432F", "The value 7 of 'acme_year' is outside the valid range.", connectors.Invalid, connectors.Sunk, "acme_year", []int{1}},
		{400, "0x80040265", "That name is taken", connectors.Invalid, connectors.Sunk, "", nil},
		{412, "0x80060892", "Entity Key Code violated.", connectors.Duplicate, connectors.Sunk, "", nil},
		{500, "0x80040333", "A duplicate exists.", connectors.Invalid, connectors.Sunk, "", nil},
		{500, "0x80040251", "There is no active transaction.", connectors.Invalid, connectors.Sunk, "", nil},
		{500, "0x80044150", "Sql error. Sql Number: 1205", connectors.Locked, connectors.Locked, "", nil},
		{500, "0x80044150", "Sql error. Sql Number: 2812", connectors.Locked, connectors.Locked, "", nil},
		{500, "0x80044151", "SQL timeout expired.", connectors.Locked, connectors.TooBig, "", nil},
		{403, "0x80040220", "Principal user is missing prvWrite", connectors.Denied, connectors.Denied, "", nil},
		{500, "0x0", "An error has occurred.", connectors.Lost, connectors.Lost, "", nil},
		{503, "0x80049999", "Try later.", connectors.Lost, connectors.Lost, "", nil},
		{200, "", "", connectors.Lost, connectors.Lost, "", nil},
	} {
		w.reply = canned{status: tc.status, body: failure(tc.code, tc.message)}
		rows := []connectors.Row{w.row(id1, "name", "A", "acme_year", "70", "customerid", id3), w.row(id2, "acme_year", "7")}
		results, err := w.Send(t.Context(), w.request(connectors.Multiple, connectors.Update, rows[0]))
		if err == nil {
			err = results[0].Fault
		}
		assert.Equal(t, tc.alone, faultOf(t, err).Kind, tc.message)
		assert.Equal(t, tc.column, faultOf(t, err).Column, tc.message)

		_, err = w.Send(t.Context(), w.request(connectors.Multiple, connectors.Update, rows...))
		assert.Equal(t, tc.bulk, faultOf(t, err).Kind, tc.message)
		assert.Equal(t, tc.suspects, faultOf(t, err).Suspects, tc.message)
	}
}

// FuzzBatchReply checks that no reply causes a panic, or an outcome that its
// text does not support.
func FuzzBatchReply(f *testing.F) {
	f.Add(batchReply(200, noContent, "400 Bad Request\r\n\r\n"+failure("0x1", "no")).body)
	f.Add("--batchresponse_1\r\nContent-Type: multipart/mixed; boundary=c\r\n\r\n--c\r\n\r\nHTTP/1.1 204 \r\n--c--\r\n--batchresponse_1--")
	f.Add("--batchresponse_1\r\nContent-Type: multipart/mixed; boundary*=utf-8''a%0Ab\r\n\r\n--a\nb\r\n--batchresponse_1--")
	w := online(f)
	req := w.request(connectors.Batch, connectors.Delete, w.row(id1), w.row(id2), w.row(id3))
	f.Fuzz(func(t *testing.T, body string) {
		w.reply = canned{200, batchReply(200).header, body}
		results, err := w.Send(t.Context(), req)
		if err != nil {
			require.True(t, faultOf(t, err).InDoubt())
			return
		}
		require.Len(t, results, len(req.Rows))
		successes := strings.Count(body, " 204")
		for _, r := range results {
			switch r.State {
			case connectors.Applied:
				successes--
				require.GreaterOrEqual(t, successes, 0)
			case connectors.NotRun:
				require.Contains(t, body, "--batchresponse_1")
				require.NotEqual(t, connectors.NotRun, results[0].State)
			default:
				require.Equal(t, r.State == connectors.InDoubt, r.Fault.InDoubt())
			}
		}
	})
}

// BenchmarkSend measures 100 rows of 20 columns, the test transport's copying included.
func BenchmarkSend(b *testing.B) {
	w := online(b)
	pairs := []string{"acme_regionid", id2, "actualvalue", "1234.5", "acme_seen", "2025-03-09T14:05:00Z", "acme_year", "2025"}
	for range 16 {
		pairs = append(pairs, "name", "Northwind Traders Ltd")
	}
	var rows []connectors.Row
	var parts []string
	for range 100 {
		rows, parts = append(rows, w.row(id1, pairs...)), append(parts, noContent)
	}
	for kind, reply := range map[connectors.MethodKind]canned{connectors.Multiple: {status: 204}, connectors.Batch: batchReply(200, parts...)} {
		b.Run(string(kind), func(b *testing.B) {
			w.reply = reply
			for b.Loop() {
				_, err := w.Send(b.Context(), w.request(kind, connectors.Update, rows...))
				require.NoError(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(rows)), "ns/row")
		})
	}
}
