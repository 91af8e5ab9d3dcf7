package hubspot

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// relinking is a step that sets one link column of existing records. It reads
// their associations, removes the links that are replaced, and makes the new
// ones. In that order a repeat after any failure still ends right: had the new
// primary link come first, nothing would mark the old one any more.
type relinking struct {
	*connector
	table  *connectors.Table
	column *connectors.Column
	stored map[string][]association
}

func (c *connector) relink(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	r := relinking{connector: c, table: req.Table, column: req.Rows[0].Fields[0].Column}
	ids := make([]string, len(req.Rows))
	for i, row := range req.Rows {
		ids[i] = row.ID
	}
	var err error
	if r.stored, err = c.readLinks(ctx, r.table, r.column, ids); err != nil {
		return nil, err
	}
	results := make([]connectors.Result, len(req.Rows))
	var replacing, removing, adding []int
	for i, row := range req.Rows {
		results[i] = connectors.Result{State: connectors.Applied, ID: row.ID}
		switch old, wanted := r.parents(row), wantedParent(row); {
		case slices.Contains(old, wanted), len(old) == 0 && wanted == "":
		case r.isChild(row, wanted):
			results[i] = r.refuse(connectors.CodeBadValue, "company %s is a child of this one, and two companies cannot be each other's parent; change its parent first", wanted)
		case len(old) == 1 && r.isChild(row, old[0]):
			results[i] = r.refuse(connectors.CodeBadValue, "company %s is both the parent and a child of this one, and would lose its own parent; remove one of the labels in HubSpot", old[0])
		case len(old) > 1:
			results[i] = r.refuse(connectors.CodeManyParents, "the record is associated with %s, so the link to replace is not clear; remove the extra ones in HubSpot", strings.Join(old[:2], " and "))
		case len(old) == 0:
			adding = append(adding, i)
		case wanted == "":
			removing = append(removing, i)
		default:
			replacing = append(replacing, i)
		}
	}
	failed := func(i int) bool { return results[i].State != connectors.Applied }
	if err := sendPart(ctx, req, replacing, results, r.checkParents); err != nil {
		return nil, err
	}
	if err := sendPart(ctx, req, slices.DeleteFunc(slices.Concat(removing, replacing), failed), results, r.remove); err != nil {
		return nil, err
	}
	return results, sendPart(ctx, req, slices.DeleteFunc(slices.Concat(adding, replacing), failed), results, r.add)
}

func wantedParent(row connectors.Row) string { return string(row.Fields[0].Value) }

func (r *relinking) parents(row connectors.Row) []string { return parents(r.column, r.stored[row.ID]) }

// isChild reports whether a company has the row's record as its parent. Two
// records have one association for both directions, and it is removed whole, so
// in a circle neither could leave the other without undoing the other's link.
func (r *relinking) isChild(row connectors.Row, id string) bool {
	marks := func(t linkType) bool { return t.Category == builtIn && t.ID == childCompany }
	return slices.ContainsFunc(r.stored[row.ID], func(a association) bool {
		return httpapi.Text(a.To) == id && slices.ContainsFunc(a.Types, marks)
	})
}

func (r *relinking) refuse(code, format string, args ...any) connectors.Result {
	return refused(connectors.Faultf(connectors.Invalid, code, format, args...).On(r.column.Name))
}

// checkParents keeps a wrong id from costing a record the link that it has.
func (r *relinking) checkParents(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	target := r.column.Targets[0]
	lookup := &connectors.Request{Table: &connectors.Table{Wire: target.Path, ID: r.table.ID}}
	for _, row := range req.Rows {
		lookup.Rows = append(lookup.Rows, connectors.Row{ID: wantedParent(row)})
	}
	found, err := r.findRows(ctx, lookup)
	if err != nil {
		return nil, err
	}
	results := make([]connectors.Result, len(req.Rows))
	for i, row := range req.Rows {
		switch {
		case found[i] == nil:
			results[i] = r.refuse(connectors.CodeNoParent, "%s has no record with the id %s", target.Table, wantedParent(row))
		case target.Path == r.table.Wire && wantedParent(row) == row.ID:
			results[i] = r.refuse(connectors.CodeBadValue, "a record cannot be associated with itself")
		default:
			results[i] = connectors.Result{State: connectors.Applied, ID: row.ID}
		}
	}
	return results, nil
}

func (r *relinking) remove(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	var inputs []byte
	for _, row := range req.Rows {
		inputs = appendID(append(httpapi.AppendComma(inputs), `{"from":`...), row.ID)
		inputs = append(appendID(append(inputs, `,"to":[`...), r.parents(row)[0]), "]}"...)
	}
	return r.post(ctx, req, "archive", inputs, func(row connectors.Row, l *listing[joined]) bool {
		// No results come back, so only errors that are about other rows prove success.
		return !slices.ContainsFunc(l.Errors, func(p problem) bool {
			return p.mentions(row.ID) || !slices.ContainsFunc(req.Rows, func(other connectors.Row) bool { return p.mentions(other.ID) })
		})
	})
}

func (r *relinking) add(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	var inputs []byte
	for _, row := range req.Rows {
		inputs = appendID(append(httpapi.AppendComma(inputs), `{"from":`...), row.ID)
		inputs = appendID(append(inputs, `,"to":`...), wantedParent(row))
		inputs = append(append(append(inputs, `,"types":`...), r.types(row)...), '}')
	}
	return r.post(ctx, req, "create", inputs, func(row connectors.Row, l *listing[joined]) bool {
		return slices.ContainsFunc(l.Results, func(j joined) bool {
			return httpapi.Text(j.From) == row.ID && httpapi.Text(j.To) == wantedParent(row)
		})
	})
}

// types returns the column's types with those that the pair already has, since
// the types that are sent replace them.
func (r *relinking) types(row connectors.Row) string {
	types := strings.TrimSuffix(r.column.Targets[0].Wire, "]")
	for _, a := range r.stored[row.ID] {
		for _, t := range a.Types {
			if httpapi.Text(a.To) == wantedParent(row) && !strings.Contains(types, t.input()) {
				types += "," + t.input()
			}
		}
	}
	return types + "]"
}

// joined is one result of creating associations.
type joined struct {
	From jsontext.Value `json:"fromObjectId"`
	To   jsontext.Value `json:"toObjectId"`
}

// post makes a batch call of the associations API, whose status of success
// varies with the version.
func (r *relinking) post(ctx context.Context, req *connectors.Request, call string, inputs []byte, applied func(connectors.Row, *listing[joined]) bool) ([]connectors.Result, error) {
	reply, err := r.do(ctx, httpapi.Request{
		URL: r.linkPath(r.table, r.column.Targets[0].Path) + "/batch/" + call, Body: inputsBody(inputs), Write: true,
	})
	if err != nil {
		return nil, err
	}
	if !reply.OK() {
		return wholeFailure(req, reply)
	}
	var l listing[joined]
	silent := reply.Status == 204
	if !silent {
		if err := reply.Decode(&l); err != nil {
			return nil, err
		}
	}
	results := make([]connectors.Result, len(req.Rows))
	for i, row := range req.Rows {
		if silent || applied(row, &l) {
			results[i] = connectors.Result{State: connectors.Applied, ID: row.ID}
			continue
		}
		about := slices.IndexFunc(l.Errors, func(p problem) bool { return len(req.Rows) == 1 || p.aboutLink(row) || p.mentions(row.ID) })
		if about < 0 {
			results[i].Fault = reply.Unusable("it does not account for this link")
			continue
		}
		fault := l.Errors[about].fault(reply).On(r.column.Name)
		if fault.Kind == connectors.NotFound {
			fault.Kind = connectors.Invalid
		}
		results[i] = refused(fault)
	}
	return results, nil
}
