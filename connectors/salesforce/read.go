package salesforce

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

const (
	smallestPage, largestPage = 200, 2000
	// maxURLBytes leaves room for the headers within Salesforce's 16,384 bytes.
	maxURLBytes = 12_000
	// maxQueryBytes keeps a statement under 100,000 characters, even encoded.
	maxQueryBytes = 99_000
)

func (c *Connector) queryURL(soql string) string { return c.api + "/query?q=" + url.QueryEscape(soql) }

func pageSize(q *connectors.Query) int {
	if q.Limit > 0 {
		return min(max(q.Limit, smallestPage), largestPage)
	}
	return largestPage
}

// Plan implements connectors.Connector.
func (c *Connector) Plan(q *connectors.Query) connectors.ReadPlan {
	soql, pushed := statement(q)
	return connectors.ReadPlan{Pushed: pushed, Fits: len(c.queryURL(soql)) <= maxQueryBytes, PageSize: pageSize(q), PageCost: 1}
}

// Read implements connectors.Connector.
func (c *Connector) Read(ctx context.Context, q *connectors.Query, cursor string) (connectors.Page, error) {
	path, size := cursor, largestPage
	if cursor == "" {
		soql, _ := statement(q)
		path, size = c.queryURL(soql), pageSize(q)
	}
	reply, err := c.fetch(ctx, path, "batchSize="+strconv.Itoa(size))
	if err != nil {
		return connectors.Page{}, err
	}
	var answer struct {
		Done    bool           `json:"done"`
		Next    string         `json:"nextRecordsUrl"`
		Records jsontext.Value `json:"records"`
	}
	if err := reply.Decode(&answer); err != nil {
		return connectors.Page{}, err
	}
	var page connectors.Page
	if !answer.Done {
		if page.Next = answer.Next; !strings.HasPrefix(page.Next, "/services/data/") || page.Next == cursor {
			return connectors.Page{}, reply.Unusable("it is not the last page, and has no link to the next")
		}
	}
	page.Records, err = httpapi.Records(answer.Records, "Id", q.Columns, func(c *connectors.Column, v jsontext.Value) (connectors.Value, error) {
		return c.Canonical(httpapi.Text(v))
	})
	if err != nil {
		return connectors.Page{}, reply.Unusable(err.Error())
	}
	return page, nil
}

// fetch gets a page. A path too long for a URL goes inside a composite
// request, which costs the same one call.
func (c *Connector) fetch(ctx context.Context, path, options string) (*httpapi.Reply, error) {
	const optionsHeader = "Sforce-Query-Options"
	if len(path) <= maxURLBytes {
		return c.do(ctx, httpapi.Request{Method: http.MethodGet, URL: path, Header: http.Header{optionsHeader: {options}}})
	}
	body := httpapi.AppendString([]byte(`{"compositeRequest":[{"method":"GET","referenceId":"q","url":`), path)
	body = append(body, `,"httpHeaders":{"`+optionsHeader+`":"`+options+`"}}]}`...)
	reply, err := c.do(ctx, httpapi.Request{Method: http.MethodPost, URL: c.api + "/composite", Body: body})
	if err != nil {
		return nil, err
	}
	var answer struct {
		Parts []struct {
			Status int            `json:"httpStatusCode"`
			Body   jsontext.Value `json:"body"`
		} `json:"compositeResponse"`
	}
	if err := reply.Decode(&answer); err != nil {
		return nil, err
	}
	if len(answer.Parts) != 1 {
		return nil, reply.Unusable("it does not answer the query")
	}
	part := reply.Part(answer.Parts[0].Status, reply.Header, answer.Parts[0].Body)
	if !part.OK() {
		return nil, requestFault(part)
	}
	return part, nil
}
