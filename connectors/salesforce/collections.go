package salesforce

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// Send implements connectors.Connector.
func (c *Connector) Send(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	reply, err := c.do(ctx, c.collection(req))
	switch {
	case hasKind(err, connectors.NotFound):
		// It is the object or the key that is missing, and not the records.
		connectors.AsFault(err).Kind = connectors.Denied
	case len(req.Rows) > 1 && (hasKind(err, connectors.Invalid) || hasKind(err, connectors.Duplicate)):
		connectors.AsFault(err).Kind = connectors.Sunk
	}
	if err != nil {
		return nil, err
	}
	defer reply.Recycle()
	results := make([]connectors.Result, 0, len(req.Rows))
	err = reply.Walk(func(w *httpapi.Walk) {
		for at := range w.Elements() {
			results = append(results, saveResult(reply, w, at))
		}
	})
	if err != nil {
		return nil, err
	}
	if len(results) != len(req.Rows) {
		return nil, reply.Unusable(fmt.Sprintf("it has %d results for %d rows", len(results), len(req.Rows)))
	}
	markMissing(req.Op, req.Key, func(i int) connectors.Row { return req.Rows[i] }, results)
	return results, nil
}

// saveResult reads a Collections call's answer for one row.
func saveResult(reply *httpapi.Reply, w *httpapi.Walk, at httpapi.Place) connectors.Result {
	result := connectors.Result{State: connectors.Applied}
	var saved, told bool
	for name := range w.Members() {
		switch string(name) {
		case "id":
			result.ID = string(w.Bytes())
		case "success":
			saved, told = w.Bool()
		case "created":
			result.Created, _ = w.Bool()
		}
	}
	if !told {
		return connectors.Result{Fault: reply.Unusable("it does not say whether the row was saved")}
	}
	if !saved {
		var failure struct {
			Errors []apiError `json:"errors"`
		}
		w.Decode(at, &failure)
		return refusal(failure.Errors)
	}
	return result
}

func (c *Connector) collection(req *connectors.Request) httpapi.Request {
	call := httpapi.Request{Method: http.MethodPatch, URL: c.api + "/composite/sobjects", Header: c.saveHeader, Write: true}
	switch req.Op {
	case connectors.Delete:
		ids := make([]string, len(req.Rows))
		for i, row := range req.Rows {
			ids[i] = httpapi.Escape(row.ID)
		}
		call.Method, call.URL = http.MethodDelete, call.URL+"?ids="+strings.Join(ids, ",")+"&allOrNone=false"
		return call
	case connectors.Insert:
		call.Method = http.MethodPost
	case connectors.Upsert:
		call.URL += "/" + req.Table.Name + "/" + req.Key.Columns[0].Name
	}
	call.Body, call.Recycle = records(req), true
	return call
}

func records(req *connectors.Request) []byte {
	opening := append(httpapi.AppendString([]byte(`{"attributes":{"type":`), req.Table.Name), '}')
	b := append(httpapi.Buffer(), `{"allOrNone":false,"records":[`...)
	var names httpapi.Names
	for _, row := range req.Rows {
		b = append(httpapi.AppendComma(b), opening...)
		if req.Key != nil {
			key := req.Key.Columns[0]
			b = appendValue(httpapi.AppendName(b, key.Name), key, row.Key[0])
		} else if req.Op == connectors.Update {
			b = httpapi.AppendString(httpapi.AppendName(b, "id"), row.ID)
		}
		for i, f := range row.Fields {
			b = appendValue(names.Append(b, i, f.Column), f.Column, f.Value)
		}
		b = append(b, '}')
	}
	return append(b, "]}"...)
}

func appendValue(b []byte, c *connectors.Column, v connectors.Value) []byte {
	switch {
	case v == connectors.Null:
		return append(b, "null"...)
	case c.Type == connectors.Bool, c.Type == connectors.Integer, c.Type == connectors.Decimal:
		return append(b, v...)
	}
	return httpapi.AppendString(b, spell(c, v))
}
