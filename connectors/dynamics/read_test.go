package dynamics_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
)

func TestPushdownNeverLosesARecord(t *testing.T) {
	w := online(t)
	w.reply = canned{status: 200, body: `{"value":[]}`}
	type values = []connectors.Value
	for _, tc := range []struct {
		column string
		op     connectors.CondOp
		values values
		want   string
	}{
		{"name", connectors.In, values{"x' OR name ne '&+#%"}, "name eq 'x'' OR name ne ''&+#%'"},
		{"name", connectors.In, values{"O'B", `"],\`}, `Microsoft.Dynamics.CRM.In(PropertyName='name',PropertyValues=["O'B","\"],\\"])`},
		{"name", connectors.HasPrefix, values{"50[%_"}, "startswith(name,'50')"},
		{"name", connectors.HasPrefix, values{"[a]"}, ""},
		{"name", connectors.NotEqual, values{"e"}, ""},
		{"name", connectors.Less, values{"m"}, ""},
		{"name", connectors.IsNull, nil, "(name eq null or name eq '')"},
		{"customerid", connectors.In, values{id1}, "_customerid_value eq " + id1},
		{"customerid", connectors.In, values{"1 or true"}, ""},
		{"customerid", connectors.Greater, values{id1}, ""},
		{"acme_year", connectors.GreaterOrEqual, values{"2025"}, "acme_year ge 2025"},
		{"acme_year", connectors.Less, values{"99999999999"}, ""},
		{"actualvalue", connectors.Greater, values{"1.005"}, ""},
		{"acme_ratio", connectors.In, values{"0.1"}, ""},
		{"acme_day", connectors.In, values{"2025-03-09", "2025-03-10"}, "(acme_day eq 2025-03-09 or acme_day eq 2025-03-10)"},
		{"acme_day", connectors.Greater, values{"1700-01-01"}, ""},
		{"acme_opens", connectors.Less, values{"2025-03-09T09:00:00"}, "acme_opens lt 2025-03-09T09:00:00Z"},
		{"acme_tags", connectors.In, values{"3"}, ""},
	} {
		q := &connectors.Query{Table: w.table, Filter: []connectors.Cond{{Column: w.table.Column(tc.column), Op: tc.op, Values: tc.values}}}
		_, err := w.Read(t.Context(), q, "")
		require.NoError(t, err)
		assert.Equal(t, tc.want, w.last.URL.Query().Get("$filter"))
		assert.Equal(t, []bool{tc.want != ""}, w.Plan(q).Pushed, "%v", tc)
	}
}

func TestLongListsDoNotFit(t *testing.T) {
	w := online(t)
	fits := func(column string, v connectors.Value, n int) bool {
		cond := connectors.Cond{Column: w.table.Column(column), Values: slices.Repeat([]connectors.Value{v}, n)}
		return w.Plan(&connectors.Query{Table: w.table, Filter: []connectors.Cond{cond}}).Fits
	}
	assert.True(t, fits("opportunityid", id1, 600))
	assert.False(t, fits("opportunityid", id1, 800))
	assert.True(t, fits("actualvalue", "1", 500))
	assert.False(t, fits("actualvalue", "1", 501))
}

func TestRead(t *testing.T) {
	w := online(t)
	q := &connectors.Query{Table: w.table, Limit: 10}
	for _, name := range []string{"name", "actualvalue", "acme_ratio", "acme_tags", "acme_seen", "acme_opens", "acme_hot", "customerid", "acme_year", "name"} {
		q.Columns = append(q.Columns, w.table.Column(name))
	}
	const next = "https://acme.test/api/data/v9.2/opportunities?$skiptoken=%3Ccookie%20pagenumber=%222%22/%3E"
	w.reply = canned{status: 200, body: `{"@odata.context":"c","value":[{"@odata.etag":"W/\"9\"","opportunityid":"` + id1 + `","name":"0\u00344",
		"actualvalue":922337203685476.9900,"acme_ratio":8.675E-06,"acme_tags":"3,17","acme_seen":"2025-03-09T15:05:00+01:00",
		"acme_opens":"2025-03-09T09:00:00Z","acme_hot":false,"_customerid_value":"` + id2 + `","acme_year":null}],"@odata.nextLink":"` + next + `"}`}
	page, err := w.Read(t.Context(), q, "")
	require.NoError(t, err)
	assert.Equal(t, connectors.Page{Next: next, Records: []connectors.Record{{ID: id1, Values: []connectors.Value{
		"044", "922337203685476.99", "0.000008675", "17;3", "2025-03-09T14:05:00Z", "2025-03-09T09:00:00", "false", id2, "", "044",
	}}}}, page)

	_, err = w.Read(t.Context(), q, next)
	assert.ErrorContains(t, err, "its next page is itself")
	assert.Equal(t, next, w.last.URL.String())
	assert.Equal(t, "odata.maxpagesize=10", w.last.Header.Get("Prefer"))

	for _, w.reply.body = range []string{w.reply.body[:200], "{}", "<html>", `{"value":[{}]}`, `{"value":[`} {
		_, err = w.Read(t.Context(), q, "")
		assert.Equal(t, connectors.Unavailable, faultOf(t, err).Kind, w.reply.body)
	}

	before := w.requests
	_, err = w.Read(t.Context(), q, "https://other.test/page2")
	assert.Equal(t, connectors.Denied, faultOf(t, err).Kind)
	assert.Equal(t, before, w.requests)
}
