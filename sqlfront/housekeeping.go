package sqlfront

import (
	"slices"
	"strings"
)

// harmless lists the session settings that cannot change what is written. Where
// it gives values, only those are harmless.
var harmless = map[string][]string{
	"client_encoding":             {"UTF8", "UTF-8", "UNICODE"},
	"standard_conforming_strings": {"on", "true"},
	"datestyle":                   {"ISO"},

	"application_name": nil, "check_function_bodies": nil, "client_min_messages": nil,
	"default_table_access_method": nil, "default_tablespace": nil, "default_with_oids": nil,
	"escape_string_warning": nil, "extra_float_digits": nil, "idle_in_transaction_session_timeout": nil,
	"intervalstyle": nil, "lock_timeout": nil, "row_security": nil, "search_path": nil,
	"statement_timeout": nil, "synchronous_commit": nil, "transaction_timeout": nil, "xmloption": nil,
}

// housekeeping reports whether the statement is one that dump tools put around
// their data, and fails if skipping it would change the data's meaning.
func (c *cursor) housekeeping() bool {
	switch {
	case c.accept("SET"):
		c.acceptAny("SESSION", "LOCAL")
		name := c.tok
		c.next()
		c.acceptAny("=", "TO")
		c.setting(name, c.tok)
		for c.next(); harmless[strings.ToLower(name.Value())] == nil && c.accept(","); {
			c.next()
		}
	case c.accept("SELECT", "pg_catalog", ".", "set_config", "("):
		name := c.tok
		c.next()
		c.expect(",")
		c.setting(name, c.tok)
		c.next()
		c.expect(",")
		c.next()
		c.expect(")")
	case c.at("SELECT", "pg_catalog", ".", "setval", "("):
		c.accept("SELECT", "pg_catalog", ".", "setval")
		c.skip()
	case c.accept("PRAGMA", "foreign_keys", "=", "OFF"): // from sqlite3's .dump
	default:
		return false
	}
	c.finish()
	return true
}

func (c *cursor) setting(name, value Token) {
	key := strings.ToLower(name.Value())
	values, known := harmless[key]
	switch {
	case key == "time" || key == "timezone":
		c.failAt(name.Offset, "SQL cannot set the time zone; set Time Zone in the connection string")
	case !known:
		c.failAt(name.Offset, "this setting is not supported; remove the statement")
	case value.Kind == EOF:
		c.expected("a value")
	case values != nil && !slices.ContainsFunc(values, func(v string) bool { return strings.EqualFold(v, value.Value()) }):
		c.failAt(value.Offset, "this would change how values are read; export again with %s = %s", key, values[0])
	}
}
