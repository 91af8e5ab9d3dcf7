package sqlfront

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// The limits past which text is refused.
const (
	MaxStatementBytes = 256 << 20
	MaxValueBytes     = 16 << 20
	MaxDepth          = 200 // of parentheses
	MaxParams         = 1 << 22
	// MaxWriteTokens bounds a write outside its rows of values, its key list and its query.
	MaxWriteTokens = 50_000
)

// Pos is a place in SQL text.
type Pos struct {
	Offset int // in bytes, from 0
	Line   int // from 1
	Column int // in characters, from 1
}

// PosAt returns the place of a byte offset in text.
func PosAt(text string, offset int) Pos {
	return Pos{Line: 1, Column: 1}.advance(text[:offset])
}

// advance returns the place that follows text, which starts at p.
func (p Pos) advance(text string) Pos {
	p.Offset += len(text)
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		p.Line += strings.Count(text, "\n")
		p.Column, text = 1, text[last+1:]
	}
	p.Column += utf8.RuneCountInString(text)
	return p
}

// Error is a refusal of SQL text.
type Error struct {
	Pos
	Message string
	// Local is set when a write was refused for a clause that no CRM table takes
	// but SQLite might. If Local.Write.Table is a local table, run Local.SQLite().
	// Only its Text, Params, Write.Op and Write.Table are set.
	Local *Statement
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

func errorAt(text string, offset int, format string, args ...any) *Error {
	return &Error{Pos: PosAt(text, offset), Message: fmt.Sprintf(format, args...)}
}

// Find returns the place where the statement first uses a name, or else its
// start, so that an error about a table or column can point at it.
func (s *Statement) Find(name string) Pos {
	for t := range Tokens(s.Text) {
		if !t.IsName() {
			continue
		}
		// A lookup's whole path may stand in one pair of quotes.
		path := strings.FieldsFunc(t.Value(), func(r rune) bool { return r == '.' || r == ':' })
		if slices.ContainsFunc(append(path, t.Value()), func(part string) bool { return strings.EqualFold(part, name) }) {
			return PosAt(s.Text, t.Offset)
		}
	}
	return PosAt(s.Text, s.start)
}
