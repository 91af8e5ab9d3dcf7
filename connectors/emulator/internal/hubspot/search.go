package hubspot

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// The limits of one search.
const (
	maxSearchBody      = 3000
	maxGroups          = 5
	maxFiltersPerGroup = 6
	maxFilters         = 18
	maxSearchPage      = 200
	maxSearchReach     = 10_000
)

type sortKey struct {
	Property  string `json:"propertyName"`
	Direction string `json:"direction"`
}

var byRisingID = sortKey{propID, "ASCENDING"}

func (c *call) search() (core.Response, *failure) {
	names, badNames := decode[[]string](c.body.Properties)
	limit, badLimit := pageSize(string(c.body.Limit), 10, maxSearchPage)
	order, badOrder := c.sortKey()
	if f := cmp.Or(c.checkSearchSize(), badNames, badLimit, badOrder); f != nil {
		return core.Response{}, f
	}
	offset, err := strconv.Atoi("0" + string(c.body.After))
	if err != nil || offset > maxSearchReach-limit {
		return core.Response{}, invalid("Paging is limited to the first %d results", maxSearchReach)
	}
	c.index.catchUp()
	ids, f := c.matchingIDs(order, offset > 0)
	if f != nil {
		return core.Response{}, f
	}
	results := []result{}
	for _, id := range ids[min(offset, len(ids)):min(offset+limit, len(ids))] {
		if r := c.index.view(c.t, c.tx.Get(c.t, id)); r != nil {
			results = append(results, c.show(r, names))
		}
	}
	body := object{"total": len(ids), "results": results}
	if offset+limit < len(ids) {
		body["paging"] = object{"next": object{"after": strconv.Itoa(offset + limit)}}
	}
	return ok(body)
}

func (c *call) checkSearchSize() *failure {
	total, largest := 0, 0
	for _, group := range c.body.FilterGroups {
		total, largest = total+len(group.Filters), max(largest, len(group.Filters))
	}
	for _, limit := range []struct {
		what        string
		count, most int
	}{
		{"characters in the request body", utf8.RuneCount(c.x.Body), maxSearchBody},
		{"filterGroups", len(c.body.FilterGroups), maxGroups},
		{"filters per filter group", largest, maxFiltersPerGroup},
		{"total filters across filter groups", total, maxFilters},
		{"sorts", len(c.body.Sorts), 1},
	} {
		if limit.count > limit.most {
			return invalid("too many %s (count: %d, max allowed: %d)", limit.what, limit.count, limit.most)
		}
	}
	return nil
}

// sortKey reads an object, or the property's name with "-" before it for a falling order.
func (c *call) sortKey() (sortKey, *failure) {
	if len(c.body.Sorts) == 0 {
		return byRisingID, nil
	}
	key, f := decode[sortKey](c.body.Sorts[0])
	if name, notName := decode[string](c.body.Sorts[0]); notName == nil {
		if key, f = (sortKey{strings.TrimPrefix(name, "-"), "ASCENDING"}), nil; key.Property != name {
			key.Direction = "DESCENDING"
		}
	}
	if f == nil && (property(c.t, key.Property) == nil || key.Direction != "ASCENDING" && key.Direction != "DESCENDING") {
		f = invalid("cannot sort by %s %s", key.Property, key.Direction)
	}
	return key, f
}

// matchingIDs returns all matches in order, as the reply states their number. Later pages, by
// offset or by a lower bound on the id, reuse the matches of the first, so that paging stays linear.
func (c *call) matchingIDs(order sortKey, laterPage bool) ([]string, *failure) {
	groups, floor := c.body.FilterGroups, ""
	if order == byRisingID {
		groups, floor = liftIDBound(groups)
	}
	key := fmt.Sprintf("%q %q %q %q", c.t.Name, groups, order, c.body.Query)
	ids := c.index.matches[key]
	// A first page always looks again, as a test may have changed the store behind the service.
	if len(ids) == 0 || !laterPage && floor < ids[0] {
		var f *failure
		if ids, f = c.evaluate(groups, order); f != nil {
			return nil, f
		}
		c.index.remember(key, ids)
	}
	return ids[sort.Search(len(ids), func(i int) bool { return ids[i] > floor }):], nil
}

// liftIDBound takes out a filter "hs_object_id GT n" that every group has, and returns n as an id.
func liftIDBound(groups []filterGroup) (rest []filterGroup, floor string) {
	for _, group := range groups {
		i := slices.IndexFunc(group.Filters, func(f filter) bool { return f.Property == propID && f.Operator == "GT" })
		if i < 0 {
			return groups, ""
		}
		n, err := strconv.ParseInt(string(group.Filters[i].Value), 10, 64)
		if err != nil || cmp.Or(floor, padID(n)) != padID(n) {
			return groups, ""
		}
		floor, rest = padID(n), append(rest, filterGroup{slices.Delete(slices.Clone(group.Filters), i, i+1)})
	}
	return rest, floor
}

func (c *call) evaluate(groups []filterGroup, order sortKey) ([]string, *failure) {
	accepts, f := c.compileGroups(groups)
	if f != nil {
		return nil, f
	}
	var ids []string
	terms, column := map[string]term{}, c.t.Column(order.Property)
	for stored := range c.candidates(groups) {
		if r := c.index.view(c.t, stored); r != nil && accepts(r) {
			// A copy, or the id would keep the whole record in memory.
			id := strings.Clone(r[propID])
			if ids = append(ids, id); order.Property != propID {
				terms[id], _ = termOf(column, strings.Clone(r[order.Property]))
			}
		}
	}
	if order.Property != propID {
		slices.SortStableFunc(ids, func(a, b string) int { return terms[a].compare(terms[b]) })
	}
	if order.Direction == "DESCENDING" {
		slices.Reverse(ids)
	}
	return ids, nil
}

func (c *call) compileGroups(groups []filterGroup) (func(core.Record) bool, *failure) {
	tests := make([][]func(core.Record) bool, max(1, len(groups)))
	for i, group := range groups {
		for _, filter := range group.Filters {
			test, f := filter.compile(c.t)
			if f != nil {
				return nil, f
			}
			tests[i] = append(tests[i], test)
		}
	}
	query, searched := strings.ToLower(c.body.Query), strings.Fields(cmp.Or(c.t.Extra[extraDefaults], c.t.Columns[0].Name))
	return func(r core.Record) bool {
		if query != "" && !slices.ContainsFunc(searched, func(name string) bool { return strings.Contains(strings.ToLower(r[name]), query) }) {
			return false
		}
		return slices.ContainsFunc(tests, func(group []func(core.Record) bool) bool {
			return !slices.ContainsFunc(group, func(test func(core.Record) bool) bool { return !test(r) })
		})
	}, nil
}

// candidates yields, by rising id, at least the records that match: from the store's indexes if
// every group names the values of an id or a text.
func (c *call) candidates(groups []filterGroup) iter.Seq[core.Record] {
	found := map[string]core.Record{}
	for _, group := range groups {
		i := slices.IndexFunc(group.Filters, func(f filter) bool {
			return (f.Operator == "EQ" || f.Operator == "IN") && (f.Property == propID || isText(c.t.Column(f.Property)))
		})
		if i < 0 {
			return c.tx.Scan(c.t, "")
		}
		for _, value := range append(group.Filters[i].Values, group.Filters[i].Value) {
			if name := group.Filters[i].Property; name == propID {
				found[string(value)] = c.tx.Get(c.t, string(value))
			} else {
				for _, r := range c.tx.Find(c.t, name, string(value)) {
					found[r[propID]] = r
				}
			}
		}
	}
	if len(groups) == 0 {
		return c.tx.Scan(c.t, "")
	}
	for _, id := range c.index.outdated(c.t) {
		found[id] = c.tx.Get(c.t, id)
	}
	return slices.Values(slices.SortedFunc(maps.Values(found), func(a, b core.Record) int { return strings.Compare(a[propID], b[propID]) }))
}
