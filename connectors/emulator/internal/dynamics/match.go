package dynamics

import (
	"regexp"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// truth has SQL's three values, in an order that makes "and" the least and "or" the greatest.
type truth int

const (
	no truth = iota
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

type test func(core.Record) truth

// columnFinder returns the column that a condition names.
type columnFinder func(*condition) (*core.Column, error)

func (c *condition) compile(find columnFinder) (test, error) {
	if c == nil {
		return func(core.Record) truth { return yes }, nil
	}
	if c.operands == nil {
		return c.compileLeaf(find)
	}
	tests := make([]test, len(c.operands))
	for i, operand := range c.operands {
		var err error
		if tests[i], err = operand.compile(find); err != nil {
			return nil, err
		}
	}
	return func(r core.Record) truth {
		result := tests[0](r)
		if c.operator == "not" {
			return yes - result
		}
		for _, t := range tests[1:] {
			if c.operator == "and" && result != no {
				result = min(result, t(r))
			} else if c.operator == "or" && result != yes {
				result = max(result, t(r))
			}
		}
		return result
	}, nil
}

func (c *condition) isList() bool { return c.operator == "In" || c.operator == "NotIn" }

func (c *condition) testsNull() bool { return !c.isList() && c.literals[0] == "null" }

// values returns the literals in the store's spelling.
func (c *condition) values(column *core.Column) ([]string, error) {
	if !c.isList() {
		value, err := parseLiteral(column.Type, c.literals[0])
		return []string{value}, err
	}
	values := make([]string, len(c.literals))
	for i, literal := range c.literals {
		var ok bool
		if values[i], ok = parseText(column.Type, literal); !ok {
			return nil, badQuery("The value '%s' does not fit the type '%s' of '%s'.", literal, edmType(column.Type), column.Name)
		}
	}
	return values, nil
}

func (c *condition) compileLeaf(find columnFinder) (test, error) {
	column, err := find(c)
	if err != nil {
		return nil, err
	}
	if c.testsNull() && (c.operator == "eq" || c.operator == "ne") {
		return func(r core.Record) truth { return truthOf((r[column.Name] == "") == (c.operator == "eq")) }, nil
	}
	values, err := c.values(column)
	if err != nil {
		return nil, err
	}
	var holds func(string) bool
	switch {
	case c.isList():
		set := map[string]bool{}
		for _, value := range values {
			set[strings.ToLower(value)] = true
		}
		holds = func(value string) bool { return set[strings.ToLower(value)] == (c.operator == "In") }
	case slices.Contains(comparisons, c.operator):
		signs := map[string][]int{"eq": {0}, "ne": {-1, 1}, "gt": {1}, "ge": {0, 1}, "lt": {-1}, "le": {-1, 0}}[c.operator]
		holds = func(value string) bool { return slices.Contains(signs, compare(column.Type, value, values[0])) }
	case isText(column.Type):
		holds = like(c.operator, values[0])
	default:
		return nil, badQuery("The function '%s' takes text, and '%s' is not.", c.operator, c.property)
	}
	return func(r core.Record) truth {
		if value, ok := r[column.Name]; ok {
			return truthOf(holds(value))
		}
		return unknown
	}, nil
}

var likeToken = regexp.MustCompile(`(?s)\[\^?[^\]]+\]|.`)

// like matches as SQL Server's LIKE does, to which the service passes the text unescaped.
func like(function, text string) func(string) bool {
	pattern := likeToken.ReplaceAllStringFunc(text, func(token string) string {
		switch {
		case token == "%":
			return ".*"
		case token == "_":
			return "."
		case token == "[": // unclosed, it matches nothing
			return `[^\x00-\x{10FFFF}]`
		case token[0] == '[':
			return "[" + strings.NewReplacer(`\`, `\\`, `[`, `\[`).Replace(token[1:])
		}
		return regexp.QuoteMeta(token)
	})
	switch function {
	case "startswith":
		pattern = "^" + pattern
	case "endswith":
		pattern += "$"
	}
	compiled, err := regexp.Compile("(?is)" + pattern)
	return func(value string) bool { return err == nil && compiled.MatchString(value) }
}

// probe is a value to look up in a column's index.
type probe struct{ column, value string }

// probes returns lookups that find every record that the condition holds for, or nil if it takes a scan.
func (c *condition) probes(find columnFinder) (all []probe) {
	switch {
	case c == nil:
	case c.operator == "and":
		for _, operand := range c.operands {
			if next := operand.probes(find); next != nil && (all == nil || len(next) < len(all)) {
				all = next
			}
		}
	case c.operator == "or":
		for _, operand := range c.operands {
			next := operand.probes(find)
			if next == nil {
				return nil
			}
			all = append(all, next...)
		}
	case c.operator == "In" || c.operator == "eq" && !c.testsNull():
		column, _ := find(c) // compile has checked both
		values, _ := c.values(column)
		for _, value := range values {
			if column.Type != core.Picklist && column.Type != core.Boolean { // too coarse to be worth an index
				all = append(all, probe{column.Name, value})
			}
		}
	}
	return all
}
