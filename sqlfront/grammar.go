package sqlfront

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/xwb1989/sqlparser"
)

// grammar parses a shape with sqlparser. That is a MySQL grammar which alters
// strings and refuses many names, so it sees neither: item 7 is named n7, and
// every value is a question mark.
type grammar struct {
	*outline
	write Write
	// notKey is set when the WHERE has the form of a key but cannot be one.
	notKey bool
}

func (g *grammar) parseShape() {
	g.write = Write{Op: g.op, Table: g.tableName(g.table)}
	prefix := [...]string{Insert: "insert into t", Upsert: "insert into t", Update: "update t", Delete: "delete from t"}[g.op]
	switch tree := g.parse(mainPart, prefix, "").(type) {
	case *sqlparser.Insert:
		g.write.Columns = g.columnList(tree.Columns)
		if keys, ok := g.parse(keyPart, "insert into t", "values (?)").(*sqlparser.Insert); ok {
			g.write.Key = g.columnList(keys.Columns)
		}
		if g.onConflict {
			g.write.Conflict = &Conflict{Set: g.conflictSet(tree.OnDup)}
		}
	case *sqlparser.Update:
		g.write.Columns = g.columnList(assigned(tree.Exprs))
		g.keyColumns(tree.Where)
	case *sqlparser.Delete:
		g.keyColumns(tree.Where)
	}
	if list, ok := g.parse(returningPart, "select", "").(*sqlparser.Select); ok {
		g.returned(list.SelectExprs)
	}
}

// parse returns the tree of one part, or nil if the part is absent or wrong.
func (g *grammar) parse(p part, prefix, suffix string) sqlparser.Statement {
	sql := []byte(prefix)
	var starts []int
	var tokens []Token
	for i, it := range g.items {
		if it.part != p {
			continue
		}
		sql = append(sql, ' ')
		starts, tokens = append(starts, len(sql)), append(tokens, it.tok)
		if sql = append(sql, it.sql...); it.sql == "" {
			sql = strconv.AppendInt(append(sql, 'n'), int64(i), 10)
		}
	}
	if len(tokens) == 0 {
		return nil
	}
	tree, err := sqlparser.ParseStrictDDL(string(sql) + " " + suffix)
	if err != nil {
		// The message holds the only position: that of the byte after the bad token, from 1.
		var after int
		_, _ = fmt.Sscanf(err.Error(), "syntax error at position %d", &after)
		i, _ := slices.BinarySearch(starts, after-1)
		bad := tokens[max(i-1, 0)]
		g.failAt(bad.Offset, "syntax error at %s", bad.describe())
		return nil
	}
	return tree
}

// token returns the name that a placeholder stands for.
func (g *grammar) token(placeholder fmt.Stringer) Token {
	i, _ := strconv.Atoi(placeholder.String()[1:])
	return g.items[i].tok
}

func assigned(set []*sqlparser.UpdateExpr) (names []sqlparser.ColIdent) {
	for _, e := range set {
		names = append(names, e.Name.Name)
	}
	return names
}

func (g *grammar) columnList(names []sqlparser.ColIdent) []Column {
	columns, seen := make([]Column, len(names)), map[Column]bool{}
	for i, name := range names {
		t := g.token(name)
		if columns[i] = g.column(t, splitPath(t)); seen[columns[i].folded()] {
			g.failAt(t.Offset, "column %q is named twice", columns[i])
		}
		seen[columns[i].folded()] = true
	}
	return columns
}

func (g *grammar) conflictSet(exprs sqlparser.OnDup) (set []Assignment) {
	inserted := map[Column]int{}
	for i, c := range g.write.Columns {
		inserted[c.folded()] = i
	}
	excluded := func(c Column, t Token, path []string) {
		from := g.column(t, path)
		i, ok := inserted[from.folded()]
		if !ok {
			g.failAt(t.Offset, "%q is not among the inserted columns", from)
		}
		set = append(set, Assignment{Column: c, Excluded: true, Index: i})
	}
	constants := 0
	for i, c := range g.columnList(assigned(exprs)) {
		switch e := exprs[i].Expr.(type) {
		case *sqlparser.ValuesFuncExpr:
			t := g.token(e.Name.Name)
			excluded(c, t, splitPath(t))
		case *sqlparser.ColName:
			t := g.token(e.Name)
			if path := splitPath(t); len(path) > 1 && strings.EqualFold(path[0], "excluded") {
				excluded(c, t, path[1:])
			} else if g.column(t, path).folded() != c.folded() { // "id = id" is MySQL's DO NOTHING
				g.failAt(t.Offset, conflictTakes)
			}
		default:
			set = append(set, Assignment{Column: c, Index: constants})
			constants++
		}
	}
	return set
}

func (g *grammar) keyColumns(where *sqlparser.Where) {
	if where == nil {
		return
	}
	seen := map[Column]bool{}
	_ = sqlparser.Walk(func(node sqlparser.SQLNode) (bool, error) {
		if name, ok := node.(*sqlparser.ColName); ok {
			t := g.token(name.Name)
			c := g.column(t, splitPath(t))
			g.notKey = g.notKey || c.Parent != "" || seen[c.folded()]
			g.write.Key, seen[c.folded()] = append(g.write.Key, c), true
		}
		return true, nil
	}, where.Expr)
}

func (g *grammar) returned(list sqlparser.SelectExprs) {
	for _, expr := range list {
		var r Returned
		switch e := expr.(type) {
		case *sqlparser.StarExpr:
			if r.Star = true; !e.TableName.IsEmpty() {
				if t := g.token(e.TableName.Name); len(g.unqualified(append(splitPath(t), "*"))) > 1 {
					g.failAt(t.Offset, returningTakes)
				}
			}
		case *sqlparser.AliasedExpr:
			name, ok := e.Expr.(*sqlparser.ColName)
			if !ok {
				first := slices.IndexFunc(g.items, func(it item) bool { return it.part == returningPart })
				g.failAt(g.items[first].tok.Offset, returningTakes)
				return
			}
			t := g.token(name.Name)
			if r.Column = g.column(t, splitPath(t)); !e.As.IsEmpty() {
				r.Alias = strings.Join(splitPath(g.token(e.As)), ".")
			}
		}
		g.write.Returning = append(g.write.Returning, r)
	}
}
