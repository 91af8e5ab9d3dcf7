package dynamics_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/dynamics"
)

const (
	id1 = "00000000-0000-0000-0000-00000000000a"
	id2 = "00000000-0000-0000-0000-00000000000b"
	id3 = "00000000-0000-0000-0000-00000000000c"
)

// The metadata of a made-up opportunity table, in the shapes that Microsoft documents.
var (
	definition = `{"LogicalName":"opportunity","EntitySetName":"opportunities","PrimaryIdAttribute":"opportunityid","DataProviderId":null,
	"DisplayName":{"UserLocalizedLabel":{"Label":"Opportunity"}},
	"Attributes":[` + attributes("opportunityid Uniqueidentifier", "name String", "acme_code String", "acme_year Integer", "actualvalue Money",
		"acme_ratio Double", "acme_hot Boolean", "acme_day DateTime", "acme_seen DateTime", "acme_opens DateTime", "createdon DateTime", "modifiedon DateTime",
		"statecode State", "statuscode Status", "customerid Customer", "ownerid Owner", "acme_regionid Lookup") + `,
	 {"LogicalName":"overriddencreatedon","AttributeType":"DateTime","IsValidForCreate":true,"IsValidForRead":true},
	 {"LogicalName":"owneridname","AttributeType":"String","AttributeOf":"ownerid"},
	 {"LogicalName":"acme_tags","AttributeType":"Virtual","AttributeTypeName":{"Value":"MultiSelectPicklistType"},"IsValidForCreate":true,"IsValidForUpdate":true,"IsValidForRead":true}],
	"Keys":[{"KeyAttributes":["acme_code"],"EntityKeyIndexStatus":"Active"},{"KeyAttributes":["name"],"EntityKeyIndexStatus":"Pending"},
	 {"KeyAttributes":["acme_year","acme_regionid"],"EntityKeyIndexStatus":"Active"}],
	"ManyToOneRelationships":[
	 {"ReferencingAttribute":"customerid","ReferencedEntity":"account","ReferencingEntityNavigationPropertyName":"customerid_account","CascadeConfiguration":{"Delete":"Cascade"}},
	 {"ReferencingAttribute":"customerid","ReferencedEntity":"contact","ReferencingEntityNavigationPropertyName":"customerid_contact"},
	 {"ReferencingAttribute":"ownerid","ReferencedEntity":"owner","ReferencingEntityNavigationPropertyName":"ownerid"},
	 {"ReferencingAttribute":"acme_regionid","ReferencedEntity":"acme_region","ReferencingEntityNavigationPropertyName":"acme_RegionId"}]}`

	// listings holds the records for each URL that contains the key.
	listings = map[string]string{
		"EntityDefinitions?": `{"LogicalName":"account","EntitySetName":"accounts"},{"LogicalName":"contact","EntitySetName":"contacts"},
			{"LogicalName":"systemuser","EntitySetName":"systemusers"},{"LogicalName":"team","EntitySetName":"teams"},{"LogicalName":"acme_region","EntitySetName":"acme_regionz"}`,
		"sdkmessagefilters": `{"sdkmessagefilterid":"` + id1 + `"}`,
		".String":           `{"LogicalName":"name","MaxLength":300},{"LogicalName":"acme_code","MaxLength":400}`,
		".Money":            `{"LogicalName":"actualvalue","MinValue":-1.0E+12,"MaxValue":922337203685477.0000,"Precision":2}`,
		".DateTime":         `{"LogicalName":"acme_day","DateTimeBehavior":{"Value":"DateOnly"}},{"LogicalName":"acme_opens","DateTimeBehavior":{"Value":"TimeZoneIndependent"}}`,
		".State":            `{"LogicalName":"statecode","OptionSet":{"Options":[{"Value":0,"DefaultStatus":1},{"Value":1,"DefaultStatus":3},{"Value":2,"DefaultStatus":5},{"Value":7}]}}`,
		".Status": `{"LogicalName":"statuscode","OptionSet":{"Options":[{"Value":1,"State":0},{"Value":2,"State":0},
			{"Value":3,"State":1,"Label":{"UserLocalizedLabel":{"Label":"Won"}}},{"Value":4,"State":2},{"Value":5,"State":2},{"Value":70,"State":7}]}}`,
	}
)

func attributes(specs ...string) string {
	for i, spec := range specs {
		name, typ, _ := strings.Cut(spec, " ")
		specs[i] = fmt.Sprintf(`{"LogicalName":%q,"AttributeType":%q,"AttributeOf":null,"IsValidForCreate":true,"IsValidForUpdate":true,"IsValidForRead":true}`, name, typ)
	}
	return strings.Join(specs, ",")
}

// canned is a reply.
type canned struct {
	status int
	header http.Header
	body   string
}

func failure(code, message string) string {
	return fmt.Sprintf(`{"error":{"code":%q,"message":%q}}`, code, message)
}

// batchReply frames parts, each of which starts at its status code.
func batchReply(status int, parts ...string) canned {
	var body string
	for _, p := range parts {
		body += "--batchresponse_1\r\nContent-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n\r\nHTTP/1.1 " + p + "\r\n"
	}
	return canned{status, http.Header{"Content-Type": {"multipart/mixed; boundary=batchresponse_1"}}, body + "--batchresponse_1--\r\n"}
}

const noContent = "204 No Content\r\nOData-Version: 4.0\r\n\r\n"

// wire is a connector whose transport answers metadata from the fixtures, and
// all else with reply. It keeps the last request.
type wire struct {
	connectors.Connector
	table      *connectors.Table
	definition string
	reply      canned
	requests   int
	last       *http.Request
	body       string
}

var (
	innerGet       = regexp.MustCompile(`(?m)^GET (\S+) HTTP`)
	randomBoundary = regexp.MustCompile(`batch_[A-Z0-9]+`)
)

func (w *wire) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	w.requests, w.last, w.body = w.requests+1, r, string(body)
	reply := w.reply
	if w.table == nil {
		var parts []string
		for _, get := range innerGet.FindAllStringSubmatch(w.body, -1) {
			answer := `{"value":[]}`
			for key, records := range listings {
				if strings.Contains(get[1], key) {
					answer = `{"value":[` + records + `]}`
				}
			}
			if strings.Contains(get[1], "$expand=Attributes") {
				answer = w.definition
			}
			parts = append(parts, "200 OK\r\nContent-Type: application/json\r\n\r\n"+answer)
		}
		reply = batchReply(http.StatusOK, parts...)
	}
	rec := httptest.NewRecorder()
	rec.WriteHeader(reply.status)
	_, _ = rec.WriteString(reply.body)
	resp := rec.Result()
	for name, values := range reply.header {
		resp.Header[name] = values
	}
	return resp, err
}

func newWire(t testing.TB, open opener, cfg connectors.Config, definition string) *wire {
	t.Helper()
	w := &wire{definition: definition, reply: canned{status: http.StatusNoContent}}
	cfg.AccessToken, cfg.Transport = "given-token", w
	var err error
	w.Connector, err = open(cfg)
	require.NoError(t, err)
	w.table, err = w.Describe(t.Context(), "Opportunity")
	require.NoError(t, err)
	return w
}

func online(t testing.TB) *wire {
	return newWire(t, dynamics.New, connectors.Config{URL: "https://acme.test"}, definition)
}

func onPremises(t testing.TB, version string) *wire {
	return newWire(t, dynamics.NewOnPremises, connectors.Config{URL: "https://crm.test/Acme/api/data/v" + version + "/"}, definition)
}

// fields takes names and values in turn. A lookup points to its first target.
func fields(t *connectors.Table, pairs ...string) []connectors.Field {
	var all []connectors.Field
	for i := 0; i < len(pairs); i += 2 {
		f := connectors.Field{Column: t.Column(pairs[i]), Value: connectors.Value(pairs[i+1])}
		if f.Column == nil {
			panic("no column " + pairs[i])
		}
		if len(f.Column.Targets) > 0 && f.Value != connectors.Null {
			f.Target = &f.Column.Targets[0]
		}
		all = append(all, f)
	}
	return all
}

func (w *wire) row(id string, pairs ...string) connectors.Row {
	return connectors.Row{ID: id, Fields: fields(w.table, pairs...)}
}

func (w *wire) request(kind connectors.MethodKind, op connectors.Op, rows ...connectors.Row) *connectors.Request {
	return &connectors.Request{Table: w.table, Op: op, Method: connectors.Method{Kind: kind}, Rows: rows}
}

func faultOf(t testing.TB, err error) *connectors.Fault {
	t.Helper()
	var f *connectors.Fault
	require.ErrorAs(t, err, &f)
	return f
}

func states(results []connectors.Result) []connectors.State {
	all := make([]connectors.State, len(results))
	for i, r := range results {
		all[i] = r.State
	}
	return all
}
