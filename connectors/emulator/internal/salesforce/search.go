package salesforce

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/salesforce/soql"
)

// search is a query bound to the schema.
type search struct {
	*soql.Query
	table   *core.Table
	fields  []path
	filter  filter
	order   []path // one for each term of OrderBy
	deleted bool   // the recycle bin counts too
}

func (s *service) prepare(text string, deleted bool) (*search, *failure) {
	q, err := s.bind(text)
	if err != nil {
		return nil, badRequest(err.Code, "%s", err.Explain(text))
	}
	q.deleted = deleted
	return q, nil
}

func (s *service) bind(text string) (q *search, err *soql.Error) {
	q = new(search)
	if q.Query, err = soql.Parse(text); err != nil {
		return nil, err
	}
	if q.table = s.object(q.Object.Text); q.table == nil {
		return nil, soql.Errorf("INVALID_TYPE", q.Object.At, "sObject type '%s' is not supported. If you are attempting to use a custom object, "+
			"be sure to append the '__c' after the entity name.", q.Object.Text)
	}
	if q.All {
		q.fields = allFields(q.table)
	}
	selected := map[string]bool{}
	for _, name := range q.Fields {
		p, err := s.path(q.table, name)
		if err != nil {
			return nil, err
		}
		if selected[p.String()] {
			return nil, soql.Errorf("INVALID_FIELD", name.At, "duplicate field selected: %s", name.Text)
		}
		q.fields, selected[p.String()] = append(q.fields, p), true
	}
	for _, term := range q.OrderBy {
		p, err := s.path(q.table, term.Field)
		if err != nil {
			return nil, err
		}
		if !sortable(p.column) {
			return nil, soql.Errorf("INVALID_FIELD", term.Field.At, "field '%s' can not be sorted in a query call", p.column.Name)
		}
		q.order = append(q.order, p)
	}
	q.filter, err = s.compile(q.table, q.Where)
	return q, err
}

// result is the ids that a search found. Their records are read a page at a time, as they are then.
type result struct {
	*search
	ids []string
	// dense says that the ids rise and are much of the table, so that scanning beats fetching each.
	dense bool
}

func (s *service) run(tx transaction, q *search) *result {
	type hit struct {
		id   string
		keys []string
	}
	byID := len(q.order) == 0 || q.order[0].via == nil && q.order[0].column.Type == core.ID
	backwards := byID && len(q.order) > 0 && q.OrderBy[0].Descending
	sorted, skip := byID && !q.deleted, max(q.Offset, 0)

	var hits []hit
	v, seen := s.reader(tx), 0
	for r := range s.candidates(tx, q, backwards) {
		if sorted && q.Limit >= 0 && len(hits) == skip+q.Limit {
			break
		}
		if seen++; !q.filter.matches(v, r) {
			continue
		}
		// Clones, because a record's values share its whole blob.
		h := hit{id: strings.Clone(r["Id"])}
		for _, p := range q.order {
			if !sorted {
				h.keys = append(h.keys, strings.Clone(fold(p.column, v.value(r, p))))
			}
		}
		hits = append(hits, h)
	}
	if !sorted {
		slices.SortStableFunc(hits, func(a, b hit) int { return q.compare(a.keys, b.keys) })
	}
	if hits = hits[min(skip, len(hits)):]; q.Limit >= 0 {
		hits = hits[:min(q.Limit, len(hits))]
	}
	found := &result{search: q, ids: make([]string, len(hits)), dense: sorted && !backwards && q.filter.probes == nil && 3*len(hits) > seen}
	for i, h := range hits {
		found.ids[i] = h.id
	}
	return found
}

func (q *search) compare(a, b []string) int {
	for i, term := range q.OrderBy {
		order := compare(q.order[i].column, a[i], b[i])
		if null := a[i] == "" || b[i] == ""; null && term.NullsLast || !null && term.Descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// candidates yields the live records that may match, in order of id, and then the deleted ones.
func (s *service) candidates(tx transaction, q *search, backwards bool) iter.Seq[core.Record] {
	live := tx.Scan(q.table, q.filter.after)
	if q.filter.probes != nil {
		found := map[string]core.Record{}
		for _, probe := range q.filter.probes {
			for _, r := range find(tx, q.table, probe.column, probe.value) {
				found[r["Id"]] = r
			}
		}
		records := slices.SortedFunc(maps.Values(found), func(a, b core.Record) int { return strings.Compare(a["Id"], b["Id"]) })
		if backwards {
			slices.Reverse(records)
		}
		live = slices.Values(records)
	} else if backwards {
		live = tx.ScanBack(q.table, "")
	}
	return func(yield func(core.Record) bool) {
		for r := range live {
			if !yield(r) {
				return
			}
		}
		if !q.deleted {
			return
		}
		for r := range tx.Scan(s.org.Store.Table(recycleBin), q.table.Extra[keyPrefix]) {
			if !isOf(r["Id"], q.table) || r["$type"] == q.table.Name && !yield(r) {
				return
			}
		}
	}
}

// page returns the records of some of the ids, less those that have gone since.
func (s *service) page(tx transaction, found *result, ids []string) (records []core.Record) {
	if found.dense && len(ids) > 0 {
		for r := range tx.Scan(found.table, ids[0][:15]) {
			if _, wanted := slices.BinarySearch(ids, r["Id"]); wanted {
				records = append(records, r)
			}
			if r["Id"] >= ids[len(ids)-1] {
				break
			}
		}
		return records
	}
	for _, id := range ids {
		r := tx.Get(found.table, id)
		if r == nil && found.deleted {
			r = tx.Get(s.org.Store.Table(recycleBin), id)
		}
		if r != nil {
			records = append(records, r)
		}
	}
	return records
}
