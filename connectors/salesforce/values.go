package salesforce

import (
	"errors"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

var (
	errNotAnID = errors.New("a Salesforce id has 15 or 18 letters and digits")
	errIDCase  = errors.New("the last three characters of this id do not fit the rest; has its letter case been changed?")
)

// normalizeID returns an id's 18-character form, whose last three characters
// record which of the first 15 are capitals.
func normalizeID(id string) (string, error) {
	const suffixes = "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
	if len(id) != 15 && len(id) != 18 {
		return "", errNotAnID
	}
	var suffix [3]byte
	for i := range 15 {
		switch ch := id[i]; {
		case 'A' <= ch && ch <= 'Z':
			suffix[i/5] |= 1 << (i % 5)
		case (ch < 'a' || ch > 'z') && (ch < '0' || ch > '9'):
			return "", errNotAnID
		}
	}
	for i, bits := range suffix {
		suffix[i] = suffixes[bits]
	}
	switch id[15:] {
	case "":
		return id + string(suffix[:]), nil
	case string(suffix[:]):
		return id, nil
	}
	return "", errIDCase
}

// trim drops what Salesforce drops from the ends of text: spaces and control characters.
func trim(s string) string {
	if s != "" && s[0] > ' ' && s[len(s)-1] > ' ' {
		return s
	}
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' })
}

func normalizeText(s string) (string, error) { return trim(s), nil }

func normalizeEmail(s string) (string, error) { return strings.ToLower(trim(s)), nil }

// spell gives the text of a value, the same in JSON and in CSV.
func spell(c *connectors.Column, v connectors.Value) string {
	if c.Type != connectors.TimeOfDay {
		return string(v)
	}
	if !strings.Contains(string(v), ".") {
		v += ".000"
	}
	return string(v) + "Z"
}
