package dynamics

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// writer changes the records of one table for one request.
type writer struct {
	reader
	caller        string // a systemuser's id
	bypass        bool   // skip plug-ins
	quotedNumbers bool
}

func newWriter(r reader) (*writer, error) {
	w := &writer{reader: r, caller: userID}
	w.quotedNumbers = strings.Contains(strings.ToLower(r.header.Get("Content-Type")), "ieee754compatible=true")
	w.bypass = strings.EqualFold(r.header.Get("MSCRM.BypassCustomPluginExecution"), "true")
	for _, logic := range splitOutside(r.header.Get("MSCRM.BypassBusinessLogicExecution"), ',') {
		if logic != "CustomSync" && logic != "CustomAsync" {
			return nil, badArgument("'%s' is not a value of MSCRM.BypassBusinessLogicExecution.", logic)
		}
		w.bypass = w.bypass || logic == "CustomSync" && r.online // on-premises has only the older header
	}
	for _, by := range [][2]string{{"MSCRMCallerID", "systemuserid"}, {"CallerObjectId", "azureactivedirectoryobjectid"}} {
		if id := r.header.Get(by[0]); id != "" {
			users := r.tx.Find(r.org.Store.Table("systemuser"), by[1], id)
			if len(users) == 0 {
				return nil, refuse(http.StatusForbidden, "0x80072560", "The user is not a member of the organization.")
			}
			w.caller = users[0]["systemuserid"]
		}
	}
	return w, nil
}

// initialise gives a new record what it lacks of an id, defaults and stamps.
func (s *service) initialise(tx *core.Tx, t *core.Table, r core.Record, caller string) {
	fill := func(name, value string) {
		if _, given := r[name]; !given && t.Column(name) != nil {
			r[name] = value
		}
	}
	if r[t.IDColumn] == "" { // sequential, and not RFC 4122
		r[t.IDColumn] = fmt.Sprintf("%08x-5eb1-f011-bbd2-%012x", tx.Next(), s.org.Store.Identity)
	}
	if reasons := t.Column("statuscode"); reasons != nil {
		if status := choice(reasons, r["statuscode"]); status != nil {
			fill("statecode", status.Extra[stateOf])
		}
	}
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Default != "" {
			fill(c.Name, c.Default)
		}
	}
	if states := t.Column("statecode"); states != nil {
		if state := choice(states, r["statecode"]); state != nil {
			fill("statuscode", state.Extra[defaultStatus])
		}
	}
	now := timestamp()
	if backdated := r["overriddencreatedon"]; backdated != "" {
		r["createdon"], r["overriddencreatedon"] = backdated, now
	}
	fill("createdon", now)
	fill("modifiedon", now)
	fill("createdby", caller)
	fill("modifiedby", caller)
	fill("ownerid", caller)
}

// derive sets the columns that follow from every write.
func derive(tx *core.Tx, t *core.Table, r core.Record) {
	r["versionnumber"] = strconv.FormatInt(tx.Next(), 10)
	if t.Extra[primaryName] == "fullname" {
		r["fullname"] = strings.TrimSpace(r["firstname"] + " " + r["lastname"])
	}
	maps.DeleteFunc(r, func(_, value string) bool { return value == "" })
}

func timestamp() string { return time.Now().UTC().Format(time.RFC3339) }

// create inserts a record. Columns that are not valid for create are dropped without a word, and
// so is statecode: a record starts in its first state.
func (w *writer) create(c change) (core.Record, error) {
	t, r := w.table, c.values
	maps.DeleteFunc(r, func(name, value string) bool {
		return t.Column(name).ReadOnly || name == "statecode" || name == "statuscode" && value == ""
	})
	if t.Column("statecode") != nil {
		r["statecode"] = "0"
	}
	if r[t.IDColumn] == uuid.Nil.String() {
		return nil, badArgument("Expected non-empty Guid.")
	}
	if r["overriddencreatedon"] > timestamp() {
		return nil, badArgument("The value of overriddencreatedon cannot be in the future.")
	}
	w.initialise(w.tx, t, r, w.caller)
	for i := range t.Columns {
		if column := &t.Columns[i]; column.Required && r[column.Name] == "" {
			return nil, requiredValue(column)
		}
	}
	return r, w.save(r, w.tx.Insert)
}

// update changes r in place. Columns that are not valid for update are dropped without a word.
func (w *writer) update(r core.Record, c change) error {
	t := w.table
	if id := c.values[t.IDColumn]; id != "" && id != r[t.IDColumn] {
		return badArgument("The %s in the payload is not that of the record.", t.IDColumn)
	}
	for _, nav := range c.unlink {
		// A null clears a polymorphic lookup only through the navigation that it now uses.
		_, bound := c.values[nav.column.Name]
		if parent, _ := w.parent(w.tx, nav.column, r[nav.column.Name]); !bound && (parent == nil || nav.reaches(parent.Name)) {
			c.values[nav.column.Name] = ""
		}
	}
	if state, sent := c.values["statecode"]; sent && state != "" {
		if t.Name == "opportunity" && state != "0" && state != r["statecode"] {
			return refuse(http.StatusBadRequest, "0x80040216", "This message can not be used to set the state of opportunity to won or lost. Use WinOpportunity or LoseOpportunity.")
		}
		c.values["statuscode"] = cmp.Or(c.values["statuscode"], choice(t.Column("statecode"), state).Extra[defaultStatus])
	}
	for name, value := range c.values {
		switch column := t.Column(name); {
		case column.ReadOnly || column.CreateOnly:
		case column.Required && value == "":
			return requiredValue(column)
		default:
			r[name] = value
		}
	}
	return w.touch(r)
}

// touch saves a changed record.
func (w *writer) touch(r core.Record) error {
	r["modifiedon"], r["modifiedby"] = timestamp(), w.caller
	return w.save(r, w.tx.Update)
}

func (w *writer) save(r core.Record, store func(*core.Table, core.Record) *core.Duplicate) error {
	t := w.table
	if reasons := t.Column("statuscode"); reasons != nil {
		if status := choice(reasons, r["statuscode"]); status == nil || cmp.Or(status.Extra[stateOf], "0") != r["statecode"] {
			return refuse(http.StatusBadRequest, "0x80048408", "%s is not a valid status code for state code %s on %s with Id %s.", r["statuscode"], r["statecode"], t.Name, r[t.IDColumn])
		}
	}
	derive(w.tx, t, r)
	if !w.bypass {
		if err := w.org.Automate(t, r); err != nil {
			return refuse(http.StatusBadRequest, "0x80040265", "%v", err)
		}
	}
	if clash := store(t, r); clash != nil {
		return duplicate(t, clash.Key)
	}
	return nil
}

func requiredValue(c *core.Column) error {
	return badArgument("Attribute: %s cannot be set to NULL", c.Name)
}

// upsert updates the record that was found at l, or creates one there if that is nil.
func (w *writer) upsert(l locator, found core.Record, c change) (core.Record, error) {
	if found != nil {
		for _, name := range l.key {
			delete(c.values, name)
		}
		return found, w.update(found, c)
	}
	for name, value := range l.values {
		if column := l.table.Column(name); column.Type == core.Lookup {
			if _, parent := w.parent(w.tx, column, value); parent == nil {
				return nil, byID(w.org.Store.Table(column.Targets[0]), value).missing()
			}
		} else if isText(column.Type) {
			if err := checkLength(l.table, column, value); err != nil {
				return nil, err
			}
		}
		if _, sent := c.values[name]; !sent || l.key == nil {
			c.values[name] = value
		}
	}
	return w.create(c)
}

// wipe makes a change clear every column that it does not name, as an elastic table's upsert does.
func wipe(t *core.Table, c change) {
	for _, column := range t.Columns {
		if _, sent := c.values[column.Name]; !sent && !column.Required {
			c.values[column.Name] = ""
		}
	}
}

// remove deletes a record, and applies each relationship's rule to the records that name it.
func (w *writer) remove(t *core.Table, id string) error {
	if t.Name == "systemuser" {
		return refuse(http.StatusMethodNotAllowed, "0x80040227", "A user cannot be deleted. Disable the user instead.")
	}
	if !w.tx.Delete(t, id) {
		return nil // a cascade has come round to it
	}
	for _, child := range w.org.Store.Tables() {
		for _, nav := range w.navigationsOf(child) {
			if !nav.reaches(t.Name) {
				continue
			}
			for _, r := range w.tx.Find(child, nav.column.Name, id) {
				switch nav.column.Extra[onDelete] {
				case "RemoveLink":
					delete(r, nav.column.Name)
					_ = w.tx.Update(child, r) // a NULL clashes with no key
				case "Cascade":
					if err := w.remove(child, r[child.IDColumn]); err != nil {
						return err
					}
				default:
					return refuse(http.StatusMethodNotAllowed, "0x80040227", "The object you tried to delete is associated with another object and cannot be deleted.")
				}
			}
		}
	}
	return nil
}
