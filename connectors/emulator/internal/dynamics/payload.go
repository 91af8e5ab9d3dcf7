package dynamics

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// member is one name and value of a JSON object, or one element of an array.
type member struct {
	name  string
	value jsontext.Value
}

// members splits a JSON object ('{') or array ('['), in order. It refuses a repeated name.
func members(text []byte, kind jsontext.Kind) ([]member, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != kind {
		return nil, badPayload("Invalid JSON. A value that starts with '%s' was expected.", kind)
	}
	var all []member
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		var m member
		if kind == '{' {
			token, err := decoder.ReadToken()
			if err != nil {
				return nil, badPayload("Invalid JSON. %v", err)
			}
			m.name = token.String()
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, badPayload("Invalid JSON. %v", err)
		}
		end := int(decoder.InputOffset())
		m.value = text[end-len(value) : end]
		all = append(all, m)
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, badPayload("Invalid JSON. %v", err)
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, badPayload("Invalid JSON. More than one value was found at the root of the JSON content.")
	}
	return all, nil
}

// parameters reads an action's body, which must have the given members and no others.
func parameters(text []byte, names ...string) (map[string]jsontext.Value, error) {
	all, err := members(text, '{')
	if err != nil {
		return nil, err
	}
	given := map[string]jsontext.Value{}
	for _, m := range all {
		if !strings.HasPrefix(m.name, "@odata.context") {
			given[m.name] = m.value
		}
	}
	for _, name := range names {
		if given[name] == nil || len(given) != len(names) {
			return nil, badPayload("The request payload must have exactly these parameters: %s.", strings.Join(names, ", "))
		}
	}
	return given, nil
}

// stringOf returns a JSON string's content, or any other value's text and false.
func stringOf(raw jsontext.Value) (string, bool) {
	if raw.Kind() != '"' {
		return string(raw), false
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1]), true
	}
	content, _ := jsontext.AppendUnquote(nil, raw) // members has checked it
	return string(content), true
}

// change is one record's payload.
type change struct {
	values    core.Record  // "" clears
	unlink    []navigation // sent as null
	odataType string
	odataID   string
}

func (w *writer) decode(text []byte) (change, error) {
	all, err := members(text, '{')
	if err != nil {
		return change{}, err
	}
	t, c := w.table, change{values: make(core.Record, len(all)+12)}
	for _, m := range all {
		name, annotation, _ := strings.Cut(m.name, "@")
		column := attribute(t, name)
		switch {
		case m.name == "@odata.type":
			c.odataType, _ = stringOf(m.value)
			if strings.TrimPrefix(c.odataType, "#") != namespace+"."+t.Name {
				return c, badPayload("The type '%s' is not compatible with the expected type '%s.%s'.", c.odataType, namespace, t.Name)
			}
		case m.name == "@odata.id":
			c.odataID, _ = stringOf(m.value)
		case annotation == "odata.bind":
			err = w.bind(&c, name, m.value)
		case annotation != "":
		case column != nil && column.Extra[attributeKind] == "File":
			err = badArgument("The file column '%s' is set by an upload, not in a record's payload.", name)
		case column != nil && column.Type != core.Lookup:
			c.values[name], err = w.decodeValue(t, column, m.value)
		default:
			err = w.unbind(&c, name, m.value)
		}
		if err != nil {
			return c, err
		}
	}
	return c, nil
}

func (w *writer) bind(c *change, name string, value jsontext.Value) error {
	nav, ok := w.navigation(w.table, name)
	if !ok {
		return badPayload("An undeclared property '%s' which only has property annotations in the payload but no property value was found in the payload.", name)
	}
	if value.Kind() == 'n' {
		return nil // Documented to clear the lookup, and seen to be ignored.
	}
	reference, _ := stringOf(value)
	parent, err := w.parseReference(reference)
	if err != nil {
		return err
	}
	if !nav.reaches(parent.table.Name) {
		return badPayload("The navigation property '%s' cannot refer to a record of '%s'.", name, parent.table.Name)
	}
	found, err := parent.get(w.tx)
	c.values[nav.column.Name] = found[parent.table.IDColumn]
	return err
}

func (w *writer) unbind(c *change, name string, value jsontext.Value) error {
	nav, ok := w.navigation(w.table, name)
	switch {
	case ok && value.Kind() == 'n':
		c.unlink = append(c.unlink, nav)
		return nil
	case ok && value.Kind() == '{', name == w.table.Name+"_activity_parties":
		return notEmulated("deep insert")
	case ok:
		return badPayload("A 'PrimitiveValue' node with non-null value was found when trying to read the value of the navigation property '%s'.", name)
	case property(w.table, name) != nil:
		return badQuery("CRM does not support direct update of Entity Reference properties, Use Navigation properties instead.")
	}
	return badPayload("Invalid property '%s' was found in entity '%s.%s'.", name, namespace, w.table.Name)
}
