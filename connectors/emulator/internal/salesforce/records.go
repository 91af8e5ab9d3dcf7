package salesforce

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
	"github.com/crmbulk/crmbulk/connectors/emulator/internal/salesforce/soql"
)

func (s *service) createRecord(c *call) *failure { return s.single(c, opInsert, nil) }

func (s *service) updateRecord(c *call) *failure { return s.single(c, opUpdate, nil) }

func (s *service) deleteRecord(c *call) *failure { return s.single(c, opDelete, nil) }

func (s *service) upsertRecord(c *call) *failure {
	_, key, f := s.keyed(c)
	if f != nil {
		return f
	}
	return s.single(c, c.upsertOperation(), key)
}

// single plans a write of the one record that the path names, by its id or by a key.
func (s *service) single(c *call, op operation, key *core.Column) *failure {
	w, headerFailure := c.newWrite(op, 1)
	t, f := s.subject(c)
	if f = cmp.Or(f, headerFailure); f != nil {
		return f
	}
	var record sobject
	if op != opDelete {
		if f := c.decode(&record); f != nil {
			return f
		}
	}
	r, f := s.readRow(t, record)
	if f != nil {
		return f
	}
	if op != opInsert {
		named := t.Column("Id")
		if key != nil {
			named = t.Column(key.Name)
			w.key = named
		}
		if _, given := r.get(named); given {
			return badRequest("INVALID_FIELD", "The %s field should not be specified in the sobject data.", named.Name)
		}
		value, ok := parse(named, c.args[len(c.args)-1])
		if !ok {
			return notFound()
		}
		r.set(named, value)
	}
	w.rows = []*row{r}
	c.run = func(tx transaction) core.Response {
		s.apply(tx, w)
		switch {
		case r.err != nil && r.err.Code == "DUPLICATE_EXTERNAL_ID":
			value, _ := r.get(w.key)
			return c.choices(t, byKey(tx, t, w.key, value))
		case r.err != nil:
			return r.err.asFailure().response()
		case r.created:
			return core.JSON(http.StatusCreated, w.result(r)).With("Location", recordURL(c.root(), t, r.id))
		case key != nil:
			return core.JSON(http.StatusOK, w.result(r))
		}
		return core.Response{Status: http.StatusNoContent}
	}
	return nil
}

// asFailure words a row's error for a call that had only that row. An error that names no field
// is about the record itself.
func (e *rowError) asFailure() *failure {
	f := &failure{status: http.StatusBadRequest, Code: e.Code, Message: e.Message, Fields: e.Fields}
	switch e.Code {
	case "NOT_FOUND", "ENTITY_IS_DELETED", "INVALID_CROSS_REFERENCE_KEY", "MALFORMED_ID":
		if len(e.Fields) == 0 {
			f.status = http.StatusNotFound
		}
	}
	return f
}

func recordURL(root string, t *core.Table, id string) string {
	return root + "/sobjects/" + t.Name + "/" + id
}

// choices is the answer when a key matches several records.
func (c *call) choices(t *core.Table, found []core.Record) core.Response {
	var urls []string
	for _, id := range ids(found) {
		urls = append(urls, recordURL(c.root(), t, id))
	}
	return core.JSON(http.StatusMultipleChoices, urls)
}

func (s *service) getRecord(c *call) *failure {
	if len(c.args) == 2 {
		c.args = []string{c.args[0], "Id", c.args[1]}
	}
	t, key, f := s.keyed(c)
	if f != nil {
		return f
	}
	fields := allFields(t)
	if names := c.url.Query().Get("fields"); names != "" {
		fields = nil
		for name := range strings.SplitSeq(names, ",") {
			p, err := s.path(t, soql.Name{Text: strings.TrimSpace(name)})
			if err != nil {
				return noSuchColumn(name, t)
			}
			fields = append(fields, p)
		}
	}
	c.run = func(tx transaction) core.Response {
		value, _ := parse(key, c.args[2])
		switch found := byKey(tx, t, key, value); len(found) {
		case 0:
			return notFound().response()
		case 1:
			c.returned = 1
			return jsonText(s.reader(tx).appendJSON(nil, c.root(), t, found[0], selection(fields)))
		default:
			return c.choices(t, found)
		}
	}
	return nil
}
