package zoho_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
)

const success = `{"code":"SUCCESS","status":"success","details":{"id":"` + leadID + `"}}`

func data(outcomes ...string) string { return `{"data":[` + strings.Join(outcomes, ",") + `]}` }

func failure(code, message, details string) string {
	return `{"status":"error","code":"` + code + `","message":"` + message + `","details":{` + details + `}}`
}

func TestRecordsOnTheWire(t *testing.T) {
	s := leads(t)
	s.On("POST /crm/v8/Leads/upsert", 200, data(success))
	req := s.request(connectors.Upsert, []string{
		"=Erp_Key", "044", "What_Id", "zcrm_" + leadID, "Regions", "A;B", "Email", "", "Stage", "Closed Won", "Big", "40012345678",
		"Worth", "1840.25", "Active", "true", "Born", "2026-03-04", "Seen", "2026-03-04T10:15:00.123+01:00",
	})
	req.Rows[0].Fields[0].Target = &connectors.Target{Table: "Leads"}
	_, err := s.Send(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, `{"data":[{"Erp_Key":"044","What_Id":{"id":"`+leadID+`"},"$se_module":"Leads","Regions":["A","B"],"Email":null,"Stage":"Won","Big":"40012345678",`+
		`"Worth":1840.25,"Active":true,"Born":"2026-03-04","Seen":"2026-03-04T09:15:00+00:00"}],"duplicate_check_fields":["Erp_Key"]}`, s.Last().Text)
	assert.Nil(t, s.table.Column("Items"))
}

func TestBypassAutomation(t *testing.T) {
	s := describing(t, connectors.Config{BypassAutomation: true}, leadFields)
	s.On("PUT /Leads", 200, data(success)).On("DELETE /Leads", 200, data(success))
	req := s.request(connectors.Update, []string{"id", leadID, "Regions", "", "External", "x"})
	_, err := s.Send(t.Context(), req)
	require.NoError(t, err)
	assert.JSONEq(t, `{"data":[{"id":"`+leadID+`","Regions":[],"External":"x"}],"trigger":[],"skip_feature_execution":[{"name":"cadences"}]}`, s.Last().Text)
	assert.Equal(t, "Leads.External", s.Last().Header.Get("X-EXTERNAL"))
	_, err = s.Send(t.Context(), s.request(connectors.Delete, []string{"id", leadID}))
	require.NoError(t, err)
	assert.Equal(t, "ids="+leadID+"&wf_trigger=false", s.Last().URL.RawQuery)
	assert.Equal(t, connectors.DoesNotFit, s.fit(connectors.Insert, "Last_Name", "x"))
}

func TestDeletesAreMatchedByID(t *testing.T) {
	s := leads(t)
	s.On("DELETE /Leads", 207, data(success, failure("INVALID_DATA", "record not deleted", `"id":"17"`)))
	results, err := s.Send(t.Context(), s.request(connectors.Delete, []string{"id", "17"}, []string{"id", leadID}))
	require.NoError(t, err)
	assert.Equal(t, []connectors.State{connectors.Refused, connectors.Applied}, wiretest.States(results))
}

func TestEachRecordIsJudgedWhateverTheStatus(t *testing.T) {
	s := leads(t)
	body := data(success,
		failure("MULTIPLE_OR_MULTI_ERRORS", "Multiple errors", `"errors":[`+
			failure("MANDATORY_NOT_FOUND", "required field not found", `"api_name":"Last_Name"`)+`,`+failure("INVALID_DATA", "invalid data", `"api_name":"Email","maximum_length":100`)+`]`),
		failure("DUPLICATE_DATA", "duplicate data", `"api_name":"Erp_Key","duplicate_record":{"id":"17"}`),
		failure("INVALID_DATA", "the id given seems to be invalid", `"api_name":"id","json_path":"$.data[3].id"`),
		failure("INVALID_DATA", "the id given seems to be invalid", `"api_name":"id","json_path":"$.data[4].Owner.id"`),
		`{}`)
	for _, status := range []int{200, 202, 207, 400} {
		s.On("PUT /Leads", status, body)
		results, err := s.Send(t.Context(), s.request(connectors.Update, slices.Repeat([][]string{{"id", leadID}}, 6)...))
		require.NoError(t, err)
		assert.Equal(t, connectors.Applied, results[0].State)
		assert.EqualError(t, results[1].Fault, "Last_Name: required field not found; Email: invalid data, the longest allowed is 100 (MANDATORY_NOT_FOUND)")
		assert.Equal(t, connectors.Duplicate, results[2].Fault.Kind)
		assert.Equal(t, connectors.NotFound, results[3].Fault.Kind)
		assert.Equal(t, connectors.Invalid, results[4].Fault.Kind, "a missing parent")
		assert.Equal(t, connectors.InDoubt, results[5].State)
	}
}

func TestCallFaults(t *testing.T) {
	s := leads(t)
	for _, c := range []struct {
		status int
		body   string
		kind   connectors.FaultKind
	}{
		{429, failure("TOO_MANY_REQUESTS", "Many requests fired in concurrent than the allowed limit.", ""), connectors.Throttled},
		{429, `{"code":429,"error":"TOO_MANY_REQUESTS","error_info":"Many requests fired than the allowed limit for the past 24 hours.","details":[]}`, connectors.Quota},
		{400, data(failure("LIMIT_EXCEEDED", "too many", `"maximum_length":100`)), connectors.TooBig},
		{400, failure("INVALID_DATA", "invalid data", ""), connectors.Sunk},
		{403, failure("NO_PERMISSION", "permission denied", ""), connectors.Denied},
		{500, failure("INTERNAL_ERROR", "oops", ""), connectors.Lost},
		{502, "<html>", connectors.Lost},
		{201, data(success), connectors.Lost},
		{201, data(success, success)[:90], connectors.Lost},
		{200, `{}`, connectors.Lost},
	} {
		s.On("POST /Leads", c.status, c.body)
		_, err := s.Send(t.Context(), s.request(connectors.Insert, []string{"Last_Name", "x"}, []string{"Last_Name", "y"}))
		assert.Equal(t, c.kind, wiretest.Fault(t, err).Kind, c)
	}
}

func TestCreditsAndTheFreeEdition(t *testing.T) {
	s, m := leads(t), &wiretest.Meter{}
	s.On("POST /Leads", 201, data(slices.Repeat([]string{success}, 11)...), "X-API-CREDITS-REMAINING", "2400")
	_, err := s.Send(connectors.WithMeter(t.Context(), m), s.request(connectors.Insert, slices.Repeat([][]string{{"Last_Name", "x"}}, 11)...))
	require.NoError(t, err)
	assert.Equal(t, 2, m.Call.Cost)
	assert.Equal(t, connectors.Usage{Parallel: 5, QuotaLeft: connectors.Known[int64](2400)}, m.Usage)

	s.On("GET /org", 200, orgReply, "X-API-CREDITS-REMAINING", "2399")
	limits, err := s.Limits(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []connectors.Limit{{Name: "DailyCredits", Max: -1, Remaining: 2399}}, limits)
}

func TestAnUpsertIsSentOnlyWhereItsKeyAloneCanMatch(t *testing.T) {
	s := leads(t)
	addresses := func(op connectors.Op, pairs ...string) bool {
		req := s.request(op, pairs)
		return s.Addresses(s.table, op, req.Key, req.Rows[0])
	}
	assert.True(t, addresses(connectors.Upsert, "=Erp_Key", "a", "Last_Name", "x", "Email", "a@example.com", "External", ""))
	assert.True(t, addresses(connectors.Delete, "id", leadID))
	assert.False(t, addresses(connectors.Upsert, "=Erp_Key", "a", "Last_Name", "x", "External", "b"))
	assert.False(t, addresses(connectors.Upsert, "=Email", "a@example.com", "Last_Name", "x"))
	assert.False(t, addresses(connectors.Upsert, "=Erp_Key", "a", "Email", "a@example.com"), "no Last_Name")
	assert.False(t, addresses(connectors.Update, "=Erp_Key", "a", "Last_Name", "x"))
}

func (s scripted) fit(op connectors.Op, pairs ...string) connectors.Fit {
	req := s.request(op, pairs)
	return s.Methods(s.table, op, "")[0].Fit(s.table, op, req.Key, req.Rows[0])
}

func TestWhatFitsAJob(t *testing.T) {
	s := leads(t)
	assert.Equal(t, connectors.FitsWell, s.fit(connectors.Insert, "Last_Name", "x", "Email", "", "Born", "2026-03-04", "Regions", "A"))
	assert.True(t, s.Methods(nil, connectors.Insert, "")[0].OnRequest)
	assert.Equal(t, connectors.DoesNotFit, s.fit(connectors.Insert, "Email", "a@example.com"))
	assert.Equal(t, connectors.DoesNotFit, s.fit(connectors.Delete, "id", leadID))
	for _, field := range [][2]string{{"Email", ""}, {"Seen", "2026-03-04T09:15:00Z"}, {"Regions", "A;B"}, {"What_Id", leadID}, {"Description", " "}} {
		assert.Equal(t, connectors.DoesNotFit, s.fit(connectors.Update, "id", leadID, field[0], field[1]), field)
	}
}
