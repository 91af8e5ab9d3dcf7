package hubspot

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

func (c *connector) Send(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	switch {
	case req.Table.Unwritable != "":
		return nil, connectors.Faultf(connectors.Denied, "", "%s", req.Table.Unwritable)
	case req.Step == stageStep:
		return c.moveStages(ctx, req)
	case strings.HasPrefix(req.Step, linkStep):
		return c.relink(ctx, req)
	case req.Op == connectors.Update:
		return c.update(ctx, req)
	}
	return c.write(ctx, req)
}

// update writes the rows that have fields. The others left all of theirs to
// later steps, and only need their record found.
func (c *connector) update(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	var bare, full []int
	for i, row := range req.Rows {
		if len(row.Fields) == 0 {
			bare = append(bare, i)
		} else {
			full = append(full, i)
		}
	}
	if len(bare) == 0 {
		return c.write(ctx, req)
	}
	found, err := c.findRows(ctx, subset(req, bare))
	if err != nil {
		return nil, err
	}
	results := make([]connectors.Result, len(req.Rows))
	for n, i := range bare {
		results[i] = outcome(found[n])
	}
	return results, sendPart(ctx, req, full, results, c.write)
}

// outcome is the result of a row that asks nothing more of its record, which
// is nil if there is none.
func outcome(r *record) connectors.Result {
	if r == nil {
		return refused(connectors.Faultf(connectors.NotFound, categoryNotFound, "%s has no such record", serviceName))
	}
	return connectors.Result{State: connectors.Applied, ID: r.id()}
}

func subset(req *connectors.Request, rows []int) *connectors.Request {
	part := *req
	part.Rows = make([]connectors.Row, len(rows))
	for n, i := range rows {
		part.Rows[n] = req.Rows[i]
	}
	return &part
}

// sendPart sends some of a request's rows, and puts their results in place.
func sendPart(ctx context.Context, req *connectors.Request, rows []int, results []connectors.Result,
	send func(context.Context, *connectors.Request) ([]connectors.Result, error),
) error {
	if len(rows) == 0 {
		return nil
	}
	part, err := send(ctx, subset(req, rows))
	if err != nil {
		suspects := connectors.AsFault(err).Suspects
		for n := range suspects {
			suspects[n] = rows[suspects[n]]
		}
		return err
	}
	for n, i := range rows {
		results[i] = part[n]
	}
	return nil
}

var batchCalls = [...]string{connectors.Insert: "create", connectors.Upsert: "upsert", connectors.Update: "update", connectors.Delete: "archive"}

// write makes one batch call.
func (c *connector) write(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	if req.Op == connectors.Delete && req.Key != nil {
		return nil, connectors.Faultf(connectors.Denied, "", "%s deletes by id alone", serviceName)
	}
	reply, err := c.do(ctx, httpapi.Request{URL: c.path("objects", req.Table.Wire) + "/batch/" + batchCalls[req.Op], Body: batchBody(req), Recycle: true, Write: true})
	if err != nil {
		return nil, err
	}
	defer reply.Recycle()
	if !reply.OK() {
		return wholeFailure(req, reply)
	}
	if req.Op == connectors.Delete && reply.Status == http.StatusNoContent {
		results := make([]connectors.Result, len(req.Rows))
		for i, row := range req.Rows {
			results[i] = connectors.Result{State: connectors.Applied, ID: row.ID}
		}
		return results, nil
	}
	return c.match(ctx, req, reply)
}

// batchBody gives each input its row's index as a trace id. Without those, one
// bad input would fail a create or an upsert whole.
func batchBody(req *connectors.Request) []byte {
	b := append(httpapi.Buffer(), `{"inputs":[`...)
	var names httpapi.Names
	for i, row := range req.Rows {
		b = append(httpapi.AppendComma(b), '{')
		if req.Key != nil {
			key := req.Key.Columns[0]
			b = httpapi.AppendString(httpapi.AppendName(b, "idProperty"), key.Name)
			b = httpapi.AppendString(httpapi.AppendName(b, "id"), key.Comparable(row.Key[0]))
		} else if req.Op != connectors.Insert {
			b = httpapi.AppendString(httpapi.AppendName(b, "id"), row.ID)
		}
		if req.Op != connectors.Delete {
			b = append(strconv.AppendInt(append(httpapi.AppendComma(b), `"objectWriteTraceId":"`...), int64(i), 10), '"')
			b = appendFields(b, &names, req.Op, row.Fields)
		}
		b = append(b, '}')
	}
	return append(b, "]}"...)
}

func appendFields(b []byte, names *httpapi.Names, op connectors.Op, fields []connectors.Field) []byte {
	var links []byte
	b = append(b, `,"properties":{`...)
	for i, f := range fields {
		switch {
		case op == connectors.Insert && f.Value == connectors.Null:
		case isLink(f.Column):
			links = httpapi.AppendString(append(httpapi.AppendComma(links), `{"to":{"id":`...), f.Value)
			links = append(append(append(links, `},"types":`...), f.Column.Targets[0].Wire...), '}')
		default:
			b = appendValue(names.Append(b, i, f.Column), f)
		}
	}
	if b = append(b, '}'); links != nil {
		b = append(append(append(b, `,"associations":[`...), links...), ']')
	}
	return b
}

// appendValue writes every value as a string, and NULL as the empty one.
func appendValue(b []byte, f connectors.Field) []byte {
	const seconds = len(time.DateTime)
	switch {
	case f.Column.Type == connectors.DateTime && len(f.Value) == seconds+1:
		return append(append(append(b, '"'), f.Value[:seconds]...), `.000Z"`...)
	case f.Column.Type == connectors.Integer, f.Column.Type == connectors.Decimal, f.Column.Type == connectors.Date:
		return append(append(append(b, '"'), f.Value...), '"')
	case f.Column.Type == connectors.Text:
		// An address goes as it does when it is the key, without the spaces around it.
		return httpapi.AppendString(b, f.Column.Comparable(f.Value))
	case f.Column.Type == connectors.MultiChoice:
		// A leading semicolon would add to the stored list.
		return httpapi.AppendString(b, strings.TrimLeft(string(f.Value), ";"))
	}
	return httpapi.AppendString(b, f.Value)
}
