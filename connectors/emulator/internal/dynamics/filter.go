package dynamics

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const maxConditions = 500

// condition is a parsed $filter.
type condition struct {
	operator string // and, or, not; a comparison; contains, startswith, endswith; In, NotIn
	operands []*condition
	property string
	literals []string // as written; for In and NotIn, the values themselves
}

var comparisons = []string{"eq", "ne", "gt", "ge", "lt", "le"}

// A token is a quoted literal, perhaps after an enumeration's name; a list; punctuation; or a word.
var filterToken = regexp.MustCompile(`^\s*([\w.]*'(?:[^']|'')*'|\[(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^\]"'])*\]|[(),=]|[^\s(),='\[]+)`)

type filterParser struct {
	tokens     []string
	conditions int
	err        error
}

// parseFilter returns nil for no filter. Aliases such as @p1 take their values from the query.
func parseFilter(filter string, query options) (*condition, error) {
	if filter == "" {
		return nil, nil
	}
	var p filterParser
	for rest := strings.TrimSpace(filter); rest != ""; {
		match := filterToken.FindStringSubmatch(rest)
		if match == nil {
			return nil, badURL("Syntax error: there is an unterminated literal in '%s'.", filter)
		}
		token := match[1]
		if value, aliased := query[token]; aliased && token[0] == '@' {
			token = value
		}
		p.tokens, rest = append(p.tokens, token), rest[len(match[0]):]
	}
	c := p.chain("or")
	if len(p.tokens) > 0 {
		p.fail(p.next())
	}
	if p.err == nil && p.conditions > maxConditions {
		return nil, refuse(http.StatusBadRequest, "0x8004430C", "Number of conditions in query exceeded maximum limit.")
	}
	return c, p.err
}

func (p *filterParser) fail(near string) {
	if p.err == nil {
		p.err = badURL("Syntax error in $filter near '%s'.", near)
	}
	p.tokens = nil
}

func (p *filterParser) next() string {
	if len(p.tokens) == 0 {
		p.fail("")
		return ""
	}
	token := p.tokens[0]
	p.tokens = p.tokens[1:]
	return token
}

func (p *filterParser) accept(token string) bool {
	return len(p.tokens) > 0 && p.tokens[0] == token && p.next() == token
}

func (p *filterParser) expect(tokens ...string) {
	for _, token := range tokens {
		if got := p.next(); got != token {
			p.fail(got)
		}
	}
}

// chain reads operands joined by "or", or by "and", which binds tighter.
func (p *filterParser) chain(operator string) *condition {
	c := &condition{operator: operator}
	for more := true; more; more = p.accept(operator) {
		if operator == "or" {
			c.operands = append(c.operands, p.chain("and"))
		} else {
			c.operands = append(c.operands, p.term())
		}
	}
	if len(c.operands) == 1 {
		return c.operands[0]
	}
	return c
}

func (p *filterParser) term() *condition {
	word := p.next()
	switch word {
	case "(":
		defer p.expect(")")
		return p.chain("or")
	case "not":
		// "not" binds tighter than a comparison, so "not a eq 1" negates a.
		if len(p.tokens) > 1 && slices.Contains(comparisons, p.tokens[1]) {
			p.fail(word)
		}
		return &condition{operator: word, operands: []*condition{p.term()}}
	}
	p.conditions++
	c := &condition{operator: strings.TrimPrefix(word, namespace+".")}
	switch word {
	case "contains", "startswith", "endswith":
		p.expect("(")
		c.property = p.next()
		p.expect(",")
		c.literals = []string{p.next()}
		p.expect(")")
	case namespace + ".In", namespace + ".NotIn":
		p.expect("(", "PropertyName", "=")
		c.property, _ = unquote(p.next())
		p.expect(",", "PropertyValues", "=")
		c.literals = p.list(p.next())
		p.expect(")")
	default:
		c.property, c.operator, c.literals = word, p.next(), []string{p.next()}
		if !slices.Contains(comparisons, c.operator) {
			p.fail(word)
		}
	}
	return c
}

// list reads strings in either kind of quotes. Numbers must be quoted too.
func (p *filterParser) list(token string) (values []string) {
	if json.Unmarshal([]byte(token), &values) != nil {
		values = nil
		for _, item := range splitOutside(strings.TrimSuffix(strings.TrimPrefix(token, "["), "]"), ',') {
			value, quoted := unquote(item)
			if !quoted {
				p.fail(item)
			}
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		p.fail(token)
	}
	return values
}
