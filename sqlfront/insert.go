package sqlfront

import "strings"

func (o *outline) insert(op Op) {
	o.op = op
	o.target()
	if o.tok.Is("VALUES") {
		o.expected("a list of columns in parentheses (pg_dump writes one with --column-inserts)")
	}
	width := o.columns(mainPart)
	if op == Upsert && o.accept("KEY") {
		o.columns(keyPart)
	}
	// pg_dump asks for the given values of identity columns, which is what every write uses.
	o.accept("OVERRIDING", "SYSTEM", "VALUE")
	o.emit(mainPart, "values (?)")
	o.body(width)
	if o.tok.Is("ON") {
		o.conflict()
	}
}

// body reads VALUES or a query.
func (o *outline) body(width int) {
	start := o.cursor
	var query string
	if o.accept("VALUES") {
		rows := o.cursor
		if !o.computed && o.plainRows(width) && !o.compound() {
			return
		}
		o.cursor = rows
		query = o.expressionRows(width)
	} else if !o.tok.isAny("SELECT", "WITH", "(") {
		o.expected("VALUES or SELECT")
	}
	if o.err == nil && (query == "" || o.compound()) {
		o.cursor = start
		query = o.sqlite(o.until("a query", o.afterQuery))
	}
	if with := o.sqlite(o.with); start.tok.Is("(") {
		query = strings.TrimSpace(with + " SELECT * FROM " + query)
	} else if with != "" && start.tok.Is("WITH") {
		query = with + " SELECT * FROM (" + query + ")"
	} else if with != "" {
		query = with + " " + query
	}
	o.computed, o.source.Query = true, query
}

func (o *outline) compound() bool {
	return o.tok.Kind == Word && o.tok.isAny("UNION", "EXCEPT", "INTERSECT")
}

func (o *outline) afterQuery() bool {
	return o.tok.Is("RETURNING") || o.at("ON", "DUPLICATE", "KEY") ||
		o.at("ON", "CONFLICT", "(") || o.at("ON", "CONFLICT", "DO") || o.at("ON", "CONFLICT", "ON")
}

// rows walks "(cell, ...), ..." for as long as cell reports true.
func (o *outline) rows(width int, cell func(column int) bool) bool {
	for more := true; more; more = o.accept(",") {
		start, n := o.tok.Offset, 0
		o.expect("(")
		for ; n == 0 || o.accept(","); n++ {
			if !cell(n) {
				return false
			}
		}
		if !o.accept(")") {
			o.expected(", or )")
		}
		if n != width {
			o.failAt(start, "a row needs one value per column: expected %d, found %d", width, n)
		}
	}
	return true
}

// plainRows lifts rows of literals and parameters, and gives up at an expression.
func (o *outline) plainRows(width int) bool {
	// Rows are cut from blocks, so that a long list is never copied as it grows.
	const rowsPerBlock = 256
	var block, row []Value
	return o.rows(width, func(column int) bool {
		if column == 0 {
			if len(block) == 0 {
				block = make([]Value, width*min(len(o.plain)+1, rowsPerBlock))
			}
			row, block = block[:width:width], block[width:]
			o.plain = append(o.plain, row)
		}
		v, ok := Value{Kind: DefaultValue}, o.accept("DEFAULT")
		if !ok {
			v, ok = o.value()
		}
		if column < width {
			row[column] = v
		}
		return ok && (o.tok.Is(",") || o.tok.Is(")"))
	})
}

func (o *outline) expressionRows(width int) string {
	var query strings.Builder
	o.rows(width, func(column int) bool {
		switch {
		case query.Len() == 0:
			query.WriteString("VALUES (")
		case column == 0:
			query.WriteString("), (")
		default:
			query.WriteString(", ")
		}
		query.WriteString(o.stored(o.expression()))
		return true
	})
	return query.String() + ")"
}

func (o *outline) conflict() {
	if o.op == Upsert || o.onConflict {
		o.fail("UPSERT and INSERT IGNORE already say what happens to an existing record; use a plain INSERT with this clause")
	}
	o.onConflict = true
	if !o.accept("ON", "DUPLICATE", "KEY", "UPDATE") {
		if o.expect("ON", "CONFLICT"); !o.tok.Is("DO") {
			o.columns(keyPart)
		}
		if o.accept("DO", "NOTHING") {
			return
		}
		if !o.accept("DO", "UPDATE", "SET") {
			o.expected("DO NOTHING or DO UPDATE SET")
		}
	}
	o.emit(mainPart, "on duplicate key update")
	o.assignments(o.conflictValue)
}

func (o *outline) conflictValue() {
	start := o.cursor
	if v, ok := o.value(); ok {
		o.emit(mainPart, "?")
		o.constants = append(o.constants, v)
	} else if o.cursor = start; o.pass(mainPart, "values") {
		o.columns(mainPart)
	} else if o.tok.IsName() {
		o.name(mainPart)
	}
	if o.tok.Offset == start.tok.Offset || o.tok.Kind == Symbol && !o.tok.Is(",") {
		o.failAt(start.tok.Offset, conflictTakes)
	}
}

const conflictTakes = "on a conflict, a column can be set only to excluded.column, VALUES(column), a literal or a parameter; use UPDATE for anything else"
