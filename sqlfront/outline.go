package sqlfront

// outline separates a write into its shape, which the grammar parses once, and
// what varies between statements of that shape: values, and text for SQLite.
type outline struct {
	cursor
	shape
	// computed is set once any part needs SQLite.
	computed bool
	with     span
	source   Source

	plain     [][]Value // the rows of a direct write
	cells     []Value   // SET values, then key values
	constants []Value
	set       []span
	in        []Value // the list of "key IN (...)"
	inCell    int     // which of cells it stands for
	where     span
}

func (o *outline) write() {
	switch {
	case o.accept("INSERT"):
		o.insert(Insert)
	case o.accept("UPSERT"):
		o.insert(Upsert)
	case o.accept("UPDATE"):
		o.update()
	case o.accept("DELETE"):
		o.delete()
	default:
		o.op = Insert
		verb := o.tok
		o.expect("REPLACE", "INTO")
		o.table = o.path("a table")
		o.failAt(verb.Offset, "REPLACE is not supported; use UPSERT")
	}
	if o.accept("RETURNING") {
		o.returning()
	}
	o.finish()
}

// target reads the table, and the OR clause that SQLite allows before it.
func (o *outline) target() {
	or := o.tok
	refused := false
	if o.op == Insert && (o.accept("IGNORE") || o.accept("OR", "IGNORE")) {
		o.onConflict = true
	} else if refused = o.accept("OR"); refused {
		o.next()
	}
	if o.op == Insert || o.op == Upsert {
		o.accept("INTO")
	}
	o.table = o.path("a table")
	if refused {
		o.failAt(or.Offset, "this OR clause is not supported; use UPSERT or ON CONFLICT")
	}
	bare := o.op >= Update && o.tok.IsName() && !o.tok.isAny("SET", "WHERE", "USING", "RETURNING", "ORDER", "LIMIT")
	if o.accept("AS") || bare {
		if o.alias = o.tok; !o.tok.IsName() {
			o.expected("an alias")
		}
		o.next()
	}
}

// emit adds a keyword or symbol of the grammar's dialect to the shape.
func (o *outline) emit(p part, sql string) { o.add(item{part: p, sql: sql, tok: o.tok}) }

func (o *outline) name(p part) { o.add(item{part: p, tok: o.path("a column")}) }

func (o *outline) add(it item) {
	if len(o.items) == MaxWriteTokens {
		o.fail("the statement has more than the limit of %d names and symbols outside its values", MaxWriteTokens)
	}
	o.items = append(o.items, it)
}

// pass moves a keyword or symbol to the shape if it comes next.
func (o *outline) pass(p part, sql string) bool {
	if !o.tok.Is(sql) {
		return false
	}
	o.emit(p, sql)
	o.next()
	return true
}

// columns passes a parenthesised list of names, and returns their number.
func (o *outline) columns(p part) (n int) {
	if !o.pass(p, "(") {
		o.expected("a list of columns in parentheses")
	}
	for o.err == nil && !o.pass(p, ")") {
		if !o.pass(p, ",") {
			o.name(p)
			n++
		}
	}
	return n
}

// assignments passes "column = value, ...", and leaves each value to a function.
func (o *outline) assignments(value func()) {
	for more := true; more; more = o.pass(mainPart, ",") {
		o.name(mainPart)
		if !o.pass(mainPart, "=") {
			o.expected("=")
		}
		value()
	}
}

func (o *outline) returning() {
	for o.tok.Kind != EOF {
		switch {
		case o.pass(returningPart, ",") || o.pass(returningPart, "*") || o.pass(returningPart, "as"):
		case o.pass(returningPart, "."):
		case o.tok.IsName() && !o.tok.isAny("NULL", "TRUE", "FALSE"):
			o.name(returningPart)
		default:
			o.fail(returningTakes)
		}
	}
	o.emit(returningPart, "from dual")
}

const returningTakes = "RETURNING takes columns or *, with optional aliases"
