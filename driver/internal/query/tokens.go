package query

import (
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/sqlfront"
)

// text is a statement's tokens, each with what SQLite gets in its place.
type text struct {
	tokens []token
	end    token // stands for every index out of range
}

type token struct {
	sqlfront.Token
	spaced bool // from the token before
	out    string
	pair   int // of an opening parenthesis, where it closes

	scope *scope // if it is part of an expression
	view  *text  // a view's query, which goes before out
	sub   *scope // of an opening parenthesis, the subquery in it
	ref   *ref   // the column whose name starts here
	test  *test  // the comparison that starts here
}

// span is the tokens from lo up to hi.
type span struct {
	text   *text
	lo, hi int
}

func scan(sql string) span {
	x := &text{}
	var open []int
	end := 0
	for t := range sqlfront.Tokens(sql) {
		i := len(x.tokens)
		x.tokens = append(x.tokens, token{Token: t, spaced: t.Offset > end, out: t.Text, pair: i})
		end = t.End()
		if t.Is("(") {
			open = append(open, i)
		} else if t.Is(")") && len(open) > 0 {
			x.tokens[open[len(open)-1]].pair, open = i, open[:len(open)-1]
		}
	}
	return span{x, 0, len(x.tokens)}
}

func (x *text) at(i int) *token {
	if i < 0 || i >= len(x.tokens) {
		return &x.end
	}
	return &x.tokens[i]
}

// is reports whether token i is one of these keywords or symbols.
func (x *text) is(i int, words ...string) bool {
	t := x.at(i)
	return slices.ContainsFunc(words, t.Is) && (t.Kind != sqlfront.Word || !x.at(i-1).Is("."))
}

// after returns the index past token i, or past the parentheses that it opens.
func (x *text) after(i int) int { return max(i, x.at(i).pair) + 1 }

// afterCall returns the index past the call of a function, and past its FILTER and OVER.
func (x *text) afterCall(i int) int {
	i = x.after(i + 1)
	if x.is(i, "FILTER") && x.is(i+1, "(") {
		i = x.after(i + 1)
	}
	if x.is(i, "OVER") {
		i = x.after(i + 1)
	}
	return i
}

// inside returns what the parentheses that open at i hold.
func (x *text) inside(i int) span { return span{x, i + 1, max(i+1, x.at(i).pair)} }

func (x *text) opensQuery(i int) bool { return x.is(i, "(") && x.is(i+1, "SELECT", "WITH", "VALUES") }

func (s span) sub(lo, hi int) span { return span{s.text, lo, hi} }

func (s span) tokens() []token {
	n := len(s.text.tokens)
	return s.text.tokens[min(s.lo, n):min(max(s.lo, s.hi), n)]
}

// list splits the span at its commas.
func (s span) list() (parts []span) {
	start := s.lo
	for i := s.lo; i < s.hi; i = s.text.after(i) {
		if s.text.is(i, ",") {
			parts, start = append(parts, s.sub(start, i)), i+1
		}
	}
	if start < s.hi {
		parts = append(parts, s.sub(start, s.hi))
	}
	return parts
}

// names reads a list of names.
func (s span) names() (names []string) {
	for _, name := range s.list() {
		names = append(names, s.text.at(name.lo).Value())
	}
	return names
}

// has reports whether any token, at any depth, is one of these words.
func (s span) has(words ...string) bool {
	for i := s.lo; i < s.hi; i++ {
		if s.text.is(i, words...) {
			return true
		}
	}
	return false
}

func (s span) replace(sql string) {
	tokens := s.tokens()
	for i := range tokens {
		tokens[i].out, sql = sql, ""
	}
}

func (s span) append(sql string) { s.text.at(s.hi - 1).out += sql }

func (s span) wrap(before, after string) {
	first := s.text.at(s.lo)
	first.out = before + first.out
	s.append(after)
}

func (s span) edited() bool {
	return slices.ContainsFunc(s.tokens(), func(t token) bool { return t.out != t.Text })
}

// String returns the span as SQLite gets it.
func (s span) String() string {
	return s.join(func(t *token) string {
		if t.view != nil {
			return "(" + span{t.view, 0, len(t.view.tokens)}.String() + ")" + t.out
		}
		return t.out
	})
}

// written returns the span as it was before any change.
func (s span) written() string { return s.join(func(t *token) string { return t.Text }) }

func (s span) join(spell func(*token) string) string {
	var b strings.Builder
	tokens, changed := s.tokens(), false
	for i := range tokens {
		t := &tokens[i]
		out := spell(t)
		wasChanged := changed
		if changed = out != t.Text; out != "" && i > 0 && (t.spaced || changed || wasChanged) {
			b.WriteByte(' ')
		}
		b.WriteString(out)
	}
	return b.String()
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// param returns the index of a token such as ?1.
func param(t *token) (index int, ok bool) {
	if t.Kind != sqlfront.Param {
		return 0, false
	}
	for _, digit := range t.Text[1:] {
		index = index*10 + int(digit-'0')
	}
	return index - 1, index > 0
}
