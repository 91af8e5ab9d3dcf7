package zoho

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// timeLayout has whole seconds and a numeric offset. A fraction is refused.
const timeLayout = "2006-01-02T15:04:05-07:00"

var (
	numberPattern = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?$`)
	textPatterns  = map[core.Type]*regexp.Regexp{
		core.Email:   regexp.MustCompile(`^[\pL\d_][\pL\d!#$%&'*+\-/=?^_{|}~.]*@([\pL\d]([\pL\d-]*[\pL\d])?\.)+\pL{2,}$`),
		core.Phone:   regexp.MustCompile(`^\+?[\dA-Za-z ().;,-]+$`),
		core.URL:     regexp.MustCompile(`^((https?|ftp)://)?([\pL\d-]+\.)+[\pL\d-]{2,}(:\d+)?([/?#]\S*)?$`),
		core.Boolean: regexp.MustCompile(`^(true|false)$`),
	}
	// jsonKinds lists the first bytes that each json_type takes, as jsontext names them.
	jsonKinds = map[string]string{"string": `"`, "integer": "0", "double": "0", "boolean": "tf", "jsonarray": "[", "jsonobject": "{"}
)

func formatTime(at time.Time) string { return at.In(userZone).Format(timeLayout) }

// userTime returns a stored time as the API user sees it.
func userTime(stored string) string {
	if at, err := time.Parse(time.RFC3339, stored); err == nil {
		return formatTime(at)
	}
	return stored
}

func wrongType(f *core.Column) *outcome {
	expected := dataType(f)
	if f.Type == core.MultiPicklist || f.Type == core.Lookup {
		expected = wireTypes[f.Type].json
	}
	return invalidData(f.Name).with("expected_data_type", expected)
}

// fromJSON checks a value that is neither null nor a lookup, and returns it as it is stored.
func fromJSON(f *core.Column, value jsontext.Value) (string, *outcome) {
	if !strings.ContainsRune(jsonKinds[wireTypes[f.Type].json], rune(value.Kind())) {
		return "", wrongType(f)
	}
	text := string(value)
	if f.Type == core.MultiPicklist {
		var items []string
		if jsonv2.Unmarshal(value, &items) != nil {
			return "", wrongType(f)
		}
		return fromList(f, items)
	}
	if value.Kind() == '"' && jsonv2.Unmarshal(value, &text) != nil {
		return "", wrongType(f)
	}
	return fromText(f, text)
}

// fromText is fromJSON for a value that has lost its JSON type, or never had one.
func fromText(f *core.Column, text string) (string, *outcome) {
	switch pattern := textPatterns[f.Type]; {
	case isNumber(f):
		return fromNumber(f, text)
	case f.Type == core.Date:
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return "", wrongType(f)
		}
	case f.Type == core.DateTime:
		// Zoho's own Node SDK ends every time with Z, so the service must take that.
		text = strings.Replace(text, "Z", "+00:00", 1)
		at, err := time.Parse(timeLayout, text)
		if err != nil || len(text) != len(timeLayout) {
			return "", wrongType(f)
		}
		return at.UTC().Format(time.RFC3339), nil
	case utf8.RuneCountInString(text) > f.Length:
		return "", invalidData(f.Name).with("maximum_length", f.Length)
	case pattern != nil && !pattern.MatchString(text):
		return "", wrongType(f)
	}
	return actualValue(f, text), nil
}

func fromNumber(f *core.Column, text string) (string, *outcome) {
	whole := f.Type == core.Integer || f.Type == core.BigInt
	if !numberPattern.MatchString(text) || whole && strings.Contains(text, ".") {
		return "", wrongType(f)
	}
	plain := decimal.RequireFromString(text).String()
	switch digits, decimals, _ := strings.Cut(strings.TrimPrefix(plain, "-"), "."); {
	case len(digits) > f.Length:
		return "", invalidData(f.Name).with("maximum_length", f.Length)
	case len(decimals) > f.Scale:
		return "", invalidData(f.Name).with("maximum_decimal_place", f.Scale)
	}
	return plain, nil
}

func fromList(f *core.Column, items []string) (string, *outcome) {
	var values []string
	for _, item := range items {
		value, bad := fromText(f, item)
		if bad != nil || value == "" || strings.Contains(value, ";") {
			return "", cmp.Or(bad, invalidData(f.Name))
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return strings.Join(values, ";"), nil
}

func splitList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ';' })
}

// actualValue and displayValue translate a picklist's two spellings. A value outside the list passes.
func actualValue(f *core.Column, value string) string {
	if i := slices.IndexFunc(f.Choices, func(c core.Choice) bool { return c.Label == value }); i >= 0 {
		return f.Choices[i].Value
	}
	return value
}

func displayValue(f *core.Column, value string) string {
	if i := slices.IndexFunc(f.Choices, func(c core.Choice) bool { return c.Value == value }); i >= 0 {
		return cmp.Or(f.Choices[i].Label, value)
	}
	return value
}

// toJSON returns a stored value as a read gives it. spell chooses how picklist values are spelt.
func (c *call) toJSON(f *core.Column, value string, spell func(*core.Column, string) string) any {
	switch {
	case f.Type == core.Boolean:
		return value == "true"
	case f.Type == core.MultiPicklist:
		items := splitList(value)
		for i := range items {
			items[i] = spell(f, items[i])
		}
		return items
	case value == "":
		return nil
	case f.Type == core.Lookup:
		return c.reference(f, value)
	case f.Type == core.DateTime:
		return userTime(value)
	case isNumber(f) && f.Type != core.BigInt && json.Valid([]byte(value)):
		return json.RawMessage(value)
	}
	return spell(f, value)
}

// reference returns what a lookup shows of its parent, which is nothing once that is deleted.
func (c *call) reference(f *core.Column, id string) any {
	t := c.target(f)
	parent := c.byKey(t, fieldID, id)
	if parent == nil {
		return nil
	}
	shown := object{"name": parent[t.Extra[extraDisplay]], fieldID: id}
	if isUser(f) {
		shown["email"] = parent["email"]
	}
	return shown
}
