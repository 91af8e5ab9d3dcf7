package dynamics

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	formattedValue    = "OData.Community.Display.V1.FormattedValue"
	lookupLogicalName = namespace + ".lookuplogicalname"
)

// view is what $select, $expand and odata.include-annotations ask of each record.
type view struct {
	*reader
	columns               []*core.Column
	expanded              []expansion
	formatted, targetName bool
}

type expansion struct {
	navigation
	*view
}

func etag(r core.Record) string { return `W/"` + r["versionnumber"] + `"` }

func (r *reader) view(t *core.Table, o options) (*view, error) {
	v := &view{reader: r, formatted: r.wantsAnnotation(formattedValue), targetName: r.wantsAnnotation(lookupLogicalName)}
	names := append(splitOutside(o["$select"], ','), t.IDColumn)
	for i := 0; o["$select"] == "" && i < len(t.Columns); i++ {
		if name := propertyName(&t.Columns[i]); property(t, name) != nil {
			names = append(names, name)
		}
	}
	for _, name := range names {
		c := property(t, name)
		if _, navigates := r.navigation(t, name); c == nil && navigates {
			continue // selecting a navigation property is no error, and returns nothing
		}
		if c == nil {
			return nil, unknownProperty(name, t.Name)
		}
		v.columns = append(v.columns, c)
	}
	expansions, err := o.expansions()
	if err != nil {
		return nil, err
	}
	for name, nested := range expansions {
		nav, ok := r.navigation(t, name)
		if !ok {
			return nil, unknownProperty(name, t.Name)
		}
		if nav.target == "owner" {
			return nil, notEmulated("$expand of an owner")
		}
		inner, err := r.view(r.org.Store.Table(nav.target), nested)
		if err != nil {
			return nil, err
		}
		v.expanded = append(v.expanded, expansion{nav, inner})
	}
	return v, nil
}

func (r *request) wantsAnnotation(name string) bool {
	patterns, _ := r.preference("odata.include-annotations")
	return slices.ContainsFunc(splitOutside(patterns, ','), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (v *view) render(r core.Record) object {
	out := make(object, len(v.columns)+1)
	out["@odata.etag"] = etag(r)
	for _, c := range v.columns {
		name := propertyName(c)
		value, ok := r[c.Name]
		if !ok {
			out[name] = nil
			continue
		}
		out[name] = encodeValue(c, value)
		if !v.formatted && !v.targetName {
			continue
		}
		label := format(c, value)
		if c.Type == core.Lookup {
			if t, parent := v.parent(v.tx, c, value); parent != nil {
				label = parent[t.Extra[primaryName]]
				if v.targetName {
					out[name+"@"+lookupLogicalName] = t.Name
				}
			}
		}
		if v.formatted && label != "" {
			out[name+"@"+formattedValue] = label
		}
	}
	for _, e := range v.expanded {
		out[e.name] = nil
		if parent := v.tx.Get(v.org.Store.Table(e.target), r[e.column.Name]); parent != nil {
			out[e.name] = e.render(parent)
		}
	}
	return out
}

// encodeValue pads decimals as SQL Server does: money to four places, others to ten.
// A seeded value that does not fit its column goes out as text.
func encodeValue(c *core.Column, value string) any {
	if c.Type == core.Boolean {
		return value == "true"
	}
	if !isNumber(c.Type) {
		return value
	}
	switch n, err := decimal.NewFromString(value); {
	case err != nil:
		return value
	case c.Type == core.Money:
		return json.Number(n.StringFixed(4))
	case c.Type == core.Decimal:
		return json.Number(n.StringFixed(10))
	default:
		return json.Number(n.String())
	}
}

// format returns a value as a user in the United States sees it, or "" if it has no such form.
func format(c *core.Column, value string) string {
	switch {
	case c.Type == core.Picklist || c.Type == core.MultiPicklist:
		var labels []string
		for one := range strings.SplitSeq(value, ",") {
			if option := choice(c, one); option != nil {
				labels = append(labels, option.Label)
			}
		}
		return strings.Join(labels, "; ")
	case c.Type == core.Boolean:
		return map[string]string{"true": "Yes", "false": "No"}[value]
	case c.Type == core.Date:
		moment, _ := parseMoment(value)
		return moment.Format("1/2/2006")
	case c.Type == core.DateTime:
		moment, _ := time.Parse(time.RFC3339, value)
		return moment.Format("1/2/2006 3:04 PM")
	case isNumber(c.Type):
		n, _ := decimal.NewFromString(value)
		if c.Type == core.Money {
			return "$" + grouped(n.StringFixed(int32(c.Scale)))
		}
		return grouped(n.StringFixed(int32(c.Scale)))
	}
	return ""
}

// grouped puts commas between the thousands of a number.
func grouped(number string) string {
	whole, _, _ := strings.Cut(number, ".")
	for i := len(whole) - 3; i > strings.Count(whole, "-"); i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}
