package hubspot

import (
	"maps"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// bySecondaryAddress returns the contact that lists the address beside its primary one, or nil.
// The table of addresses only points at a candidate: the contact's own list decides.
func (c *call) bySecondaryAddress(address string) core.Record {
	address = strings.ToLower(address)
	if entry := c.tx.Get(c.org.Store.Table(addressesTable), address); entry != nil {
		if r := c.tx.Get(c.t, entry["contact"]); slices.Contains(splitList(strings.ToLower(r[propMoreEmails])), address) {
			return r
		}
	}
	return nil
}

func (c *call) registerAddress(contact, address string) {
	c.put(addressesTable, core.Record{"id": strings.ToLower(address), "contact": contact})
}

// put writes a record of the service's own storage, new or not.
func (c *call) put(table string, r core.Record) {
	if t := c.org.Store.Table(table); c.tx.Insert(t, r) != nil {
		_ = c.tx.Update(t, r) // these tables have no key to clash on
	}
}

// deriveFromEmail keeps a contact's domain and secondary addresses in step with its primary one.
func deriveFromEmail(r core.Record) {
	_, domain, _ := strings.Cut(r[propEmail], "@")
	others := slices.DeleteFunc(splitList(r[propMoreEmails]), func(address string) bool { return address == r[propEmail] })
	setOrClear(r, "hs_email_domain", domain)
	setOrClear(r, propMoreEmails, strings.Join(others, ";"))
}

func setOrClear(r core.Record, name, value string) {
	if r[name] = value; value == "" {
		delete(r, name)
	}
}

// addAddress serves the one call that adds a secondary address: the property itself is read-only.
func (c *call) addAddress() (core.Response, *failure) {
	old := c.find("", c.path["id"])
	if old == nil {
		return notFoundPage(), nil
	}
	address, bad := normaliseEmail(c.path["email"])
	if bad != nil {
		return core.Response{}, invalidValues(bad)
	}
	if holder := c.find(propEmail, address); holder != nil {
		return core.Response{}, contactExists(&clash{holder: holder[propID]})
	}
	r, others := maps.Clone(old), append(splitList(old[propMoreEmails]), address)
	r[propMoreEmails] = strings.Join(others, ";")
	c.save(old, r)
	c.registerAddress(r[propID], address)
	return ok(object{"vid": number(r[propID]), "secondaryEmails": others})
}
