package pgsql

import (
	"errors"
	"fmt"
	"strings"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgvalue"
	"github.com/crmbulk/crmbulk/sqlfront"
)

const (
	// ServerVersion is the release of PostgreSQL that the gateway claims to be.
	ServerVersion = "15.0"
	// DatabaseSetting names the setting that holds the client's database name.
	DatabaseSetting = "database"
)

// ErrNoCatalog is the error for a part of PostgreSQL's catalogue that is not served.
var ErrNoCatalog = errors.New(`the gateway has no pg_catalog, which psql's \d and JDBC's DatabaseMetaData need; ` +
	"query information_schema.tables, .columns or .schemata, the only views that it has")

// Settings looks up a connection's settings.
type Settings func(name string) (value string, known bool)

// Translate rewrites a query so that the driver can run it: PostgreSQL's
// functions about the session become their values, and the views of
// information_schema become queries of sys_tables and sys_columns.
func Translate(text string, settings Settings) (string, error) {
	c := newCursor(text)
	if !c.tok.Is("SELECT") && !c.tok.Is("WITH") {
		return text, nil
	}
	var out strings.Builder
	copied := 0
	for c.tok.Kind != sqlfront.EOF {
		before, start := c.last, c.tok
		replacement := c.replacement(before, settings)
		if replacement == "" {
			c.next()
			continue
		}
		out.WriteString(text[copied:start.Offset] + replacement)
		copied = c.last.End()
	}
	return out.String() + text[copied:], c.err
}

// replacement consumes what it replaces, if anything.
func (c *cursor) replacement(before sqlfront.Token, settings Settings) string {
	if !c.tok.IsName() || before.Is(".") || before.Is("AS") {
		return ""
	}
	saved, scanner := *c, *c.scanner
	first := c.tok
	name := strings.ToLower(c.next().Value())
	if (name == "pg_catalog" || name == "information_schema") && c.accept(".") {
		name += "." + strings.ToLower(c.next().Value())
	}
	function := strings.TrimPrefix(name, "pg_catalog.")
	if value, ok := c.sessionValue(function, first, settings); ok {
		literal := sqlfront.QuoteString(value)
		if before.Is("SELECT") && (c.done() || c.tok.Is(",")) {
			literal += " AS " + sqlfront.QuoteName(function)
		}
		return literal
	}
	database, _ := settings(DatabaseSetting)
	if query := view(name, sqlfront.QuoteString(database)); query != "" {
		if c.tok.Is("AS") || c.tok.IsName() && !endsTable[strings.ToUpper(c.tok.Text)] {
			return "(" + query + ")"
		}
		return "(" + query + ") AS " + sqlfront.QuoteName(c.last.Value())
	}
	if strings.Contains(name, ".") && function != "set_config" && function != "setval" {
		c.stop(fmt.Errorf("%s: %w", name, ErrNoCatalog))
		return ""
	}
	*c, *c.scanner = saved, scanner
	return ""
}

// endsTable lists the words that may follow a table, and are not its alias.
var endsTable = map[string]bool{
	"WHERE": true, "ORDER": true, "GROUP": true, "HAVING": true, "LIMIT": true, "UNION": true, "EXCEPT": true, "INTERSECT": true,
	"JOIN": true, "INNER": true, "LEFT": true, "RIGHT": true, "FULL": true, "CROSS": true, "NATURAL": true, "ON": true, "USING": true,
}

func (c *cursor) sessionValue(function string, first sqlfront.Token, settings Settings) (value string, ok bool) {
	if first.Kind != sqlfront.Word {
		return "", false
	}
	switch function {
	case "version":
		return "PostgreSQL " + ServerVersion + " (crmpg)", c.accept("(", ")")
	case "current_schema":
		c.accept("(", ")")
		return "public", true
	case "current_catalog":
		return settings(DatabaseSetting)
	case "current_database":
		value, _ = settings(DatabaseSetting)
		return value, c.accept("(", ")")
	case "current_user", "session_user":
		return settings("session_authorization")
	case "current_setting":
		if c.accept("(") {
			name := c.literal()
			if value, ok = settings(name); !ok {
				c.fail(first, "the gateway has no setting %q", name)
			}
			c.expect(")")
		}
	}
	return value, ok
}

func view(name, database string) string {
	const table = "SELECT %s AS table_catalog, 'public' AS table_schema, table_name, "
	switch name {
	case "information_schema.schemata":
		return fmt.Sprintf("SELECT %s AS catalog_name, 'public' AS schema_name", database)
	case "information_schema.tables":
		return fmt.Sprintf(table+"'BASE TABLE' AS table_type FROM sys_tables", database)
	case "information_schema.columns":
		var types strings.Builder
		for from, to := range pgvalue.Names {
			fmt.Fprintf(&types, " WHEN '%s' THEN '%s'", from, to)
		}
		return fmt.Sprintf(table+`column_name, position AS ordinal_position, NULL AS column_default,
			CASE WHEN required THEN 'NO' ELSE 'YES' END AS is_nullable, CASE upper(type)%s ELSE 'text' END AS data_type,
			max_length AS character_maximum_length, NULL AS numeric_precision, scale AS numeric_scale,
			CASE WHEN updatable THEN 'YES' ELSE 'NO' END AS is_updatable FROM sys_columns`, database, types.String())
	}
	return ""
}
