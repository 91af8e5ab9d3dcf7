package zoho

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	maxBatch = 100
	// recordsPerCredit is also the most records that a call may carry without being heavy.
	recordsPerCredit = 10
)

var triggers = []string{"workflow", "approval", "blueprint", "pathfinder", "orchestration"}

type sentRecord map[string]jsontext.Value

// batch is one call that inserts, updates or upserts.
type batch struct {
	*call
	external
	batchBody
	upserting bool
}

type batchBody struct {
	Data           []sentRecord `json:"data"`
	Trigger        []string     `json:"trigger"`
	DuplicateCheck []string     `json:"duplicate_check_fields"`
}

// external is what the X-EXTERNAL header names.
type external struct {
	own     []string          // external fields of the module
	parents map[string]string // by lookup, the parent's external field
}

func (c *call) readExternal() (e external, bad *outcome) {
	e.parents = map[string]string{}
	for entry := range strings.FieldsFuncSeq(c.x.Request.Header.Get("X-EXTERNAL"), func(r rune) bool { return r == ',' }) {
		path, ours := strings.CutPrefix(strings.TrimSpace(entry), c.t.Name+".")
		name, parentKey, nested := strings.Cut(path, ".")
		switch f := field(c.t, name); {
		case ours && !nested && isExternal(f):
			e.own = append(e.own, name)
		case ours && f != nil && f.Type == core.Lookup && isExternal(field(c.target(f), parentKey)):
			e.parents[name] = parentKey
		default:
			return e, problem("INVALID_DATA", "the external field given seems to be invalid", object{"header_name": "X-EXTERNAL"})
		}
	}
	return e, nil
}

func (c *call) planInsert() task {
	return c.planBatch(http.StatusCreated, func(b *batch, i int) *outcome { return b.save(i, nil, b.read(i)) })
}

func (c *call) planUpdate() task { return c.planBatch(http.StatusOK, (*batch).update) }

func (c *call) planUpsert() task { return c.planBatch(http.StatusOK, (*batch).upsert) }

func (c *call) planBatch(status int, write func(*batch, int) *outcome) task {
	b := &batch{call: c}
	var bad *outcome
	if b.external, bad = c.readExternal(); bad != nil {
		return refusal(bad.response())
	}
	switch {
	case json.Unmarshal(c.x.Body, &b.batchBody) != nil:
		return refusal(invalidBody())
	case len(b.Data) == 0:
		return refusal(mandatoryNotFound("data").response())
	case slices.ContainsFunc(b.Trigger, func(name string) bool { return !slices.Contains(triggers, name) }):
		return refusal(invalidData("trigger").response())
	}
	n := len(b.Data)
	return task{
		rows: n, credits: (n + recordsPerCredit - 1) / recordsPerCredit, heavy: n > recordsPerCredit, cost: writeCost.For(n),
		run: func() core.Response { return c.each(n, status, func(i int) *outcome { return write(b, i) }) },
	}
}

// each answers for n records in their order: 207 if some failed, and 400 if all did.
func (c *call) each(n, status int, write func(int) *outcome) core.Response {
	if n > maxBatch {
		tooMany := problem("LIMIT_EXCEEDED", "the number of records exceeds the limit", object{"maximum_length": maxBatch, "api_name": "data"})
		return core.JSON(http.StatusBadRequest, object{"data": []*outcome{tooMany}})
	}
	answers, failed := make([]*outcome, n), 0
	for i := range answers {
		if c.locked() {
			answers[i] = recordLocked()
		} else {
			answers[i] = write(i)
		}
		if answers[i].Status == "error" {
			failed++
		}
	}
	if failed == n {
		status = http.StatusBadRequest
	} else if failed > 0 {
		status = http.StatusMultiStatus
	}
	return core.JSON(status, object{"data": answers})
}

// read converts a record's values. It drops without a word the names that are unknown or read-only,
// an external field that the header does not name, and empty text: only null clears.
func (b *batch) read(i int) *change {
	sent, ch := b.Data[i], &change{values: map[string]string{}}
	for j := range b.t.Columns {
		f := &b.t.Columns[j]
		switch value, given := sent[f.Name]; {
		case !given || f.ReadOnly || isExternal(f) && !b.upserting && !slices.Contains(b.own, f.Name):
		case value.Kind() == 'n':
			ch.set(f, "", nil)
		case string(value) == `""` && wireTypes[f.Type].json == "string":
		case f.Type == core.Lookup:
			id, bad := b.readLookup(f, value)
			ch.set(f, id, bad)
		default:
			stored, bad := fromJSON(f, value)
			ch.set(f, stored, bad)
		}
	}
	if value, given := sent["$append_values"]; given {
		var flags map[string]bool
		if json.Unmarshal(value, &flags) != nil {
			ch.problems = append(ch.problems, invalidData("$append_values"))
		}
		for name, set := range flags {
			if set {
				ch.appended = append(ch.appended, name)
			}
		}
	}
	return ch
}

func (b *batch) readLookup(f *core.Column, value jsontext.Value) (string, *outcome) {
	var parent sentRecord
	if json.Unmarshal(value, &parent) != nil {
		return "", wrongType(f)
	}
	if key := b.parents[f.Name]; key != "" && parent[fieldID] == nil {
		return b.parentID(f, key, parent.text(key))
	}
	return b.parentID(f, fieldID, parent.text(fieldID))
}

// text returns a member that is a string, or else "".
func (r sentRecord) text(name string) (value string) {
	if json.Unmarshal(r[name], &value) != nil {
		return ""
	}
	return value
}

func (b *batch) update(i int) *outcome {
	sent := b.Data[i]
	key, value := fieldID, b.id
	if value == "" {
		keys := append([]string{fieldID}, b.own...)
		at := slices.IndexFunc(keys, func(name string) bool { return sent[name] != nil })
		if at < 0 {
			return located(i, mandatoryNotFound(fieldID))
		}
		key, value = keys[at], sent.text(keys[at])
	}
	old := b.byKey(b.t, key, value)
	if old == nil {
		return located(i, problem("INVALID_DATA", "the id given seems to be invalid", object{"api_name": key}))
	}
	answer := b.save(i, old, b.read(i))
	if answer.Status != "error" {
		answer.with(key, old[key])
	}
	return answer
}

func (b *batch) upsert(i int) *outcome {
	b.upserting = true
	ch, done := b.read(i), &Upserted{Action: "insert"}
	var old core.Record
	for _, name := range b.searchOrder() {
		if old = b.byKey(b.t, name, ch.values[name]); old != nil {
			done = &Upserted{"update", &name}
			break
		}
	}
	answer := b.save(i, old, ch)
	if answer.Status != "error" {
		answer.Upserted = done
	}
	return answer
}

// searchOrder lists the fields that an upsert matches by, first to last. The client's list only
// goes first: every unique field follows it. A listed field that cannot match is ignored.
func (b *batch) searchOrder() []string {
	builtIn, unique := b.t.Extra[extraMatch], uniqueFields(b.t)
	if len(b.DuplicateCheck) == 0 {
		return append([]string{builtIn}, unique...)
	}
	order := slices.DeleteFunc(slices.Clone(b.DuplicateCheck), func(name string) bool { return name != builtIn && !slices.Contains(unique, name) })
	return append(order, slices.DeleteFunc(unique, func(name string) bool { return slices.Contains(order, name) })...)
}

func (b *batch) save(i int, old core.Record, ch *change) *outcome {
	r, problems := b.apply(old, ch, b.Trigger == nil || slices.Contains(b.Trigger, "workflow"))
	for _, p := range problems {
		located(i, p)
	}
	switch {
	case len(problems) > 1:
		return problem("MULTIPLE_OR_MULTI_ERRORS", "Multiple errors in the request", object{"errors": problems})
	case len(problems) == 1:
		return problems[0]
	}
	message := "record updated"
	if old == nil {
		message = "record added"
	}
	return success(message, object{
		fieldID: r[fieldID], "Created_By": userName(r["Created_By"]), "Modified_By": userName(r["Modified_By"]),
		"Created_Time": userTime(r["Created_Time"]), "Modified_Time": userTime(r["Modified_Time"]),
	})
}

func located(i int, o *outcome) *outcome {
	if name, ok := o.Details["api_name"]; ok {
		o.with("json_path", fmt.Sprintf("$.data[%d].%s", i, name))
	}
	return o
}

// planDelete takes record ids, or the values of the external field that the header names.
func (c *call) planDelete() task {
	named, bad := c.readExternal()
	if bad != nil {
		return refusal(bad.response())
	}
	key, values := append(named.own, fieldID)[0], c.queryList("ids")
	if c.id != "" {
		values = []string{c.id}
	}
	if len(values) == 0 {
		return refusal(missingParameter("ids"))
	}
	return task{rows: len(values), cost: writeCost.For(len(values)), run: func() core.Response {
		return c.each(len(values), http.StatusOK, func(i int) *outcome {
			r := c.byKey(c.t, key, values[i])
			if r == nil {
				return problem("INVALID_DATA", "record not deleted", object{key: values[i]})
			}
			c.tx.Delete(c.t, r[fieldID])
			return success("record deleted", object{fieldID: r[fieldID]}).with(key, r[key])
		})
	}}
}
