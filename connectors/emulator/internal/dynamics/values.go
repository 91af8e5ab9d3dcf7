package dynamics

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

func isText(t core.Type) bool {
	return t == core.Text || t == core.LongText || t == core.Email || t == core.Phone || t == core.URL
}

func isWhole(t core.Type) bool { return t == core.Integer || t == core.BigInt || t == core.Picklist }

func isNumber(t core.Type) bool {
	return isWhole(t) || t == core.Decimal || t == core.Float || t == core.Money
}

func utf16Length(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

func parseGUID(s string) (string, bool) {
	if len(s) != 36 || uuid.Validate(s) != nil {
		return "", false
	}
	return strings.ToLower(s), true
}

// parseText turns an unquoted value into the store's spelling.
func parseText(t core.Type, s string) (string, bool) {
	switch {
	case t == core.ID || t == core.Lookup:
		return parseGUID(s)
	case t == core.Boolean:
		return s, s == "true" || s == "false"
	case isWhole(t):
		n, err := strconv.ParseInt(s, 10, 64)
		return strconv.FormatInt(n, 10), err == nil
	case t == core.Float:
		f, err := strconv.ParseFloat(s, 64)
		return strconv.FormatFloat(f, 'f', -1, 64), err == nil && f-f == 0 // neither NaN nor infinite
	case isNumber(t):
		if strings.ContainsAny(s, "eE") {
			return "", false
		}
		d, err := decimal.NewFromString(s)
		return d.String(), err == nil
	case t == core.Date:
		_, err := time.Parse(time.DateOnly, s)
		return s, err == nil
	case t == core.DateTime:
		moment, ok := parseMoment(s)
		return moment.UTC().Format(time.RFC3339), ok
	}
	return s, true
}

func parseMoment(s string) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly} {
		if moment, err := time.Parse(layout, s); err == nil {
			return moment, true
		}
	}
	return time.Time{}, false
}

// parseLiteral reads a value in a key or a filter, where text is quoted and nothing else is.
func parseLiteral(t core.Type, literal string) (string, error) {
	value, quoted := unquote(literal)
	if quoted == (isText(t) || t == core.MultiPicklist) {
		if value, ok := parseText(t, value); ok {
			return value, nil
		}
	}
	return "", badQuery("A binary operator with incompatible types was detected. The literal %s does not fit the type '%s'.", literal, edmType(t))
}

func unquote(literal string) (string, bool) {
	if len(literal) < 2 || literal[0] != '\'' || literal[len(literal)-1] != '\'' {
		return literal, false
	}
	inner := literal[1 : len(literal)-1]
	if strings.Contains(strings.ReplaceAll(inner, "''", ""), "'") {
		return literal, false
	}
	return strings.ReplaceAll(inner, "''", "'"), true
}

func edmType(t core.Type) string {
	switch t {
	case core.ID, core.Lookup:
		return "Edm.Guid"
	case core.Integer, core.Picklist:
		return "Edm.Int32"
	case core.BigInt:
		return "Edm.Int64"
	case core.Decimal, core.Money:
		return "Edm.Decimal"
	case core.Float:
		return "Edm.Double"
	case core.Boolean:
		return "Edm.Boolean"
	case core.Date:
		return "Edm.Date"
	case core.DateTime:
		return "Edm.DateTimeOffset"
	}
	return "Edm.String"
}

// decodeValue checks a property of a payload, and returns what is stored: "" for NULL.
func (w *writer) decodeValue(t *core.Table, c *core.Column, raw jsontext.Value) (string, error) {
	if raw.Kind() == 'n' {
		return "", nil
	}
	sent, quoted := stringOf(raw)
	fits := quoted != (isNumber(c.Type) || c.Type == core.Boolean) && (quoted || raw.Kind() != '{' && raw.Kind() != '[')
	if quoted && w.quotedNumbers && (c.Type == core.Decimal || c.Type == core.Money || c.Type == core.BigInt) {
		fits = true
	}
	value, ok := parseText(c.Type, sent)
	if !fits || !ok {
		return "", badPayload("Cannot convert the literal '%s' of property '%s' to the expected type '%s'.", sent, c.Name, edmType(c.Type))
	}
	switch {
	case c.Extra[attributeKind] == "Image":
		if _, err := base64.StdEncoding.DecodeString(value); err != nil {
			return "", badPayload("Cannot convert the value of property '%s' to the expected type 'Edm.Binary'.", c.Name)
		}
	case isText(c.Type):
		return value, checkLength(t, c, value)
	case c.Type == core.Picklist || c.Type == core.MultiPicklist:
		return decodeChoices(t, c, value)
	case isNumber(c.Type):
		return decodeNumber(t, c, value)
	case c.Type == core.Date || c.Type == core.DateTime:
		if c.Extra[behavior] == "TimeZoneIndependent" {
			moment, _ := parseMoment(sent)
			value = moment.Format("2006-01-02T15:04:05") + "Z"
		}
		if value < "1753" {
			return "", refuse(http.StatusBadRequest, "0x80040239", "DateTime is less than minimum value supported by CrmDateTime. Actual value: %s, Minimum value supported: 01/01/1753 00:00:00", sent)
		}
	}
	return value, nil
}

func checkLength(t *core.Table, c *core.Column, value string) error {
	if len(value) <= c.Length || utf16Length(value) <= c.Length {
		return nil
	}
	return refuse(http.StatusBadRequest, "0x80044331",
		"A validation error occurred.  The length of the '%s' attribute of the '%s' entity exceeded the maximum allowed length of '%d'.", c.Name, t.Name, c.Length)
}

func decodeNumber(t *core.Table, c *core.Column, value string) (string, error) {
	n := decimal.RequireFromString(value).Round(int32(c.Scale))
	if n.GreaterThanOrEqual(decimal.RequireFromString(c.Min)) && n.LessThanOrEqual(decimal.RequireFromString(c.Max)) {
		return n.String(), nil
	}
	code := "0x80044330"
	if isWhole(c.Type) {
		code = "0x8004432f"
	}
	return "", refuse(http.StatusBadRequest, code, "A validation error occurred. The value %s of '%s' on record of type '%s' is outside the valid range(%s to %s).", value, c.Name, t.Name, c.Min, c.Max)
}

// decodeChoices returns the values once each, in rising order, whatever order they came in.
func decodeChoices(t *core.Table, c *core.Column, list string) (string, error) {
	if list == "" {
		return "", nil
	}
	values := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
	for _, value := range values {
		if choice(c, value) == nil {
			return "", refuse(http.StatusBadRequest, "0x8004431a", "A validation error occurred. The value %s of '%s' on record of type '%s' is outside the valid range.", value, c.Name, t.Name)
		}
	}
	slices.SortFunc(values, func(a, b string) int { return compare(core.Integer, a, b) })
	return strings.Join(slices.Compact(values), ","), nil
}

// compare orders two stored values as the service does.
func compare(t core.Type, a, b string) int {
	if isNumber(t) {
		x, _ := decimal.NewFromString(a)
		y, _ := decimal.NewFromString(b)
		return x.Cmp(y)
	}
	return strings.Compare(strings.ToLower(a), strings.ToLower(b))
}
