package zoho

import (
	"slices"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

const (
	batchRows = 100
	// The limits and the price of a Bulk Write job.
	jobRows     = 25_000
	jobColumns  = 200
	jobBytes    = 25_000_000
	jobCredits  = 500
	pollCredits = 20
)

// credits is the price of a records call.
func credits(op connectors.Op, rows int) int {
	if op == connectors.Delete {
		return 1
	}
	return (rows + 9) / 10
}

// Methods implements connectors.Connector. The job is first, though it is not
// the fastest, so that a row that does not fit it goes in a batch.
func (c *Connector) Methods(t *connectors.Table, op connectors.Op, _ string) []connectors.Method {
	batch := connectors.Method{
		Kind: connectors.Batch, Name: "Records API",
		Rows: batchRows, MaxRows: batchRows, MaxBytes: 8 << 20,
		Fixed: 200 * time.Millisecond, PerRow: 6 * time.Millisecond,
		Cost: func(rows int) int { return credits(op, rows) },
	}
	single := batch
	single.Kind, single.Rows, single.MaxRows = connectors.Single, 1, 1
	job := connectors.Method{
		Kind: connectors.Job, Name: "Bulk Write",
		Rows: jobRows, MaxRows: jobRows, MaxBytes: jobBytes, Parallel: 1,
		Fixed: 15 * time.Second, PerRow: 2 * time.Millisecond,
		Cost: func(int) int { return jobCredits + pollCredits },
		// It is slower than batches, and whether it runs workflows is not documented.
		Fit: c.fitsJob, OnRequest: true,
	}
	return []connectors.Method{job, batch, single}
}

var jobless = []string{"Attachments", "Calls", "Events", "Notes"}

func (c *Connector) fitsJob(t *connectors.Table, op connectors.Op, key *connectors.Key, row connectors.Row) connectors.Fit {
	switch {
	// A job cannot delete, and has no switch for automation.
	case op == connectors.Delete, c.bypass, slices.Contains(jobless, t.Name):
		return connectors.DoesNotFit
	case len(row.Fields)+len(row.Key) == 0, len(row.Fields) >= jobColumns, op == connectors.Insert && lacksRequired(t, key, row):
		return connectors.DoesNotFit
	case key != nil && garbledInCSV(key.Columns[0], row.Key[0]):
		return connectors.DoesNotFit
	}
	for _, f := range row.Fields {
		// One switch says for the whole job whether an empty cell clears or keeps. It keeps.
		if (f.Value == connectors.Null && op != connectors.Insert) || garbledInCSV(f.Column, f.Value) {
			return connectors.DoesNotFit
		}
	}
	return connectors.FitsWell
}

// garbledInCSV reports whether a job might store another value than a batch
// would. Neither the zone of its date-times nor its list separator is documented.
func garbledInCSV(c *connectors.Column, v connectors.Value) bool {
	s := string(v)
	return s != "" && (c.Type == connectors.DateTime || c.NeedsTarget ||
		(c.Type == connectors.MultiChoice && strings.Contains(s, ";")) ||
		strings.TrimSpace(s) != s || strings.IndexByte(s, '\r') >= 0)
}

func lacksRequired(t *connectors.Table, key *connectors.Key, row connectors.Row) bool {
	return slices.ContainsFunc(t.Columns, func(c *connectors.Column) bool {
		return c.Required && (key == nil || !slices.Contains(key.Columns, c)) &&
			!slices.ContainsFunc(row.Fields, func(f connectors.Field) bool { return f.Column == c && f.Value != connectors.Null })
	})
}

// Addresses implements connectors.Connector. When an upsert's key finds
// nothing, Zoho tries the row's other unique fields and overwrites the record
// that one of them finds. So an upsert is sent only for a row that sets none.
// A module's built-in match field, such as Email, is tried only when named, and
// is no key unless it is also unique.
func (*Connector) Addresses(t *connectors.Table, op connectors.Op, key *connectors.Key, row connectors.Row) bool {
	if key == nil {
		return op == connectors.Delete
	}
	// An upsert may demand the mandatory fields even of a record that has them.
	if op != connectors.Upsert || !key.Unique || lacksRequired(t, key, row) {
		return false
	}
	return !slices.ContainsFunc(row.Fields, func(f connectors.Field) bool {
		isKey := slices.ContainsFunc(t.Keys, func(k *connectors.Key) bool { return k.Columns[0] == f.Column })
		return (isKey && f.Value != connectors.Null) || f.Column == key.Columns[0] || !f.Column.Creatable || !f.Column.Updatable
	})
}

// Steps implements connectors.Connector. Every row takes one request.
func (*Connector) Steps(_ *connectors.Table, _ connectors.Op, fields []connectors.Field) ([]connectors.Field, []connectors.Step, error) {
	return fields, nil, nil
}
