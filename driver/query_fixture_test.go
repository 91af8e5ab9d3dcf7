package driver_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
)

// qNames holds a provider's names for {company}, {id}, {name}, {key}, {person},
// {last} and {employer}, the person's lookup.
var qNames = map[string][]string{
	"dynamics365": {"account", "accountid", "name", "new_externalid", "contact", "lastname", "account:parentcustomerid"},
	"dynamicscrm": {"account", "accountid", "name", "new_externalid", "contact", "lastname", "account:parentcustomerid"},
	"salesforce":  {"Account", "Id", "Name", "External_Id__c", "Contact", "LastName", "Account"},
	"hubspot":     {"companies", "hs_object_id", "name", "external_id", "contacts", "lastname", "company"},
	"zoho":        {"Accounts", "id", "Account_Name", "External_Id", "Contacts", "Last_Name", "Account_Name"},
}

// qOrg is an org whose companies have a column of each type, and a session on it.
type qOrg struct {
	*org
	names   *strings.Replacer
	session *driver.Session
}

func qEach(t *testing.T, test func(*testing.T, *qOrg)) {
	for _, provider := range emulator.Providers() {
		t.Run(provider, func(t *testing.T) { qOn(t, provider, "", test) })
	}
}

func qOn(t *testing.T, provider, settings string, test func(*testing.T, *qOrg)) {
	t.Helper()
	on(t, emulator.Config{Provider: provider}, settings, func(t *testing.T, o *org) {
		var pairs []string
		for i, word := range []string{"{company}", "{id}", "{name}", "{key}", "{person}", "{last}", "{employer}"} {
			pairs = append(pairs, word, qNames[provider][i])
		}
		q := &qOrg{org: o, names: strings.NewReplacer(pairs...), session: o.client().NewSession(driver.SessionOptions{})}
		t.Cleanup(func() { require.NoError(t, q.session.Close()) })
		for _, c := range []emulator.Column{
			{Name: "word", Type: emulator.Text, Length: 100}, {Name: "tally", Type: emulator.Integer},
			{Name: "amount", Type: emulator.Decimal, Precision: 18, Scale: 2}, {Name: "day", Type: emulator.Date},
			{Name: "moment", Type: emulator.DateTime}, {Name: "flag", Type: emulator.Boolean},
			{Name: "tier", Type: emulator.Picklist, Choices: []emulator.Choice{{Value: "1", Label: "Gold"}, {Value: "2", Label: "Iron"}}},
			// Zoho reports a choice by its label. These read the same on every provider.
			{Name: "grade", Type: emulator.Picklist, Choices: []emulator.Choice{{Value: "1", Label: "1"}, {Value: "2", Label: "2"}}},
		} {
			require.NoError(t, o.AddColumn(q.sql("{company}"), c))
		}
		test(t, q)
	})
}

func (q *qOrg) sql(text string) string { return q.names.Replace(text) }

// seed adds the companies K0 to K<n-1>, with any further values from fill.
func (q *qOrg) seed(n int, fill func(int, emulator.Record)) []string {
	q.t.Helper()
	records := make([]emulator.Record, n)
	for i := range records {
		records[i] = emulator.Record{q.sql("{key}"): fmt.Sprint("K", i), q.sql("{name}"): fmt.Sprint("Company ", i)}
		if fill != nil {
			fill(i, records[i])
		}
	}
	ids, err := q.Seed(q.sql("{company}"), records...)
	require.NoError(q.t, err)
	return ids
}

func (q *qOrg) try(text string, args ...any) (all [][]any, _ error) {
	rows, err := q.session.Query(q.t.Context(), q.sql(text), args...)
	if err != nil {
		return nil, err
	}
	for rows.Next() {
		all = append(all, append([]any(nil), rows.Values()...))
	}
	return all, rows.Err()
}

func (q *qOrg) rows(text string, args ...any) [][]any {
	q.t.Helper()
	all, err := q.try(text, args...)
	require.NoError(q.t, err, q.sql(text))
	return all
}

// lines runs a query, and spells each row as a|b.
func (q *qOrg) lines(text string, args ...any) []string {
	q.t.Helper()
	return qLines(q.rows(text, args...))
}

func qLines(rows [][]any) (lines []string) {
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, v := range row {
			cells[i] = fmt.Sprint(v)
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

// do runs a statement that must succeed, and returns the rows affected.
func (q *qOrg) do(text string, args ...any) int {
	q.t.Helper()
	result, err := q.session.Exec(q.t.Context(), q.sql(text), args...)
	require.NoError(q.t, err, q.sql(text))
	return int(result.RowsAffected)
}

func (q *qOrg) refused(text string, args ...any) string {
	q.t.Helper()
	_, err := q.try(text, args...)
	require.Error(q.t, err, q.sql(text))
	return err.Error()
}

// cost returns what the service saw of a query whose metadata is cached.
func (q *qOrg) cost(text string, args ...any) emulator.Counters {
	q.t.Helper()
	_, err := q.session.Prepare(q.t.Context(), q.sql(text))
	require.NoError(q.t, err)
	q.ResetCounters()
	q.rows(text, args...)
	return q.Counters()
}
