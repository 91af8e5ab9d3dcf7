package dynamics

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

func (c *connector) Send(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	e, err := c.endpoint(ctx)
	if err != nil {
		return nil, err
	}
	for _, row := range req.Rows {
		for _, f := range row.Fields {
			if f.Column.Type == connectors.Lookup && f.Value != connectors.Null && f.Target == nil {
				return nil, connectors.Faultf(connectors.Invalid, connectors.CodeNoParent, "the parent's table is not known").On(f.Column.Name)
			}
		}
	}
	switch {
	case req.Method.Kind == connectors.Multiple:
		return c.sendMultiple(ctx, e, req)
	case req.Method.Kind == connectors.Single && len(req.Rows) == 1:
		return c.sendSingle(ctx, e, req)
	}
	return c.sendBatch(ctx, e, req)
}

func (c *connector) write(ctx context.Context, e *endpoint, op operation) (*httpapi.Reply, error) {
	header := http.Header{}
	maps.Copy(header, c.bypass)
	if op.mustExist {
		header.Set("If-Match", "*")
	}
	return c.client.Do(ctx, httpapi.Request{Method: op.method, URL: e.path + op.resource, Header: header, Body: op.body, Recycle: true, Write: true, Call: oneCall})
}

func (c *connector) sendSingle(ctx context.Context, e *endpoint, req *connectors.Request) ([]connectors.Result, error) {
	row := req.Rows[0]
	reply, err := c.write(ctx, e, e.encoder(req).operation(httpapi.Buffer(), row))
	if err != nil {
		return nil, err
	}
	if reply.Status == http.StatusNoContent {
		return []connectors.Result{applied(row, reply.Header.Get("OData-EntityId"))}, nil
	}
	return failedAlone(rowFault(req, row, reply))
}

func (c *connector) sendBatch(ctx context.Context, e *endpoint, req *connectors.Request) ([]connectors.Result, error) {
	b := newBatch(e, c.bypass)
	encoder, scratch := e.encoder(req), make([]byte, 0, 4<<10)
	for _, row := range req.Rows {
		b.add(encoder.operation(scratch, row))
	}
	reply, err := c.client.Do(ctx, b.request())
	if err != nil {
		return nil, err
	}
	defer reply.Recycle()
	parts, whole := parseBatch(reply.Header.Get("Content-Type"), reply.Body)
	switch {
	case len(parts) > len(req.Rows):
		return nil, reply.Unusable(fmt.Sprintf("it has %d parts for %d rows", len(parts), len(req.Rows)))
	case len(parts) == 0 && (reply.OK() || strings.HasPrefix(reply.Header.Get("Content-Type"), "multipart/")):
		return nil, reply.Unusable("it holds no whole part of a $batch reply")
	case len(parts) == 0:
		f := c.rootFault(reply)
		if reply.Status >= 500 && !noAPI(reply.Status) {
			// Whatever failed the batch, the parts before it stay committed.
			f.Kind = connectors.Lost
		}
		return nil, f
	}

	results := make([]connectors.Result, len(req.Rows))
	for i, row := range req.Rows {
		switch {
		case i >= len(parts) && whole:
			results[i].State = connectors.NotRun
		case i >= len(parts):
			results[i].Fault = reply.Unusable("it is cut short")
		case parts[i].status == http.StatusNoContent:
			var location string
			if row.ID == "" {
				location = headerValue(parts[i].head, "OData-EntityId")
			}
			results[i] = applied(row, location)
		default:
			results[i] = failed(rowFault(req, row, parts[i].reply(reply)))
		}
	}
	return results, nil
}

func (c *connector) sendMultiple(ctx context.Context, e *endpoint, req *connectors.Request) ([]connectors.Result, error) {
	resource := entitySet(req.Table) + "/" + namespace + multipleOf(req.Op)
	reply, err := c.write(ctx, e, operation{method: http.MethodPost, resource: resource, body: e.encoder(req).targets()})
	if err != nil {
		return nil, err
	}
	defer reply.Recycle()
	switch {
	case req.Op == connectors.Insert && reply.OK():
		return created(req, reply)
	case reply.Status == http.StatusNoContent:
		results := make([]connectors.Result, len(req.Rows))
		for i, row := range req.Rows {
			results[i] = applied(row, "")
		}
		return results, nil
	case len(req.Rows) == 1:
		return failedAlone(rowFault(req, req.Rows[0], reply))
	}
	return nil, sunk(req, faultOf(reply))
}

// created reads the ids that CreateMultiple answers with. As a rule they are the rows' own.
func created(req *connectors.Request, reply *httpapi.Reply) ([]connectors.Result, error) {
	results := make([]connectors.Result, 0, len(req.Rows))
	err := reply.Walk(func(w *httpapi.Walk) {
		for name := range w.Members() {
			if string(name) != "Ids" {
				continue
			}
			for range w.Elements() {
				told, id := w.Bytes(), req.Rows[min(len(results), len(req.Rows)-1)].ID
				if string(told) != id {
					id = strings.ToLower(string(told))
				}
				results = append(results, connectors.Result{State: connectors.Applied, ID: id})
			}
		}
	})
	if err == nil && len(results) != len(req.Rows) {
		err = reply.Unusable(fmt.Sprintf("it has %d ids for %d rows", len(results), len(req.Rows)))
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}

// applied takes the id from the record's URL, which for a write by key may
// hold that key in its place.
func applied(row connectors.Row, location string) connectors.Result {
	id := row.ID
	if open := strings.LastIndexByte(location, '('); id == "" && open >= 0 {
		if last := strings.ToLower(strings.TrimSuffix(location[open+1:], ")")); isGUID(last) {
			id = last
		}
	}
	return connectors.Result{State: connectors.Applied, ID: id}
}

func failed(f *connectors.Fault) connectors.Result {
	if f.InDoubt() {
		return connectors.Result{State: connectors.InDoubt, Fault: f}
	}
	return connectors.Result{State: connectors.Refused, Fault: f}
}

// failedAlone answers for a request of one row, whose fault is either the
// row's or the request's.
func failedAlone(f *connectors.Fault) ([]connectors.Result, error) {
	if ofRow(f) {
		return []connectors.Result{failed(f)}, nil
	}
	return nil, f
}
