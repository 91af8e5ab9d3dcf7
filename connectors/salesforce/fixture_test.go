package salesforce_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
	"github.com/crmbulk/crmbulk/connectors/salesforce"
)

const (
	site      = "https://acme.my.salesforce.com"
	contactID = "003ak00000luKU1AAM"
	accountID = "001Qx00000aB3cDIAS"
	writable  = `"createable":true,"updateable":true,"nillable":true,"filterable":true`
)

const contactDescribe = `{"name":"Contact","keyPrefix":"003","createable":true,"fields":[
	{"name":"Id","type":"id","idLookup":true,"filterable":true},
	{"name":"Ref__c","type":"string","externalId":true,"unique":true,` + writable + `},
	{"name":"Code__c","type":"string","unique":true,"caseSensitive":true,` + writable + `},
	{"name":"Email","type":"email","idLookup":true,` + writable + `},
	{"name":"LastName","type":"string",` + writable + `},
	{"name":"AccountId","type":"reference","referenceTo":["Account"],` + writable + `},
	{"name":"Worth__c","type":"currency","precision":18,"scale":2,` + writable + `},
	{"name":"Count__c","type":"int","digits":8,` + writable + `},
	{"name":"Active__c","type":"boolean",` + writable + `},
	{"name":"Birthdate","type":"date",` + writable + `},
	{"name":"Seen__c","type":"datetime",` + writable + `},
	{"name":"Opens__c","type":"time",` + writable + `},
	{"name":"Once__c","type":"string","createable":true,"nillable":true},
	{"name":"Photo__c","type":"base64",` + writable + `},
	{"name":"Description","type":"textarea","createable":true,"updateable":true,"nillable":true}]}`

// scripted is a connector that talks to a script, and one of its tables.
type scripted struct {
	connectors.Connector
	*wiretest.Script
	t     *testing.T
	table *connectors.Table
}

func describing(t *testing.T, cfg connectors.Config, describe string) scripted {
	s := wiretest.NewScript(t).On("GET /describe", 200, describe)
	cfg.URL, cfg.AccessToken, cfg.Transport = site, "given-token", s
	c, err := salesforce.New(cfg)
	require.NoError(t, err)
	table, err := c.Describe(t.Context(), "anything")
	require.NoError(t, err)
	return scripted{c, s, t, table}
}

func contacts(t *testing.T) scripted { return describing(t, connectors.Config{}, contactDescribe) }

func recorded(t *testing.T, file string) string { return wiretest.Recorded(t, "salesforce", file) }

func (s scripted) request(op connectors.Op, rows ...[]string) *connectors.Request {
	return wiretest.Request(s.t, s.table, op, rows...)
}
