package hubspot

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	// Ids have one width, so that their order as text is their order as numbers.
	firstID  = 30_000_000_000
	idDigits = 11
	// clearedNote marks a property that was cleared, and reads as "" instead of null.
	clearedNote = "$cleared "
)

// padID makes a number of any length comparable with ids as text.
func padID(n int64) string { return fmt.Sprintf("%0*d", idDigits, min(max(n, 0), 99_999_999_999)) }

func (s *service) Seed(tx *core.Tx, t *core.Table, r core.Record) error {
	if id := r[propID]; id != "" && (len(id) != idDigits || id[0] == '0' || strings.Trim(id, "0123456789") != "") {
		return fmt.Errorf("id %q is not a number of %d digits", id, idDigits)
	}
	stampNew(tx, t, r)
	if clash := tx.Insert(t, r); clash != nil {
		return clash
	}
	c := &call{service: s, tx: tx, t: t}
	s.index.changed()
	for _, address := range splitList(r[propMoreEmails]) {
		c.registerAddress(r[propID], address)
	}
	c.followCompanyProperty(nil, r)
	return nil
}

// stampNew fills in what a new record lacks: its id, defaults and audit stamps.
func stampNew(tx *core.Tx, t *core.Table, r core.Record) {
	fill := func(name, value string) {
		if r[name] == "" && value != "" {
			r[name] = value
		}
	}
	now := stamp()
	fill(propID, padID(firstID+tx.Next()))
	fill(createdProperty(t), now)
	fill(modifiedProperty(t), now)
	fill("hs_object_source", "INTEGRATION")
	fill("hs_object_source_label", "INTEGRATION")
	fill("hs_object_source_id", appID)
	for i := range t.Columns {
		fill(t.Columns[i].Name, t.Columns[i].Default)
	}
	if typeID(t) == contactsID && r[propLifecycle] == "lead" {
		fill("hs_lifecyclestage_lead_date", now)
	}
}

func stamp() string { return time.Now().UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano) }

// find returns the record that has the id, or the value of a unique property, or nil.
func (c *call) find(idProperty, value string) core.Record {
	if idProperty == "" {
		return c.tx.Get(c.t, value)
	}
	if found := c.tx.Find(c.t, idProperty, value); len(found) > 0 {
		return found[0]
	}
	if isContactEmail(c.t, idProperty) {
		return c.bySecondaryAddress(value)
	}
	return nil
}

func (c *call) checkIDProperty(name string) *failure {
	if p := property(c.t, name); name != "" && (p == nil || !p.Unique) {
		return c.notUnique(name)
	}
	return nil
}

func (c *call) notUnique(name string) *failure {
	return invalid("Unable to perform update/upsert by non-unique %s property %s in portal ID %d", typeID(c.t), name, c.portalID())
}

// prepare returns the record as the values would leave it, or what is wrong with them.
// old is nil for a new record. Nothing is written.
func (c *call) prepare(old core.Record, values map[string]*scalar) (core.Record, *failure) {
	r := make(core.Record, len(old)+len(values)+10)
	maps.Copy(r, old)
	var bad []*badValue
	for name, given := range values {
		sent := r[name]
		if given != nil {
			sent = c.repairDate(name, string(*given))
		}
		switch value, problem := normalise(c.t, name, sent, r[name]); {
		case problem != nil:
			bad = append(bad, problem)
		case given == nil, name == propLifecycle && c.movesBack(r[name], value):
			// Ignored without a word: only "" clears, and the lifecycle only moves forward.
		case value == "":
			delete(r, name)
			r[clearedNote+name] = "true"
		default:
			r[name] = value
		}
	}
	if len(bad) == 0 {
		bad = c.checkReferences(old, r)
	}
	if len(bad) > 0 {
		return nil, invalidValues(bad...)
	}
	if old == nil {
		stampNew(c.tx, c.t, r)
		if missing := c.missing(r); len(missing) > 0 {
			return nil, invalid("Error creating %s.  Some required properties were not set.", c.qualifiedName(c.t)).about("properties", missing...)
		}
	} else {
		r[modifiedProperty(c.t)] = stamp()
	}
	if typeID(c.t) == contactsID {
		deriveFromEmail(r)
	}
	if err := c.org.Automate(c.t, r); err != nil {
		return nil, invalid("%v", err)
	}
	return r, nil
}

// repairDate drops the time of day from a date, which the latest version does instead of refusing it.
func (c *call) repairDate(name, value string) string {
	if p := property(c.t, name); c.path["version"] != latestVersion || p == nil || p.Type != core.Date {
		return value
	}
	at, ok := parseTime(value)
	if !ok || isMidnight(at) {
		return value
	}
	day := at.Format(time.DateOnly)
	c.warnings = append(c.warnings, warning{"PROPERTY_VALUE_NORMALIZED", "The value was normalized to a date.",
		map[string]string{"propertyName": name, "rawValue": value, "normalizedValue": day}})
	return day
}

func (c *call) movesBack(from, to string) bool {
	stages := optionValues(c.t.Column(propLifecycle).Choices)
	return to != "" && slices.Index(stages, to) < slices.Index(stages, from)
}

// checkReferences checks that the stage belongs to the pipeline, and that a new primary company exists.
func (c *call) checkReferences(old, r core.Record) []*badValue {
	stage, pipeline := c.t.Extra[extraStage], r[c.t.Extra[extraPipeline]]
	if r[stage] != "" && pipeline != "" {
		if bad := checkOption(stage, r[stage], optionValues(stagesOf(c.t, pipeline))); bad != nil {
			return []*badValue{bad}
		}
	}
	if id := r[propCompany]; id != "" && id != old[propCompany] && c.tx.Get(c.objectType(companiesID), id) == nil {
		return []*badValue{refuseValue(propCompany, "INVALID_OPTION", "%s was not the id of a company", id)}
	}
	return nil
}

func (c *call) missing(r core.Record) (names []string) {
	if typeID(c.t) == companiesID && r["name"] == "" && r["domain"] == "" {
		names = []string{"name", "domain"}
	}
	for i := range c.t.Columns {
		if p := &c.t.Columns[i]; p.Required && r[p.Name] == "" {
			names = append(names, p.Name)
		}
	}
	return names
}

// clash is a unique value that another record holds.
type clash struct{ property, value, holder, claimant string }

// save writes a prepared record, unless it clashes with another.
func (c *call) save(old, r core.Record) *clash {
	if address := r[propEmail]; typeID(c.t) == contactsID && address != "" && address != old[propEmail] {
		if holder := c.bySecondaryAddress(address); holder != nil && holder[propID] != r[propID] {
			return &clash{propEmail, address, holder[propID], r[propID]}
		}
	}
	write := c.tx.Update
	if old == nil {
		write = c.tx.Insert
	}
	if d := write(c.t, r); d != nil {
		return &clash{d.Key[0], r[d.Key[0]], d.Holder[propID], r[propID]}
	}
	c.index.wrote(c.t, r[propID], old)
	c.followCompanyProperty(old, r)
	return nil
}

// write is prepare and save for the calls that treat all faults alike.
func (c *call) write(old core.Record, values map[string]*scalar) (core.Record, *failure) {
	r, f := c.prepare(old, values)
	if f != nil {
		return nil, f
	}
	if taken := c.save(old, r); taken != nil && old == nil && isContactEmail(c.t, taken.property) {
		return nil, contactExists(taken)
	} else if taken != nil {
		return nil, c.valueTaken(taken)
	}
	return r, nil
}

func contactExists(taken *clash) *failure {
	return fail(http.StatusConflict, "CONFLICT", "Contact already exists. Existing ID: %s", taken.holder)
}

func (c *call) valueTaken(taken *clash) *failure {
	return invalid("Cannot set PropertyValueCoordinates{portalId=%d, objectTypeId=ObjectTypeId{legacyObjectType=%s}, propertyName=%s, value=%s} on %s. %s already has that value.",
		c.portalID(), c.qualifiedName(c.t), taken.property, taken.value, taken.claimant, taken.holder)
}

// archive moves a record to the recycle bin, which frees its unique values and ends its links.
func (c *call) archive(id string) {
	r := c.tx.Get(c.t, id)
	if r == nil {
		return
	}
	for _, link := range c.links(end{c.t, id}, nil) {
		c.unlink(end{c.t, id}, end{c.objectType(link["toType"]), link["to"]})
	}
	c.tx.Delete(c.t, id)
	c.index.changed()
	r["id"], r["$archived"] = end{c.t, id}.key(), stamp()
	c.put(binTable, r)
}
