package query

import (
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/sqlfront"
)

// scope is one SELECT, or the head of a write to a local table. The outline
// judges no syntax: SQLite does, before anything is fetched.
type scope struct {
	// whole is the statement that the scope is part of, or all of.
	whole  span
	parent *scope // whose tables a correlated subquery sees
	ctes   []*cte

	results    []span
	items      []*item
	conditions []condition
	limit      span

	using   []string
	natural bool
	// tangled means a RIGHT or FULL join, or joins in parentheses.
	tangled bool
	// compound means UNION or its like, and arranged means DISTINCT, groups,
	// windows or an order: either way, the first rows are not the answer.
	compound, arranged bool
	later              []*scope // of the first SELECT of a compound, the others
	known              *relation
}

// item is an entry of a FROM clause, or the target of a write.
type item struct {
	scope *scope
	// place holds the table's name. It is empty for a subquery or a function.
	place               span
	schema, name, alias string
	aliased             bool
	optional            bool // the right side of a LEFT JOIN
	cte                 *cte
	// inner is the query of a subquery or a view.
	inner *scope

	stage *stage // if it is fetched
	// table is SQLite's name for the stage or the local table.
	table string
	known *relation
}

// cte is a common table expression.
type cte struct {
	name    string
	columns []string // if it renames them
	query   *scope
}

// condition is a WHERE clause, or the ON clause that joins an item.
type condition struct {
	span
	joins *item
}

// outline collects the scopes of a statement, and of the views that it uses.
type outline struct {
	scopes []*scope
	// target is the local table that the statement writes.
	target *item
}

// statement outlines a query or a write, and returns its first scope.
func (o *outline) statement(s span, parent *scope, ctes []*cte) *scope {
	x := s.text
	var arms []*scope
	open := func() {
		arms = append(arms, &scope{whole: s, parent: parent, ctes: ctes})
		o.scopes = append(o.scopes, arms[len(arms)-1])
	}
	for i := s.lo; i < s.hi; {
		if x.is(i, "WITH") {
			i, ctes = o.with(s.sub(i+1, s.hi), ctes)
			continue
		}
		end := x.after(i)
		for end < s.hi && !x.startsClause(end) {
			end = x.after(end)
		}
		if arms == nil || x.is(i, "SELECT", "VALUES", "ON") {
			open()
		}
		o.clause(arms[len(arms)-1], s.sub(i, end))
		i = end
	}
	if arms == nil {
		open()
	}
	for _, sc := range arms {
		sc.compound = len(arms) > 1
	}
	arms[0].later = arms[1:]
	return arms[0]
}

func (x *text) startsClause(i int) bool {
	switch {
	case x.is(i, "FROM"):
		return !x.is(i-1, "DISTINCT")
	case x.is(i, "ON"):
		return x.is(i+1, "CONFLICT") && x.is(i+2, "(", "DO")
	case x.is(i, "WINDOW"):
		return x.is(i+2, "AS")
	case x.is(i, "WITH"):
		return x.is(i+1, "RECURSIVE") || x.is(i+2, "AS", "(")
	}
	return x.is(i, "SELECT", "VALUES", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT", "SET", "RETURNING")
}

// with outlines common table expressions, and returns where they end.
func (o *outline) with(s span, ctes []*cte) (int, []*cte) {
	x, i := s.text, s.lo
	ctes = slices.Clone(ctes)
	if x.is(i, "RECURSIVE") {
		i++
	}
	var bodies []span
	for ; i < s.hi; i++ {
		ctes = append(ctes, &cte{name: x.at(i).Value(), columns: x.inside(i + 1).names()})
		for i < s.hi && !x.opensQuery(i) {
			i = x.after(i)
		}
		bodies = append(bodies, x.inside(i))
		if i = x.after(i); !x.is(i, ",") {
			break
		}
	}
	for n, body := range bodies {
		ctes[len(ctes)-len(bodies)+n].query = o.statement(body, nil, ctes)
	}
	return i, ctes
}

func (o *outline) clause(sc *scope, s span) {
	x, body := s.text, s.sub(s.lo+1, s.hi)
	switch word := s.lo; {
	case x.is(word, "INSERT", "REPLACE", "UPDATE"):
		for x.is(body.lo, "INTO", "OR") || x.is(body.lo-1, "OR") || x.is(body.lo, "IGNORE") && x.is(body.lo+1, "INTO") {
			body.lo++
		}
		o.target = &item{scope: sc}
		sc.items = append(sc.items, o.target)
		o.target.readAlias(body, o.target.readName(body))
		return
	case x.is(word, "FROM"):
		if o.from(sc, body); x.is(word-1, "DELETE") && len(sc.items) > 0 {
			o.target = sc.items[0]
		}
		return
	case x.is(word, "SET"):
		for _, a := range body.list() {
			o.expression(sc, a.sub(x.after(a.lo)+1, a.hi))
		}
		return
	case x.is(word, "SELECT"):
		if sc.arranged = x.is(body.lo, "DISTINCT"); sc.arranged || x.is(body.lo, "ALL") {
			body.lo++
		}
		sc.results = body.list()
	case x.is(word, "WHERE"):
		sc.conditions = append(sc.conditions, condition{span: body})
	case x.is(word, "LIMIT"):
		sc.limit = body
	case x.is(word, "GROUP", "HAVING", "ORDER", "WINDOW"):
		sc.arranged = true
	}
	o.expression(sc, body)
}

func (o *outline) expression(sc *scope, s span) {
	x := s.text
	for i := s.lo; i < s.hi; i++ {
		if x.at(i).scope = sc; x.opensQuery(i) {
			x.at(i).sub = o.statement(x.inside(i), sc, sc.ctes)
			i = x.at(i).pair
		}
	}
}

var joinWords = []string{"NATURAL", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "OUTER"}

// startsJoin tells a join from a column that is named like one of its words.
func (x *text) startsJoin(i int) bool {
	for x.is(i, joinWords...) {
		i++
	}
	return x.is(i, "JOIN")
}

func (o *outline) from(sc *scope, s span) {
	x := s.text
	for i := s.lo; i < s.hi; {
		it := &item{scope: sc}
		for ; x.is(i, ",") || x.startsJoin(i); i++ {
			it.optional = it.optional || x.is(i, "LEFT")
			sc.tangled = sc.tangled || x.is(i, "RIGHT", "FULL")
			sc.natural = sc.natural || x.is(i, "NATURAL")
		}
		switch {
		case x.opensQuery(i):
			it.inner = o.statement(x.inside(i), sc.parent, sc.ctes)
			sc.items, i = append(sc.items, it), x.after(i)
		case x.is(i, "("):
			o.from(sc, x.inside(i))
			sc.tangled, i = true, x.after(i)
		default:
			if i = it.readName(s.sub(i, s.hi)); x.is(i, "(") {
				o.expression(sc, x.inside(i))
				it.place, i = span{}, x.after(i)
			}
			sc.items = append(sc.items, it)
		}
		start := it.readAlias(s, i)
		for i = start; i < s.hi && !x.is(i, ",") && !x.startsJoin(i); {
			i = x.after(i)
		}
		o.constraint(it, s.sub(start, i))
	}
}

func (o *outline) constraint(it *item, s span) {
	x, sc := s.text, it.scope
	for i := s.lo; i < s.hi; i = x.after(i) {
		if x.is(i, "ON") {
			on := s.sub(i+1, s.hi)
			sc.conditions = append(sc.conditions, condition{on, it})
			o.expression(sc, on)
			return
		}
		if x.is(i, "USING") {
			sc.using = append(sc.using, x.inside(i+1).names()...)
		}
	}
}

// readName reads [schema.]table, and returns where it ends.
func (it *item) readName(s span) int {
	x, i := s.text, s.lo
	if !x.at(i).IsName() && x.at(i).Kind != sqlfront.String {
		return i + 1
	}
	if x.is(i+1, ".") {
		it.schema, i = x.at(i).Value(), i+2
	}
	it.name, it.place = x.at(i).Value(), s.sub(s.lo, i+1)
	it.alias = it.name
	for _, c := range it.scope.ctes {
		if it.schema == "" && strings.EqualFold(c.name, it.name) {
			it.cte = c
		}
	}
	return i + 1
}

// readAlias reads any alias at i, and returns where it ends.
func (it *item) readAlias(s span, i int) int {
	x := s.text
	if x.is(i, "AS") {
		i++
	} else if i >= s.hi || !x.at(i).IsName() || x.startsJoin(i) || x.is(i, "ON", "USING", "INDEXED", "NOT", "DEFAULT") {
		return i
	}
	it.alias, it.aliased = x.at(i).Value(), true
	return i + 1
}

// implicitAlias returns what keeps the item's name when its table is replaced.
func (it *item) implicitAlias() string {
	if it.aliased {
		return ""
	}
	return " AS " + quote(it.alias)
}
