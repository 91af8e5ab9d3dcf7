package hubspot

import (
	"context"
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

// movesStage reports whether a field sets the lifecycle stage. HubSpot moves
// that forward only, and may ignore a backward write without a word.
func movesStage(t *connectors.Table, f connectors.Field) bool {
	return f.Column.Name == stageProperty && f.Value != connectors.Null && (t.Wire == contacts || t.Wire == companies)
}

// moveStages reads each record's stage, clears those that must go back, and
// writes those that differ. It is safe to repeat.
func (c *connector) moveStages(ctx context.Context, req *connectors.Request) ([]connectors.Result, error) {
	column := req.Rows[0].Fields[0].Column
	found, err := c.findRows(ctx, req, column.Name)
	if err != nil {
		return nil, err
	}
	results := make([]connectors.Result, len(req.Rows))
	stored := make([]connectors.Value, len(req.Rows))
	var moving, back []int
	for i, row := range req.Rows {
		if results[i] = outcome(found[i]); found[i] == nil {
			continue
		}
		stored[i] = connectors.Value(found[i].Properties.text(column.Name))
		if wanted := row.Fields[0].Value; stored[i] != wanted {
			moving = append(moving, i)
			if !isForward(column, stored[i], wanted) {
				back = append(back, i)
			}
		}
	}
	if err := sendPart(ctx, withValues(req, make([]connectors.Value, len(req.Rows))), back, results, c.write); err != nil {
		return nil, err
	}
	uncleared := func(i int) bool { return results[i].State != connectors.Applied }
	moving, back = slices.DeleteFunc(moving, uncleared), slices.DeleteFunc(back, uncleared)
	err = sendPart(ctx, req, moving, results, c.write)

	// A stage that was cleared for a write that failed is put back, as far as
	// that can be done: the write's own fault is the one to report.
	if err == nil || !connectors.AsFault(err).InDoubt() {
		back = slices.DeleteFunc(back, func(i int) bool { return err == nil && results[i].State != connectors.Refused })
		_ = sendPart(ctx, withValues(req, stored), back, make([]connectors.Result, len(req.Rows)), c.write)
	}
	return results, err
}

// isForward is false for stages whose order is not known.
func isForward(column *connectors.Column, from, to connectors.Value) bool {
	rank := func(v connectors.Value) int {
		return slices.IndexFunc(column.Options, func(o connectors.Option) bool { return o.Value == string(v) })
	}
	return from == connectors.Null || rank(from) >= 0 && rank(from) < rank(to)
}

// withValues copies a step's request with another value for each row.
func withValues(req *connectors.Request, values []connectors.Value) *connectors.Request {
	other := *req
	other.Rows = slices.Clone(req.Rows)
	for i, row := range req.Rows {
		other.Rows[i].Fields = []connectors.Field{{Column: row.Fields[0].Column, Value: values[i]}}
	}
	return &other
}
