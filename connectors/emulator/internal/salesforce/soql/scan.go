package soql

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	malformed      = "MALFORMED_QUERY"
	maxStringChars = 4000
)

type token struct {
	text string
	at   int
}

// tokenPattern matches a string, a name or path, an unquoted constant, or an operator.
var tokenPattern = regexp.MustCompile(`^(?:'(?:[^'\\\n\r]|\\.)*'|[A-Za-z][\w.]*|[-+]?\d[-+:.\w]*|<=|>=|<>|!=|[=<>(),])`)

// scan cuts a query into tokens, and ends them with an empty one.
func scan(query string) ([]token, *Error) {
	var tokens []token
	for rest := query; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		at := len(query) - len(rest)
		if rest == "" {
			return append(tokens, token{at: at}), nil
		}
		text := tokenPattern.FindString(rest)
		if text == "" {
			r, _ := utf8.DecodeRuneInString(rest)
			return nil, Errorf(malformed, at, "unexpected token: '%c'", r)
		}
		tokens = append(tokens, token{text, at})
		rest = rest[len(text):]
	}
}

var unquoted = map[Kind]*regexp.Regexp{
	Null:     regexp.MustCompile(`^(?i:null)$`),
	Boolean:  regexp.MustCompile(`^(?i:true|false)$`),
	Number:   regexp.MustCompile(`^[-+]?\d+(\.\d+)?$`),
	Date:     regexp.MustCompile(`^\d{4}-\d\d-\d\d$`),
	DateTime: regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,3})?(Z|[-+]\d\d:?\d\d)$`),
	Time:     regexp.MustCompile(`^\d\d:\d\d:\d\d\.\d{3}Z$`),
}

func (t token) literal(pattern bool) (Literal, *Error) {
	if strings.HasPrefix(t.text, "'") {
		text, err := t.unescape(pattern)
		return Literal{String, text}, err
	}
	for kind, spelling := range unquoted {
		if spelling.MatchString(t.text) {
			return Literal{kind, t.text}, nil
		}
	}
	return Literal{}, t.unexpected()
}

func (t token) unexpected() *Error {
	if t.text == "" {
		return Errorf(malformed, t.at, "unexpected token: '<EOF>'")
	}
	return Errorf(malformed, t.at, "unexpected token: '%s'", t.text)
}

var escapes = map[rune]rune{'\'': '\'', '"': '"', '\\': '\\', 'n': '\n', 'r': '\r', 't': '\t', 'b': '\b', 'f': '\f'}

func (t token) unescape(pattern bool) (string, *Error) {
	// UTF-16, so that two \u escapes can make one character.
	var units []uint16
	body := []rune(t.text[1 : len(t.text)-1])
	for i := 0; i < len(body); i++ {
		if body[i] != '\\' {
			units = utf16.AppendRune(units, body[i])
			continue
		}
		i++
		switch c := body[i]; {
		case pattern && strings.ContainsRune(`\%_`, c):
			units = append(units, '\\', uint16(c))
		case escapes[c] != 0:
			units = append(units, uint16(escapes[c]))
		case c == 'u' && i+4 < len(body):
			unit, err := strconv.ParseUint(string(body[i+1:i+5]), 16, 16)
			if err != nil {
				return "", Errorf(malformed, t.at, "Invalid string literal %s. Illegal unicode sequence.", t.text)
			}
			units, i = append(units, uint16(unit)), i+4
		default:
			return "", Errorf(malformed, t.at, `Invalid string literal %s. Illegal character sequence '\%c' in string literal.`, t.text, c)
		}
	}
	if len(units) > maxStringChars {
		return "", Errorf(malformed, t.at, "String literals can not be longer than %d characters.", maxStringChars)
	}
	return string(utf16.Decode(units)), nil
}
