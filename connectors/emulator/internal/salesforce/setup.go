package salesforce

import (
	"errors"
	"fmt"
	"slices"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// The org's switches are the one record of a hidden table, so they persist and change at run time.
const (
	setupName = "Setup"
	setupID   = "org"
)

func setupTable() core.Table {
	return core.Table{Name: setupName, Hidden: true, IDColumn: "Id", Columns: []core.Column{
		{Name: "DuplicateRules", Type: core.Picklist, Choices: choices("alert|block|off"), Default: "alert"},
		{Name: "AssignmentRules", Type: core.Picklist, Choices: choices("true|false"), Default: "true"},
		{Name: "SetAuditFields", Type: core.Picklist, Choices: choices("true|false"), Default: "false"},
		{Name: "HardDelete", Type: core.Picklist, Choices: choices("true|false"), Default: "false"},
		{Name: "RotateRefreshToken", Type: core.Picklist, Choices: choices("true|false"), Default: "true"},
		{Name: "RefreshToken", Type: core.Text, Default: core.RefreshToken},
	}}
}

// transaction is a store transaction under the org's switches.
type transaction struct {
	*core.Tx
	setup core.Record
}

func (tx transaction) on(name string) bool { return tx.setup[name] == "true" }

func (s *service) transact(work func(transaction)) error {
	return s.org.Store.Do(func(tx *core.Tx) error {
		t := s.org.Store.Table(setupName)
		setup := tx.Get(t, setupID)
		for _, c := range t.Columns {
			if c.Choices != nil && !slices.ContainsFunc(c.Choices, func(o core.Choice) bool { return o.Value == setup[c.Name] }) {
				return fmt.Errorf("the emulator's %s.%s is %q, which is not one of its choices", setupName, c.Name, setup[c.Name])
			}
		}
		work(transaction{tx, setup})
		return nil
	})
}

// found reads who the org is, after making its first records if it is new.
func (s *service) found(tx *core.Tx) (err error) {
	t := s.org.Store.Table(setupName)
	if setup := tx.Get(t, setupID); setup != nil {
		s.orgID, s.userID, s.queueID = setup["$org"], setup["$user"], setup["$queue"]
		return nil
	}
	seed := func(table string, r core.Record) string {
		err = errors.Join(err, s.Seed(tx, s.object(table), r))
		return r["Id"]
	}
	s.userID = newID(tx, s.object("User").Extra[keyPrefix])
	// Clients tell orgs apart by this id, so no two share it.
	s.orgID = seed("Organization", core.Record{"Id": makeID("00D", s.org.Store.Identity), "Name": "Emulated Org", "OrganizationType": "Enterprise Edition"})
	s.queueID = seed("Group", core.Record{"Name": "Inbound", "DeveloperName": "Inbound", "Type": "Queue"})
	profile := seed("Profile", core.Record{"Name": "System Administrator"})
	for _, user := range []core.Record{
		{"Id": s.userID, "Username": core.User, "LastName": "Loader", "Alias": "loader"},
		{"Username": "sales@example.com", "LastName": "Sales", "Alias": "sales"},
		{"Username": "former@example.com", "LastName": "Former", "Alias": "former", "IsActive": "false"},
	} {
		user["Email"], user["ProfileId"], user["EmailEncodingKey"] = user["Username"], profile, "UTF-8"
		user["TimeZoneSidKey"], user["LocaleSidKey"], user["LanguageLocaleKey"] = "GMT", "en_US", "en_US"
		seed("User", user)
	}
	setup := core.Record{"Id": setupID, "$org": s.orgID, "$user": s.userID, "$queue": s.queueID}
	for _, c := range t.Columns {
		setup[c.Name] = c.Default
	}
	_ = tx.Insert(t, setup) // the table is empty
	return err
}
