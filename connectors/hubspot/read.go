package hubspot

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

type record struct {
	ID         jsontext.Value `json:"id"`
	Properties values         `json:"properties"`
}

func (r *record) id() string { return httpapi.Text(r.ID) }

// values holds a record's properties. Absent, null and empty all mean NULL.
type values map[string]jsontext.Value

func (v values) text(name string) string { return httpapi.Text(v[name]) }

// otherEmails lists a contact's secondary addresses, which find it too.
func (r *record) otherEmails() (emails []connectors.Value) {
	for email := range strings.SplitSeq(r.Properties.text(otherEmailsProperty), ";") {
		if email, _ = normalEmail(email); email != "" {
			emails = append(emails, connectors.Value(email))
		}
	}
	return emails
}

func (c *connector) Read(ctx context.Context, q *connectors.Query, cursor string) (connectors.Page, error) {
	p := plan(q)
	if !p.Fits {
		return connectors.Page{}, connectors.Faultf(connectors.TooBig, "", "the query lists more values than one %s request takes", serviceName)
	}
	records, next, err := c.fetchPage(ctx, q, &p, cursor)
	if err == nil && p.idsFirst && len(records) > 0 {
		records, err = c.fill(ctx, q.Table, records, p.properties)
	}
	if err != nil {
		return connectors.Page{}, err
	}
	if next != "" && next == cursor {
		return connectors.Page{}, connectors.Faultf(connectors.Unavailable, httpapi.CodeBadReply, "%s sent the same page again", serviceName)
	}
	page := connectors.Page{Next: next}
	if page.Records, err = convert(q, records); err != nil {
		return connectors.Page{}, err
	}
	if err := c.addParents(ctx, q, page.Records); err != nil {
		return connectors.Page{}, err
	}
	return page, nil
}

func (c *connector) fetchPage(ctx context.Context, q *connectors.Query, p *readPlan, cursor string) (records []record, next string, err error) {
	size, properties := p.PageSize, p.properties
	if q.Limit > 0 && cursor == "" {
		size = min(size, q.Limit)
	}
	if p.idsFirst {
		properties = []string{idProperty}
	}
	switch {
	case q.Table.Name == ownersTable:
		return c.listOwners(ctx, cursor)
	case p.key != nil:
		records, err = c.batchRead(ctx, q.Table, p.key.Column, p.key.Values, properties)
		return records, "", err
	case p.filters != nil:
		l, err := list[record](ctx, c, httpapi.Request{
			URL: c.path("objects", q.Table.Wire) + "/search", Body: searchBody(p.filters, properties, size, cursor), Call: connectors.Call{Pool: searchPool},
		})
		if n := len(l.Results); n > 0 && l.Paging.after() != "" {
			next = l.Results[n-1].id()
		}
		return l.Results, next, err
	}
	path := c.path("objects", q.Table.Wire) + "?limit=" + strconv.Itoa(size) + "&archived=false&properties=" + httpapi.Escape(strings.Join(properties, ","))
	if cursor != "" {
		path += "&after=" + httpapi.Escape(cursor)
	}
	l, err := list[record](ctx, c, httpapi.Request{URL: path})
	return l.Results, l.Paging.after(), err
}

// fill fetches the properties of records that have only their ids.
func (c *connector) fill(ctx context.Context, t *connectors.Table, bare []record, properties []string) ([]record, error) {
	req := &connectors.Request{Table: t}
	for _, r := range bare {
		req.Rows = append(req.Rows, connectors.Row{ID: r.id()})
	}
	found, err := c.findRows(ctx, req, properties...)
	var records []record
	for _, r := range found {
		if r != nil {
			records = append(records, *r)
		}
	}
	return records, err
}

// batchRead fetches records by id or by a unique property, each once. Unlike a
// search, it sees every write.
func (c *connector) batchRead(ctx context.Context, t *connectors.Table, key *connectors.Column, keys []connectors.Value, properties []string) ([]record, error) {
	properties = append(slices.Clone(properties), key.Name)
	if isEmail(t, key) {
		properties = append(properties, otherEmailsProperty)
	}
	slices.Sort(properties)
	b := appendStrings([]byte(`{"properties":`), slices.Compact(properties))
	if key != t.ID {
		b = httpapi.AppendString(httpapi.AppendName(b, "idProperty"), key.Name)
	}
	b = append(b, `,"inputs":[`...)
	seen := make(map[string]bool, len(keys))
	for _, v := range keys {
		// Values that differ in case both go, should HubSpot hold them apart.
		if form := key.Comparable(v); form != "" && !seen[form] {
			seen[form] = true
			b = appendID(httpapi.AppendComma(b), form)
		}
	}
	if len(seen) == 0 {
		return nil, nil
	}
	l, err := list[record](ctx, c, httpapi.Request{URL: c.path("objects", t.Wire) + "/batch/read", Body: append(b, "]}"...)})
	clear(seen)
	return slices.DeleteFunc(l.Results, func(r record) bool {
		again := seen[r.id()]
		seen[r.id()] = true
		return again
	}), err
}

// findRows returns the record that each row names, or nil.
func (c *connector) findRows(ctx context.Context, req *connectors.Request, properties ...string) ([]*record, error) {
	key := req.Table.ID
	keys := make([]connectors.Value, len(req.Rows))
	for i, row := range req.Rows {
		if keys[i] = connectors.Value(row.ID); req.Key != nil {
			key, keys[i] = req.Key.Columns[0], row.Key[0]
		}
	}
	records, err := c.batchRead(ctx, req.Table, key, keys, properties)
	if err != nil {
		return nil, err
	}
	named := make(map[string]*record, len(records))
	for i := range records {
		r := &records[i]
		if v, err := r.value(req.Table, key); err == nil {
			named[key.KeyForm(v)] = r
		}
		if isEmail(req.Table, key) {
			for _, email := range r.otherEmails() {
				named[string(email)] = r
			}
		}
	}
	found := make([]*record, len(keys))
	for i, v := range keys {
		found[i] = named[key.KeyForm(v)]
	}
	return found, nil
}

func (r *record) value(t *connectors.Table, column *connectors.Column) (connectors.Value, error) {
	if column == t.ID {
		return connectors.Value(r.id()), nil
	}
	return column.Canonical(r.Properties.text(column.Name))
}

func convert(q *connectors.Query, records []record) ([]connectors.Record, error) {
	byEmail := len(q.Filter) > 0 && isEmail(q.Table, q.Filter[0].Column)
	converted := make([]connectors.Record, len(records))
	for i, r := range records {
		out := connectors.Record{ID: r.id(), Values: make([]connectors.Value, len(q.Columns))}
		if out.ID == "" {
			return nil, connectors.Faultf(connectors.Unavailable, httpapi.CodeBadReply, "%s sent a record without an id", serviceName)
		}
		for n, column := range q.Columns {
			var err error
			if out.Values[n], err = r.value(q.Table, column); err != nil {
				fault := connectors.AsFault(err)
				fault.Message = "record " + out.ID + " cannot be read: " + fault.Message
				return nil, fault
			}
		}
		if byEmail {
			out.AlsoKnownAs = r.otherEmails()
		}
		converted[i] = out
	}
	return converted, nil
}

// addParents fills the link columns, at one call each.
func (c *connector) addParents(ctx context.Context, q *connectors.Query, records []connectors.Record) error {
	ids := make([]string, len(records))
	for i, r := range records {
		ids[i] = r.ID
	}
	for n, column := range q.Columns {
		if !isLink(column) {
			continue
		}
		stored, err := c.readLinks(ctx, q.Table, column, ids)
		if err != nil {
			return err
		}
		for _, r := range records {
			if all := parents(column, stored[r.ID]); len(all) > 0 {
				r.Values[n] = connectors.Value(all[0])
			}
		}
	}
	return nil
}

func appendStrings(b []byte, list []string) []byte {
	b = append(b, '[')
	for _, s := range list {
		b = httpapi.AppendString(httpapi.AppendComma(b), s)
	}
	return append(b, ']')
}
