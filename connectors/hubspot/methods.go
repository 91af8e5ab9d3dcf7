package hubspot

import (
	"slices"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// maxBatch is the most inputs of a batch call, and the most records of a listed page.
const maxBatch = 100

const stageProperty = "lifecyclestage"

// The names of steps. That of a link ends with its column's name.
const (
	stageStep = "lifecycle stage"
	linkStep  = "link "
)

func (c *connector) Methods(_ *connectors.Table, _ connectors.Op, step string) []connectors.Method {
	calls := 1
	if step != "" {
		calls = 2 // A step reads before it writes.
	}
	batch := connectors.Method{
		Kind: connectors.Batch, Name: "batch", Rows: maxBatch, MaxRows: maxBatch, Atomic: true,
		MaxBytes: 8 << 20, // HubSpot states no limit.
		Fixed:    300 * time.Millisecond, PerRow: 3 * time.Millisecond,
		Cost: func(int) int { return calls },
	}
	// A batch of one, so that the method cannot change a result.
	single := batch
	single.Kind, single.Name, single.Rows, single.MaxRows, single.Atomic = connectors.Single, "single", 1, 1, false
	return []connectors.Method{batch, single}
}

func (c *connector) Addresses(t *connectors.Table, op connectors.Op, key *connectors.Key, row connectors.Row) bool {
	// An archive takes ids alone, and succeeds for one that does not exist.
	if op == connectors.Delete || key == nil || !key.Unique || len(key.Columns) != 1 {
		return false
	}
	column := key.Columns[0]
	if op == connectors.Update {
		return !isEmail(t, column)
	}
	// A new record takes its first lifecycle stage with it, and an old one in a step.
	return !slices.ContainsFunc(row.Fields, func(f connectors.Field) bool { return f.Column == column || movesStage(t, f) })
}

func (c *connector) Steps(t *connectors.Table, op connectors.Op, fields []connectors.Field) ([]connectors.Field, []connectors.Step, error) {
	if op == connectors.Insert {
		return fields, nil, nil
	}
	var later []connectors.Step
	first := fields[:0]
	for _, f := range fields {
		switch {
		case isLink(f.Column):
			later = append(later, connectors.Step{Name: linkStep + f.Column.Name, Fields: []connectors.Field{f}})
		case movesStage(t, f):
			later = append(later, connectors.Step{Name: stageStep, Fields: []connectors.Field{f}})
		default:
			first = append(first, f)
		}
	}
	// The stage comes last, since a new link may move it too.
	slices.SortStableFunc(later, func(a, b connectors.Step) int { return strings.Compare(b.Name, a.Name) })
	return first, later, nil
}
