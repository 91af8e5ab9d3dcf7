package zoho

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// pageSize returns the LIMIT of a query's first page or of a later one, and the
// credits that it costs: Zoho charges for the LIMIT, whatever the query finds.
func pageSize(q *connectors.Query, pushed []bool, first bool) (limit, credits int) {
	expected := q.Limit
	for i, cond := range q.Filter {
		// A list of values mostly finds a record for each.
		if pushed[i] && cond.Op == connectors.In && (expected == 0 || len(cond.Values) < expected) {
			expected = len(cond.Values)
		}
	}
	switch {
	case !first || expected == 0 || expected > 1000:
		return 2000, 3
	case expected > 200:
		return 1000, 2
	}
	return 200, 1
}

// Plan implements connectors.Connector.
func (*Connector) Plan(q *connectors.Query) connectors.ReadPlan {
	if q.Table.Name == usersTable {
		return connectors.ReadPlan{Pushed: make([]bool, len(q.Filter)), Fits: true, PageSize: usersPageSize, PageCost: 1}
	}
	f := filterOf(q)
	plan := connectors.ReadPlan{Pushed: f.pushed, Fits: f.fits}
	plan.PageSize, plan.PageCost = pageSize(q, f.pushed, true)
	return plan
}

// Read implements connectors.Connector. The cursor is the last id read: unlike
// an offset it reaches past 100,000 records, and skips none when others go.
func (c *Connector) Read(ctx context.Context, q *connectors.Query, cursor string) (connectors.Page, error) {
	if q.Table.Name == usersTable {
		return c.readUsers(ctx, q, cursor)
	}
	f := filterOf(q)
	limit, credits := pageSize(q, f.pushed, cursor == "")
	body := append(httpapi.AppendString([]byte(`{"select_query":`), statement(q, f, cursor, limit)), '}')
	records, more, err := c.list(ctx, httpapi.Request{Method: http.MethodPost, URL: c.api + "/coql", Body: body, Call: connectors.Call{Cost: credits}}, q.Columns)
	page := connectors.Page{Records: records}
	if more {
		if page.Next, err = normalizeID(records[len(records)-1].ID); err != nil || page.Next == cursor {
			return connectors.Page{}, connectors.Faultf(connectors.Unavailable, httpapi.CodeBadReply, "the last id on Zoho's page leads to no further page")
		}
	}
	return page, err
}

// list fetches a page of records or of users. There are never more after an empty one.
func (c *Connector) list(ctx context.Context, req httpapi.Request, columns []*connectors.Column) (records []connectors.Record, more bool, err error) {
	reply, err := c.do(ctx, req)
	if err != nil || reply.Status == http.StatusNoContent {
		return nil, false, err
	}
	var answer struct {
		Data  jsontext.Value `json:"data"`
		Users jsontext.Value `json:"users"`
		Info  struct {
			More bool `json:"more_records"`
		} `json:"info"`
	}
	if err := reply.Decode(&answer); err != nil {
		return nil, false, err
	}
	if answer.Data == nil {
		answer.Data = answer.Users
	}
	if records, err = httpapi.Records(answer.Data, "id", columns, readValue); err != nil {
		return nil, false, reply.Unusable(err.Error())
	}
	return records, answer.Info.More && len(records) > 0, nil
}

func readValue(c *connectors.Column, v jsontext.Value) (connectors.Value, error) {
	switch {
	case c.Type == connectors.Lookup && v.Kind() == '{':
		var parent struct {
			ID jsontext.Value `json:"id"`
		}
		if err := httpapi.Unmarshal(v, &parent); err != nil {
			return connectors.Null, err
		}
		v = parent.ID
	case c.Type == connectors.MultiChoice && v.Kind() == '[':
		var chosen []string
		if err := httpapi.Unmarshal(v, &chosen); err != nil {
			return connectors.Null, err
		}
		for i, s := range chosen {
			chosen[i] = displayed(c, s)
		}
		return c.Canonical(strings.Join(chosen, ";"))
	case c.Type == connectors.Choice:
		return c.Canonical(displayed(c, httpapi.Text(v)))
	}
	return c.Canonical(httpapi.Text(v))
}

// displayed gives an option's value for either of the names that replies use.
func displayed(c *connectors.Column, name string) string {
	i := slices.IndexFunc(c.Options, func(o connectors.Option) bool { return o.Label == name })
	if i < 0 || slices.ContainsFunc(c.Options, func(o connectors.Option) bool { return o.Value == name }) {
		return name
	}
	return c.Options[i].Value
}
