package hubspot

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// A link is a lookup column that stands for an association. Its Wire is
// linkWire. Its one Target has the parent's type in Path, and in Wire the JSON
// of the association types to write, of which the first marks the link.
const linkWire = "association"

func isLink(c *connectors.Column) bool { return c.Wire == linkWire }

const (
	// builtIn is the category of the association types that every account has.
	builtIn = "HUBSPOT_DEFINED"
	// childCompany is the type that a parent company has towards its child.
	childCompany = 13
)

// linkType is an association type, as replies spell it.
type linkType struct {
	Category string `json:"category"`
	ID       int    `json:"typeId"`
	Label    string `json:"label"`
}

func (t linkType) input() string {
	return `{"associationCategory":` + string(httpapi.AppendString(nil, t.Category)) + `,"associationTypeId":` + strconv.Itoa(t.ID) + `}`
}

// standardLinks have the same type ids in every account. A company is the
// primary one, and so has two types.
var standardLinks = []struct {
	from, name, to string
	types          []int
}{
	{contacts, "company", companies, []int{1, 279}},
	{companies, "parent_company", companies, []int{14}},
	{"deals", "company", companies, []int{5, 341}},
	{"deals", "contact", contacts, []int{3}},
	{"tickets", "company", companies, []int{26, 339}},
	{"tickets", "contact", contacts, []int{16}},
	{"tickets", "deal", "deals", []int{28}},
	{"line_items", "deal", "deals", []int{20}},
	{"notes", "contact", contacts, []int{202}},
}

func (c *connector) addLinks(ctx context.Context, t *connectors.Table, o *objectType, types []objectType) error {
	for _, l := range standardLinks {
		if l.from == t.Wire {
			var defined []linkType
			for _, id := range l.types {
				defined = append(defined, linkType{Category: builtIn, ID: id})
			}
			addLink(t, l.name, findType(standardTypes, l.to), defined)
		}
	}
	for _, id := range o.linked {
		// An association of a type with itself has no side that is the parent.
		parent := findType(types, id)
		if parent == nil || parent.singular == "" || id == o.id {
			continue
		}
		labels, err := list[linkType](ctx, c, httpapi.Request{URL: c.linkPath(t, parent.wire()) + "/labels"})
		if err != nil && !unlisted(err) {
			return err
		}
		if i := slices.IndexFunc(labels.Results, func(l linkType) bool { return l.Label == "" }); i >= 0 {
			addLink(t, parent.singular, parent, labels.Results[i:i+1])
		}
	}
	return nil
}

// addLink keeps the short name as an alias, since a property may have it too:
// company is also the text of a contact's company name.
func addLink(t *connectors.Table, name string, parent *objectType, types []linkType) {
	inputs := make([]string, len(types))
	for i, typ := range types {
		inputs[i] = typ.input()
	}
	full := "associated_" + name
	for t.Column(full) != nil {
		full += "_link"
	}
	t.Columns = append(t.Columns, &connectors.Column{
		Name: full, Aliases: []string{name}, Label: "Associated " + strings.ReplaceAll(name, "_", " "),
		Type: connectors.Lookup, Wire: linkWire, Creatable: true, Updatable: true, Normalize: normalID,
		Targets: []connectors.Target{{Table: parent.name, Path: parent.wire(), Wire: "[" + strings.Join(inputs, ",") + "]"}},
	})
}

func (c *connector) linkPath(t *connectors.Table, parentType string) string {
	return c.path("associations", t.Wire) + "/" + httpapi.Escape(parentType)
}

// association joins a record to another, by one or more types.
type association struct {
	To    jsontext.Value `json:"toObjectId"`
	Types []linkType     `json:"associationTypes"`
}

// parents returns the ids that a link column stands for, the lowest first.
func parents(column *connectors.Column, all []association) (ids []string) {
	marks := func(t linkType) bool { return strings.HasPrefix(column.Targets[0].Wire[1:], t.input()) }
	for _, a := range all {
		if slices.ContainsFunc(a.Types, marks) {
			ids = append(ids, httpapi.Text(a.To))
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) })
	return slices.Compact(ids)
}

// readLinks returns, by record id, all associations to a link column's table.
func (c *connector) readLinks(ctx context.Context, t *connectors.Table, column *connectors.Column, ids []string) (map[string][]association, error) {
	type result struct {
		From   record        `json:"from"`
		To     []association `json:"to"`
		Paging paging        `json:"paging"`
	}
	var inputs []byte
	for _, id := range ids {
		inputs = appendID(httpapi.AppendComma(inputs), id)
	}
	// HubSpot allows a record 250,000 associations of a type, at 500 a page.
	const maxPages = 500
	found := make(map[string][]association, len(ids))
	for page := 0; inputs != nil; page++ {
		if page == maxPages {
			return nil, connectors.Faultf(connectors.Invalid, httpapi.CodeBadReply, "the list of associations does not end").On(column.Name)
		}
		l, err := list[result](ctx, c, httpapi.Request{
			URL: c.linkPath(t, column.Targets[0].Path) + "/batch/read", Body: inputsBody(inputs),
		})
		if err != nil {
			return nil, err
		}
		inputs = nil
		for _, r := range l.Results {
			id := r.From.id()
			found[id] = append(found[id], r.To...)
			if after := r.Paging.after(); after != "" {
				inputs = httpapi.AppendString(append(httpapi.AppendComma(inputs), `{"id":`...), id)
				inputs = append(httpapi.AppendString(httpapi.AppendName(inputs, "after"), after), '}')
			}
		}
	}
	return found, nil
}

func appendID(b []byte, id string) []byte {
	return append(httpapi.AppendString(append(b, `{"id":`...), id), '}')
}

func inputsBody(inputs []byte) []byte {
	return slices.Concat([]byte(`{"inputs":[`), inputs, []byte("]}"))
}
