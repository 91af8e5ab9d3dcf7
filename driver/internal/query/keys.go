package query

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// maxKeys is the longest list of keys that is taken from another table. Past
// it, reading every record is usually fewer requests.
const maxKeys = 10_000

// keyQuery returns a query for the values of a condition that takes them from
// elsewhere, and the stages that it reads. It is empty if there is none.
func (p *plan) keyQuery(i implied) (sql string, reads []*stage) {
	if i.sub != nil {
		s := i.sub.whole
		if !repeatable(s) || s.has("COLLATE", "LIMIT") {
			return "", nil
		}
		for _, sc := range p.scopes {
			if sc.whole.text != s.text || sc.whole.lo < s.lo || sc.whole.hi > s.hi {
				continue
			}
			for _, it := range sc.items {
				if it.place.text != nil && it.table == "" { // a view, or a CTE
					return "", nil
				}
				if it.stage != nil {
					reads = append(reads, it.stage)
				}
			}
		}
		return s.String(), reads
	}
	it, name := i.other.item, i.other.name
	if it == nil || it.table == "" || i.other.fenced || i.other.merged || it == i.ref.item {
		return "", nil
	}
	if i.other.field != nil {
		name, reads = i.other.field.name, []*stage{it.stage}
	}
	key := quote(name)
	if i.other.numeric && affinity(i.Column) == "TEXT" {
		key = spelt(key)
	}
	return "SELECT " + key + " FROM " + it.table, reads
}

// repeatable reports whether a query gives the same rows each time that it runs.
func repeatable(s span) bool {
	return !slices.ContainsFunc(s.tokens(), func(t token) bool {
		return t.Kind != sqlfront.Symbol && hasName(changing, t.Value())
	})
}

var changing = strings.Fields("random randomblob now current_date current_time current_timestamp")

// keys runs a keyQuery. It reports false if its values cannot go to the
// service, or if it does not run alone because it is correlated.
func (p *plan) keys(ctx context.Context, column *connectors.Column, sql string) (values []connectors.Value, ok bool) {
	sql = "WITH crmbulk_keys(k) AS (" + sql + ") SELECT DISTINCT k COLLATE BINARY FROM crmbulk_keys WHERE k IS NOT NULL LIMIT " + strconv.Itoa(maxKeys+1)
	count, ok := 0, true
	_, _, err := p.db.query(ctx, sql, p.bound, func(row []any) error {
		count++
		key, isText := row[0].(string)
		n, isInteger := row[0].(int64)
		if isInteger {
			key = strconv.FormatInt(n, 10)
		}
		switch {
		case isText && key == "":
		case isID(column) && (isText || isInteger):
			// What is no id equals no stored one.
			if id, err := column.Canonical(key); err == nil {
				values = append(values, id)
			}
		case isText && column.Type == connectors.Text, isInteger && column.Type == connectors.Integer:
			values = append(values, connectors.Value(key))
		default:
			// SQLite may convert the stored value, so that '044' equals 44.
			ok = false
		}
		return nil
	})
	return values, ok && err == nil && count <= maxKeys
}
