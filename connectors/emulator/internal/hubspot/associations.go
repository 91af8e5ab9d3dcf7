package hubspot

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const linksPerPage = 500

type typeSpec struct {
	Category string `json:"associationCategory"`
	ID       int    `json:"associationTypeId"`
}

type inlineAssociation struct {
	To    reference  `json:"to"`
	Types []typeSpec `json:"types"`
}

// number writes a record id as a JSON number, as the association calls do.
func number(id string) json.Number { return json.Number(id) }

// resolveTypes checks the types of one link, which must all lead to one object type.
func (c *call) resolveTypes(specs []typeSpec, to *core.Table) (types []linkType, f *failure) {
	if len(specs) == 0 {
		return nil, invalidJSON("Some required fields were not set: [types]")
	}
	known := c.linkTypes(c.t, to)
	for _, spec := range specs {
		i := slices.IndexFunc(known, func(l linkType) bool { return l.id == spec.ID && l.category == spec.Category })
		if i < 0 || len(types) > 0 && known[i].to != types[0].to {
			return nil, invalid("%s %d is not an association type for these objects", spec.Category, spec.ID)
		}
		types = append(types, known[i])
	}
	return types, nil
}

func (c *call) checkEnds(from, to end) *failure {
	for _, e := range []end{from, to} {
		if c.tx.Get(e.t, e.id) == nil {
			f := invalid("%s is not a valid ID", e.id).about("id", e.id)
			f.SubCategory = "crm.associations.INVALID_IDENTIFIER"
			return f
		}
	}
	if from.key() == to.key() {
		return invalid("Object %s cannot be associated to itself (%s)", from.id, to.id)
	}
	return nil
}

func (c *call) associateInline(id string, associations []inlineAssociation) *failure {
	for _, a := range associations {
		types, f := c.resolveTypes(a.Types, nil)
		if f != nil {
			return f
		}
		from, to := end{c.t, id}, end{c.objectType(types[0].to), string(a.To.ID)}
		if f := c.checkEnds(from, to); f != nil {
			return f
		}
		c.link(from, to, types)
	}
	return nil
}

func (c *call) ends(in input) (from, to end, f *failure) {
	target, f := decode[reference](in.To)
	return end{c.t, string(in.From.ID)}, end{c.to, string(target.ID)}, f
}

// associateDefault keeps the labels that a pair has. One bad id fails the call.
func (c *call) associateDefault() (core.Response, *failure) {
	types := c.typesOf(nil, c.t, c.to)
	if len(types) == 0 {
		return core.Response{}, invalid("No default association exists between %s and %s", typeID(c.t), typeID(c.to))
	}
	var results []object
	for _, in := range c.shuffled() {
		from, to, f := c.ends(in)
		if f == nil {
			f = c.checkEnds(from, to)
		}
		if f != nil {
			return core.Response{}, f
		}
		if c.tx.Get(c.org.Store.Table(linksTable), linkKey(from, to)) == nil {
			c.link(from, to, nil)
		}
		a, b := reference{scalar(from.id)}, reference{scalar(to.id)}
		results = append(results,
			object{"from": a, "to": b, "associationSpec": typeSpec{types[0].category, types[0].id}},
			object{"from": b, "to": a, "associationSpec": typeSpec{types[0].category, types[0].inverse}})
	}
	return batchReply(c, http.StatusOK, results, nil)
}

// associate replaces each pair's labels, and reports a bad id for its pair alone.
func (c *call) associate() (core.Response, *failure) {
	var results []object
	var errs []*failure
	for _, in := range c.shuffled() {
		from, to, f := c.ends(in)
		if f != nil {
			return core.Response{}, f
		}
		types, f := c.resolveTypes(in.Types, c.to)
		if f != nil {
			return core.Response{}, f
		}
		if f := c.checkEnds(from, to); f != nil {
			errs = append(errs, f)
			continue
		}
		c.link(from, to, types)
		labels := []string{}
		for _, l := range types {
			if l.label != "" {
				labels = append(labels, l.label)
			}
		}
		results = append(results, object{
			"fromObjectTypeId": typeID(c.t), "fromObjectId": number(from.id),
			"toObjectTypeId": typeID(c.to), "toObjectId": number(to.id), "labels": labels,
		})
	}
	return batchReply(c, http.StatusCreated, results, errs)
}

func (c *call) dissociate() (core.Response, *failure) {
	for _, in := range c.body.Inputs {
		targets, f := decode[[]reference](in.To)
		if f != nil {
			return core.Response{}, f
		}
		for _, target := range targets {
			c.unlink(end{c.t, string(in.From.ID)}, end{c.to, string(target.ID)})
		}
	}
	return noContent()
}

func (c *call) readAssociations() (core.Response, *failure) {
	var results []object
	var errs []*failure
	for _, in := range c.shuffled() {
		links := c.links(end{c.t, string(in.ID)}, c.to)
		offset, err := strconv.ParseUint("0"+string(in.After), 10, 30)
		if err != nil {
			return core.Response{}, invalid("after must be a cursor from an earlier page")
		}
		if links = links[min(int(offset), len(links)):]; len(links) == 0 {
			errs = append(errs, c.noLinks(string(in.ID)))
			continue
		}
		found := object{"from": reference{in.ID}}
		if len(links) > linksPerPage {
			links, found["paging"] = links[:linksPerPage], object{"next": object{"after": strconv.Itoa(int(offset) + linksPerPage)}}
		}
		targets := make([]object, len(links))
		for i, link := range links {
			targets[i] = object{"toObjectId": number(link["to"]), "associationTypes": describeTypes(c.typesOf(link, c.t, c.to))}
		}
		found["to"], results = targets, append(results, found)
		c.returned += len(targets)
	}
	return batchReply(c, http.StatusOK, results, errs)
}

func (c *call) noLinks(id string) *failure {
	from, to := strings.ToLower(c.qualifiedName(c.t)), strings.ToLower(c.qualifiedName(c.to))
	f := fail(0, "OBJECT_NOT_FOUND", "No %s is associated with %s %s.", to, from, id)
	f.SubCategory = "crm.associations.NO_ASSOCIATIONS_FOUND"
	return f.about("fromObjectId", id).about("fromObjectType", from).about("toObjectType", to)
}

func (c *call) labels() (core.Response, *failure) {
	return ok(object{"results": describeTypes(c.linkTypes(c.t, c.to))})
}

func describeTypes(types []linkType) []object {
	described := make([]object, len(types))
	for i, l := range types {
		if described[i] = (object{"category": l.category, "typeId": l.id, "label": nil}); l.label != "" {
			described[i]["label"] = l.label
		}
	}
	return described
}
