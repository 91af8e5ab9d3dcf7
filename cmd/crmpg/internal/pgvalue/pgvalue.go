// Package pgvalue maps the driver's types and values to PostgreSQL's, and back.
package pgvalue

import (
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/crmbulk/crmbulk/driver"
)

type pgType struct {
	oid  uint32
	name string
}

// typed lists the types that are not text to a client.
var typed = map[driver.Type]pgType{
	driver.TypeBoolean:       {pgtype.BoolOID, "boolean"},
	driver.TypeInteger:       {pgtype.Int8OID, "bigint"},
	driver.TypeDecimal:       {pgtype.NumericOID, "numeric"},
	driver.TypeReal:          {pgtype.Float8OID, "double precision"},
	driver.TypeBlob:          {pgtype.ByteaOID, "bytea"},
	driver.TypeDate:          {pgtype.DateOID, "date"},
	driver.TypeDateTime:      {pgtype.TimestamptzOID, "timestamp with time zone"},
	driver.TypeLocalDateTime: {pgtype.TimestampOID, "timestamp without time zone"},
	driver.TypeTime:          {pgtype.TimeOID, "time without time zone"},
}

// OID returns the PostgreSQL type of a column.
func OID(t driver.Type) uint32 {
	if p, ok := typed[t]; ok {
		return p.oid
	}
	return pgtype.TextOID
}

// ParamOID returns the type to ask of a client for a parameter. It is zero, for
// any, where a number is as good as text: pgx sends no number as type text.
func ParamOID(t driver.Type) uint32 {
	if t == driver.TypeAny || t == driver.TypeChoice {
		return 0
	}
	return OID(t)
}

// Names yields the types that are not text, each with its name in information_schema.
func Names(yield func(driver.Type, string) bool) {
	for t, p := range typed {
		if !yield(t, p.name) {
			return
		}
	}
}
