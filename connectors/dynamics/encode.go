package dynamics

import (
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// operation is one request, to be sent by itself or in a $batch.
type operation struct {
	// resource follows the endpoint's path, and is already escaped.
	method, resource string
	// mustExist keeps a PATCH from creating the record.
	mustExist bool
	body      []byte
}

// address names a row's record, as in accounts(accountnumber='K-77'). It is not escaped.
func (e *endpoint) address(t *connectors.Table, key *connectors.Key, row connectors.Row) string {
	if key == nil {
		return entitySet(t) + "(" + row.ID + ")"
	}
	pairs := make([]string, len(key.Columns))
	for i, c := range key.Columns {
		pairs[i] = e.property(t, c) + "=" + literal(c, row.Key[i])
	}
	return entitySet(t) + "(" + strings.Join(pairs, ",") + ")"
}

// literal spells a value for a URL, before escaping.
func literal(c *connectors.Column, v connectors.Value) string {
	switch c.Type {
	case connectors.Text:
		return "'" + strings.ReplaceAll(string(v), "'", "''") + "'"
	case connectors.WallClock:
		return string(v) + "Z"
	}
	return string(v)
}

// keepPunctuation undoes the escaping of what OData's own syntax is made of.
var keepPunctuation = strings.NewReplacer("%28", "(", "%29", ")", "%27", "'", "%3D", "=", "%2C", ",")

func escapePath(segment string) string { return keepPunctuation.Replace(httpapi.Escape(segment)) }

// encoder writes the rows of one request.
type encoder struct {
	*endpoint
	req   *connectors.Request
	names httpapi.Names
}

func (e *endpoint) encoder(req *connectors.Request) *encoder {
	return &encoder{e, req, httpapi.Names{Spell: func(c *connectors.Column) string { return e.property(req.Table, c) }}}
}

// operation returns the request for one row. Its body is appended to buf.
func (e *encoder) operation(buf []byte, row connectors.Row) operation {
	req, t := e.req, e.req.Table
	if req.Op == connectors.Insert {
		return operation{method: http.MethodPost, resource: entitySet(t), body: e.appendRecord(append(buf, '{'), row.ID, row.Fields)}
	}
	record := escapePath(e.address(t, req.Key, row))
	if navigation, ok := strings.CutPrefix(req.Step, stepClear); ok {
		return operation{method: http.MethodDelete, resource: record + "/" + navigation + "/$ref"}
	}
	if i := slices.IndexFunc(closings, func(cl closing) bool { return cl.action == req.Step }); i >= 0 {
		return operation{method: http.MethodPost, resource: req.Step, body: closings[i].appendBody(buf, record, row.Fields)}
	}
	if req.Op == connectors.Delete {
		return operation{method: http.MethodDelete, resource: record}
	}
	return operation{method: http.MethodPatch, resource: record, mustExist: req.Op == connectors.Update, body: e.appendRecord(append(buf, '{'), "", row.Fields)}
}

// targets returns the body of a bulk message.
func (e *encoder) targets() []byte {
	req, t := e.req, e.req.Table
	opening := httpapi.AppendString([]byte(`{"@odata.type":`), namespace+t.Name)
	b := append(httpapi.Buffer(), `{"Targets":[`...)
	for _, row := range req.Rows {
		b = append(httpapi.AppendComma(b), opening...)
		id := row.ID
		if req.Key != nil {
			// Unlike a URL, this address is not known to be unescaped by the service.
			b, id = httpapi.AppendString(append(b, `,"@odata.id":`...), e.address(t, req.Key, row)), ""
		}
		b = e.appendRecord(b, id, row.Fields)
	}
	return append(b, "]}"...)
}

// appendRecord adds an id, unless it is empty, and fields to an open object, and closes it.
func (e *encoder) appendRecord(b []byte, id string, fields []connectors.Field) []byte {
	if id != "" {
		b = httpapi.AppendString(httpapi.AppendName(b, e.req.Table.ID.Name), id)
	}
	for i, f := range fields {
		switch {
		case f.Column.Type != connectors.Lookup:
			b = appendValue(e.names.Append(b, i, f.Column), f.Column.Type, f.Value)
		case f.Value == connectors.Null:
			// Only the navigation property of the present parent is sure to clear it.
			for _, navigation := range navigations(f.Column) {
				b = append(httpapi.AppendName(b, navigation), "null"...)
			}
		default:
			b = appendBind(b, f.Target.Wire, f.Target.Path+"("+string(f.Value)+")")
		}
	}
	return append(b, '}')
}

func appendBind(b []byte, navigation, record string) []byte {
	return httpapi.AppendString(httpapi.AppendName(b, navigation+"@odata.bind"), "/"+record)
}

func appendValue(b []byte, typ connectors.Type, v connectors.Value) []byte {
	if v == connectors.Null {
		return append(b, "null"...)
	}
	switch typ {
	case connectors.Bool, connectors.Integer, connectors.Decimal, connectors.Choice:
		return append(b, v...)
	case connectors.WallClock:
		v += "Z"
	case connectors.MultiChoice:
		return httpapi.AppendString(b, strings.ReplaceAll(string(v), ";", ","))
	}
	return httpapi.AppendString(b, v)
}

func (cl closing) appendBody(b []byte, record string, fields []connectors.Field) []byte {
	b = append(httpapi.AppendName(append(b, '{'), cl.parameter), '{')
	b = appendBind(b, cl.lookup, record)
	status := cl.status
	for _, f := range fields {
		if f.Column.Name == statusColumn {
			status = f.Value
		} else if property := closeProperties[f.Column.Name]; property != "" {
			value := f.Value
			if f.Column.Type == connectors.Date {
				// The activity holds an instant. At noon, nearly every zone is on the same day.
				value += "T12:00:00Z"
			}
			b = appendValue(httpapi.AppendName(b, property), f.Column.Type, value)
		}
	}
	return append(append(httpapi.AppendName(append(b, '}'), "Status"), status...), '}')
}
