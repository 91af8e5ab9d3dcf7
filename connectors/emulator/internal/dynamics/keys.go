package dynamics

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// unsupportedInKeys may not be in a key's value, encoded or not. In a body, neither may "#".
const unsupportedInKeys = `/<>*%&:\?+`

// locator names one record, by its id or by an alternate key.
type locator struct {
	table  *core.Table
	key    []string // nil for the id
	values core.Record
}

func byID(t *core.Table, id string) locator {
	return locator{table: t, values: core.Record{t.IDColumn: id}}
}

// parseKey reads what stands between a segment's parentheses.
func parseKey(t *core.Table, text string) (locator, error) {
	if id, ok := parseGUID(text); ok {
		return byID(t, id), nil
	}
	l := locator{table: t, values: core.Record{}}
	for _, pair := range splitOutside(text, ',') {
		name, literal, ok := strings.Cut(pair, "=")
		if !ok {
			return l, badURL("Bad Request - Error in query syntax.")
		}
		c := property(t, name)
		if c == nil {
			return l, invalidKey(t)
		}
		value, err := parseLiteral(c.Type, literal)
		if err != nil {
			return l, badURL("Bad Request - Error in query syntax.")
		}
		if isText(c.Type) && strings.ContainsAny(value, unsupportedInKeys) {
			return l, badURL("A potentially dangerous Request.Path value was detected from the client.")
		}
		l.values[c.Name] = value
	}
	for _, key := range append(t.UniqueKeys(), []string{t.IDColumn}, []string{t.IDColumn, "partitionid"}) {
		if len(key) == len(l.values) && !slices.ContainsFunc(key, func(name string) bool { _, ok := l.values[name]; return !ok }) {
			if key[0] != t.IDColumn {
				l.key = key
			}
			return l, nil
		}
	}
	return l, invalidKey(t)
}

func invalidKey(t *core.Table) error {
	return badQuery("The key in the request URI is not valid for resource '%s.%s'. Ensure that the names and number of key properties match a declared or alternate key.", namespace, t.Name)
}

// parseReference reads an @odata.bind or @odata.id. Percent-escapes in one are not decoded.
func (r *reader) parseReference(reference string) (locator, error) {
	if earlier, ok := r.created[reference]; ok {
		reference = earlier
	}
	named, err := parseSegment(strings.TrimPrefix(strings.TrimPrefix(reference, r.root), "/"))
	if err != nil || named.key == "" || strings.Contains(reference, "#") {
		return locator{}, badPayload("The reference '%s' is not the URL of a record.", reference)
	}
	t := r.tableOfSet(named.name)
	if t == nil {
		return locator{}, unknownSegment(named.name)
	}
	return parseKey(t, named.key)
}

// find returns the record, or nil. An elastic record is found only with its partition.
func (l locator) find(tx *core.Tx) core.Record {
	if l.key != nil {
		if found := tx.FindBy(l.table, l.key, l.values); len(found) > 0 {
			return found[0]
		}
		return nil
	}
	r := tx.Get(l.table, l.values[l.table.IDColumn])
	if isElastic(l.table) && r["partitionid"] != l.values["partitionid"] {
		return nil
	}
	return r
}

// get is find for a record that must exist.
func (l locator) get(tx *core.Tx) (core.Record, error) {
	if r := l.find(tx); r != nil {
		return r, nil
	}
	return nil, l.missing()
}

func (l locator) missing() error {
	if l.key != nil {
		return refuse(http.StatusNotFound, "0x80060891", "A record with the specified key values does not exist in %s entity", l.table.Name)
	}
	return refuse(http.StatusNotFound, "0x80040217", "%s With Id = %s Does Not Exist", l.table.Name, l.values[l.table.IDColumn])
}

// identity is equal for two locators with the same key and values.
func (l locator) identity() string { return strings.ToLower(fmt.Sprint(l.values)) }

func keyName(key []string) string { return "key_" + strings.Join(key, "_") }
