package zoho_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
)

func recorded(t *testing.T, file string) string { return wiretest.Recorded(t, "zoho", file) }

func TestRecordedFields(t *testing.T) {
	table := describing(t, connectors.Config{}, recorded(t, "fields-deals.json")).table
	assert.Equal(t, []string{"id", "Owner", "Stage"}, table.ColumnNames())
	assert.Empty(t, table.Keys)
	owner, stage := table.Column("owner"), table.Column("stage")
	assert.True(t, owner.Creatable && owner.Updatable, "though field_read_only is true")
	assert.Equal(t, []connectors.Target{{Table: "users"}}, owner.Targets)
	assert.True(t, stage.Required)
	assert.Contains(t, stage.Options, connectors.Option{Value: "Needs Analysis", Label: "Needs Analysis"})
}

func TestRecordedWrites(t *testing.T) {
	s := leads(t)
	s.On("POST /Leads", 201, recorded(t, "insert-success.json")).On("PUT /Leads", 200, recorded(t, "update-success.json"))
	results, err := s.Send(t.Context(), s.request(connectors.Insert, []string{"Last_Name", "x"}))
	require.NoError(t, err)
	assert.Equal(t, []connectors.Result{{State: connectors.Applied, ID: leadID}}, results)
	results, err = s.Send(t.Context(), s.request(connectors.Update, []string{"id", "6493490000001291001", "Last_Name", "x"}))
	require.NoError(t, err)
	assert.Equal(t, []connectors.Result{{State: connectors.Applied, ID: "6493490000001291001"}}, results)
}

func TestRecordedUnknownModule(t *testing.T) {
	s := leads(t)
	s.On("POST /Leads", 400, recorded(t, "error-invalid-module.json"))
	_, err := s.Send(t.Context(), s.request(connectors.Insert, []string{"Last_Name", "x"}))
	assert.Equal(t, connectors.Denied, wiretest.Fault(t, err).Kind)

	s.On("GET /settings/modules", 200, modulesReply).On("GET /settings/fields", 400, recorded(t, "error-invalid-module-fields.json"))
	_, err = s.Describe(t.Context(), "Leads")
	assert.Equal(t, connectors.NotFound, wiretest.Fault(t, err).Kind)
}

func TestRecordedRecords(t *testing.T) {
	s := describing(t, connectors.Config{}, `{"fields":[{"api_name":"Assistant","data_type":"text"},
		{"api_name":"Created_Time","data_type":"datetime"},{"api_name":"Created_By","data_type":"ownerlookup"}]}`)
	s.On("POST /coql", 200, recorded(t, "get-records-contacts.json"))
	assert.Equal(t, []connectors.Record{
		{ID: "6493490000001291001", Values: []connectors.Value{"", "2024-12-20T07:09:52Z", "6493490000000486001"}},
		{ID: "6493490000001291002", Values: []connectors.Value{"", "", "6493490000000486001"}},
	}, wiretest.ReadAll(t, s, &connectors.Query{Table: s.table, Columns: s.table.Columns[1:]}))
	assert.Equal(t, []string{"Created_Time"}, connectors.Names(s.table.Stamps))
}
