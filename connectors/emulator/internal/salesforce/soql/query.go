// Package soql parses the part of Salesforce's query language that the emulator
// answers. It knows no schema: names are checked by whoever runs the query.
package soql

import (
	"fmt"
	"strings"
)

// Query is a parsed SELECT.
type Query struct {
	Fields []Name
	// Count marks SELECT COUNT(), and All marks SELECT FIELDS(ALL).
	Count, All bool
	Object     Name
	// Where is nil when the query has no filter.
	Where   Condition
	OrderBy []Ordering
	// Limit and Offset are -1 when absent.
	Limit, Offset int
}

// Name is an object's name or a field's dotted path, with its byte offset in the query.
type Name struct {
	Text string
	At   int
}

// Ordering is one term of ORDER BY.
type Ordering struct {
	Field                 Name
	Descending, NullsLast bool
}

// Condition is a [Comparison], a [Junction] or a [Not].
type Condition interface{ condition() }

// Comparison tests one field. Operator is one of = != < <= > >= LIKE, with one
// value, or IN, NOT IN, INCLUDES or EXCLUDES, with a list.
type Comparison struct {
	Field    Name
	Operator string
	Values   []Literal
}

// Junction joins conditions with AND or OR.
type Junction struct {
	Operator string
	Terms    []Condition
}

// Not negates a condition.
type Not struct{ Term Condition }

func (Comparison) condition() {}
func (Junction) condition()   {}
func (Not) condition()        {}

// Kind is the type of a literal, which its spelling alone decides.
type Kind int

// The kinds of literal.
const (
	Null Kind = iota
	String
	Number
	Boolean
	Date
	DateTime
	Time
)

// Literal is a constant. A string's escapes are resolved, except in a LIKE
// pattern, where a backslash stays before a literal %, _ or backslash.
type Literal struct {
	Kind Kind
	Text string
}

// Error is a fault at a byte offset of the query, under Salesforce's error code.
type Error struct {
	Code, Message string
	At            int
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Errorf returns the fault of the given code at a byte offset.
func Errorf(code string, at int, format string, args ...any) *Error {
	return &Error{Code: code, At: at, Message: fmt.Sprintf(format, args...)}
}

// Explain words the fault as Salesforce does: an excerpt of the query, a caret and a position.
func (e *Error) Explain(query string) string {
	const reach = 32
	before, after := query[:e.At], query[e.At:]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	after, _, _ = strings.Cut(after, "\n")
	lead := line[max(0, len(line)-reach):]
	excerpt := strings.ToValidUTF8(lead+after[:min(len(after), reach)], "")
	return fmt.Sprintf("\n%s\n%s^\nERROR at Row:%d:Column:%d\n%s",
		excerpt, strings.Repeat(" ", len(lead)), strings.Count(before, "\n")+1, len(line)+1, e.Message)
}
