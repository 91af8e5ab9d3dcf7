package salesforce

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// saveResult is a Collections call's answer for one row.
type saveResult struct {
	ID      string     `json:"id"`
	Success *bool      `json:"success"`
	Created bool       `json:"created"`
	Errors  []apiError `json:"errors"`
}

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
	saved := make([]saveResult, 0, len(req.Rows))
	if err := reply.Decode(&saved); err != nil {
		return nil, err
	}
	if len(saved) != len(req.Rows) {
		return nil, reply.Unusable(fmt.Sprintf("it has %d results for %d rows", len(saved), len(req.Rows)))
	}
	results := make([]connectors.Result, len(saved))
	for i, s := range saved {
		switch {
		case s.Success == nil:
			results[i].Fault = reply.Unusable("it does not say whether the row was saved")
		case *s.Success:
			results[i] = connectors.Result{State: connectors.Applied, ID: s.ID, Created: s.Created}
		default:
			results[i] = refusal(s.Errors)
		}
	}
	markMissing(req, results)
	return results, nil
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
	call.Body = records(req)
	return call
}

func records(req *connectors.Request) []byte {
	opening := append(httpapi.AppendString([]byte(`{"attributes":{"type":`), req.Table.Name), '}')
	b := []byte(`{"allOrNone":false,"records":[`)
	for i, row := range req.Rows {
		if i == 1 {
			b = slices.Grow(b, len(b)*len(req.Rows))
		}
		b = append(httpapi.AppendComma(b), opening...)
		if req.Key != nil {
			b = appendField(b, req.Key.Columns[0], row.Key[0])
		} else if req.Op == connectors.Update {
			b = httpapi.AppendString(httpapi.AppendName(b, "id"), row.ID)
		}
		for _, f := range row.Fields {
			b = appendField(b, f.Column, f.Value)
		}
		b = append(b, '}')
	}
	return append(b, "]}"...)
}

func appendField(b []byte, c *connectors.Column, v connectors.Value) []byte {
	b = httpapi.AppendName(b, c.Name)
	switch {
	case v == connectors.Null:
		return append(b, "null"...)
	case c.Type == connectors.Bool, c.Type == connectors.Integer, c.Type == connectors.Decimal:
		return append(b, v...)
	}
	return httpapi.AppendString(b, spell(c, v))
}
