package dynamics

import (
	"cmp"
	"encoding/base64"
	"iter"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	maxPage        = 5000
	maxElasticPage = 500
	maxAggregate   = 50_000
)

// reader reads the records of one table for one request.
type reader struct {
	*service
	*request
	tx    *core.Tx
	table *core.Table
}

// addressed returns the record that the URL names.
func (r *reader) addressed() (locator, core.Record, error) {
	l, err := parseKey(r.table, r.path[0].key)
	if err != nil {
		return l, nil, err
	}
	record, err := l.get(r.tx)
	return l, record, err
}

func (r *reader) retrieve() (core.Response, error) {
	if err := r.options.allow("$select", "$expand"); err != nil {
		return core.Response{}, err
	}
	_, record, err := r.addressed()
	if err != nil {
		return core.Response{}, err
	}
	if r.condition("If-None-Match") == etag(record) {
		return core.Response{Status: http.StatusNotModified}, nil
	}
	return r.entity(record)
}

// entity answers with one record.
func (r *reader) entity(record core.Record) (core.Response, error) {
	v, err := r.view(r.table, r.options)
	if err != nil {
		return core.Response{}, err
	}
	*r.returned++
	body := v.render(record)
	body["@odata.context"] = r.context() + "/$entity"
	return answer(http.StatusOK, body).With("ETag", etag(record)), nil
}

func (r *reader) context() string {
	context := r.root + "$metadata#" + r.table.Extra[entitySet]
	if selected := r.options["$select"]; selected != "" {
		context += "(" + selected + ")"
	}
	return context
}

func (r *reader) pageCap() int {
	if isElastic(r.table) {
		return maxElasticPage
	}
	return maxPage
}

// matches returns the records that pass $filter, in the order of their ids, after the given one.
func (r *reader) matches(after string) (iter.Seq[core.Record], error) {
	t := r.table
	find := func(c *condition) (*core.Column, error) {
		column := property(t, c.property)
		if c.isList() { // these take the logical name, also of a lookup
			column = attribute(t, c.property)
		}
		if column == nil {
			return nil, unknownProperty(c.property, t.Name)
		}
		return column, nil
	}
	filter, err := parseFilter(r.options["$filter"], r.options)
	if err != nil {
		return nil, err
	}
	passes, err := filter.compile(find)
	if err != nil {
		return nil, err
	}
	candidates := r.tx.Scan(t, after)
	if probes := filter.probes(find); probes != nil {
		candidates = slices.Values(r.lookUp(probes))
	}
	return func(yield func(core.Record) bool) {
		for record := range candidates {
			if record[t.IDColumn] > after && passes(record) == yes && !yield(record) {
				return
			}
		}
	}, nil
}

func (r *reader) lookUp(probes []probe) []core.Record {
	t, found := r.table, map[string]core.Record{}
	for _, p := range probes {
		if p.column != t.IDColumn {
			for _, record := range r.tx.Find(t, p.column, p.value) {
				found[record[t.IDColumn]] = record
			}
		} else if record := r.tx.Get(t, p.value); record != nil {
			found[p.value] = record
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b core.Record) int { return strings.Compare(a[t.IDColumn], b[t.IDColumn]) })
}

// countUpTo counts the matches, and stops at the limit.
func (r *reader) countUpTo(limit int) (n int, err error) {
	records, err := r.matches("")
	if err != nil {
		return 0, err
	}
	for range records {
		if n++; n == limit {
			break
		}
	}
	return n, nil
}

func (r *reader) count() (core.Response, error) {
	n, err := r.countUpTo(r.pageCap())
	return core.Response{Status: http.StatusOK, Body: []byte(strconv.Itoa(n))}.With("Content-Type", "text/plain"), err
}

var countAggregate = regexp.MustCompile(`^(?:filter\((.*)\)/)?aggregate\(\$count as (\w+)\)$`)

func (r *reader) aggregate() (core.Response, error) {
	match := countAggregate.FindStringSubmatch(r.options["$apply"])
	if match == nil {
		return core.Response{}, notEmulated("any $apply but a count")
	}
	r.options["$filter"] = cmp.Or(match[1], r.options["$filter"])
	n, err := r.countUpTo(maxAggregate + 1)
	if n > maxAggregate {
		err = refuse(http.StatusBadRequest, "0x8004E023", "AggregateQueryRecordLimit exceeded. Cannot perform this operation.")
	}
	return answer(http.StatusOK, object{"@odata.context": r.context(), "value": []object{{match[2]: n}}}), err
}

func (r *reader) list() (core.Response, error) {
	if err := r.options.allow("$select", "$expand", "$filter", "$orderby", "$top", "$count", "$apply", "$skiptoken"); err != nil {
		return core.Response{}, err
	}
	if r.options["fetchXml"] != "" {
		return core.Response{}, notEmulated("FetchXML")
	}
	if r.options["$apply"] != "" {
		return r.aggregate()
	}
	v, err := r.view(r.table, r.options)
	if err != nil {
		return core.Response{}, err
	}
	size, paged, err := r.pageSize()
	if err != nil {
		return core.Response{}, err
	}
	records, byID, err := r.ordered()
	if err != nil {
		return core.Response{}, err
	}
	page, body := []object{}, object{"@odata.context": r.context()}
	var last core.Record
	for record := range records {
		if len(page) == size {
			if paged {
				body["@odata.nextLink"] = r.nextLink(last, byID, size)
			}
			break
		}
		page, last = append(page, v.render(record)), record
	}
	*r.returned += len(page)
	body["value"] = page
	if r.options["$count"] == "true" {
		body["@odata.count"], err = r.countUpTo(r.pageCap())
	}
	return answer(http.StatusOK, body), err
}

// pageSize reports whether more pages may follow. Under odata.maxpagesize, $top is ignored.
func (r *reader) pageSize() (size int, paged bool, err error) {
	if asked, given := r.preference("odata.maxpagesize"); given {
		if size, err = strconv.Atoi(asked); err != nil || size < 1 {
			return 0, false, badQuery("'%s' is not a page size.", asked)
		}
		return min(size, maxPage), true, nil
	}
	if top, given := r.options["$top"]; given {
		if size, err = strconv.Atoi(top); err != nil || size < 0 {
			return 0, false, badQuery("Invalid value '%s' for $top query option found.", top)
		}
		return min(size, maxPage), false, nil
	}
	return r.pageCap(), true, nil
}

// position is where $skiptoken says that the page starts: after an id, or at an offset.
func (r *reader) position() string {
	position, _ := base64.RawURLEncoding.DecodeString(r.options["$skiptoken"])
	return string(position)
}

func (r *reader) nextLink(last core.Record, byID bool, size int) string {
	position := last[r.table.IDColumn]
	if !byID {
		offset, _ := strconv.Atoi(r.position())
		position = strconv.Itoa(offset + size)
	}
	pairs := slices.DeleteFunc(strings.Split(r.rawQuery, "&"), func(pair string) bool { return pair == "" || strings.HasPrefix(pair, "$skiptoken=") })
	pairs = append(pairs, "$skiptoken="+base64.RawURLEncoding.EncodeToString([]byte(position)))
	return r.root + r.table.Extra[entitySet] + "?" + strings.Join(pairs, "&")
}

// ordered returns the matches from the page's start on, and whether they are in the order of their ids.
func (r *reader) ordered() (records iter.Seq[core.Record], byID bool, err error) {
	t, order := r.table, r.options["$orderby"]
	if order == "" || order == t.IDColumn || order == t.IDColumn+" asc" {
		records, err = r.matches(r.position())
		return records, true, err
	}
	var keys []func(a, b core.Record) int
	for _, item := range splitOutside(order, ',') {
		name, direction, _ := strings.Cut(item, " ")
		sign := map[string]int{"": 1, "asc": 1, "desc": -1}[direction]
		c := property(t, name)
		if c == nil || sign == 0 {
			return nil, false, unknownProperty(item, t.Name)
		}
		keys = append(keys, func(a, b core.Record) int {
			x, y := a[c.Name], b[c.Name]
			if x == "" || y == "" { // NULL comes first
				return sign * cmp.Compare(len(x), len(y))
			}
			return sign * compare(c.Type, x, y)
		})
	}
	if records, err = r.matches(""); err != nil {
		return nil, false, err
	}
	all := slices.SortedStableFunc(records, func(a, b core.Record) (order int) {
		for i := 0; order == 0 && i < len(keys); i++ {
			order = keys[i](a, b)
		}
		return order
	})
	offset, _ := strconv.Atoi(r.position())
	return slices.Values(all[min(max(offset, 0), len(all)):]), false, nil
}
