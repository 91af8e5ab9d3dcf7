package salesforce

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	maxCollection     = 200
	maxChunks         = 10
	updateOnlyVersion = 61
)

// saveResult is one row's outcome on the wire.
type saveResult struct {
	ID      string      `json:"id,omitempty"`
	Success bool        `json:"success"`
	Errors  []*rowError `json:"errors"`
	Created *bool       `json:"created,omitempty"`
}

func (w *write) result(r *row) saveResult {
	result := saveResult{ID: r.id, Success: r.err == nil, Errors: []*rowError{}}
	if r.err != nil {
		result.ID, result.Errors = r.refused, []*rowError{r.err}
	} else if w.key != nil {
		result.Created = &r.created
	}
	return result
}

// newWrite starts a synchronous write of so many rows, under the request's headers.
func (c *call) newWrite(op operation, rows int) (*write, *failure) {
	c.Rows, c.cost = rows, writeCost.For(rows)
	w := &write{op: op}
	c.writes = []*write{w}
	for setting := range strings.SplitSeq(c.header.Get("Sforce-Duplicate-Rule-Header"), ";") {
		w.allowDuplicates = w.allowDuplicates || strings.TrimSpace(setting) == "allowSave=true" && c.version >= 52
	}
	switch assign := c.header.Get("Sforce-Auto-Assign"); {
	case assign == "" || strings.EqualFold(assign, "true") || isAssignmentRule(assign):
		w.assign = true
	case !strings.EqualFold(assign, "false"):
		return w, badRequest("INVALID_ASSIGNMENT_RULE", "Invalid assignment rule id: %s", assign)
	}
	switch {
	case rows == 0:
		return w, badRequest("REQUIRED_FIELD_MISSING", "At least 1 record is required")
	case rows > maxCollection:
		return w, badRequest("EXCEEDED_ID_LIMIT", "record limit reached. cannot submit more than %d records into this call", maxCollection)
	}
	return w, nil
}

// upsertOperation heeds updateOnly from the version that brought it; older ones ignore it.
func (c *call) upsertOperation() operation {
	if c.url.Query().Get("updateOnly") == "true" && c.version >= updateOnlyVersion {
		return opUpdateOnly
	}
	return opUpsert
}

// keyed returns the object and the key field that the path names.
func (s *service) keyed(c *call) (*core.Table, *core.Column, *failure) {
	t, f := s.subject(c)
	if f != nil {
		return nil, nil, f
	}
	key := t.Column(c.args[1])
	if key == nil || !isKey(key) {
		return nil, nil, refuse(http.StatusNotFound, "NOT_FOUND", "Provided external ID field does not exist or is not accessible: %s", c.args[1])
	}
	return t, key, nil
}

func (s *service) insertCollection(c *call) *failure { return s.collection(c, opInsert, nil, nil) }

func (s *service) updateCollection(c *call) *failure { return s.collection(c, opUpdate, nil, nil) }

func (s *service) upsertCollection(c *call) *failure {
	t, key, f := s.keyed(c)
	if f != nil {
		return f
	}
	c.Call = string(c.upsertOperation())
	return s.collection(c, c.upsertOperation(), t, key)
}

// collection plans a write of JSON records. An upsert has one object, only, and a key.
func (s *service) collection(c *call, op operation, only *core.Table, key *core.Column) *failure {
	var body struct {
		AllOrNone bool      `json:"allOrNone"`
		Records   []sobject `json:"records"`
	}
	if f := c.decode(&body, json.RejectUnknownMembers(true)); f != nil {
		return f
	}
	w, f := c.newWrite(op, len(body.Records))
	if f != nil {
		return f
	}
	w.key, w.allOrNone = key, body.AllOrNone
	for _, record := range body.Records {
		t := s.object(record.typeName())
		if only != nil && t != nil && t.Name == only.Name {
			t = only // the snapshot that the key belongs to
		}
		if t == nil || only != nil && t != only {
			return badRequest("INVALID_TYPE", "sObject type '%s' is not supported in this call", record.typeName())
		}
		if c.Table == "" {
			c.Table = t.Name
		}
		r, f := s.readRow(t, record)
		// Only on an update is an unknown field known to spare the other rows.
		if f != nil && (op != opUpdate || f.Code != "INVALID_FIELD") {
			return f
		}
		if f != nil {
			r.err = reject(f.Code, "%s", f.Message)
		}
		w.rows = append(w.rows, r)
	}
	isSetup := func(r *row) bool { return r.table.Extra[access] != "" }
	if chunks := len(w.chunks()); chunks > maxChunks {
		return badRequest("INVALID_BATCH_REQUEST", "Cannot have more than %d chunks in a single operation. Please rearrange the data to reduce chunking.", maxChunks)
	} else if chunks > 1 && slices.ContainsFunc(w.rows, isSetup) {
		return badRequest("MIXED_DML_OPERATION", "DML operation on setup object is not permitted together with other objects")
	}
	c.run = func(tx transaction) core.Response { return s.answer(tx, w) }
	return nil
}

func (s *service) deleteCollection(c *call) *failure {
	given := strings.FieldsFunc(c.url.Query().Get("ids"), func(r rune) bool { return r == ',' })
	w, f := c.newWrite(opDelete, len(given))
	if f != nil {
		return f
	}
	w.allOrNone = c.url.Query().Get("allOrNone") == "true"
	tables := s.org.Store.Tables()
	for _, text := range given {
		r := &row{id: text}
		if i := slices.IndexFunc(tables, func(t *core.Table) bool { return isOf(text, t) }); i >= 0 {
			r.table, c.Table = tables[i], tables[i].Name
			r.id, _ = parse(r.table.Column("Id"), text)
		}
		w.rows = append(w.rows, r)
	}
	c.run = func(tx transaction) core.Response { return s.answer(tx, w) }
	return nil
}

func (s *service) answer(tx transaction, w *write) core.Response {
	s.apply(tx, w)
	results := make([]saveResult, len(w.rows))
	for i, r := range w.rows {
		results[i] = w.result(r)
	}
	return core.JSON(http.StatusOK, results)
}
