package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/driver/internal/query"
)

// explanation runs EXPLAIN. It writes nothing. To count the rows of a computed
// write, it does read.
type explanation struct {
	session *Session
	inner   program
}

var explainColumns = []Column{
	{Name: "step", Type: TypeText}, {Name: "table_name", Type: TypeText}, {Name: "detail", Type: TypeText},
	{Name: "rows", Type: TypeInteger}, {Name: "requests", Type: TypeInteger}, {Name: "cost", Type: TypeInteger}, {Name: "remaining", Type: TypeInteger},
}

// step is a row of an explanation. A number that is not known is negative.
type step struct {
	name, table, detail  string
	rows, requests, cost int
	remaining            int64
}

const notKnown = -1

func (p *explanation) describe(ctx context.Context) (params, columns []Column, err error) {
	params, _, err = p.inner.describe(ctx)
	return params, slices.Clone(explainColumns), err
}

func (p *explanation) run(ctx context.Context, c call) (Rows, error) {
	var steps []step
	switch inner := p.inner.(type) {
	case *selection:
		reads, err := p.session.sqlite().Explain(ctx, query.Statement{SQL: inner.sql, Args: c.args})
		if err != nil {
			return Rows{}, placed(c.parsed, err)
		}
		steps = readSteps(reads, false)
	case *computedWrite:
		result, err := inner.rows(ctx, c.args)
		if err != nil {
			return Rows{}, err
		}
		result.Close()
		steps = append(readSteps(result.Reads, true), p.writeStep(inner.target, result.Rows))
	case *directWrite:
		steps = []step{p.writeStep(inner.target, len(inner.target.Distinct(inner.parsed.Rows, c.args)))}
	default:
		return Rows{}, bind.At(c.parsed, "", errors.New("EXPLAIN takes a query or a write"))
	}
	total, err := p.total(ctx, steps)
	if err != nil {
		return Rows{}, err
	}
	return newRows(slices.Clone(explainColumns), &stepSource{append(steps, total)}), nil
}

func readSteps(reads []query.Read, fetched bool) (steps []step) {
	for _, r := range reads {
		s := step{name: "read", table: r.Query.Table.Name, detail: readDetail(r), rows: notKnown, requests: notKnown, cost: notKnown, remaining: notKnown}
		if fetched {
			s.rows, s.requests, s.cost = r.Records, r.Pages, r.Pages*r.Plan.PageCost
		} else if pages, ok := r.ExpectedPages(); ok {
			s.requests, s.cost = pages, pages*r.Plan.PageCost
		}
		steps = append(steps, s)
	}
	return steps
}

func readDetail(r query.Read) string {
	var pushed []string
	for i, cond := range r.Query.Filter {
		if r.Plan.Pushed[i] {
			pushed = append(pushed, spellCond(cond))
		}
	}
	for _, column := range r.Later {
		pushed = append(pushed, column+" IN (keys from another table)")
	}
	if r.ParentsOf != "" {
		pushed = append(pushed, "the ids in "+r.ParentsOf)
	}
	columns := connectors.Names(r.Query.Columns)
	if len(columns) == 0 {
		columns = []string{"none"}
	}
	if pushed == nil {
		pushed = []string{"nothing"}
	}
	detail := fmt.Sprintf("columns: %s; pushed: %s; pages of %d at a cost of %d", strings.Join(columns, ", "), strings.Join(pushed, " AND "), r.Plan.PageSize, r.Plan.PageCost)
	if r.Query.Limit > 0 {
		detail += fmt.Sprintf("; stops after %d rows", r.Query.Limit)
	}
	return detail
}

var condWords = [...]string{
	connectors.In: "=", connectors.NotEqual: "<>", connectors.Less: "<", connectors.LessOrEqual: "<=", connectors.Greater: ">",
	connectors.GreaterOrEqual: ">=", connectors.HasPrefix: "starts with", connectors.IsNull: "IS NULL", connectors.NotNull: "IS NOT NULL",
}

func spellCond(c connectors.Cond) string {
	switch len(c.Values) {
	case 0:
		return c.Column.Name + " " + condWords[c.Op]
	case 1:
		return fmt.Sprintf("%s %s '%s'", c.Column.Name, condWords[c.Op], strings.ReplaceAll(string(c.Values[0]), "'", "''"))
	}
	return fmt.Sprintf("%s IN (%d values)", c.Column.Name, len(c.Values))
}

func (p *explanation) writeStep(target *bind.Target, rows int) step {
	plan := target.Plan
	s := step{name: plan.Op.String(), table: plan.Table.Name, detail: "no row to write", rows: rows, remaining: notKnown}
	if rows == 0 {
		return s
	}
	e := p.session.client.Explain(plan, rows)
	s.requests, s.cost = e.Requests, e.Cost
	s.detail = fmt.Sprintf("method: %s (%s); chunks of %d, up to %d at once", e.Method.Kind, e.Method.Name, e.ChunkRows, e.Parallel)
	if e.ReadsFirst {
		s.detail += "; records or parents are looked up first, which is not counted"
	}
	return s
}

// total sums the steps, beside what is left of the service's main quota.
func (p *explanation) total(ctx context.Context, steps []step) (step, error) {
	client := p.session.client
	total := step{name: "total", detail: "cost in " + client.Service().QuotaUnit, rows: notKnown, remaining: notKnown}
	for _, s := range steps {
		if s.requests == notKnown {
			total.requests, total.cost = notKnown, notKnown
			total.detail += ", which depends on how many records there are"
			break
		}
		total.requests, total.cost = total.requests+s.requests, total.cost+s.cost
	}
	limits, err := client.Limits(ctx)
	if ctx.Err() != nil {
		return total, ctx.Err()
	}
	switch {
	case err != nil:
		// Reading the limits takes a permission that a loading user may lack.
		total.detail += "; what remains is not known: " + err.Error()
	case len(limits) == 0 || limits[0].Remaining < 0:
		total.detail += "; the service does not tell what remains"
	default:
		total.remaining = limits[0].Remaining
		total.detail += "; remaining: " + limits[0].Name
	}
	return total, nil
}

type stepSource struct{ steps []step }

func (s *stepSource) next(values []any) error {
	if len(s.steps) == 0 {
		return io.EOF
	}
	at := s.steps[0]
	clear(values)
	values[0], values[2], s.steps = at.name, at.detail, s.steps[1:]
	if at.table != "" {
		values[1] = at.table
	}
	for i, n := range []int64{int64(at.rows), int64(at.requests), int64(at.cost), at.remaining} {
		if n >= 0 {
			values[3+i] = n
		}
	}
	return nil
}

func (*stepSource) close() error { return nil }
