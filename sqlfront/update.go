package sqlfront

import "slices"

// maxKeyCells bounds the rows that "SET ... WHERE key IN (...)" multiplies out
// in memory. A larger statement goes through SQLite.
const maxKeyCells = 1 << 24

func (o *outline) update() {
	o.op = Update
	o.target()
	if !o.pass(mainPart, "set") {
		o.expected("SET")
	}
	o.assignments(func() {
		o.emit(mainPart, "?")
		expr := o.expression()
		ahead := expr.from
		v, plain := ahead.value()
		o.computed = o.computed || !plain || ahead.prevEnd != expr.end
		o.set, o.cells = append(o.set, expr), append(o.cells, v)
	})
	o.selection("FROM")
}

func (o *outline) delete() {
	o.op = Delete
	o.expect("FROM")
	o.target()
	o.selection("USING")
}

// selection reads the clauses that choose the records of an UPDATE or DELETE.
func (o *outline) selection(fromWord string) {
	if o.accept(fromWord) {
		o.computed = true
		o.source.From = o.sqlite(o.until("a table", func() bool {
			return o.tok.isAny("WHERE", "RETURNING", "LIMIT", "HAVING") || o.compound() || o.at("ORDER", "BY") || o.at("GROUP", "BY")
		}))
	}
	if o.accept("WHERE") {
		start, items := o.cursor, len(o.items)
		if !o.computed && o.keys() {
			o.plain = o.keyedRows()
			return
		}
		o.cursor, o.items = start, o.items[:items]
		o.where = o.expression()
	}
	o.computed = true
	o.source.With, o.source.Where = o.sqlite(o.with), o.sqlite(o.where)
	for _, expr := range o.set {
		o.source.Set = append(o.source.Set, o.stored(expr))
	}
}

// keys lifts a WHERE made of "column = value" and at most one "column IN (values)",
// joined by AND. It gives up at anything else.
func (o *outline) keys() bool {
	o.emit(mainPart, "where")
	for more := true; more; more = o.pass(mainPart, "and") {
		for o.accept("(") { // AND is associative, so grouping says nothing
		}
		if !o.tok.IsName() || o.tok.isAny("NOT", "NULL", "TRUE", "FALSE") {
			return false
		}
		if o.name(mainPart); !o.keyValue() {
			return false
		}
		for o.accept(")") {
		}
	}
	ended := o.tok.Kind == EOF || o.tok.Is("RETURNING") && o.depth == 0
	return ended && o.err == nil && len(o.in)*len(o.cells) <= maxKeyCells
}

func (o *outline) keyValue() bool {
	o.emit(mainPart, "= ?")
	if o.accept("=") {
		v, ok := o.value()
		o.cells = append(o.cells, v)
		return ok
	}
	if o.in != nil || !o.accept("IN", "(") {
		return false
	}
	o.inCell, o.cells = len(o.cells), append(o.cells, Value{})
	for more := true; more; more = o.accept(",") {
		v, ok := o.value()
		if !ok {
			return false
		}
		o.in = append(o.in, v)
	}
	return o.accept(")")
}

// keyedRows returns the cells once for each value of the IN list.
func (o *outline) keyedRows() [][]Value {
	if o.in == nil {
		return [][]Value{o.cells}
	}
	rows := make([][]Value, len(o.in))
	for i, v := range o.in {
		rows[i] = slices.Clone(o.cells)
		rows[i][o.inCell] = v
	}
	return rows
}
