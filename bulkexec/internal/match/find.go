// Package match decides which record a row means: by its key, or after a lost
// reply by its values.
package match

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

// Reader fetches the pages of a query. It may return a record more than once.
type Reader func(ctx context.Context, q *connectors.Query) iter.Seq2[[]connectors.Record, error]

// maxPerKey bounds the records kept for one key. Two are enough to refuse a row.
const maxPerKey = 20

// KeyText joins a key's values into one text, equal for keys that the service
// takes as equal.
func KeyText(columns []*connectors.Column, values []connectors.Value) string {
	if len(columns) == 1 {
		return columns[0].KeyForm(values[0])
	}
	forms := make([]string, len(columns))
	for i, c := range columns {
		forms[i] = c.KeyForm(values[i])
	}
	return strings.Join(forms, "\xff") // valid text never holds this byte
}

// Find fetches the records that have the given keys, and no others unless the
// service cannot filter by the key's columns. It returns the matches of each
// key in turn, with the values of the wanted columns.
func Find(ctx context.Context, read Reader, t *connectors.Table, key []*connectors.Column, keys [][]connectors.Value, wanted []*connectors.Column) ([][]connectors.Record, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	q := &connectors.Query{Table: t, Columns: slices.Clone(wanted)}
	place := make([]int, len(key))
	for i, c := range key {
		if place[i] = slices.Index(q.Columns, c); place[i] < 0 {
			place[i], q.Columns = len(q.Columns), append(q.Columns, c)
		}
		values := make([]connectors.Value, len(keys))
		for j, k := range keys {
			values[j] = connectors.Value(c.Comparable(k[i]))
		}
		slices.Sort(values)
		q.Filter = append(q.Filter, connectors.Cond{Column: c, Op: connectors.In, Values: slices.Compact(values)})
	}
	found := make(map[string][]connectors.Record, len(keys))
	texts := make([]string, len(keys))
	for i, k := range keys {
		texts[i] = KeyText(key, k)
		found[texts[i]] = nil
	}
	q.Limit = len(found)

	values := make([]connectors.Value, len(key))
	for page, err := range read(ctx, q) {
		if err != nil {
			return nil, err
		}
		for _, record := range page {
			for i := range key {
				values[i] = record.Values[place[i]]
			}
			for _, first := range append([]connectors.Value{values[0]}, record.AlsoKnownAs...) {
				values[0] = first
				text := KeyText(key, values)
				have, asked := found[text]
				again := slices.ContainsFunc(have, func(r connectors.Record) bool { return r.ID == record.ID })
				if asked && !again && len(have) < maxPerKey {
					found[text] = append(have, connectors.Record{ID: record.ID, Values: record.Values[:len(wanted)]})
				}
			}
		}
	}
	matches := make([][]connectors.Record, len(keys))
	for i, text := range texts {
		matches[i] = found[text]
	}
	return matches, nil
}
