package salesforce_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/wiretest"
)

const saved = `[{"id":"` + contactID + `","success":true,"errors":[]}]`

func TestCollectionsOnTheWire(t *testing.T) {
	s := contacts(t)
	s.On("PATCH /services/data/v66.0/composite/sobjects/Contact/Ref__c", 200, saved)
	_, err := s.Send(t.Context(), s.request(connectors.Upsert, []string{
		"=Ref__c", "044", "LastName", `O"Neil\`, "Email", "", "AccountId", accountID[:15], "Worth__c", "115056052.50", "Active__c", "true",
		"Birthdate", "2022-03-25", "Seen__c", "2026-03-09T14:05:00.123456+02:00", "Opens__c", "14:05:00",
	}))
	require.NoError(t, err)
	assert.Equal(t, `{"allOrNone":false,"records":[{"attributes":{"type":"Contact"},"Ref__c":"044","LastName":"O\"Neil\\","Email":null,`+
		`"AccountId":"`+accountID+`","Worth__c":115056052.5,"Active__c":true,"Birthdate":"2022-03-25","Seen__c":"2026-03-09T12:05:00Z","Opens__c":"14:05:00.000Z"}]}`, s.Last().Text)
	assert.Equal(t, "FALSE", s.Last().Header.Get("Sforce-Auto-Assign"))
	assert.Empty(t, s.Last().Header.Get("Sforce-Duplicate-Rule-Header"))

	s = describing(t, connectors.Config{AssignmentRules: true, AllowDuplicates: true, APIVersion: "v61.0"}, contactDescribe)
	s.On("DELETE /v61.0/composite/sobjects", 200, saved)
	_, err = s.Send(t.Context(), s.request(connectors.Delete, []string{"Id", contactID}))
	require.NoError(t, err)
	assert.Equal(t, "ids="+contactID+"&allOrNone=false", s.Last().URL.RawQuery)
	assert.Equal(t, "TRUE", s.Last().Header.Get("Sforce-Auto-Assign"))
	assert.Equal(t, "allowSave=true", s.Last().Header.Get("Sforce-Duplicate-Rule-Header"))
}

func TestAnIDInTheWrongCaseIsRefused(t *testing.T) {
	_, fault := connectors.Format{}.Convert(contacts(t).table.ID, connectors.TextInput(strings.ToLower(accountID)))
	require.NotNil(t, fault)
	assert.Contains(t, fault.Message, "letter case")
}

func TestRowFaults(t *testing.T) {
	s := contacts(t)
	for _, c := range []struct {
		code, message, fields, column, value string
		kind                                 connectors.FaultKind
		says                                 string
	}{
		{"UNABLE_TO_LOCK_ROW", "unable to obtain exclusive access to this record", "", "LastName", "x", connectors.Locked, "exclusive"},
		{"CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY", "Rollup: first error: UNABLE_TO_LOCK_ROW, unable to obtain exclusive access", "", "LastName", "x", connectors.Locked, "Rollup"},
		{"CANNOT_INSERT_UPDATE_ACTIVATE_ENTITY", "System.LimitException: Apex CPU time limit exceeded", "", "LastName", "x", connectors.TooBig, "CPU"},
		{"DUPLICATES_DETECTED", "Use one of these records?", "", "LastName", "x", connectors.Invalid, "Allow Duplicates"},
		{"DUPLICATE_VALUE", "duplicate value found", "", "Ref__c", "x", connectors.Duplicate, "duplicate"},
		{"STORAGE_LIMIT_EXCEEDED", "storage limit exceeded", "", "LastName", "x", connectors.Quota, "full"},
		{"ENTITY_IS_LOCKED", "locked for approval", "", "LastName", "x", connectors.Invalid, "approval"},
		{"ENTITY_IS_DELETED", "entity is deleted", "", "LastName", "x", connectors.NotFound, "deleted"},
		{"ENTITY_IS_DELETED", "entity is deleted", "", "AccountId", accountID, connectors.Invalid, "deleted"},
		{"INVALID_CROSS_REFERENCE_KEY", "invalid id", `"AccountId"`, "AccountId", accountID, connectors.Invalid, "AccountId"},
		{"INVALID_CROSS_REFERENCE_KEY", "invalid id", `"Id"`, "AccountId", accountID, connectors.NotFound, "Id"},
	} {
		s.On("PATCH /composite/sobjects", 200, `[{"success":false,"errors":[{"statusCode":"`+c.code+`","message":"`+c.message+`","fields":[`+c.fields+`]}]}]`)
		results, err := s.Send(t.Context(), s.request(connectors.Update, []string{"Id", contactID, c.column, c.value}))
		require.NoError(t, err)
		assert.Equal(t, connectors.Refused, results[0].State)
		assert.Equal(t, c.kind, results[0].Fault.Kind, c)
		assert.ErrorContains(t, results[0].Fault, c.says)
	}
}

func TestRequestFaults(t *testing.T) {
	s := contacts(t)
	told := func(code, message string) string { return `[{"errorCode":"` + code + `","message":"` + message + `"}]` }
	for _, c := range []struct {
		status int
		body   string
		rows   int
		kind   connectors.FaultKind
	}{
		{403, told("REQUEST_LIMIT_EXCEEDED", "TotalRequests Limit exceeded."), 2, connectors.Quota},
		{403, told("REQUEST_LIMIT_EXCEEDED", "ConcurrentRequests (Concurrent API Requests) Limit exceeded."), 2, connectors.Throttled},
		{403, told("REQUEST_LIMIT_EXCEEDED", "ConcurrentPerOrgLongTxn Limit exceeded."), 2, connectors.Throttled},
		{403, told("API_DISABLED_FOR_ORG", "API is not enabled"), 2, connectors.Denied},
		{400, told("JSON_PARSER_ERROR", "Cannot deserialize"), 2, connectors.Sunk},
		{400, told("JSON_PARSER_ERROR", "Cannot deserialize"), 1, connectors.Invalid},
		{404, told("NOT_FOUND", "The requested resource does not exist"), 2, connectors.Denied},
		{420, "", 2, connectors.Denied},
		{500, told("UNKNOWN_EXCEPTION", "unable to obtain exclusive access"), 2, connectors.Lost},
		{502, "<html>", 2, connectors.Lost},
		{503, told("SERVER_UNAVAILABLE", "maintenance"), 2, connectors.Unavailable},
		{200, saved[:20], 1, connectors.Lost},
		{200, saved, 2, connectors.Lost},
	} {
		s.On("POST /composite/sobjects", c.status, c.body)
		_, err := s.Send(t.Context(), s.request(connectors.Insert, slices.Repeat([][]string{{"LastName", "x"}}, c.rows)...))
		assert.Equal(t, c.kind, wiretest.Fault(t, err).Kind, c)
	}
}

func TestLimits(t *testing.T) {
	s, m := contacts(t), &wiretest.Meter{}
	s.On("GET /limits", 200, `{"A":{"Max":5,"Remaining":4},"DailyApiRequests":{"Max":15000,"Remaining":14588,"App":{"Max":0}}}`, "Sforce-Limit-Info", "api-usage=412/15000")
	limits, err := s.Limits(connectors.WithMeter(t.Context(), m))
	require.NoError(t, err)
	assert.Equal(t, []connectors.Limit{{Name: "DailyApiRequests", Max: 15000, Remaining: 14588}, {Name: "A", Max: 5, Remaining: 4}}, limits)
	assert.Equal(t, connectors.Known[int64](14588), m.Usage.QuotaLeft)
}

func TestAddresses(t *testing.T) {
	s := contacts(t)
	addresses := func(op connectors.Op, pairs ...string) bool {
		req := s.request(op, pairs)
		return s.Addresses(s.table, op, req.Key, req.Rows[0])
	}
	assert.True(t, addresses(connectors.Upsert, "=Ref__c", "a", "LastName", "x"))
	assert.True(t, addresses(connectors.Delete, "Id", contactID))
	assert.False(t, addresses(connectors.Delete, "Id", accountID), "it would delete an account")
	assert.False(t, addresses(connectors.Upsert, "=Email", "a@example.com"))
	assert.False(t, addresses(connectors.Upsert, "=Code__c", "a"), "unique, but no external id")
	assert.False(t, addresses(connectors.Upsert, "=Ref__c", "a", "Once__c", "x"))
	assert.False(t, addresses(connectors.Update, "=Ref__c", "a", "LastName", "x"))
	assert.False(t, addresses(connectors.Delete, "=Ref__c", "a"))
}

func TestWhatFitsAJob(t *testing.T) {
	fit := func(s scripted, op connectors.Op, pairs ...string) connectors.Fit {
		req := s.request(op, pairs)
		return s.Methods(s.table, op, "")[0].Fit(s.table, op, req.Key, req.Rows[0])
	}
	s := contacts(t)
	assert.Equal(t, connectors.FitsWell, fit(s, connectors.Insert, "Ref__c", "a", "Description", "two\nlines", "Email", ""))
	assert.Equal(t, connectors.FitsWell, fit(s, connectors.Delete, "Id", contactID))
	assert.Equal(t, connectors.FitsOnRequest, fit(s, connectors.Insert, "Ref__c", "", "Email", "a@example.com"))
	assert.Equal(t, connectors.FitsWell, fit(s, connectors.Update, "Id", contactID, "Description", strings.Repeat("x", 8192)))
	assert.Equal(t, connectors.FitsOnRequest, fit(s, connectors.Update, "Id", contactID, "Description", strings.Repeat("x", 8193)))
	for _, text := range []string{"#N/A", " #N/A ", "  ", "a\r\nb", strings.Repeat("x", 131_073)} {
		assert.Equal(t, connectors.DoesNotFit, fit(s, connectors.Update, "Id", contactID, "Description", text))
		assert.Equal(t, connectors.DoesNotFit, fit(s, connectors.Upsert, "=Ref__c", text))
	}
	assert.Equal(t, connectors.DoesNotFit, fit(s, connectors.Insert, "Ref__c", "a", "Photo__c", "AAAA"))
	assert.Equal(t, connectors.DoesNotFit, fit(describing(t, connectors.Config{AllowDuplicates: true}, contactDescribe), connectors.Insert, "Ref__c", "a"))

	rules := connectors.Config{AssignmentRules: true}
	assert.Equal(t, connectors.FitsWell, fit(describing(t, rules, contactDescribe), connectors.Insert, "Ref__c", "a"))
	assert.Equal(t, connectors.DoesNotFit, fit(describing(t, rules, strings.Replace(contactDescribe, "Contact", "Lead", 1)), connectors.Insert, "Ref__c", "a"))
}

func TestStartJobIsSafeToRepeat(t *testing.T) {
	s := contacts(t)
	runner, refused := s.Connector.(connectors.JobRunner), `[{"errorCode":"INVALIDJOBSTATE","message":"not open"}]`
	s.On("PATCH /750", 400, refused).On("GET /750", 200, `{"id":"750","state":"InProgress"}`)
	id, err := runner.StartJob(t.Context(), nil, "750")
	require.NoError(t, err)
	assert.Equal(t, "750", id)

	s.On("PATCH /750", 400, refused).On("GET /750", 503, "")
	_, err = runner.StartJob(t.Context(), nil, "750")
	assert.True(t, wiretest.Fault(t, err).InDoubt())
}

func TestAnAbortedJobAccountsForEveryRow(t *testing.T) {
	s := contacts(t)
	req := s.request(connectors.Insert, []string{"Ref__c", "a"}, []string{"Ref__c", "b"}, []string{"Ref__c", "c"}, []string{"Ref__c", "d"})
	s.On("GET /750", 200, `{"id":"750","state":"Aborted","numberRecordsProcessed":2,"numberRecordsFailed":1}`).
		On("GET /successfulResults/", 200, "sf__Id,sf__Created,Ref__c\n"+contactID+",true,c\n").
		On("GET /failedResults/", 200, "sf__Id,sf__Error,Ref__c\n,UNABLE_TO_LOCK_ROW:unable to obtain exclusive access to this record or 1 records: 001:--,b\n").
		On("GET /unprocessedrecords/", 200, "Ref__c\na\n")
	results, err := wiretest.JobResults(t, s.Connector, req, "750")
	require.NoError(t, err)
	assert.Equal(t, []connectors.State{connectors.NotRun, connectors.Refused, connectors.Applied, connectors.InDoubt}, wiretest.States(results))
	assert.Equal(t, connectors.Locked, results[1].Fault.Kind)
	assert.Empty(t, results[1].Fault.Column)
}

func TestATokenInAJobsErrorIsHidden(t *testing.T) {
	s := contacts(t)
	s.On("GET /750", 200, `{"id":"750","state":"Failed","errorMessage":"InvalidBatch : given-token"}`)
	results, err := wiretest.JobResults(t, s.Connector, s.request(connectors.Insert, []string{"Ref__c", "a"}), "750")
	require.NoError(t, err)
	assert.Contains(t, results[0].Fault.Message, "InvalidBatch : [hidden]")
}
