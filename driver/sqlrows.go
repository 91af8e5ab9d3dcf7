package driver

import (
	"database/sql"
	sqldriver "database/sql/driver"
	"io"
	"math"
	"reflect"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
)

var _ interface {
	sqldriver.RowsColumnTypeDatabaseTypeName
	sqldriver.RowsColumnTypeLength
	sqldriver.RowsColumnTypePrecisionScale
	sqldriver.RowsColumnTypeScanType
} = sqlRows{}

// sqlRows adapts Rows to database/sql.
type sqlRows struct{ rows *Rows }

func (r sqlRows) Close() error { return final(r.rows.Close()) }

func (r sqlRows) Columns() []string {
	names := make([]string, len(r.rows.columns))
	for i, c := range r.rows.columns {
		names[i] = c.Name
	}
	return names
}

func (r sqlRows) Next(dest []sqldriver.Value) error {
	if !r.rows.Next() {
		if err := r.rows.Err(); err != nil {
			return final(err)
		}
		return io.EOF
	}
	for i, v := range r.rows.values {
		dest[i] = v
	}
	return nil
}

func (r sqlRows) ColumnTypeDatabaseTypeName(i int) string { return string(r.rows.columns[i].Type) }

func (r sqlRows) ColumnTypeLength(i int) (int64, bool) {
	switch c := r.rows.columns[i]; {
	case c.Type != TypeText && c.Type != TypeBlob:
		return 0, false
	case c.Source != nil && c.Source.MaxLength > 0:
		return int64(c.Source.MaxLength), true
	}
	return math.MaxInt64, true
}

// ColumnTypePrecisionScale derives the precision from the column's range, which
// is what the services state.
func (r sqlRows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	c := r.rows.columns[i].Source
	if c == nil || c.Type != connectors.Decimal || c.Scale == connectors.AnyScale {
		return 0, 0, false
	}
	if c.Min == "" || c.Max == "" {
		return math.MaxInt64, int64(c.Scale), true
	}
	return int64(max(wholeDigits(c.Min), wholeDigits(c.Max)) + c.Scale), int64(c.Scale), true
}

func wholeDigits(number string) int {
	whole, _, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	return len(whole)
}

// ColumnTypeScanType returns types that can hold NULL, which any column of an
// outer join may be.
func (r sqlRows) ColumnTypeScanType(i int) reflect.Type {
	switch r.rows.columns[i].Type {
	case TypeAny:
		return reflect.TypeFor[any]()
	case TypeBoolean:
		return reflect.TypeFor[sql.NullBool]()
	case TypeInteger:
		return reflect.TypeFor[sql.NullInt64]()
	case TypeReal:
		return reflect.TypeFor[sql.NullFloat64]()
	case TypeBlob:
		return reflect.TypeFor[[]byte]()
	case TypeDate, TypeDateTime, TypeLocalDateTime:
		return reflect.TypeFor[sql.NullTime]()
	}
	return reflect.TypeFor[sql.NullString]()
}
