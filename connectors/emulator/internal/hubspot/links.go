package hubspot

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	builtIn     = "HUBSPOT_DEFINED"
	userDefined = "USER_DEFINED"

	primaryCompanyOfContact = 1
)

// linkType is one direction of an association type.
type linkType struct {
	from, to    string // type ids
	category    string
	id, inverse int
	label       string // empty for the type that every link of the two object types has
	// single means that a record has this label on one link at most.
	single bool
}

// bothWays returns a type and its inverse.
func bothWays(forward linkType, inverseLabel string) []linkType {
	if forward.id == forward.inverse {
		return []linkType{forward}
	}
	return []linkType{forward, {forward.to, forward.from, forward.category, forward.inverse, forward.id, inverseLabel, false}}
}

func unlabelled(from, to, category string, id, inverse int) []linkType {
	return bothWays(linkType{from, to, category, id, inverse, "", false}, "")
}

func primaryCompany(from string, id, inverse int) []linkType {
	return bothWays(linkType{from, companiesID, builtIn, id, inverse, "Primary", true}, "Primary")
}

// Labelled types come first, so that a client cannot take the first for the default.
var stockLinkTypes = slices.Concat(
	primaryCompany(contactsID, primaryCompanyOfContact, 2), primaryCompany(dealsID, 5, 6), primaryCompany(ticketsID, 26, 25),
	bothWays(linkType{companiesID, companiesID, builtIn, 14, 13, "Parent Company", true}, "Child Company"),
	bothWays(linkType{contactsID, companiesID, userDefined, 36, 37, "Decision maker", false}, "Decision maker"),
	unlabelled(contactsID, companiesID, builtIn, 279, 280), unlabelled(dealsID, companiesID, builtIn, 341, 342),
	unlabelled(ticketsID, companiesID, builtIn, 339, 340), unlabelled(dealsID, contactsID, builtIn, 3, 4),
	unlabelled(ticketsID, contactsID, builtIn, 16, 15), unlabelled(dealsID, ticketsID, builtIn, 27, 28),
	unlabelled(companiesID, companiesID, builtIn, 450, 450), unlabelled(contactsID, contactsID, builtIn, 449, 449),
)

// linkTypes lists the association types from one object type to another, or to all if that is nil.
// Each custom object is associated with contacts and companies.
func (s *service) linkTypes(from, to *core.Table) []linkType {
	types := slices.Clone(stockLinkTypes)
	for i, t := range s.org.Store.Tables() {
		if base := 1000 + 4*i; isCustom(t) {
			types = append(types, unlabelled(typeID(t), contactsID, userDefined, base, base+1)...)
			types = append(types, unlabelled(typeID(t), companiesID, userDefined, base+2, base+3)...)
		}
	}
	return slices.DeleteFunc(types, func(l linkType) bool { return l.from != typeID(from) || to != nil && l.to != typeID(to) })
}

// end is one side of a link.
type end struct {
	t  *core.Table
	id string
}

func (e end) key() string { return typeID(e.t) + "/" + e.id }

func linkKey(from, to end) string { return from.key() + "/" + to.key() }

// links returns a record's links to one object type, or to all if that is nil.
func (c *call) links(from end, to *core.Table) []core.Record {
	return slices.DeleteFunc(c.tx.Find(c.org.Store.Table(linksTable), "from", from.key()), func(link core.Record) bool {
		return to != nil && link["toType"] != typeID(to)
	})
}

// typesOf returns the types that a stored link has.
func (c *call) typesOf(link core.Record, from, to *core.Table) []linkType {
	labels := splitList(link["labels"])
	return slices.DeleteFunc(c.linkTypes(from, to), func(l linkType) bool {
		return l.label != "" && !slices.Contains(labels, strconv.Itoa(l.id))
	})
}

// link joins two records with exactly these labels, and takes a single label from the link that had it.
func (c *call) link(from, to end, types []linkType) {
	c.yieldSingleLabels(from, to, types)
	inverses := slices.DeleteFunc(c.linkTypes(to.t, from.t), func(back linkType) bool {
		return !slices.ContainsFunc(types, func(l linkType) bool { return l.inverse == back.id })
	})
	c.yieldSingleLabels(to, from, inverses)
	c.storeLink(from, to, types)
	c.storeLink(to, from, inverses)
}

func (c *call) yieldSingleLabels(from, to end, claimed []linkType) {
	yields := func(l linkType) bool { return l.single && slices.Contains(claimed, l) }
	if !slices.ContainsFunc(claimed, yields) {
		return
	}
	for _, other := range c.links(from, to.t) {
		if held := c.typesOf(other, from.t, to.t); other["to"] != to.id && slices.ContainsFunc(held, yields) {
			c.link(from, end{to.t, other["to"]}, slices.DeleteFunc(held, yields))
		}
	}
}

func (c *call) storeLink(from, to end, types []linkType) {
	var labels []string
	for _, l := range types {
		labels = append(labels, strconv.Itoa(l.id))
	}
	c.put(linksTable, core.Record{"id": linkKey(from, to), "from": from.key(), "toType": typeID(to.t), "to": to.id, "labels": strings.Join(labels, ";")})
	c.mirrorPrimaryCompany(from, to, slices.ContainsFunc(types, func(l linkType) bool { return l.id == primaryCompanyOfContact }))
}

func (c *call) unlink(a, b end) {
	for _, way := range [][2]end{{a, b}, {b, a}} {
		c.tx.Delete(c.org.Store.Table(linksTable), linkKey(way[0], way[1]))
		c.mirrorPrimaryCompany(way[0], way[1], false)
	}
}

// mirrorPrimaryCompany keeps a contact's associatedcompanyid in step with its links.
func (c *call) mirrorPrimaryCompany(contact, company end, primary bool) {
	if typeID(contact.t) != contactsID || typeID(company.t) != companiesID {
		return
	}
	old := c.tx.Get(contact.t, contact.id)
	if old == nil || primary == (old[propCompany] == company.id) {
		return
	}
	r := maps.Clone(old)
	if r[propCompany] = company.id; !primary {
		delete(r, propCompany)
	}
	_ = c.tx.Update(contact.t, r) // no key changes
	c.index.wrote(contact.t, contact.id, old)
}

// followCompanyProperty keeps a contact's links in step with its associatedcompanyid.
func (c *call) followCompanyProperty(old, r core.Record) {
	if typeID(c.t) != contactsID || old[propCompany] == r[propCompany] {
		return
	}
	contact, companies := end{c.t, r[propID]}, c.objectType(companiesID)
	if r[propCompany] == "" {
		c.unlink(contact, end{companies, old[propCompany]})
		return
	}
	c.link(contact, end{companies, r[propCompany]}, primaryCompany(contactsID, primaryCompanyOfContact, 2)[:1])
}
