package driver

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// Type is the SQL type of a result column or a parameter.
type Type string

// The types, each with the Go type of its values. NULL is nil in all of them.
const (
	TypeAny           Type = ""               // only the values tell
	TypeText          Type = "TEXT"           // string
	TypeBoolean       Type = "BOOLEAN"        // bool
	TypeInteger       Type = "INTEGER"        // int64
	TypeDecimal       Type = "DECIMAL"        // string of exact digits
	TypeReal          Type = "REAL"           // float64; never a CRM's column
	TypeBlob          Type = "BLOB"           // []byte; never a CRM's column
	TypeDate          Type = "DATE"           // time.Time, at midnight UTC
	TypeDateTime      Type = "DATETIME"       // time.Time, in UTC
	TypeLocalDateTime Type = "LOCAL DATETIME" // time.Time, whose zone means nothing
	TypeTime          Type = "TIME"           // string, such as 15:04:05
	TypeChoice        Type = "CHOICE"         // string: the option's value
	TypeChoices       Type = "CHOICES"        // string: values joined by ";"
	TypeID            Type = "ID"             // string
	TypeLookup        Type = "LOOKUP"         // string: the parent's id
)

var sqlTypes = map[connectors.Type]Type{
	connectors.Text: TypeText, connectors.Bool: TypeBoolean, connectors.Integer: TypeInteger, connectors.Decimal: TypeDecimal,
	connectors.Date: TypeDate, connectors.DateTime: TypeDateTime, connectors.WallClock: TypeLocalDateTime, connectors.TimeOfDay: TypeTime,
	connectors.Choice: TypeChoice, connectors.MultiChoice: TypeChoices, connectors.ID: TypeID, connectors.Lookup: TypeLookup,
}

// Column describes a result column or a parameter.
type Column struct {
	Name string
	Type Type
	// Source is the CRM's column behind it, if there is one.
	Source *connectors.Column
}

func columnOf(name string, c *connectors.Column) Column {
	return Column{Name: name, Type: sqlTypes[c.Type], Source: c}
}

// goValue turns a value of column c into the Go value of its Type.
func goValue(c *connectors.Column, v connectors.Value) (value any, err error) {
	if v == connectors.Null {
		return nil, nil
	}
	switch text := string(v); c.Type {
	case connectors.Bool:
		value, err = strconv.ParseBool(text)
	case connectors.Integer:
		value, err = strconv.ParseInt(text, 10, 64)
	case connectors.Date:
		value, err = time.Parse(time.DateOnly, text)
	case connectors.DateTime:
		value, err = time.Parse(time.RFC3339, text)
	case connectors.WallClock:
		value, err = time.Parse("2006-01-02T15:04:05", text)
	default:
		value = text
	}
	if err != nil {
		return nil, fmt.Errorf("column %s holds %q, which is not of its type, %s", c.Name, v, c.Type)
	}
	return value, nil
}

// rowSource yields a result set.
type rowSource interface {
	// next fills values with the next row, or returns io.EOF.
	next(values []any) error
	close() error
}

// Rows is a statement's result, read one row at a time.
type Rows struct {
	columns []Column
	source  rowSource // nil if there is no result set, or once it is closed
	values  []any
	result  Result
	err     error
}

func newRows(columns []Column, source rowSource) Rows {
	return Rows{columns: columns, source: source, values: make([]any, len(columns))}
}

// Columns describes the result set. It is empty for a statement that has none.
func (r *Rows) Columns() []Column { return r.columns }

// Next moves to the next row. After the last, or an error, it closes the Rows.
func (r *Rows) Next() bool {
	if r.source == nil {
		return false
	}
	err := r.source.next(r.values)
	if err == nil {
		return true
	}
	// A failed request may wrap io.EOF, and is not the end of the rows.
	if r.err = r.Close(); err != io.EOF { //nolint:errorlint // see above
		r.err = errors.Join(err, r.err)
	}
	return false
}

// Values returns the current row. The next call of Next reuses the slice.
func (r *Rows) Values() []any { return r.values }

// Err returns the error that ended the rows early, if any.
func (r *Rows) Err() error { return r.err }

// Result tells what the statement did.
func (r *Rows) Result() Result { return r.result }

// Close frees the result set. It may be called again.
func (r *Rows) Close() error {
	if r.source == nil {
		return nil
	}
	source := r.source
	r.source = nil
	return source.close()
}
