package dynamics_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/dynamics"
)

func TestDescribe(t *testing.T) {
	w := online(t)
	table := w.table
	assert.Equal(t, 1, w.requests)
	assert.Equal(t, "Opportunity", table.Label)
	assert.Equal(t, "opportunityid", table.ID.Name)
	assert.Nil(t, table.Column("owneridname"))
	require.Len(t, table.Keys, 2, "a pending key is not trusted")
	assert.Equal(t, 300, table.Column("name").MaxLength)

	money := table.Column("actualvalue")
	assert.Equal(t, []any{"-1000000000000", "922337203685477", 2}, []any{money.Min, money.Max, money.Scale})
	assert.Equal(t, []connectors.Target{{Table: "systemuser", Wire: "ownerid", Path: "systemusers"}, {Table: "team", Wire: "ownerid", Path: "teams"}}, table.Column("ownerid").Targets)
	assert.True(t, table.Column("customerid").NeedsTarget)
	assert.True(t, table.Column("customerid").Cascades)
	assert.False(t, table.Column("acme_regionid").Cascades)
	assert.False(t, table.Column("createdon").Creatable)
	assert.Contains(t, table.Column("createdon").Advice, "overriddencreatedon")
	assert.Contains(t, table.Column("statuscode").Options, connectors.Option{Value: "3", Label: "Won", Under: "1"})

	_, err := w.Describe(t.Context(), "x')/Keys('")
	assert.Equal(t, connectors.NotFound, faultOf(t, err).Kind)
	assert.Equal(t, 1, w.requests)
}

func TestElasticTablesAreUnwritable(t *testing.T) {
	elastic := strings.Replace(definition, `"DataProviderId":null`, `"DataProviderId":"1D9BDE74-9ebd-4da9-8ff5-aa74945b9f74"`, 1)
	assert.Contains(t, newWire(t, dynamics.New, connectors.Config{URL: "acme.test"}, elastic).table.Unwritable, "elastic")
	assert.Empty(t, online(t).table.Unwritable)
}

func TestIDs(t *testing.T) {
	table := online(t).table
	inSQLOrder := make([]string, 1000)
	for i := range inSQLOrder {
		groups := strings.Split(table.NewID(), "-")
		inSQLOrder[i] = groups[4] + groups[3]
	}
	assert.True(t, slices.IsSorted(inSQLOrder))
	assert.Len(t, slices.Compact(inSQLOrder), 1000)

	for _, spelling := range []string{id1, "{" + strings.ToUpper(id1) + "}", strings.ReplaceAll(id1, "-", "")} {
		id, err := table.ID.Normalize(spelling)
		require.NoError(t, err)
		assert.Equal(t, id1, id)
	}
	for _, bad := range []string{"K-77", "x" + id1 + ")"} {
		_, err := table.ID.Normalize(bad)
		assert.Error(t, err)
	}
}

func TestMethods(t *testing.T) {
	names := func(w *wire, op connectors.Op, step string) (all []string) {
		for _, m := range w.Methods(w.table, op, step) {
			all = append(all, m.Name)
		}
		return all
	}
	w := online(t)
	assert.Equal(t, []string{"CreateMultiple", "$batch", "single"}, names(w, connectors.Insert, ""))
	assert.Equal(t, []string{"$batch", "single"}, names(w, connectors.Delete, ""))
	assert.Equal(t, []string{"$batch", "single"}, names(w, connectors.Update, "WinOpportunity"))
	assert.Equal(t, []string{"$batch", "single"}, names(onPremises(t, "9.1"), connectors.Insert, ""))
	fit := w.Methods(w.table, connectors.Update, "")[0].Fit
	assert.Equal(t, connectors.DoesNotFit, fit(w.table, connectors.Update, nil, w.row(id1, "acme_regionid", "")))
	assert.Equal(t, connectors.FitsWell, fit(w.table, connectors.Update, nil, w.row(id1, "name", "")))
}

func TestAddresses(t *testing.T) {
	addresses := func(w *wire, op connectors.Op, column, value string, pairs ...string) bool {
		row := w.row("", pairs...)
		row.Key = []connectors.Value{connectors.Value(value)}
		return w.Addresses(w.table, op, w.table.Key(w.table.Column(column)), row)
	}
	w, old := online(t), onPremises(t, "9.1")
	assert.True(t, addresses(w, connectors.Upsert, "acme_code", "O'Brien, Zoë (1=1)"))
	for _, c := range `/<>*%&:\?+#` + "\n" {
		assert.False(t, addresses(w, connectors.Upsert, "acme_code", "abc"+string(c)+"def"), "%q", c)
	}
	assert.False(t, addresses(w, connectors.Upsert, "acme_code", strings.Repeat("é", 50)), "too long once escaped")
	assert.False(t, addresses(w, connectors.Upsert, "name", "K"), "not a declared key")
	assert.False(t, addresses(w, connectors.Upsert, "acme_code", "K", "overriddencreatedon", "2020-01-01T00:00:00Z"))
	assert.False(t, addresses(w, connectors.Update, "acme_code", "K"), "ids allow UpdateMultiple")
	assert.True(t, addresses(old, connectors.Update, "acme_code", "K"))
	assert.False(t, addresses(old, connectors.Update, "acme_code", "K", "acme_code", "L"), "the service would ignore the new key")
	assert.True(t, w.Addresses(w.table, connectors.Delete, nil, w.row(id1)))
}

func TestSteps(t *testing.T) {
	w, old := online(t), onPremises(t, "9.1")
	show := func(fields []connectors.Field) (s string) {
		for _, f := range fields {
			s += " " + f.Column.Name + "=" + string(f.Value)
		}
		return s
	}
	for _, tc := range []struct {
		w      *wire
		op     connectors.Op
		fields []string
		want   string
	}{
		{w, connectors.Insert, []string{"statecode", "0", "statuscode", "2"}, "first statuscode=2"},
		{w, connectors.Insert, []string{"name", "A", "statuscode", "70"}, "first name=A; state statecode=7 statuscode=70"},
		{w, connectors.Update, []string{"statuscode", "70"}, "first statecode=7 statuscode=70"},
		{w, connectors.Upsert, []string{"statecode", "0"}, "first; state statecode=0"},
		{w, connectors.Insert, []string{"statecode", "2"}, "first; LoseOpportunity statecode=2 statuscode=5"},
		{w, connectors.Update, []string{"statuscode", "3", "actualvalue", "9"}, "first actualvalue=9; state statecode=0; WinOpportunity statecode=1 statuscode=3 actualvalue=9"},
		{w, connectors.Insert, []string{"customerid", ""}, "first"},
		{w, connectors.Update, []string{"customerid", ""}, "first customerid="},
		{old, connectors.Update, []string{"customerid", ""}, "first; clear customerid_account customerid=; clear customerid_contact customerid="},
	} {
		first, later, err := tc.w.Steps(tc.w.table, tc.op, fields(tc.w.table, tc.fields...))
		require.NoError(t, err)
		got := "first" + show(first)
		for _, step := range later {
			got += "; " + step.Name + show(step.Fields)
		}
		assert.Equal(t, tc.want, got)
	}
	_, _, err := w.Steps(w.table, connectors.Update, fields(w.table, "statecode", "0", "statuscode", "3"))
	assert.ErrorContains(t, err, "statuscode: status 3 (Won) belongs to statecode 1, not 0")
	_, _, err = w.Steps(w.table, connectors.Update, fields(w.table, "statuscode", ""))
	assert.ErrorContains(t, err, "statuscode: the column cannot be cleared")
}

func TestClosingIsHarmlessToRepeat(t *testing.T) {
	w := online(t)
	_, steps, err := w.Steps(w.table, connectors.Update, fields(w.table, "statuscode", "4"))
	require.NoError(t, err)
	for now, skipped := range map[[2]connectors.Value][2]bool{
		{"0", "1"}: {true, false}, {"2", "4"}: {true, true}, {"2", "5"}: {false, false}, {"1", "3"}: {false, false},
	} {
		assert.Equal(t, skipped, [2]bool{steps[0].Unless(now[:]), steps[1].Unless(now[:])}, "%v", now)
	}
}
