package salesforce

import (
	"slices"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/jobrows"
)

const (
	collectionRows = 200
	// jobBatchRows is the size of the batches into which Salesforce cuts a job.
	jobBatchRows = 10_000
	// The limits of a job's file. Salesforce takes 150 MB after base64.
	maxFileBytes = 100_000_000
	maxCellChars = 131_072
	maxLineChars = 400_000
	// wideRowBytes is the most that a row may hold and still go in a job unasked.
	// A backlog of wider ones would fill the disk before it paid for a job.
	wideRowBytes = 8 << 10
)

// Methods implements connectors.Connector.
func (c *Connector) Methods(*connectors.Table, connectors.Op, string) []connectors.Method {
	batch := connectors.Method{
		Kind: connectors.Batch, Name: "sObject Collections",
		Rows: collectionRows, MaxRows: collectionRows, MaxBytes: 8 << 20,
		Fixed: 150 * time.Millisecond, PerRow: 3500 * time.Microsecond,
		Cost: func(int) int { return 1 },
	}
	single := batch
	single.Kind, single.Rows, single.MaxRows = connectors.Single, 1, 1
	job := connectors.Method{
		Kind: connectors.Job, Name: "Bulk API 2.0",
		// Quoting may double a value's length.
		Rows: jobBatchRows, MaxRows: 15 * jobBatchRows, MaxBytes: maxFileBytes / 2, Parallel: 15,
		Fixed: 9 * time.Second, PerRow: 1400 * time.Microsecond,
		// Six calls to create, upload, close and fetch, and then the polls.
		Cost: func(rows int) int { return 12 + rows/2000 },
		Fit:  c.fitsJob,
	}
	return []connectors.Method{job, batch, single}
}

// assigned lists the objects that assignment rules apply to.
var assigned = []string{"Account", "Case", "Lead"}

func (c *Connector) fitsJob(t *connectors.Table, op connectors.Op, _ *connectors.Key, row connectors.Row) connectors.Fit {
	_, refused := c.jobless.Load(jobKind{t.Name, op})
	switch {
	case refused:
		return connectors.DoesNotFit
	// A job has no switch for duplicate rules, and wants an assignment rule by its id.
	case c.allowDuplicates, c.assignmentRules && op != connectors.Delete && slices.Contains(assigned, t.Name):
		return connectors.DoesNotFit
	case op != connectors.Delete && len(row.Fields)+len(row.Key) == 0, slices.ContainsFunc(row.Key, garbledInCSV):
		return connectors.DoesNotFit
	}
	traceable, size := op != connectors.Insert, 0
	for _, f := range row.Fields {
		size += len(f.Value)
		if garbledInCSV(f.Value) || 2*size+3*len(t.Columns) > maxLineChars || (f.Column.WriteOnly && strings.HasPrefix(f.Column.Wire, "base64")) {
			return connectors.DoesNotFit
		}
		traceable = traceable || (f.Value != connectors.Null && jobrows.IsUniqueText(t, f.Column))
	}
	if !traceable || size > wideRowBytes {
		return connectors.FitsOnRequest
	}
	return connectors.FitsWell
}

// garbledInCSV reports whether a job might read a value as NULL or as no value
// at all, or fail whole over its line ending.
func garbledInCSV(v connectors.Value) bool {
	text := trim(string(v))
	return v != connectors.Null &&
		(text == "" || len(text) == len(nullCell) && strings.EqualFold(text, nullCell) || len(v) > maxCellChars || strings.IndexByte(string(v), '\r') >= 0)
}

// Addresses implements connectors.Connector.
func (*Connector) Addresses(t *connectors.Table, op connectors.Op, key *connectors.Key, row connectors.Row) bool {
	if key == nil {
		// A delete names no object, so it would reach another table's record.
		return op == connectors.Delete && t.Wire != "" && strings.HasPrefix(row.ID, t.Wire)
	}
	// An upsert on a key that is not unique needs the permission "View All Data",
	// and may match with case. An update by key does not tell "no record" from
	// other failures in any documented way.
	if op != connectors.Upsert || !key.Unique || strings.HasSuffix(key.Columns[0].Wire, notForUpsert) {
		return false
	}
	return !slices.ContainsFunc(row.Fields, func(f connectors.Field) bool {
		return f.Column == key.Columns[0] || !f.Column.Creatable || !f.Column.Updatable
	})
}

// Steps implements connectors.Connector. Every row takes one request.
func (*Connector) Steps(_ *connectors.Table, _ connectors.Op, fields []connectors.Field) ([]connectors.Field, []connectors.Step, error) {
	return fields, nil, nil
}
