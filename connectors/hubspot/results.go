package hubspot

import (
	"context"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// written is one result of a batch write. They come in any order.
type written struct {
	id string
	// row is the index that the trace id gives, or -1.
	row   int
	isNew bool
	// properties are decoded only for a result that has no trace id.
	properties jsontext.Value
}

func readWritten(req *connectors.Request, w *httpapi.Walk) written {
	result := written{row: -1}
	for name := range w.Members() {
		switch string(name) {
		case "id":
			result.id = httpapi.Text(w.Value())
		case "objectWriteTraceId":
			result.row = tracedRow(req, string(w.Bytes()))
		case "new":
			result.isNew, _ = w.Bool()
		case "properties":
			result.properties = w.Value()
		}
	}
	return result
}

func (w *written) result() connectors.Result {
	return connectors.Result{State: connectors.Applied, ID: w.id, Created: w.isNew}
}

func refused(fault *connectors.Fault) connectors.Result {
	if fault.InDoubt() {
		return connectors.Result{Fault: fault}
	}
	return connectors.Result{State: connectors.Refused, Fault: fault}
}

// account is what a batch write's reply tells.
type account struct {
	// results holds those that have been tied to a row, and strays the others.
	results  []connectors.Result
	strays   []written
	problems []problem
	// untraced is true if any result lacks its trace id.
	untraced bool
}

func readAccount(req *connectors.Request, reply *httpapi.Reply) (a account, err error) {
	a.results = make([]connectors.Result, len(req.Rows))
	err = reply.Walk(func(w *httpapi.Walk) {
		for name := range w.Members() {
			switch string(name) {
			case "results":
				for range w.Elements() {
					a.place(req, readWritten(req, w))
				}
			case "errors":
				at := w.Place()
				w.Value()
				w.Decode(at, &a.problems)
			}
		}
	})
	return a, err
}

func (a *account) place(req *connectors.Request, w written) {
	if w.id == "" {
		return
	}
	if w.row < 0 {
		w.row, a.untraced = echoedRow(req, &w), true
	}
	if w.row < 0 {
		a.strays = append(a.strays, w)
	} else {
		a.results[w.row] = w.result()
	}
}

// match gives each row the result or error that names it. A row that none
// names stays in doubt.
func (c *connector) match(ctx context.Context, req *connectors.Request, reply *httpapi.Reply) ([]connectors.Result, error) {
	lean := *reply
	lean.Body = withoutEchoes(httpapi.Buffer(), reply.Body)
	defer lean.Recycle()
	a, err := readAccount(req, &lean)
	if err != nil || a.untraced || len(a.problems) > 0 {
		a, err = readAccount(req, reply)
	}
	if err != nil {
		return nil, err
	}
	results, strays := a.results, a.strays
	unnamed := blame(req, reply, a.problems, results)
	open := openRows(results)
	if len(strays) > 0 && len(open) > 0 && req.Key != nil {
		// An upsert by a secondary address echoes the primary one. If this read
		// fails, the rows stay in doubt.
		found, _ := c.findRows(ctx, subset(req, open))
		for n, r := range found {
			if s := slices.IndexFunc(strays, func(w written) bool { return r != nil && w.id == r.id() }); s >= 0 {
				results[open[n]] = strays[s].result()
				strays = slices.Delete(strays, s, s+1)
			}
		}
	}
	closeAccount(req, reply, results, strays, unnamed)
	return results, nil
}

// blame refuses the rows that the errors name, and returns the errors that name none.
func blame(req *connectors.Request, reply *httpapi.Reply, problems []problem, results []connectors.Result) (unnamed []*problem) {
	for n := range problems {
		p := &problems[n]
		rows := p.namedRows(req)
		if len(rows) == 0 {
			// HubSpot may create a record and fail its inline link.
			rows = p.linkRows(req)
		}
		if len(rows) == 0 {
			unnamed = append(unnamed, p)
		}
		for _, i := range rows {
			if id := results[i].ID; results[i].Fault == nil {
				results[i] = refused(rowFault(req, reply, p))
				if id != "" {
					// The record exists, so the row must not be sent again.
					results[i].State, results[i].ID, results[i].Fault.Kind = connectors.Refused, id, connectors.Invalid
				}
			}
		}
	}
	return unnamed
}

// closeAccount settles the rows that no entry of the reply named, where what is
// left of the reply can only be theirs.
func closeAccount(req *connectors.Request, reply *httpapi.Reply, results []connectors.Result, strays []written, unnamed []*problem) {
	open := openRows(results)
	about := map[int]*problem{}
	for _, p := range unnamed {
		for _, i := range p.suspects(req) {
			about[i] = p
		}
	}
	for _, i := range open {
		switch {
		case len(open) == 1 && len(strays) == 1 && len(unnamed) == 0 && (req.Op == connectors.Insert || req.Key != nil):
			results[i] = strays[0].result()
		case len(strays) == 0 && about[i] != nil:
			results[i] = refused(rowFault(req, reply, about[i]))
		case len(strays) == 0 && len(open) == 1 && len(unnamed) > 0:
			results[i] = refused(rowFault(req, reply, unnamed[0]))
		default:
			results[i].Fault = reply.Unusable("it does not account for this row")
		}
	}
}

func openRows(results []connectors.Result) (open []int) {
	for i, r := range results {
		if r.State == connectors.InDoubt && r.Fault == nil {
			open = append(open, i)
		}
	}
	return open
}

func rowFault(req *connectors.Request, reply *httpapi.Reply, p *problem) *connectors.Fault {
	fault := p.fault(reply)
	if fault.Kind == connectors.NotFound && req.Op == connectors.Insert {
		fault.Kind = connectors.Invalid // What is missing is a parent.
	}
	return fault
}

func tracedRow(req *connectors.Request, trace string) int {
	if i, err := strconv.Atoi(trace); err == nil && i >= 0 && i < len(req.Rows) {
		return i
	}
	return -1
}

// rowNamed finds the row whose input had this id, which is a key's value if
// the request has a key.
func rowNamed(req *connectors.Request, id string) int {
	if req.Key == nil {
		return slices.IndexFunc(req.Rows, func(row connectors.Row) bool { return id != "" && row.ID == id })
	}
	key := req.Key.Columns[0]
	value, _ := key.Canonical(id)
	form := key.KeyForm(value)
	return slices.IndexFunc(req.Rows, func(row connectors.Row) bool { return key.KeyForm(row.Key[0]) == form })
}

// echoedRow finds a result's row by its id, its key, or a unique value of a new record.
func echoedRow(req *connectors.Request, w *written) int {
	if req.Key == nil && req.Op != connectors.Insert {
		return rowNamed(req, w.id)
	}
	var echo values
	if httpapi.Unmarshal(w.properties, &echo) != nil {
		return -1
	}
	if req.Key != nil {
		return rowNamed(req, echo.text(req.Key.Columns[0].Name))
	}
	for _, key := range req.Table.Keys {
		column := key.Columns[0]
		value, _ := column.Canonical(echo.text(column.Name))
		form, found := column.KeyForm(value), []int(nil)
		for i, row := range req.Rows {
			if form != "" && column.KeyForm(valueOf(req, row, column.Name)) == form {
				found = append(found, i)
			}
		}
		if len(found) == 1 {
			return found[0]
		}
	}
	return -1
}
