package hubspot

import (
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
)

// maxListedNames bounds the property names in the URL of a list call.
const maxListedNames = 4000

// readPlan chooses between a batch read by key, a search with filters, and a
// list with neither.
type readPlan struct {
	connectors.ReadPlan
	key        *connectors.Cond
	filters    []string
	properties []string
	// idsFirst means that the properties' names are too many for a search or a
	// list, which then finds the ids for a batch read.
	idsFirst bool
}

func (c *connector) Plan(q *connectors.Query) connectors.ReadPlan { return plan(q).ReadPlan }

func plan(q *connectors.Query) readPlan {
	p := readPlan{
		ReadPlan:   connectors.ReadPlan{Pushed: make([]bool, len(q.Filter)), Fits: true, PageSize: maxBatch, PageCost: 1},
		properties: []string{idProperty},
	}
	if q.Table.Name == ownersTable {
		return p
	}
	for _, column := range q.Columns {
		if isLink(column) {
			p.PageCost++
		} else if column != q.Table.ID {
			p.properties = append(p.properties, column.Name)
		}
	}
	if i := slices.IndexFunc(q.Filter, func(cond connectors.Cond) bool { return namesRecords(q.Table, cond) }); i >= 0 {
		p.key, p.Pushed[i], p.Fits = &q.Filter[i], true, len(q.Filter[i].Values) <= maxBatch
		return p
	}
	if p.planSearch(q); p.filters == nil {
		p.idsFirst = len(appendStrings(nil, p.properties)) > maxListedNames
	}
	if p.idsFirst {
		p.PageSize = maxBatch
		p.PageCost++
	}
	return p
}

// namesRecords reports whether a batch read can serve the condition.
func namesRecords(t *connectors.Table, cond connectors.Cond) bool {
	if cond.Op != connectors.In {
		return false
	}
	key := t.Key(cond.Column)
	return key == nil || key.Unique && (cond.Column.Type == connectors.Text || cond.Column.Type == connectors.Decimal)
}
