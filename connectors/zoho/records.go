package zoho

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
	"github.com/crmbulk/crmbulk/connectors/internal/pushdown"
)

// Send implements connectors.Connector.
func (c *Connector) Send(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	reply, err := c.client.Do(ctx, c.recordsCall(req))
	if err != nil {
		return nil, err
	}
	defer reply.Recycle()
	// A call whose records all fail has the status 400, and still answers for each.
	answers, err := readAnswers(reply, len(req.Rows))
	if err != nil && reply.OK() {
		return nil, err
	} else if err != nil || len(answers) == 0 || (!reply.OK() && reply.Status != http.StatusBadRequest) {
		return nil, sunk(req, requestFault(reply))
	}
	switch first := answers[0].failure; {
	case len(answers) == len(req.Rows):
	case reply.OK() || len(answers) > 1 || first == nil || first.Status != "error":
		return nil, reply.Unusable(fmt.Sprintf("it has %d results for %d rows", len(answers), len(req.Rows)))
	case first.Code == "LIMIT_EXCEEDED":
		return nil, reply.Fault(connectors.TooBig, first.Code, first.text())
	default:
		return nil, sunk(req, reply.Fault(connectors.Invalid, first.Code, first.text()))
	}
	results := make([]connectors.Result, len(req.Rows))
	for n, i := range rowsOf(req, answers) {
		if a := answers[n]; a.failure == nil {
			results[i] = connectors.Result{State: connectors.Applied, ID: a.id, Created: a.created}
		} else {
			results[i] = a.failure.result(reply, req.Op)
		}
	}
	return results, nil
}

// answer is what a records call tells of one row.
type answer struct {
	id      string
	created bool
	// failure is nil if the row was saved.
	failure *outcome
}

func readAnswers(reply *httpapi.Reply, rows int) ([]answer, error) {
	answers := make([]answer, 0, rows)
	err := reply.Walk(func(w *httpapi.Walk) {
		for name := range w.Members() {
			if string(name) == "data" {
				for at := range w.Elements() {
					answers = append(answers, readAnswer(w, at))
				}
			}
		}
	})
	return answers, err
}

func readAnswer(w *httpapi.Walk, at httpapi.Place) (a answer) {
	saved := false
	for name := range w.Members() {
		switch string(name) {
		case "status":
			saved = string(w.Bytes()) == "success"
		case "action":
			a.created = string(w.Bytes()) == "insert"
		case "details":
			for name := range w.Members() {
				if string(name) == "id" {
					a.id = httpapi.Text(w.Value())
				}
			}
		}
	}
	if !saved {
		a.failure = new(outcome)
		w.Decode(at, a.failure)
	}
	return a
}

// rowsOf returns the row that each answer is about. Zoho promises the request's
// order for inserts and updates alone, so a delete's go by their ids where each has one.
func rowsOf(req *connectors.Request, answers []answer) []int {
	inOrder := make([]int, len(answers))
	var byID []int
	for n, a := range answers {
		if inOrder[n] = n; req.Op != connectors.Delete {
			continue
		}
		if i := slices.IndexFunc(req.Rows, func(row connectors.Row) bool { return row.ID == a.id }); i >= 0 && !slices.Contains(byID, i) {
			byID = append(byID, i)
		}
	}
	if len(byID) == len(answers) {
		return byID
	}
	return inOrder
}

// sunk keeps the refusal of a whole call from passing for that of each row.
func sunk(req *connectors.Request, f *connectors.Fault) *connectors.Fault {
	switch {
	case f.Kind == connectors.NotFound:
		// It is the module that is missing, and not the records.
		f.Kind = connectors.Denied
	case f.Kind == connectors.Invalid && len(req.Rows) > 1:
		f.Kind = connectors.Sunk
	}
	return f
}

func (c *Connector) recordsCall(req *connectors.Request) httpapi.Request {
	call := httpapi.Request{
		Method: http.MethodPost, URL: c.api + "/" + httpapi.Escape(req.Table.Name),
		Write: true, Call: connectors.Call{Cost: credits(req.Op, len(req.Rows))},
	}
	if req.Op == connectors.Delete {
		ids := make([]string, len(req.Rows))
		for i, row := range req.Rows {
			ids[i] = httpapi.Escape(row.ID)
		}
		call.Method, call.URL = http.MethodDelete, call.URL+"?ids="+strings.Join(ids, ",")
		if c.bypass {
			call.URL += "&wf_trigger=false"
		}
		return call
	}

	b, cadences := appendData(req), `{"name":"cadences"}`
	switch req.Op {
	case connectors.Upsert:
		call.URL += "/upsert"
		b = append(httpapi.AppendString(append(b, `,"duplicate_check_fields":[`...), req.Key.Columns[0].Name), ']')
		cadences = `{"name":"cadences","action":"insert"},{"name":"cadences","action":"update"}`
	case connectors.Update:
		call.Method, call.Header = http.MethodPut, externalHeader(req)
	default:
		call.Header = externalHeader(req)
	}
	if c.bypass {
		b = append(b, `,"trigger":[],"skip_feature_execution":[`+cadences+`]`...)
	}
	call.Body, call.Recycle = append(b, '}'), true
	return call
}

// externalHeader names the external fields that the rows set, as every call
// but an upsert must.
func externalHeader(req *connectors.Request) http.Header {
	var names []string
	for _, k := range req.Table.Keys {
		c := k.Columns[0]
		sets := func(row connectors.Row) bool {
			return slices.ContainsFunc(row.Fields, func(f connectors.Field) bool { return f.Column == c })
		}
		if strings.Contains(c.Wire, external) && slices.ContainsFunc(req.Rows, sets) {
			names = append(names, req.Table.Name+"."+c.Name)
		}
	}
	if names == nil {
		return nil
	}
	return http.Header{"X-External": {strings.Join(names, ",")}}
}

// appendData opens the body, and writes the records.
func appendData(req *connectors.Request) []byte {
	b := append(httpapi.Buffer(), `{"data":[`...)
	var names httpapi.Names
	for _, row := range req.Rows {
		b = append(httpapi.AppendComma(b), '{')
		if req.Key != nil {
			key := req.Key.Columns[0]
			b = appendValue(httpapi.AppendName(b, key.Name), connectors.Field{Column: key, Value: row.Key[0]})
		} else if req.Op == connectors.Update {
			b = httpapi.AppendString(httpapi.AppendName(b, "id"), row.ID)
		}
		for i, f := range row.Fields {
			b = appendValue(names.Append(b, i, f.Column), f)
		}
		b = append(b, '}')
	}
	return append(b, ']')
}

func appendValue(b []byte, f connectors.Field) []byte {
	c, v := f.Column, f.Value
	switch {
	case c.Type == connectors.MultiChoice:
		b = append(b, '[')
		for chosen := range strings.FieldsFuncSeq(string(v), func(r rune) bool { return r == ';' }) {
			b = httpapi.AppendString(httpapi.AppendComma(b), chosen)
		}
		return append(b, ']')
	case v == connectors.Null:
		return append(b, "null"...)
	case c.Type == connectors.Lookup:
		b = append(httpapi.AppendString(append(b, `{"id":`...), v), '}')
		if c.NeedsTarget && f.Target != nil {
			b = httpapi.AppendString(httpapi.AppendName(b, "$se_module"), f.Target.Table)
		}
		return b
	case c.Type == connectors.DateTime:
		return httpapi.AppendString(b, wireTime(v))
	case c.Type == connectors.Bool, c.Type == connectors.Decimal, c.Type == connectors.Integer && !strings.HasPrefix(c.Wire, "bigint"):
		return append(b, v...)
	}
	return httpapi.AppendString(b, v)
}

// wireTime writes a date-time in whole seconds and with a numeric offset, the
// only form that Zoho is known to take.
func wireTime(v connectors.Value) string {
	return strings.TrimSuffix(string(pushdown.WholeSeconds(v)), "Z") + "+00:00"
}
