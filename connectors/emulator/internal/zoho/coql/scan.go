package coql

import (
	"regexp"
	"strings"
)

type tokenKind int

const (
	end tokenKind = iota
	word
	number
	quoted
	symbol
)

type token struct {
	kind tokenKind
	text string // for a quoted token, the text inside the quotes
	at   int    // byte offset in the query
}

// How the service treats a backslash in a literal is not documented, so none is accepted:
// a client that relies on either treatment finds out here.
var tokenPattern = regexp.MustCompile(
	`^(?:([A-Za-z_$][\w.$]*)|(-?\d+(?:\.\d+)?)|('(?:[^'\\]|'')*')|(<=|>=|!=|[=<>(),]))`)

func scan(query string) ([]token, *Error) {
	var tokens []token
	for rest := query; ; {
		rest = strings.TrimLeft(rest, " \t\r\n")
		at := len(query) - len(rest)
		if rest == "" {
			return append(tokens, token{kind: end, at: at}), nil
		}
		groups := tokenPattern.FindStringSubmatch(rest)
		if groups == nil {
			return nil, syntaxError(query, token{text: strings.Fields(rest + " ?")[0], at: at})
		}
		next := token{text: groups[0], at: at}
		for kind := word; kind <= symbol; kind++ {
			if groups[kind] != "" {
				next.kind = kind
			}
		}
		if next.kind == quoted {
			next.text = strings.ReplaceAll(next.text[1:len(next.text)-1], "''", "'")
		}
		tokens = append(tokens, next)
		rest = rest[len(groups[0]):]
	}
}

func syntaxError(query string, near token) *Error {
	before := query[:near.at]
	return &Error{Code: "SYNTAX_ERROR", Message: "error occurred while parsing the query", Details: map[string]any{
		"line":   strings.Count(before, "\n") + 1,
		"column": near.at - strings.LastIndex(before, "\n"),
		"near":   near.text,
	}}
}
