package dynamics

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/crmbulk/crmbulk/connectors"
)

// Published measurements agree on the ratios between the methods better than
// on the times, so each is a multiple of one row's time in a $batch.
const (
	batchRowTime = 60 * time.Millisecond
	requestTime  = 2 * batchRowTime
)

// maxRequestBytes stays far below the size at which plug-ins fail a message.
const maxRequestBytes = 16 << 20

const maxBatchRequests = 1000

func (c *connector) Methods(t *connectors.Table, op connectors.Op, step string) []connectors.Method {
	single := connectors.Method{
		Kind: connectors.Single, Name: "single", Rows: 1, MaxRows: 1, MaxBytes: maxRequestBytes,
		Fixed: requestTime, PerRow: batchRowTime, Cost: func(int) int { return 1 },
	}
	batch := single
	batch.Kind, batch.Name, batch.Rows, batch.MaxRows = connectors.Batch, "$batch", 100, maxBatchRequests
	if c.known().legacy() {
		batch.MaxRows = 100
	}
	message := multipleOf(op)
	if step != "" {
		message = map[string]string{stepState: updateMultiple}[step]
	}
	if message == "" || !supports(t, message) {
		return []connectors.Method{batch, single}
	}
	multiple := batch
	multiple.Kind, multiple.Name, multiple.Atomic = connectors.Multiple, message, true
	multiple.PerRow, multiple.Fit = batchRowTime*3/4, fitsMultiple
	if message == createMultiple {
		multiple.PerRow = batchRowTime / 3
	}
	return []connectors.Method{multiple, batch, single}
}

// multipleOf names an op's bulk message. DeleteMultiple is for elastic tables only.
func multipleOf(op connectors.Op) string {
	return [...]string{connectors.Insert: createMultiple, connectors.Upsert: upsertMultiple, connectors.Update: updateMultiple, connectors.Delete: ""}[op]
}

// fitsMultiple keeps cleared lookups out of the bulk messages, which are not
// known to honour them.
func fitsMultiple(_ *connectors.Table, op connectors.Op, _ *connectors.Key, row connectors.Row) connectors.Fit {
	if op != connectors.Insert && slices.ContainsFunc(row.Fields, clearsLookup) {
		return connectors.DoesNotFit
	}
	return connectors.FitsWell
}

func clearsLookup(f connectors.Field) bool {
	return f.Column.Type == connectors.Lookup && f.Value == connectors.Null
}

// maxSegment is the longest segment of a URL's path that the service takes.
const maxSegment = 260

func (c *connector) Addresses(t *connectors.Table, op connectors.Op, key *connectors.Key, row connectors.Row) bool {
	for _, f := range row.Fields {
		differsIfNew := f.Column.Creatable != f.Column.Updatable || isState(f) || clearsLookup(f)
		// A write that names its record by key ignores that key's columns in its body.
		if (op == connectors.Upsert && differsIfNew) || (key != nil && slices.Contains(key.Columns, f.Column)) {
			return false
		}
	}
	if key == nil {
		return true
	}
	// UpdateMultiple needs ids, and saves more than finding them costs.
	if !key.Declared || (op == connectors.Update && supports(t, updateMultiple)) {
		return false
	}
	for i, column := range key.Columns {
		if column.NeedsTarget || strings.ContainsFunc(string(row.Key[i]), awkward) {
			return false
		}
	}
	return len(escapePath(c.known().address(t, key, row))) <= maxSegment
}

// awkward reports whether the service fails on r in a key, even when it is encoded.
func awkward(r rune) bool {
	return strings.ContainsRune(`/<>*%&:\?+#`, r) || unicode.IsControl(r)
}
