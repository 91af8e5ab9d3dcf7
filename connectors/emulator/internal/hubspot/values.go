package hubspot

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

var (
	numberPattern = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)$`)
	emailPattern  = regexp.MustCompile(`^[^\s@,;<>()"]+@([\pL\d]([\pL\d-]*[\pL\d])?\.)+\pL{2,}$`)
)

// badValue is one entry of the list that the service embeds in a validation message.
type badValue struct {
	IsValid bool   `json:"isValid"`
	Message string `json:"message"`
	Code    string `json:"error"`
	Name    string `json:"name"`
}

func refuseValue(name, code, format string, args ...any) *badValue {
	return &badValue{Name: name, Code: code, Message: fmt.Sprintf(format, args...)}
}

// normalise checks a value sent for a property and returns it as the service stores it.
// current is the stored value, to which a checkbox value may append.
func normalise(t *core.Table, name, value, current string) (string, *badValue) {
	p := property(t, name)
	switch {
	case p == nil:
		return "", refuseValue(name, "PROPERTY_DOESNT_EXIST", "Property %q does not exist", name)
	case p.ReadOnly:
		return "", refuseValue(name, "READ_ONLY_VALUE", "%q is a read only property; its value cannot be set.", name)
	case value == "":
		return "", nil
	case isText(p) && utf8.RuneCountInString(value) > p.Length:
		return "", refuseValue(name, "INVALID_LENGTH", "Value exceeds the maximum length of %d characters", p.Length)
	case isContactEmail(t, name):
		return normaliseEmail(value)
	case isNumber(p):
		if !numberPattern.MatchString(value) {
			return "", refuseValue(name, "INVALID_INTEGER", "%s was not a valid number", value)
		}
		return decimal.RequireFromString(value).String(), nil
	case isTime(p):
		return normaliseTime(p, value)
	case p.Type == core.Boolean:
		return value, checkOption(name, value, []string{"true", "false"})
	case p.Type == core.Picklist:
		return value, checkOption(name, value, optionValues(p.Choices))
	case p.Type == core.MultiPicklist:
		return normaliseCheckboxes(p, value, current)
	}
	return value, nil
}

func normaliseEmail(value string) (string, *badValue) {
	if !emailPattern.MatchString(value) {
		return "", refuseValue(propEmail, "INVALID_EMAIL", "Email address %s is invalid", value)
	}
	return strings.ToLower(value), nil
}

func optionValues(options []core.Choice) []string {
	values := make([]string, len(options))
	for i, o := range options {
		values[i] = o.Value
	}
	return values
}

func checkOption(name, value string, allowed []string) *badValue {
	if slices.Contains(allowed, value) {
		return nil
	}
	return refuseValue(name, "INVALID_OPTION", "%s was not one of the allowed options: [%s]", value, strings.Join(allowed, ", "))
}

// normaliseCheckboxes returns the ticked values in the order of the options. A leading
// semicolon adds to the current ones.
func normaliseCheckboxes(p *core.Column, value, current string) (string, *badValue) {
	if strings.HasPrefix(value, ";") {
		value = current + value
	}
	allowed, ticked := optionValues(p.Choices), splitList(value)
	for _, v := range ticked {
		if bad := checkOption(p.Name, v, allowed); bad != nil {
			return "", bad
		}
	}
	return strings.Join(slices.DeleteFunc(allowed, func(v string) bool { return !slices.Contains(ticked, v) }), ";"), nil
}

func splitList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ';' })
}

func normaliseTime(p *core.Column, value string) (string, *badValue) {
	at, ok := parseTime(value)
	switch {
	case !ok:
		return "", refuseValue(p.Name, "INVALID_LONG", "%s was not a valid long.", value)
	case p.Type == core.DateTime:
		return at.Format(time.RFC3339Nano), nil
	case !isMidnight(at):
		return "", refuseValue(p.Name, "INVALID_DATE", "%d is at %d:%d:%d.%d UTC, not midnight!",
			at.UnixMilli(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond()/1e6)
	}
	return at.Format(time.DateOnly), nil
}

func isMidnight(at time.Time) bool { return at.Equal(at.Truncate(24 * time.Hour)) }

// parseTime reads epoch milliseconds, a date, or a date and time with a zone.
func parseTime(value string) (time.Time, bool) {
	if ms, err := strconv.ParseInt(value, 10, 64); err == nil {
		at := time.UnixMilli(ms).UTC()
		return at, at.Year() >= 0 && at.Year() <= 9999
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, value); err == nil {
			return at.UTC().Truncate(time.Millisecond), true
		}
	}
	return time.Time{}, false
}

// formatTime leaves out a fraction of zero, as the service does.
func formatTime(at time.Time) string {
	return strings.Replace(at.UTC().Format("2006-01-02T15:04:05.000Z"), ".000Z", "Z", 1)
}
