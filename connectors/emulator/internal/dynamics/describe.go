package dynamics

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// describe answers a query of the metadata, which is never paged.
func (s *service) describe(r *request) (core.Response, error) {
	if err := r.options.allow("$select", "$filter", "$expand"); err != nil {
		return core.Response{}, err
	}
	root := definition{links: map[string]link{"EntityDefinitions": {load: s.entities}, "sdkmessagefilters": {load: s.messageFilters}}}
	found, single := []definition{root}, true
	for _, step := range r.path {
		var next link
		if single && len(found) == 1 {
			next = found[0].links[step.name]
		}
		subtype, isCast := strings.CutPrefix(step.name, namespace+".")
		switch {
		case isCast && slices.Contains(casts, strings.TrimSuffix(subtype, "AttributeMetadata")):
			if found = cast(found, subtype); single && len(found) == 0 {
				return core.Response{}, unknownSegment(step.name)
			}
		case next.load != nil:
			found, single = next.load(), next.single
		default:
			return core.Response{}, unknownSegment(step.name)
		}
		if step.key == "" {
			continue
		}
		name, literal, named := strings.Cut(step.key, "=")
		if !named {
			name, literal = "MetadataId", step.key
		}
		value, _ := unquote(literal)
		i := slices.IndexFunc(found, func(d definition) bool { return d.base[name] == value })
		if i < 0 {
			return core.Response{}, refuse(http.StatusNotFound, "0x80060888", "%s With Id = %s does not exist.", step.name, step.key)
		}
		found, single = found[i:i+1], true
	}
	shown, err := show(found, r.options, r.options)
	if err != nil {
		return core.Response{}, err
	}
	*r.returned += len(shown)
	body := object{"value": shown}
	if single && len(shown) == 0 {
		return noContent(), nil
	} else if single {
		body = shown[0]
	}
	body["@odata.context"] = r.root + "$metadata#" + r.path[0].name
	return answer(http.StatusOK, body), nil
}

// cast keeps the definitions of one subtype, and reveals what that subtype adds.
func cast(all []definition, subtype string) (kept []definition) {
	for _, d := range all {
		if d.typeName == subtype {
			maps.Copy(d.base, d.own)
			d.links = d.ownLinks
			kept = append(kept, d)
		}
	}
	return kept
}

// show applies $filter, $select and $expand.
func show(all []definition, o, query options) ([]object, error) {
	all, err := filterDefinitions(all, o["$filter"], query)
	if err != nil {
		return nil, err
	}
	expansions, err := o.expansions()
	if err != nil {
		return nil, err
	}
	shown, selected := []object{}, splitOutside(o["$select"], ',')
	for _, d := range all {
		out := maps.Clone(d.base)
		for _, name := range selected {
			if _, ok := out[name]; !ok && d.links[name].load == nil {
				return nil, unknownProperty(name, d.typeName)
			}
		}
		maps.DeleteFunc(out, func(name string, _ any) bool {
			return selected != nil && !slices.Contains(selected, name) && name != "MetadataId" && name != d.typeName+"id"
		})
		if strings.HasSuffix(d.typeName, "AttributeMetadata") && d.typeName != "AttributeMetadata" {
			out["@odata.type"] = "#" + namespace + "." + d.typeName
		}
		for name, nested := range expansions {
			l := d.links[name]
			if l.load == nil {
				return nil, unknownProperty(name, d.typeName)
			}
			switch inner, err := show(l.load(), nested, query); {
			case err != nil:
				return nil, err
			case !l.single:
				out[name] = inner
			case len(inner) == 0:
				out[name] = nil
			default:
				out[name] = inner[0]
			}
		}
		shown = append(shown, out)
	}
	return shown, nil
}

// filterDefinitions tests each definition as a record of the properties that the filter names.
func filterDefinitions(all []definition, text string, query options) ([]definition, error) {
	filter, err := parseFilter(text, query)
	if filter == nil || err != nil || len(all) == 0 {
		return all, err
	}
	var names []string
	passes, err := filter.compile(func(c *condition) (*core.Column, error) {
		sample, ok := all[0].property(c.property)
		if !ok {
			return nil, unknownProperty(c.property, all[0].typeName)
		}
		if literal := c.literals[0]; strings.HasPrefix(literal, namespace) { // an enumeration's member
			c.literals[0] = literal[max(0, strings.Index(literal, "'")):]
		}
		names = append(names, c.property)
		column := &core.Column{Name: c.property, Type: core.Text}
		switch sample := sample.(type) {
		case bool:
			column.Type = core.Boolean
		case int:
			column.Type = core.Integer
		case string:
			if _, ok := parseGUID(sample); ok {
				column.Type = core.ID
			}
		}
		return column, nil
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(all), func(d definition) bool {
		r := core.Record{}
		for _, name := range names {
			if value, _ := d.property(name); value != nil {
				r[name] = fmt.Sprint(value)
			}
		}
		return passes(r) != yes
	}), nil
}

// property follows a path such as RequiredLevel/Value or sdkmessageid/name.
func (d definition) property(path string) (any, bool) {
	name, rest, nested := strings.Cut(path, "/")
	if l := d.links[name]; nested && l.single {
		if linked := l.load(); len(linked) == 1 {
			return linked[0].property(rest)
		}
	}
	value, ok := d.base[name]
	if inner, isObject := value.(object); nested && isObject {
		return definition{base: inner}.property(rest)
	}
	return value, ok && !nested
}
