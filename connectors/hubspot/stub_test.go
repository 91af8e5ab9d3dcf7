package hubspot_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/hubspot"
)

type reply struct {
	status int
	body   string
	header http.Header
}

func ok(body string) reply { return reply{status: 200, body: body} }

// stub answers a connector's requests from a script, and keeps them.
type stub struct {
	session
	script []reply
	calls  []string
	bodies []string
}

func (s *stub) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	require.NoError(s.t, err)
	s.calls, s.bodies = append(s.calls, r.Method+" "+r.URL.RequestURI()), append(s.bodies, string(body))
	require.NotEmpty(s.t, s.script, "unexpected call %s %s", r.URL, body)
	next := s.script[0]
	s.script = s.script[1:]
	w := httptest.NewRecorder()
	w.WriteHeader(next.status)
	_, _ = w.WriteString(next.body)
	response := w.Result()
	if next.header != nil {
		response.Header = next.header
	}
	return response, nil
}

// answer replaces the script, and forgets earlier requests.
func (s *stub) answer(script ...reply) { s.script, s.calls, s.bodies = script, nil, nil }

const someProperties = `{"results":[
 {"name":"email","type":"string"}, {"name":"firstname","type":"string"}, {"name":"lastname","type":"string"}, {"name":"company","type":"string"},
 {"name":"erp_no","type":"string","hasUniqueValue":true}, {"name":"score","type":"number"}, {"name":"born","type":"date"}, {"name":"seen","type":"datetime"},
 {"name":"createdate","type":"datetime","modificationMetadata":{"readOnlyValue":true}},
 {"name":"colours","type":"enumeration","fieldType":"checkbox","options":[{"value":"red"},{"value":"blue"}]},
 {"name":"status","type":"enumeration","fieldType":"select","options":[{"value":"NEW"},{"value":"OPEN"}]},
 {"name":"lifecyclestage","type":"enumeration","options":[{"value":"customer","displayOrder":1},{"value":"lead","displayOrder":0}]}]}`

var noSensitive = ok(`{"results":[]}`)

// newStub returns a connector that has described contacts.
func newStub(t *testing.T) *stub {
	s := &stub{script: []reply{ok(someProperties), noSensitive}}
	c, err := hubspot.New(connectors.Config{URL: "http://127.0.0.1:1", AccessToken: "pat-na1-secret", Transport: s})
	require.NoError(t, err)
	s.session = session{t: t, Connector: c}
	s.use("Contacts")
	return s
}

// session drives a connector as the executor does, on one table at a time.
type session struct {
	connectors.Connector
	t     *testing.T
	table *connectors.Table
}

func (s *session) use(table string) {
	s.t.Helper()
	var err error
	s.table, err = s.Describe(s.t.Context(), table)
	require.NoError(s.t, err)
}

func (s *session) column(name string) *connectors.Column {
	s.t.Helper()
	c := s.table.Column(name)
	require.NotNil(s.t, c, name)
	return c
}

// row makes a row from column=value pairs. Its name is an id or a key's value.
func (s *session) row(name string, pairs ...string) connectors.Row {
	row := connectors.Row{ID: name}
	for _, pair := range pairs {
		column, value, _ := strings.Cut(pair, "=")
		row.Fields = append(row.Fields, connectors.Field{Column: s.column(column), Value: connectors.Value(value)})
	}
	return row
}

func (s *session) request(op connectors.Op, key string, rows ...connectors.Row) *connectors.Request {
	req := &connectors.Request{Table: s.table, Op: op, Rows: rows, Method: s.Methods(s.table, op, "")[0]}
	if key != "" {
		req.Key = s.table.Key(s.column(key))
		for i, row := range rows {
			rows[i].ID, rows[i].Key = "", []connectors.Value{connectors.Value(row.ID)}
		}
	}
	return req
}

func (s *session) send(op connectors.Op, key string, rows ...connectors.Row) []connectors.Result {
	s.t.Helper()
	results, err := s.Send(s.t.Context(), s.request(op, key, rows...))
	require.NoError(s.t, err)
	require.Len(s.t, results, len(rows))
	return results
}

func (s *session) fail(op connectors.Op, rows ...connectors.Row) *connectors.Fault {
	s.t.Helper()
	_, err := s.Send(s.t.Context(), s.request(op, "", rows...))
	require.Error(s.t, err)
	return connectors.AsFault(err)
}

// step sends rows whose one field needs a step.
func (s *session) step(rows ...connectors.Row) []connectors.Result {
	s.t.Helper()
	first, later, err := s.Steps(s.table, connectors.Update, append([]connectors.Field(nil), rows[0].Fields...))
	require.NoError(s.t, err)
	require.Empty(s.t, first)
	req := s.request(connectors.Update, "", rows...)
	req.Step = later[0].Name
	results, err := s.Send(s.t.Context(), req)
	require.NoError(s.t, err)
	return results
}

func (s *session) cond(column string, op connectors.CondOp, values ...connectors.Value) connectors.Cond {
	return connectors.Cond{Column: s.column(column), Op: op, Values: values}
}

func (s *session) query(columns string, filter ...connectors.Cond) *connectors.Query {
	q := &connectors.Query{Table: s.table, Filter: filter}
	for _, name := range strings.Fields(columns) {
		q.Columns = append(q.Columns, s.column(name))
	}
	return q
}

func (s *session) readAll(q *connectors.Query) (records []connectors.Record) {
	s.t.Helper()
	for cursor := ""; ; {
		page, err := s.Read(s.t.Context(), q, cursor)
		require.NoError(s.t, err)
		records = append(records, page.Records...)
		if cursor = page.Next; cursor == "" {
			return records
		}
	}
}

// brief words each result: an id, "+" and a created id, a code, or "?" if in doubt.
func brief(results []connectors.Result) (words []string) {
	for _, r := range results {
		switch {
		case r.State == connectors.Applied && r.Created:
			words = append(words, "+"+r.ID)
		case r.State == connectors.Applied:
			words = append(words, r.ID)
		case r.State == connectors.Refused:
			words = append(words, r.Fault.Code)
		default:
			words = append(words, "?")
		}
	}
	return words
}

// always is a transport with one reply.
type always string

func (body always) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, ContentLength: int64(len(body)), Body: io.NopCloser(strings.NewReader(string(body)))}, nil
}
