// Package wiretest helps to test a connector against scripted replies and
// against the emulator, without a network.
package wiretest

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
)

// Script is a transport that expects requests in order, from one goroutine.
type Script struct {
	t       testing.TB
	pending []exchange
	// Sent holds the requests so far.
	Sent []Sent
}

// Sent is a request with its body read.
type Sent struct {
	*http.Request
	Text string
}

type exchange struct {
	call, body string
	status     int
	header     []string
}

// NewScript returns a Script that must be used up when the test ends.
func NewScript(t testing.TB) *Script {
	s := &Script{t: t}
	t.Cleanup(func() { require.Empty(t, s.pending, "requests that never came") })
	return s
}

// On expects a request such as "GET /path", where the path is the end of the
// request's. The reply's headers are given as names and values in turn.
func (s *Script) On(call string, status int, body string, header ...string) *Script {
	s.pending = append(s.pending, exchange{call, body, status, header})
	return s
}

// Last returns the latest request.
func (s *Script) Last() Sent { return s.Sent[len(s.Sent)-1] }

// RoundTrip implements http.RoundTripper.
func (s *Script) RoundTrip(r *http.Request) (*http.Response, error) {
	var text []byte
	if r.Body != nil {
		text, _ = io.ReadAll(r.Body)
	}
	s.Sent = append(s.Sent, Sent{r, string(text)})
	require.NotEmpty(s.t, s.pending, "unexpected %s %s", r.Method, r.URL)
	next := s.pending[0]
	s.pending = s.pending[1:]
	method, path, _ := strings.Cut(next.call, " ")
	require.True(s.t, r.Method == method && strings.HasSuffix(r.URL.Path, path), "expected %s, got %s %s", next.call, r.Method, r.URL)
	w := httptest.NewRecorder()
	for i := 0; i < len(next.header); i += 2 {
		w.Header().Set(next.header[i], next.header[i+1])
	}
	w.WriteHeader(next.status)
	_, _ = w.WriteString(next.body)
	return w.Result(), nil
}

// Recorded returns a reply of the real service, or skips the test.
func Recorded(t testing.TB, service, file string) string {
	t.Helper()
	shared := os.Getenv("CRMBULK_SHARED")
	if shared == "" {
		t.Skip("CRMBULK_SHARED does not name the folder with the recorded replies")
	}
	data, err := os.ReadFile(filepath.Join(shared, "services", "recorded", service, file))
	require.NoError(t, err)
	return string(data)
}

// Row converts column names and values, given in turn. An empty value is NULL.
// The table's id goes to Row.ID, and a name that starts with = to Row.Key.
func Row(t testing.TB, table *connectors.Table, pairs ...string) (row connectors.Row) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		name, isKey := strings.CutPrefix(pairs[i], "=")
		c := table.Column(name)
		require.NotNil(t, c, name)
		v, fault := connectors.Format{}.Convert(c, connectors.TextInput(pairs[i+1]))
		require.Nil(t, fault)
		switch {
		case isKey:
			row.Key = append(row.Key, v)
		case c == table.ID:
			row.ID = string(v)
		default:
			row.Fields = append(row.Fields, connectors.Field{Column: c, Value: v})
		}
	}
	return row
}

// Request makes a request of rows given as to Row. Any key comes first in them.
func Request(t testing.TB, table *connectors.Table, op connectors.Op, rows ...[]string) *connectors.Request {
	t.Helper()
	req := &connectors.Request{Table: table, Op: op}
	for _, pairs := range rows {
		req.Rows = append(req.Rows, Row(t, table, pairs...))
	}
	if req.Rows[0].Key != nil {
		req.Key = table.Key(table.Column(rows[0][0][1:]))
	}
	return req
}

// Meter keeps the latest call, and what its reply told.
type Meter struct {
	Call  connectors.Call
	Usage connectors.Usage
}

// Admit implements connectors.Meter.
func (m *Meter) Admit(_ context.Context, call connectors.Call) (func(connectors.Usage), error) {
	m.Call = call
	return func(u connectors.Usage) { m.Usage = u }, nil
}

// Cond makes a condition from canonical values.
func Cond(table *connectors.Table, column string, op connectors.CondOp, values ...connectors.Value) connectors.Cond {
	return connectors.Cond{Column: table.Column(column), Op: op, Values: values}
}

// ReadAll follows a query to its last page.
func ReadAll(t testing.TB, c connectors.Connector, q *connectors.Query) (records []connectors.Record) {
	t.Helper()
	for cursor := ""; ; {
		page, err := c.Read(t.Context(), q, cursor)
		require.NoError(t, err)
		records = append(records, page.Records...)
		if cursor = page.Next; cursor == "" {
			return records
		}
	}
}

// RunJob takes a request through a job. It sleeps between polls, so a job that
// does not end at once needs a synctest bubble.
func RunJob(t testing.TB, c connectors.Connector, req *connectors.Request) []connectors.Result {
	t.Helper()
	runner, ok := c.(connectors.JobRunner)
	require.True(t, ok)
	file, err := runner.PackJob(JobRows(req), Scratch)
	require.NoError(t, err)
	handle, _, err := runner.UploadJob(t.Context(), file)
	require.NoError(t, err)
	id, err := runner.StartJob(t.Context(), file, handle)
	require.NoError(t, err)
	for polls := 0; ; polls++ {
		ended, err := runner.PollJob(t.Context(), id)
		require.NoError(t, err)
		if ended {
			break
		}
		require.Less(t, polls, 1000, "the job never ends")
		time.Sleep(time.Second)
	}
	results, err := JobResults(t, c, req, id)
	require.NoError(t, err)
	return results
}

// JobRows gives a request's rows as the executor does, each in the memory of the last.
func JobRows(req *connectors.Request) *connectors.JobRows {
	var last connectors.Row
	return &connectors.JobRows{Table: req.Table, Op: req.Op, Key: req.Key, Count: len(req.Rows), Row: func(i int) connectors.Row {
		row := req.Rows[i]
		last = connectors.Row{ID: row.ID, Key: append(last.Key[:0], row.Key...), Fields: append(last.Fields[:0], row.Fields...)}
		return last
	}}
}

// Scratch is a connectors.Scratch in memory.
func Scratch(write func(io.Writer) error) (*io.SectionReader, error) {
	var text strings.Builder
	err := write(&text)
	return Stored(text.String()), err
}

// Stored returns a text as a Scratch does.
func Stored(text string) *io.SectionReader {
	return io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
}

// JobResults returns what an ended job tells of a request's rows.
func JobResults(t testing.TB, c connectors.Connector, req *connectors.Request, id string) ([]connectors.Result, error) {
	report, err := c.(connectors.JobRunner).JobResults(t.Context(), id, len(req.Rows), Scratch)
	if err != nil {
		return nil, err
	}
	return report(JobRows(req))
}

// States lists the states of results.
func States(results []connectors.Result) []connectors.State {
	states := make([]connectors.State, len(results))
	for i, r := range results {
		states[i] = r.State
	}
	return states
}

// Fault returns the fault that err must be.
func Fault(t testing.TB, err error) *connectors.Fault {
	t.Helper()
	var f *connectors.Fault
	require.ErrorAs(t, err, &f)
	return f
}
