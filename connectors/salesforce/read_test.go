package salesforce_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
)

func TestPushdown(t *testing.T) {
	s := contacts(t)
	cond := func(column string, op connectors.CondOp, values ...connectors.Value) connectors.Cond {
		return wiretest.Cond(s.table, column, op, values...)
	}
	for _, c := range []struct {
		cond connectors.Cond
		want string
	}{
		{cond("LastName", connectors.In, `x' OR Name != '\`), `LastName = 'x\' OR Name != \'\\'`},
		{cond("LastName", connectors.In, "a\n\x01b", " c "), `LastName IN ('a\n\u0001b',' c ','c')`},
		{cond("LastName", connectors.HasPrefix, `5%_'`), `LastName LIKE '5\%\_\'%'`},
		{cond("LastName", connectors.IsNull), `LastName = null`},
		{cond("AccountId", connectors.In, accountID), `AccountId = '` + accountID + `'`},
		{cond("Worth__c", connectors.NotEqual, "-1.5"), `Worth__c != -1.5`},
		{cond("Active__c", connectors.In, "false"), `Active__c = false`},
		{cond("Birthdate", connectors.Less, "2026-03-09"), `Birthdate < 2026-03-09`},
		{cond("Seen__c", connectors.GreaterOrEqual, "2026-03-09T14:05:00.500Z"), `Seen__c >= 2026-03-09T14:05:00Z`},
		{cond("Seen__c", connectors.Less, "2026-03-09T14:05:00.500Z"), `Seen__c <= 2026-03-09T14:05:00Z`},
		{cond("Seen__c", connectors.NotEqual, "2026-03-09T14:05:00.500Z"), ""},
		{cond("Birthdate", connectors.Greater, "0001-01-01"), ""},
		{cond("Count__c", connectors.Less, "99999999999"), ""},
		{cond("Active__c", connectors.NotNull), ""},
		{cond("LastName", connectors.Greater, "a"), ""},
		{cond("LastName", connectors.NotEqual, "É"), ""},
		{cond("LastName", connectors.In, connectors.Value(strings.Repeat("x", 4001))), ""},
		{cond("Code__c", connectors.HasPrefix, "a"), ""},
		{cond("AccountId", connectors.In, "x' OR"), ""},
		{cond("Description", connectors.IsNull), ""},
	} {
		q := &connectors.Query{Table: s.table, Filter: []connectors.Cond{c.cond}}
		s.On("GET /query", 200, `{"done":true,"records":[]}`)
		assert.Empty(t, wiretest.ReadAll(t, s, q))
		_, where, _ := strings.Cut(s.Last().URL.Query().Get("q"), "SELECT Id FROM Contact WHERE ")
		assert.Equal(t, c.want, where)
		assert.Equal(t, []bool{c.want != ""}, s.Plan(q).Pushed)
	}
}

func TestReadPagesAndValues(t *testing.T) {
	s := contacts(t)
	q := &connectors.Query{Table: s.table, Limit: 10}
	for _, name := range []string{"Worth__c", "Id", "Seen__c", "Opens__c", "Email", "Worth__c"} {
		q.Columns = append(q.Columns, s.table.Column(name))
	}
	s.On("GET /query", 200, `{"done":false,"nextRecordsUrl":"/services/data/v66.0/query/01g-200","records":[{"attributes":{"type":"Contact"},
		"Id":"`+contactID+`","Worth__c":1.15056052E8,"Seen__c":"2026-03-09T14:05:00.000+0000","Opens__c":"14:05:00.000Z","Email":null}]}`).
		On("GET /query/01g-200", 200, `{"done":true,"records":[]}`)
	assert.Equal(t, []connectors.Record{{ID: contactID, Values: []connectors.Value{"115056052", contactID, "2026-03-09T14:05:00Z", "14:05:00", "", "115056052"}}}, wiretest.ReadAll(t, s, q))
	assert.Equal(t, "SELECT Id,Worth__c,Seen__c,Opens__c,Email FROM Contact", s.Sent[1].URL.Query().Get("q"))
	assert.Equal(t, "batchSize=200", s.Sent[1].Header.Get("Sforce-Query-Options"))

	for _, body := range []string{`{}`, `{"done":true}`, `{"done":true,"records":[{}]}`, `{"done":false,"nextRecordsUrl":"https://example.com/","records":[]}`} {
		s.On("GET /query", 200, body)
		_, err := s.Read(t.Context(), q, "")
		require.Error(t, err, body)
	}
}

func TestThousandsOfKeysFitOneCall(t *testing.T) {
	s := contacts(t)
	fits := func(n int) bool {
		keys := wiretest.Cond(s.table, "Id", connectors.In, slices.Repeat([]connectors.Value{contactID}, n)...)
		return s.Plan(&connectors.Query{Table: s.table, Filter: []connectors.Cond{keys}}).Fits
	}
	assert.True(t, fits(3000))
	assert.False(t, fits(5000))
}
