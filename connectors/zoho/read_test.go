package zoho_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
)

func coql(t *testing.T, sent wiretest.Sent) string {
	var body map[string]string
	require.NoError(t, json.Unmarshal([]byte(sent.Text), &body))
	return body["select_query"]
}

func TestPushdown(t *testing.T) {
	s := leads(t)
	cond := func(column string, op connectors.CondOp, values ...connectors.Value) connectors.Cond {
		return wiretest.Cond(s.table, column, op, values...)
	}
	const none = "id is not null"
	for _, c := range []struct {
		cond connectors.Cond
		want string
	}{
		{cond("Last_Name", connectors.In, `x' OR Name != '`), `Last_Name = 'x'' OR Name != '''`},
		{cond("External", connectors.In, "a", "b"), `'External' in ('a', 'b')`},
		{cond("Stage", connectors.In, "won"), `Stage in ('won', 'Closed Won')`},
		{cond("Last_Name", connectors.HasPrefix, "O'"), `Last_Name like 'O''%'`},
		{cond("Owner", connectors.In, leadID), `Owner = ` + leadID},
		{cond("Active", connectors.In, "true"), `Active = 'true'`},
		{cond("Born", connectors.Greater, "2026-03-04"), `Born > '2026-03-04'`},
		{cond("Seen", connectors.Less, "2026-03-04T09:15:00.500Z"), `Seen <= '2026-03-04T09:15:00+00:00'`},
		{cond("Worth", connectors.IsNull), `Worth is null`},
		{cond("Last_Name", connectors.In, "a", `DOMAIN\b'\`), `(Last_Name like '%b''%' or Last_Name = 'a')`},
		{cond("Last_Name", connectors.In, "a", `\`), none},
		{cond("Last_Name", connectors.HasPrefix, `a\`), none},
		{cond("Last_Name", connectors.NotEqual, "a"), none},
		{cond("id", connectors.In, "1 or id > 0"), none},
		{cond("Active", connectors.NotNull), none},
		{cond("Description", connectors.IsNull), none},
		{cond("Regions", connectors.In, "A"), none},
	} {
		q := &connectors.Query{Table: s.table, Filter: []connectors.Cond{c.cond}, Limit: 10}
		s.On("POST /coql", 204, "")
		assert.Empty(t, wiretest.ReadAll(t, s, q))
		assert.Equal(t, "select id from Leads where "+c.want+" order by id asc limit 200", coql(t, s.Last()))
		assert.Equal(t, []bool{c.want != none}, s.Plan(q).Pushed)
	}
}

func TestPagesFollowTheLastID(t *testing.T) {
	s := leads(t)
	q := &connectors.Query{
		Table: s.table, Columns: []*connectors.Column{s.table.ID, s.table.Column("Stage"), s.table.Column("Regions")},
		Filter: []connectors.Cond{wiretest.Cond(s.table, "Big", connectors.In, "1"), wiretest.Cond(s.table, "Email", connectors.NotNull)},
	}
	s.On("POST /coql", 200, `{"data":[{"id":"17","Stage":"Closed Won","Regions":["B","A"]}],"info":{"more_records":true}}`).On("POST /coql", 204, "")
	assert.Equal(t, []connectors.Record{{ID: "17", Values: []connectors.Value{"17", "Won", "A;B"}}}, wiretest.ReadAll(t, s, q))
	assert.Equal(t, "select Stage, Regions from Leads where ((Big = 1 and Email is not null) and id > 17) order by id asc limit 2000", coql(t, s.Last()))
}

func TestPlanKeepsToTheLimitsAndSavesCredits(t *testing.T) {
	s := leads(t)
	plan := func(conditions, values int) connectors.ReadPlan {
		keys := wiretest.Cond(s.table, "Erp_Key", connectors.In, slices.Repeat([]connectors.Value{"a"}, values)...)
		return s.Plan(&connectors.Query{Table: s.table, Filter: slices.Repeat([]connectors.Cond{keys}, conditions)})
	}
	assert.Equal(t, connectors.ReadPlan{Pushed: []bool{true}, Fits: true, PageSize: 200, PageCost: 1}, plan(1, 100))
	assert.False(t, plan(1, 101).Fits)
	assert.Equal(t, 3, plan(0, 0).PageCost)
	assert.Equal(t, []bool{true, false}, plan(25, 1).Pushed[23:])
}

func TestUsers(t *testing.T) {
	s := leads(t)
	users, err := s.Describe(t.Context(), "Users")
	require.NoError(t, err)
	assert.NotEmpty(t, users.Unwritable)
	s.On("GET /users", 200, `{"users":[{"id":"1","email":"a@example.com"}],"info":{"more_records":true}}`).
		On("GET /users", 200, `{"users":[{"id":"2","email":"b@example.com"}],"info":{"more_records":false}}`)
	assert.Equal(t, []connectors.Record{{ID: "1", Values: []connectors.Value{"a@example.com"}}, {ID: "2", Values: []connectors.Value{"b@example.com"}}},
		wiretest.ReadAll(t, s, &connectors.Query{Table: users, Columns: []*connectors.Column{users.Column("email")}}))
	assert.Equal(t, "2", s.Last().URL.Query().Get("page"))
}
