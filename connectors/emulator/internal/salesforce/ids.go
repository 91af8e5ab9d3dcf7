package salesforce

import (
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// base62 is in ASCII order, so that later ids sort later.
const base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

func newID(tx *core.Tx, prefix string) string { return makeID(prefix, tx.Next()) }

func makeID(prefix string, n int64) string {
	id := []byte(prefix + "Em0000000000")
	for i := len(id) - 1; i > 5; i-- {
		id[i], n = base62[n%62], n/62
	}
	return withSuffix(string(id))
}

// withSuffix adds the three characters that record which of an id's 15 are capitals.
func withSuffix(id string) string {
	var bits [3]byte
	for i := range 15 {
		if 'A' <= id[i] && id[i] <= 'Z' {
			bits[i/5] |= 1 << (i % 5)
		}
	}
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
	return id + string([]byte{alphabet[bits[0]], alphabet[bits[1]], alphabet[bits[2]]})
}

// fullID returns the 18-character form of an id. One whose letter case was altered is not valid.
func fullID(text string) (id string, valid bool) {
	if len(text) != 15 && len(text) != 18 || strings.Trim(text, base62) != "" {
		return "", false
	}
	id = withSuffix(text[:15])
	return id, strings.HasPrefix(id, text)
}

func isOf(id string, t *core.Table) bool { return strings.HasPrefix(id, t.Extra[keyPrefix]) }

// byID finds a record of any object by its full id. The table is nil if no object has such ids.
func (s *service) byID(tx transaction, id string) (table *core.Table, r core.Record) {
	for _, t := range s.org.Store.Tables() {
		if isOf(id, t) {
			if table, r = t, tx.Get(t, id); r != nil {
				break
			}
		}
	}
	return table, r
}

// serial is the number that an id was made from.
func serial(id string) (n int64) {
	for _, digit := range id[6:15] {
		n = n*62 + int64(strings.IndexRune(base62, digit))
	}
	return n
}
