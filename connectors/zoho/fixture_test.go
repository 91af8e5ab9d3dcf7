package zoho_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
	"github.com/crmbulk/crmbulk/connectors/zoho"
)

const (
	leadID       = "6493490000001504003"
	orgReply     = `{"org":[{"zgid":"7001","company_name":"Acme","license_details":{"paid_type":"free","trial_type":null}}]}`
	modulesReply = `{"modules":[{"api_name":"Leads","api_supported":true,"creatable":true},{"api_name":"Home","api_supported":false}]}`
	writable     = `"operation_type":{"api_create":true,"api_update":true}`
)

const leadFields = `{"fields":[
	{"api_name":"id","data_type":"bigint","json_type":"string"},
	{"api_name":"Last_Name","data_type":"text","system_mandatory":true,"unique":{},` + writable + `},
	{"api_name":"Email","data_type":"email","unique":{},` + writable + `},
	{"api_name":"Erp_Key","data_type":"text","unique":{"case_sensitive":false},` + writable + `},
	{"api_name":"External","data_type":"text","external":{"type":"org"},` + writable + `},
	{"api_name":"Owner","data_type":"ownerlookup","json_type":"jsonobject",` + writable + `},
	{"api_name":"What_Id","data_type":"lookup","json_type":"jsonobject","lookup":{"module":{"api_name":"se_module"}},` + writable + `},
	{"api_name":"Stage","data_type":"picklist","pick_list_values":[{"display_value":"Won","actual_value":"Closed Won"}],` + writable + `},
	{"api_name":"Regions","data_type":"multiselectpicklist","json_type":"jsonarray",` + writable + `},
	{"api_name":"Big","data_type":"bigint","json_type":"string",` + writable + `},
	{"api_name":"Worth","data_type":"currency","json_type":"double","length":16,"decimal_place":2,` + writable + `},
	{"api_name":"Active","data_type":"boolean","json_type":"boolean",` + writable + `},
	{"api_name":"Born","data_type":"date",` + writable + `},
	{"api_name":"Description","data_type":"textarea",` + writable + `},
	{"api_name":"Items","data_type":"subform","json_type":"jsonarray",` + writable + `},
	{"api_name":"Seen","data_type":"datetime",` + writable + `}]}`

// scripted is a connector that talks to a script, and one of its tables.
type scripted struct {
	connectors.Connector
	*wiretest.Script
	t     *testing.T
	table *connectors.Table
}

func describing(t *testing.T, cfg connectors.Config, fields string) scripted {
	s := wiretest.NewScript(t).On("GET /org", 200, orgReply).On("GET /settings/modules", 200, modulesReply).On("GET /settings/fields", 200, fields)
	cfg.AccessToken, cfg.Transport = "given-token", s
	c, err := zoho.New(cfg)
	require.NoError(t, err)
	table, err := c.Describe(t.Context(), "leads")
	require.NoError(t, err)
	return scripted{c, s, t, table}
}

func leads(t *testing.T) scripted { return describing(t, connectors.Config{}, leadFields) }

func (s scripted) request(op connectors.Op, rows ...[]string) *connectors.Request {
	return wiretest.Request(s.t, s.table, op, rows...)
}
