package driver

import (
	"fmt"

	"github.com/crmbulk/crmbulk/driver/internal/bind"
	"github.com/crmbulk/crmbulk/driver/internal/query"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// checkSchema keeps a slip such as DELETE FROM locl.account away from the CRM's
// records. Inserts take any schema, since a dump names its database's own.
func checkSchema(parsed *sqlfront.Statement) error {
	w := parsed.Write
	if w == nil || w.Op != sqlfront.Update && w.Op != sqlfront.Delete || query.IsCRMSchema(w.Table.Schema) {
		return nil
	}
	return bind.At(parsed, w.Table.Schema, fmt.Errorf("no database is attached as %q; for the CRM's table, leave the schema out", w.Table.Schema))
}
