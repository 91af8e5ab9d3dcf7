package zoho

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// Ids lie beyond 2^53, and have one width, so that their order as text is their order as numbers.
const (
	firstID  = 6_100_200_000_001_000_000
	idDigits = 19
)

func padID(n uint64) string { return fmt.Sprintf("%0*d", idDigits, n) }

func nextID(tx *core.Tx) string { return padID(uint64(firstID + tx.Next())) }

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func stamp() string { return time.Now().UTC().Format(time.RFC3339) }

func (s *service) Seed(tx *core.Tx, t *core.Table, r core.Record) error {
	if id := r[fieldID]; id != "" && (len(id) != idDigits || !isDigits(id)) {
		return fmt.Errorf("id %q is not a number of %d digits", id, idDigits)
	}
	stampNew(tx, t, r)
	compute(t, r)
	if clash := tx.Insert(t, r); clash != nil {
		return clash
	}
	return nil
}

// stampNew fills in what a new record lacks: its id, owner, defaults and audit stamps.
func stampNew(tx *core.Tx, t *core.Table, r core.Record) {
	fill := func(name, value string) {
		if r[name] == "" && value != "" {
			r[name] = value
		}
	}
	now, me := stamp(), users[0][fieldID]
	fill(fieldID, nextID(tx))
	fill("Created_Time", now)
	fill("Modified_Time", now)
	fill("Owner", me)
	fill("Created_By", me)
	fill("Modified_By", me)
	for i := range t.Columns {
		f := &t.Columns[i]
		if fill(f.Name, f.Default); f.Extra[extraDataType] == "autonumber" {
			fill(f.Name, "N-"+r[fieldID][idDigits-9:])
		}
	}
}

// compute fills the stock tables' computed fields.
func compute(t *core.Table, r core.Record) {
	if t.Extra[extraDisplay] == "Full_Name" {
		r["Full_Name"] = strings.TrimSpace(r["First_Name"] + " " + r["Last_Name"])
	}
	if t.Name == "Widgets" {
		delete(r, "Stock_Value")
		price, noPrice := decimal.NewFromString(r["Price"])
		if quantity, noQuantity := decimal.NewFromString(r["Quantity"]); noPrice == nil && noQuantity == nil {
			r["Stock_Value"] = price.Mul(quantity).String()
		}
	}
}

// target returns the module, or the description of users, that a lookup leads to.
func (c *call) target(f *core.Column) *core.Table {
	if isUser(f) {
		return userFields
	}
	return c.module(f.Targets[0])
}

// byKey returns the record or user whose field has the value, or nil. Of several it takes the newest.
func (c *call) byKey(t *core.Table, name, value string) core.Record {
	var found []core.Record
	switch {
	case value == "":
	case t == userFields:
		found = slices.DeleteFunc(slices.Clone(users), func(u core.Record) bool { return !strings.EqualFold(u[name], value) })
	case name == fieldID:
		return c.tx.Get(t, value)
	default:
		found = c.tx.Find(t, name, value)
	}
	if len(found) == 0 {
		return nil
	}
	return found[len(found)-1]
}

// parentID returns the id of the record that a lookup's value names by the given key.
func (c *call) parentID(f *core.Column, key, value string) (string, *outcome) {
	if parent := c.byKey(c.target(f), key, value); parent != nil {
		return parent[fieldID], nil
	}
	return "", invalidData(f.Name)
}

// change is what a client asks of one record, in stored spelling.
type change struct {
	values   map[string]string // "" clears
	appended []string          // multi-select fields that add to what is there
	problems []*outcome
}

func (ch *change) set(f *core.Column, value string, bad *outcome) {
	if bad != nil {
		ch.problems = append(ch.problems, bad)
	} else {
		ch.values[f.Name] = value
	}
}

// apply writes a change to a record, or to a new one if old is nil, unless something is wrong with it.
func (c *call) apply(old core.Record, ch *change, automate bool) (core.Record, []*outcome) {
	r := make(core.Record, len(old)+len(ch.values)+8)
	maps.Copy(r, old)
	for name, value := range ch.values {
		f := c.t.Column(name)
		if f.Type == core.MultiPicklist && slices.Contains(ch.appended, name) {
			value, _ = fromList(f, splitList(old[name]+";"+value))
		}
		switch {
		case f.CreateOnly && old != nil, name == "Owner" && value == "":
		case value == "":
			delete(r, name)
		default:
			r[name] = value
		}
	}
	write := c.tx.Update
	if old == nil {
		stampNew(c.tx, c.t, r)
		write = c.tx.Insert
	} else {
		r["Modified_Time"], r["Modified_By"] = stamp(), users[0][fieldID]
	}
	if problems := c.withMissing(ch.problems, r); len(problems) > 0 {
		return nil, problems
	}
	if compute(c.t, r); automate {
		if err := c.org.Automate(c.t, r); err != nil {
			return nil, []*outcome{problem("NOT_ALLOWED", err.Error(), nil)}
		}
	}
	if clash := write(c.t, r); clash != nil {
		return nil, []*outcome{c.duplicate(clash.Key[0], clash.Holder)}
	}
	return r, nil
}

// withMissing adds the mandatory fields that are blank, unless a value was sent and refused.
func (c *call) withMissing(problems []*outcome, r core.Record) []*outcome {
	for i := range c.t.Columns {
		f := &c.t.Columns[i]
		refused := func(o *outcome) bool { return o.Details["api_name"] == f.Name }
		if f.Required && strings.TrimSpace(r[f.Name]) == "" && !slices.ContainsFunc(problems, refused) {
			problems = append(problems, mandatoryNotFound(f.Name))
		}
	}
	return problems
}

func (c *call) duplicate(name string, holder core.Record) *outcome {
	return problem("DUPLICATE_DATA", "duplicate data", object{
		"api_name": name, "more_records": false,
		"duplicate_record": object{fieldID: holder[fieldID], "Owner": userName(holder["Owner"]), "module": moduleReference(c.t.Name)},
	})
}

func userName(id string) object {
	shown := object{fieldID: id}
	if i := slices.IndexFunc(users, func(u core.Record) bool { return u[fieldID] == id }); i >= 0 {
		shown["name"] = users[i]["full_name"]
	}
	return shown
}
