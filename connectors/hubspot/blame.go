package hubspot

import (
	"slices"
	"strings"
	"unicode"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// valueOf returns what a row sends for a property.
func valueOf(req *connectors.Request, row connectors.Row, name string) connectors.Value {
	for _, f := range row.Fields {
		if f.Column.Name == name {
			return f.Value
		}
	}
	if req.Key != nil && req.Key.Columns[0].Name == name {
		return row.Key[0]
	}
	return connectors.Null
}

// namedRows lists the rows that the problem names by trace id, or else by id.
func (p *problem) namedRows(req *connectors.Request) (rows []int) {
	for _, trace := range p.context("objectWriteTraceId") {
		rows = append(rows, tracedRow(req, trace))
	}
	if len(rows) == 0 {
		for _, id := range p.context("ids") {
			rows = append(rows, rowNamed(req, id))
		}
	}
	return slices.DeleteFunc(rows, func(i int) bool { return i < 0 })
}

// linkRows lists the rows whose parent is named by a problem about associations.
func (p *problem) linkRows(req *connectors.Request) (rows []int) {
	if !strings.Contains(strings.ToLower(p.SubCategory+p.Message), "associat") {
		return nil
	}
	for i, row := range req.Rows {
		if p.aboutLink(row) {
			rows = append(rows, i)
		}
	}
	return rows
}

func (p *problem) aboutLink(row connectors.Row) bool {
	return slices.ContainsFunc(row.Fields, func(f connectors.Field) bool { return isLink(f.Column) && p.mentions(string(f.Value)) })
}

// mentions reports whether the problem holds this record id.
func (p *problem) mentions(id string) bool {
	numbers := strings.FieldsFunc(p.Message, func(r rune) bool { return !unicode.IsDigit(r) })
	return id != "" && slices.Contains(slices.Concat(numbers, p.context("id"), p.context("ids"), p.context("objectId")), id)
}

// suspects lists the rows that the problem may be about. HubSpot names a bad
// property and its value, but never the input.
func (p *problem) suspects(req *connectors.Request) (rows []int) {
	named, complaints := p.namedRows(req), p.complaints()
	for i, row := range req.Rows {
		about := func(c complaint) bool { return c.fits(valueOf(req, row, c.Property)) }
		if slices.Contains(named, i) || slices.ContainsFunc(complaints, about) || len(complaints) == 0 && p.aboutLink(row) {
			rows = append(rows, i)
		}
	}
	return rows
}

func (c *complaint) fits(value connectors.Value) bool {
	switch {
	case value == connectors.Null:
		return false
	case c.Code == "PROPERTY_DOESNT_EXIST" || c.Code == "READ_ONLY_VALUE":
		return true
	case c.Value != "":
		return strings.EqualFold(c.Value, string(value))
	}
	message, _, _ := strings.Cut(c.Message, "allowed options")
	return strings.Contains(strings.ToLower(" "+message+" "), strings.ToLower(" "+string(value)+" "))
}

// wholeFailure answers for a write whose reply is not 2xx.
func wholeFailure(req *connectors.Request, reply *httpapi.Reply) ([]connectors.Result, error) {
	fault, p := failure(reply)
	switch {
	case p == nil && fault.Kind == connectors.NotFound:
		fault.Kind = connectors.Denied // It is the table that is missing, not a record.
		return nil, fault
	case p == nil:
		return nil, fault
	case len(req.Rows) == 1:
		return []connectors.Result{refused(rowFault(req, reply, p))}, nil
	}
	fault.Kind, fault.Suspects = connectors.Sunk, p.suspects(req)
	return nil, fault
}
