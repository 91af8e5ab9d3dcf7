package salesforce

import (
	"cmp"
	"errors"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// Keys of Table.Extra.
const (
	keyPrefix   = "keyPrefix"
	labelPlural = "labelPlural"
	access      = "access"  // "setup": no owner, and no deletes. "read": no writes either
	bulkAPI     = "bulkApi" // "false": no jobs
)

// Keys of Column.Extra. A flag is on when it is "true".
const (
	externalID   = "externalId"       // flag; a unique custom column has it
	idLookup     = "idLookup"         // flag
	unrestricted = "unrestricted"     // flag: the picklist takes any text
	locksParent  = "locksParent"      // flag
	cascade      = "cascadeDelete"    // flag: the child goes with its parent
	restrict     = "restrictedDelete" // flag: the child keeps its parent from going
	autoNumber   = "autoNumber"       // flag
	relationship = "relationshipName"
	children     = "childRelationshipName"
	compound     = "compoundFieldName"
	wireType     = "type" // textarea, base64, address or location, in place of the column's own
)

func has(c *core.Column, flag string) bool { return c.Extra[flag] == "true" }

func isCustom(name string) bool { return strings.HasSuffix(name, "__c") }

// isKey reports whether upserts and references may name a record by the column.
func isKey(c *core.Column) bool { return c.Type == core.ID || has(c, externalID) || has(c, idLookup) }

func isWhole(c *core.Column) bool { return typeOf(c) == "address" || typeOf(c) == "location" }

func isDouble(c *core.Column) bool { return types[c.Type].soap == "xsd:double" }

func isNumber(c *core.Column) bool {
	return isDouble(c) || c.Type == core.Integer || c.Type == core.BigInt
}

func isText(c *core.Column) bool { return types[c.Type].soap == "xsd:string" }

func isID(c *core.Column) bool { return c.Type == core.ID || c.Type == core.Lookup }

func filterable(c *core.Column) bool { return c.Type != core.LongText }

func sortable(c *core.Column) bool {
	return filterable(c) && !isWhole(c) && c.Type != core.MultiPicklist
}

func typeOf(c *core.Column) string { return cmp.Or(c.Extra[wireType], types[c.Type].name) }

// auditFields can be set by an insert, given the permission.
var auditFields = []string{"CreatedDate", "CreatedById", "LastModifiedDate", "LastModifiedById"}

func createable(tx transaction, c *core.Column) bool {
	return !c.ReadOnly || slices.Contains(auditFields, c.Name) && tx.on("SetAuditFields")
}

func updateable(c *core.Column) bool { return !c.ReadOnly && !c.CreateOnly }

// types gives each column type its names at Salesforce, and its usual size.
var types = map[core.Type]struct {
	name, soap               string
	length, precision, scale int
}{
	core.ID:            {name: "id", soap: "tns:ID", length: 18},
	core.Lookup:        {name: "reference", soap: "tns:ID", length: 18},
	core.Text:          {name: "string", soap: "xsd:string", length: 255},
	core.LongText:      {name: "textarea", soap: "xsd:string", length: 32000},
	core.Email:         {name: "email", soap: "xsd:string", length: 80},
	core.Phone:         {name: "phone", soap: "xsd:string", length: 40},
	core.URL:           {name: "url", soap: "xsd:string", length: 255},
	core.Picklist:      {name: "picklist", soap: "xsd:string", length: 255},
	core.MultiPicklist: {name: "multipicklist", soap: "xsd:string", length: 4099},
	core.Integer:       {name: "int", soap: "xsd:int", precision: 9},
	core.BigInt:        {name: "long", soap: "xsd:long", precision: 18},
	core.Decimal:       {name: "double", soap: "xsd:double", precision: 18, scale: 2},
	core.Float:         {name: "double", soap: "xsd:double", precision: 18, scale: 6},
	core.Money:         {name: "currency", soap: "xsd:double", precision: 18, scale: 2},
	core.Percent:       {name: "percent", soap: "xsd:double", precision: 5, scale: 2},
	core.Boolean:       {name: "boolean", soap: "xsd:boolean"},
	core.Date:          {name: "date", soap: "xsd:date"},
	core.DateTime:      {name: "datetime", soap: "xsd:dateTime"},
	core.Time:          {name: "time", soap: "xsd:time"},
}

func complete(t *core.Table) error {
	if len(t.Keys) > 0 {
		return errors.New("a Salesforce key has one column; mark that column Unique")
	}
	if t.Extra == nil {
		t.Extra = map[string]string{}
	}
	hash := crc32.ChecksumIEEE([]byte(t.Name))
	t.Extra[keyPrefix] = cmp.Or(t.Extra[keyPrefix], string([]byte{'a', base62[hash%62], base62[hash/62%62]}))
	if prefix := t.Extra[keyPrefix]; len(prefix) != 3 || strings.Trim(prefix, base62) != "" {
		return errors.New("its keyPrefix must be three letters or digits")
	}
	if t.IDColumn = "Id"; t.Column("Id") == nil {
		t.Columns = slices.Insert(t.Columns, 0, field("Id", t.Label+" ID", core.ID, 0, readOnly, required))
	}
	if isCustom(t.Name) {
		t.Ensure(field("Name", t.Label+" Name", core.Text, 80, flag(idLookup)))
	}
	if t.Extra[access] == "" {
		t.Ensure(field("IsDeleted", "Deleted", core.Boolean, 0, readOnly), lookup("OwnerId", "Owner ID", "Group|User", required))
	}
	t.Ensure(
		field("CreatedDate", "Created Date", core.DateTime, 0, readOnly, required),
		lookup("CreatedById", "Created By ID", "User", readOnly, required),
		field("LastModifiedDate", "Last Modified Date", core.DateTime, 0, readOnly, required),
		lookup("LastModifiedById", "Last Modified By ID", "User", readOnly, required),
		field("SystemModstamp", "System Modstamp", core.DateTime, 0, readOnly, required),
	)
	for i := range t.Columns {
		completeColumn(&t.Columns[i])
	}
	return nil
}

func completeColumn(c *core.Column) {
	usual := types[c.Type]
	c.Label, c.Length = cmp.Or(c.Label, c.Name), cmp.Or(c.Length, usual.length)
	if c.Precision == 0 {
		c.Precision, c.Scale = usual.precision, cmp.Or(c.Scale, usual.scale)
	}
	if c.Unique && isCustom(c.Name) {
		flag(externalID)(c)
	}
	switch {
	case c.Type == core.Boolean:
		c.Required, c.Default = true, cmp.Or(c.Default, "false")
	case c.Type != core.Lookup || c.Extra[relationship] != "":
	case isCustom(c.Name):
		trait(relationship, strings.TrimSuffix(c.Name, "c")+"r")(c)
	default:
		trait(relationship, strings.TrimSuffix(c.Name, "Id"))(c)
	}
}

// related finds the lookup whose relationship has the name, or returns nil.
func related(t *core.Table, name string) *core.Column {
	for i := range t.Columns {
		if c := &t.Columns[i]; c.Type == core.Lookup && strings.EqualFold(c.Extra[relationship], name) {
			return c
		}
	}
	return nil
}

// childLookups yields every lookup that may name a record of the parent, with its table.
func (s *service) childLookups(parent *core.Table) func(func(*core.Table, *core.Column) bool) {
	return func(yield func(*core.Table, *core.Column) bool) {
		for _, t := range s.org.Store.Tables() {
			for i := range t.Columns {
				if c := &t.Columns[i]; slices.Contains(c.Targets, parent.Name) && !yield(t, c) {
					return
				}
			}
		}
	}
}
