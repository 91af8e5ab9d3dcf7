package sqlfront

import (
	"strings"
	"unicode/utf8"
)

// Parse reads one statement, which may end in a semicolon. Its error is an
// [*Error]. The text that it leaves to SQLite is checked only for its tokens.
// It is safe for concurrent use.
func Parse(text string) (*Statement, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	s, err := parseAt(newCursor(text, 0))
	if err != nil {
		return nil, err
	}
	return s, nil
}

func checkText(text string) *Error {
	if len(text) > MaxStatementBytes {
		return errorAt(text, 0, statementTooLong, MaxStatementBytes>>20)
	}
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			return errorAt(text, i, "byte 0x%02X is not text; save the SQL as UTF-8", text[i])
		}
	}
	return nil
}

func parseAt(c cursor) (*Statement, *Error) {
	s := &Statement{Text: c.scan.text, start: c.tok.Offset}
	start := c
	var with span
	if c.tok.Is("WITH") {
		with = c.withClause()
	}
	var err *Error
	switch {
	case c.atWrite():
		err = s.parseWrite(c, with, with.end > 0)
	case c.accept("EXPLAIN"):
		s.Kind = Explain
		s.Inner, err = explained(c)
	default:
		s.parseOther(&c)
		c.sqlite(span{start, len(s.Text)})
		err = c.failure()
	}
	if err != nil {
		return nil, err
	}
	s.Params = c.params.list()
	return s, nil
}

func (c *cursor) atWrite() bool {
	return c.tok.isAny("INSERT", "UPSERT", "UPDATE", "DELETE", "REPLACE")
}

func (c *cursor) withClause() span {
	mark := *c
	for c.tok.Kind != EOF {
		closed := c.tok.Is("(")
		if c.skip(); closed && (c.atWrite() || c.tok.isAny("SELECT", "VALUES")) {
			return c.since(mark)
		}
	}
	c.expected("SELECT or a write after WITH")
	return span{}
}

func explained(c cursor) (*Statement, *Error) {
	if !c.atWrite() && !c.tok.isAny("SELECT", "WITH", "VALUES") {
		c.expected("a query or a write after EXPLAIN")
		return nil, c.failure()
	}
	s, err := parseAt(c)
	if err != nil {
		err.Local = nil // it must not be run
	}
	return s, err
}

// parseOther reads every statement that is neither a write nor an EXPLAIN.
func (s *Statement) parseOther(c *cursor) {
	switch {
	case c.tok.Kind == EOF:
		s.Kind = Empty
	case c.housekeeping():
		s.Kind = Housekeeping
	case c.tok.isAny("SELECT", "VALUES"):
		s.Kind = Query
	case c.tok.Is("ATTACH"):
		s.Kind = Attach
	case c.tok.Is("DETACH"):
		s.Kind = Detach
	case c.tok.isAny("CREATE", "DROP", "ALTER"):
		s.Kind, s.Object = Define, c.object()
	case c.accept("FLUSH"):
		s.Kind = Flush
		c.finish()
	case c.tok.Is("COPY"):
		c.fail(copyRefused)
	case c.tok.isAny("USE", "GO"):
		c.fail("SQL Server's scripts are not supported; save the rows as CSV, and use sqlsh import")
	case c.tok.Is("TRUNCATE"):
		c.fail("TRUNCATE is not supported; use DELETE")
	case c.tok.Is("MERGE"):
		c.fail("MERGE is not supported; use UPSERT")
	default:
		s.parseTransaction(c)
	}
}

const copyRefused = "COPY is not supported here; dump with pg_dump --data-only --column-inserts, load a CSV file with sqlsh import, or run the script with psql through crmpg"

func (c *cursor) object() *Object {
	o := &Object{Verb: strings.ToUpper(c.tok.Text)}
	c.next()
	o.Temp = c.acceptAny("TEMP", "TEMPORARY")
	c.accept("UNIQUE")
	if o.Type = strings.ToUpper(c.tok.Text); !c.acceptAny("TABLE", "VIEW", "INDEX") {
		c.expected("TABLE, VIEW or INDEX")
	}
	_ = c.accept("IF", "NOT", "EXISTS") || c.accept("IF", "EXISTS")
	o.Name = c.tableName(c.path("a name"))
	if c.tok.Is("(") {
		c.skip()
	}
	if c.accept("AS") {
		o.Query = c.render(len(c.scan.text))
	}
	return o
}

func (s *Statement) parseTransaction(c *cursor) {
	const noSavepoints = "savepoints are not supported, because a CRM cannot undo a write"
	switch {
	case c.accept("BEGIN") || c.accept("START", "TRANSACTION"):
		s.Kind = Begin
		c.acceptAny("DEFERRED", "IMMEDIATE")
	case c.acceptAny("COMMIT", "END"):
		s.Kind = Commit
	case c.acceptAny("ROLLBACK", "ABORT"):
		s.Kind = Rollback
	case c.tok.isAny("SAVEPOINT", "RELEASE"):
		c.fail(noSavepoints)
	default:
		c.expected("a statement such as SELECT, INSERT, UPSERT, UPDATE or DELETE")
	}
	if c.acceptAny("TRANSACTION", "TRAN", "WORK"); c.tok.Is("TO") {
		c.fail(noSavepoints)
	}
	for more := s.Kind == Begin; more; c.accept(",") {
		switch {
		case c.accept("READ", "ONLY"):
			s.ReadOnly = true
		case c.accept("ISOLATION", "LEVEL"):
			if !c.accept("READ", "COMMITTED") && !c.accept("READ", "UNCOMMITTED") {
				c.fail("a CRM cannot isolate a transaction; use READ COMMITTED or name no level")
			}
		default:
			more = c.accept("READ", "WRITE")
		}
	}
	c.finish()
}
