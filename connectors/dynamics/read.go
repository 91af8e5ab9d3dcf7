package dynamics

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

const (
	maxPageSize   = 5000
	maxConditions = 500
	// The service takes URLs of 32 KB, and Windows by default half of that. A
	// link to the next page needs room for its token.
	maxOnlineURL     = 30_000
	maxOnPremisesURL = 14_000
)

func (c *connector) Plan(q *connectors.Query) connectors.ReadPlan {
	plan, _ := c.plan(c.known(), q)
	return plan
}

// plan also returns the URL of the first page.
func (c *connector) plan(e *endpoint, q *connectors.Query) (connectors.ReadPlan, string) {
	plan := connectors.ReadPlan{Pushed: make([]bool, len(q.Filter)), PageSize: maxPageSize, PageCost: 1}
	if q.Limit > 0 {
		plan.PageSize = min(q.Limit, maxPageSize)
	}
	room := maxOnPremisesURL
	if c.online {
		room = maxOnlineURL
	}
	address := e.path + entitySet(q.Table) + "?"
	// Without $select, the service sends every column.
	if selected := strings.Join(e.selection(q), ","); len(selected) <= room/2 {
		address += "$select=" + selected + "&"
	}

	var terms []string
	conditions, fixed := 0, len(address)
	for i, cond := range q.Filter {
		t := e.term(q.Table, cond)
		text := escapePath(t.text)
		// Splitting shortens only lists, so any other term must fit as it is.
		list := len(cond.Values) > 1
		if text == "" || (!list && (fixed+len(text) > room*3/4 || len(terms) >= maxConditions/4)) {
			continue
		}
		if !list {
			fixed += len(text) + len("%20and%20")
		}
		plan.Pushed[i], terms, conditions = true, append(terms, text), conditions+t.conditions
	}
	if len(terms) > 0 {
		address += "$filter=" + strings.Join(terms, "%20and%20")
	}
	plan.Fits = len(address) <= room && conditions <= maxConditions
	return plan, strings.TrimRight(address, "?&")
}

// selection lists the properties to fetch, once each, with the id first.
func (e *endpoint) selection(q *connectors.Query) []string {
	properties := []string{q.Table.ID.Name}
	for _, c := range q.Columns {
		if p := e.property(q.Table, c); !slices.Contains(properties, p) {
			properties = append(properties, p)
		}
	}
	return properties
}

func (c *connector) Read(ctx context.Context, q *connectors.Query, cursor string) (connectors.Page, error) {
	e, err := c.endpoint(ctx)
	if err != nil {
		return connectors.Page{}, err
	}
	plan, address := c.plan(e, q)
	if cursor != "" {
		// A link is followed as it is, but a request line cannot hold a space.
		address = strings.ReplaceAll(cursor, " ", "%20")
	}
	header := http.Header{"Prefer": {"odata.maxpagesize=" + strconv.Itoa(plan.PageSize)}}
	reply, err := c.client.Do(ctx, httpapi.Request{Method: http.MethodGet, URL: address, Header: header, Call: oneCall})
	if err != nil {
		return connectors.Page{}, err
	}
	if !reply.OK() {
		return connectors.Page{}, faultOf(reply)
	}
	page, err := e.newPageReader(q, reply.Body).page()
	if err == nil && cursor != "" && page.Next == cursor {
		err = errors.New("its next page is itself")
	}
	if err != nil {
		return connectors.Page{}, reply.Unusable("it is not a page of records: " + err.Error())
	}
	return page, nil
}

// pageReader decodes a page straight into records.
type pageReader struct {
	*jsontext.Decoder
	query *connectors.Query
	// places gives the indexes in Query.Columns of each property.
	places map[string][]int
}

func (e *endpoint) newPageReader(q *connectors.Query, body []byte) pageReader {
	r := pageReader{jsontext.NewDecoder(bytes.NewBuffer(body), httpapi.Lenient), q, map[string][]int{}}
	for i, c := range q.Columns {
		property := e.property(q.Table, c)
		r.places[property] = append(r.places[property], i)
	}
	return r
}

// each calls item until the array or object that opens here ends.
func (r pageReader) each(open, end jsontext.Kind, item func() error) error {
	if token, err := r.ReadToken(); err != nil || token.Kind() != open {
		return fmt.Errorf("expected %v at byte %d", open, r.InputOffset())
	}
	for r.PeekKind() != end {
		if err := item(); err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

func (r pageReader) page() (page connectors.Page, err error) {
	listed := false
	err = r.each('{', '}', func() error {
		name, err := r.ReadToken()
		if err != nil {
			return err
		}
		switch name.String() {
		case "value":
			listed = true
			return r.each('[', ']', func() error {
				record, err := r.record()
				page.Records = append(page.Records, record)
				return err
			})
		case "@odata.nextLink":
			link, err := r.ReadValue()
			page.Next = httpapi.Text(link)
			return err
		}
		return r.SkipValue()
	})
	if err == nil && !listed {
		err = errors.New("it has no list of them")
	}
	return page, err
}

func (r pageReader) record() (connectors.Record, error) {
	record := connectors.Record{Values: make([]connectors.Value, len(r.query.Columns))}
	err := r.each('{', '}', func() error {
		name, err := r.ReadValue()
		if err != nil {
			return err
		}
		// The next read overwrites the name.
		name = name[1 : len(name)-1]
		places, isID := r.places[string(name)], string(name) == r.query.Table.ID.Name
		raw, err := r.ReadValue()
		if err != nil {
			return err
		}
		if isID {
			record.ID = strings.ToLower(httpapi.Text(raw))
		}
		for _, i := range places {
			if record.Values[i], err = canonical(r.query.Columns[i], raw); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && record.ID == "" {
		err = errors.New("a record has no id")
	}
	return record, err
}
