package sqlfront

import (
	"regexp"
	"strings"
)

const mysqlRefused = `this looks like a MySQL or MariaDB dump (%s), whose backslashes would be misread; ` +
	`export the table as CSV and use sqlsh import, or, if this is standard SQL, put names in "double quotes"`

var (
	mysqlHeader = regexp.MustCompile(`^--\s*(MySQL dump|MariaDB dump|phpMyAdmin SQL Dump|Adminer .*(MySQL|MariaDB))`)
	mysqlEscape = regexp.MustCompile(`\\[0'"bnrtZ\\]`)
)

// mysqlSigns gathers the evidence that a statement is in MySQL's dialect. It is
// fed tokens as they are scanned, because \' moves the end of a statement.
type mysqlSigns struct {
	backticks, escapes bool
	sign               string
}

// see reports whether the evidence is now sufficient.
func (m *mysqlSigns) see(t Token) bool {
	switch t.Kind {
	case Comment:
		if isMySQLComment(t.Text) {
			m.sign = "it has a /*! comment"
		} else if mysqlHeader.MatchString(t.Text) {
			m.sign = "its header says so"
		}
	case QuotedName:
		m.backticks = m.backticks || t.Text[0] == '`'
	case String:
		standard := strings.IndexByte(`'Nn`, t.Text[0]) >= 0
		m.escapes = m.escapes || standard && strings.Contains(t.Text, `\`) && mysqlEscape.MatchString(t.Text)
	default:
		return false
	}
	if m.backticks && m.escapes {
		m.sign = "it has `backtick` names and backslash escapes"
	}
	return m.sign != ""
}

// judge marks a dump's housekeeping, and refuses a statement after which the
// rest of the script would be misread.
func judge(p Piece) (PieceKind, error) {
	c := newCursor(p.Text, 0)
	switch {
	case c.err != nil: // Parse reports it, and the script is still in step
		return SQLPiece, nil
	case c.at("LOCK", "TABLES") || c.at("SET", "NAMES") || c.at("SET", "FOREIGN_KEY_CHECKS") || c.at("SET", "SQL_MODE"):
		c.fail(mysqlRefused, "it has "+c.tok.Text+" "+c.peek().Text)
	case c.tok.Is("COPY"):
		c.fail(copyRefused)
	case !c.housekeeping():
		return SQLPiece, nil
	}
	if err := c.failure(); err != nil {
		return SQLPiece, p.Locate(err)
	}
	return HousekeepingPiece, nil
}
