package gateway

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/jeroenrinzema/psql-wire/codes"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgvalue"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// driverStatement prepares a statement that the driver runs.
func (c *conn) driverStatement(parsed *sqlfront.Statement, line int64) (*statement, error) {
	stmt, err := c.prepareParsed(parsed, line)
	if err != nil {
		return nil, err
	}
	st, version := &statement{}, c.settings.upsertVersion
	if st.params, st.columns, err = stmt.Describe(c.context()); err != nil {
		return nil, err
	}
	if parsed.Write != nil && len(st.columns) == 0 {
		st.role = joins
	}
	st.run = func(k call) (string, error) {
		if version != c.settings.upsertVersion {
			fresh, err := c.prepareParsed(parsed, line)
			if err != nil {
				return "", err
			}
			stmt, version = fresh, c.settings.upsertVersion
		}
		if st.role == joins {
			return c.write(stmt, k)
		}
		return c.query(stmt, st.columns, k)
	}
	return st, nil
}

func (c *conn) prepareParsed(parsed *sqlfront.Statement, line int64) (*driver.Stmt, error) {
	if parsed.Write != nil {
		if err := c.applyUpsert(parsed.Write.Table.Name); err != nil {
			return nil, err
		}
	}
	return c.session.PrepareParsed(c.context(), parsed, line)
}

// write leaves a write that comes alone unbuffered, so that its count is exact.
func (c *conn) write(stmt *driver.Stmt, k call) (tag string, _ error) {
	if c.state == autocommit && k.goesOn() {
		if err := c.beginBatch(); err != nil {
			return "", err
		}
	}
	result, err := stmt.Exec(c.context(), k.args...)
	if err != nil {
		return "", err
	}
	return commandTag(stmt.Parsed(), result.RowsAffected), c.holdReply(result)
}

func (c *conn) query(stmt *driver.Stmt, columns []driver.Column, k call) (tag string, _ error) {
	rows, err := stmt.Query(c.context(), k.args...)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	if simple, ok := k.reply.(*simpleReply); ok {
		// Nothing is described yet, so expressions can have the types of their values.
		columns, simple.columns = rows.Columns(), wireColumns(rows.Columns())
	} else if !slices.EqualFunc(rows.Columns(), columns, func(a, b driver.Column) bool { return a.Name == b.Name }) {
		return "", refusal(codes.FeatureNotSupported, "cached plan must not change result type")
	}
	var count int64
	values := make([]any, len(columns))
	for ; rows.Next(); count++ {
		for i, v := range rows.Values() {
			if values[i], err = pgvalue.Encodable(columns[i].Type, v); err != nil {
				return "", fmt.Errorf("column %s: %w", columns[i].Name, err)
			}
		}
		if err := k.reply.Row(values); err != nil {
			return "", err
		}
	}
	return commandTag(stmt.Parsed(), count), rows.Err()
}

func commandTag(s *sqlfront.Statement, rows int64) string {
	count := strconv.FormatInt(rows, 10)
	switch {
	case s.Kind == sqlfront.Query || s.Kind == sqlfront.Housekeeping:
		return "SELECT " + count
	case s.Kind == sqlfront.Define:
		return s.Object.Verb + " " + s.Object.Type
	case s.Write == nil:
		return otherTags[s.Kind]
	case s.Write.Op == sqlfront.Insert || s.Write.Op == sqlfront.Upsert:
		return "INSERT 0 " + count
	}
	return s.Write.Op.String() + " " + count
}

var otherTags = map[sqlfront.Kind]string{sqlfront.Attach: "ATTACH", sqlfront.Detach: "DETACH", sqlfront.Explain: "EXPLAIN", sqlfront.Flush: "FLUSH"}
