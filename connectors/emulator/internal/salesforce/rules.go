package salesforce

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// assignmentRuleID names the org's one assignment rule, which gives leads and cases to its queue.
const assignmentRuleID = "01QEm0000000001MAA"

func isAssignmentRule(text string) bool {
	id, valid := fullID(text)
	return valid && id == assignmentRuleID
}

// fillDefaults completes a new record. A null that the row gave stays, where the column allows one.
func (s *service) fillDefaults(t *core.Table, r core.Record) {
	now := time.Now().UTC().Format(time.RFC3339)
	r["CreatedDate"], r["CreatedById"] = cmp.Or(r["CreatedDate"], now), cmp.Or(r["CreatedById"], s.userID)
	r["LastModifiedDate"], r["LastModifiedById"] = cmp.Or(r["LastModifiedDate"], now), cmp.Or(r["LastModifiedById"], s.userID)
	r["SystemModstamp"] = cmp.Or(r["SystemModstamp"], now)
	for i := range t.Columns {
		c := &t.Columns[i]
		value := c.Default
		switch {
		case c.Name == "OwnerId":
			value = s.userID
		case c.Name == "Name" && isCustom(t.Name):
			value = r["Id"][:15]
		case c.ReadOnly && has(c, autoNumber):
			value = fmt.Sprintf("%08d", serial(r["Id"]))
		}
		if value == "" {
			continue
		}
		if given, ok := r[c.Name]; !ok || given == "" && c.Required {
			r[c.Name] = value
		}
	}
}

func (s *service) touch(r core.Record) {
	now := time.Now().UTC().Format(time.RFC3339)
	r["LastModifiedDate"], r["SystemModstamp"], r["LastModifiedById"] = now, now, s.userID
}

// derive sets the fields that follow from others.
func derive(t *core.Table, r core.Record) {
	switch t.Name {
	case "Contact", "Lead", "User":
		r["Name"] = strings.TrimSpace(r["FirstName"] + " " + r["LastName"])
	case "Opportunity":
		r["IsClosed"] = strconv.FormatBool(strings.HasPrefix(r["StageName"], "Closed "))
		r["IsWon"] = strconv.FormatBool(r["StageName"] == "Closed Won")
	case "Case":
		r["IsClosed"] = strconv.FormatBool(r["Status"] == "Closed")
	}
}

// matchingRules are exact forms of the standard ones: records match if they agree on any one set
// of fields, none of them blank.
var matchingRules = map[string][][]string{
	"Account": {{"Name", "Phone"}, {"Name", "BillingStreet"}},
	"Contact": {{"Name", "Email"}},
	"Lead":    {{"Name", "Email"}},
}

// duplicateRule refuses a record that comes to match another. As at Salesforce, records that are
// saved together are not compared.
func duplicateRule(tx transaction, w *write, t *core.Table, before, after core.Record, saved map[string]core.Record) *rowError {
	if mode := tx.setup["DuplicateRules"]; mode == "off" || mode == "alert" && w.allowDuplicates {
		return nil
	}
	for _, fields := range matchingRules[t.Name] {
		if !slices.ContainsFunc(fields, func(name string) bool { return before[name] != after[name] }) {
			continue
		}
		for _, other := range tx.FindBy(t, fields, after) {
			if other["Id"] != after["Id"] && saved[other["Id"]] == nil {
				return reject("DUPLICATES_DETECTED", "Use one of these records?")
			}
		}
	}
	return nil
}
