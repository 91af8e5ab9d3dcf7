package hubspot_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	c "github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/hubspot"
)

func TestSettingsThatCannotBeHonoured(t *testing.T) {
	for want, cfg := range map[string]c.Config{
		"Access Token":      {},
		"Client Secret":     {ClientID: "id", RefreshToken: "r"},
		"Bypass Automation": {AccessToken: "t", BypassAutomation: true},
		"Allow Duplicates":  {AccessToken: "t", AllowDuplicates: true},
		"API Version":       {AccessToken: "t", APIVersion: "v3"},
	} {
		_, err := hubspot.New(cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestSensitivePropertiesAreWrittenAndNotRead(t *testing.T) {
	s := newStub(t)
	usual := len(s.table.Columns)
	s.answer(ok(someProperties), ok(`{"results":[{"name":"email","type":"string"},{"name":"passport","type":"string"}]}`))
	s.use("contacts")
	assert.Len(t, s.table.Columns, usual+1)
	assert.True(t, s.column("passport").Updatable && s.column("passport").WriteOnly)
	assert.False(t, s.column("email").WriteOnly)

	s.answer(ok(someProperties), reply{status: 403, body: `{"category":"MISSING_SCOPES","message":"no scope"}`})
	s.use("contacts")
	assert.Len(t, s.table.Columns, usual)
}

func TestCreateOnTheWire(t *testing.T) {
	s := newStub(t)
	assert.Equal(t, []string{"GET /crm/properties/2026-09/contacts", "GET /crm/properties/2026-09/contacts?dataSensitivity=sensitive"}, s.calls)
	s.answer(ok(`{"results":[{"id":"3","objectWriteTraceId":"2"},{"id":"1","objectWriteTraceId":"0"},{"id":"2","objectWriteTraceId":"1"}]}`))
	results := s.send(c.Insert, "",
		s.row("", `firstname=A"\`, "lastname=", "seen=2031-04-09T14:05:00Z"), s.row("", "colours=;blue;red"), s.row("", "company=Acme", "associated_company=501"))
	assert.Equal(t, []string{"1", "2", "3"}, brief(results), "A, B, C are answered as C, A, B")
	assert.Equal(t, []string{"POST /crm/objects/2026-09/contacts/batch/create"}, s.calls)
	assert.JSONEq(t, `{"inputs":[
		{"objectWriteTraceId":"0","properties":{"firstname":"A\"\\","seen":"2031-04-09T14:05:00.000Z"}},
		{"objectWriteTraceId":"1","properties":{"colours":"blue;red"}},
		{"objectWriteTraceId":"2","properties":{"company":"Acme"},"associations":[{"to":{"id":"501"},"types":[
			{"associationCategory":"HUBSPOT_DEFINED","associationTypeId":1},{"associationCategory":"HUBSPOT_DEFINED","associationTypeId":279}]}]}]}`, s.bodies[0])
}

func TestUpsertWithoutEchoedTraceIDs(t *testing.T) {
	s := newStub(t)
	s.answer(
		ok(`{"results":[{"id":"8","properties":{"email":"main8@x.org"}},{"id":"7","properties":{"email":"main7@x.org"}},{"id":"9","new":true,"properties":{"email":"bo@x.org"}}]}`),
		ok(`{"results":[{"id":"8","properties":{"email":"main8@x.org","hs_additional_emails":"old8@x.org"}},{"id":"7","properties":{"email":"main7@x.org","hs_additional_emails":"a@x.org;old7@x.org"}}]}`))
	results := s.send(c.Upsert, "email", s.row("Bo@X.org", "firstname="), s.row("old7@x.org"), s.row("old8@x.org"))
	assert.Equal(t, []string{"+9", "7", "8"}, brief(results))
	assert.Contains(t, s.bodies[0], `{"idProperty":"email","id":"bo@x.org","objectWriteTraceId":"0","properties":{"firstname":""}}`)
}

func TestEveryInputIsAccountedFor(t *testing.T) {
	s := newStub(t)
	for body, want := range map[string][]string{
		`{"status":"COMPLETE"}`:                                                                        {"?", "?"},
		`{"results":[{"id":"1","objectWriteTraceId":"1"}]}`:                                            {"?", "1"},
		`{"results":[{"id":"1"},{"id":"2"}]}`:                                                          {"?", "?"},
		`{"results":[{"objectWriteTraceId":"0"},{"id":"2","objectWriteTraceId":"7"}]}`:                 {"?", "?"},
		`{"results":[{"id":"1","objectWriteTraceId":"1"}],"errors":[{"category":"VALIDATION_ERROR"}]}`: {"VALIDATION_ERROR", "1"},
		`{"errors":[{"category":"INTERNAL_ERROR","context":{"objectWriteTraceId":["0"]}}]}`:            {"?", "?"},
		`{"results":[{"id":"1","objectWriteTraceId":"0"},{"id":"2","objectWriteTraceId":"1"}],"errors":[{"category":"X","message":"Cannot associate with company 55"}]}`: {"1", "X"},
	} {
		s.answer(ok(body))
		assert.Equal(t, want, brief(s.send(c.Insert, "", s.row("", "firstname=A"), s.row("", "associated_company=55"))), body)
	}
	for _, op := range []c.Op{c.Insert, c.Delete} {
		for _, body := range []string{"<html>", `{"results":[{"id":"1"`, ""} {
			s.answer(ok(body))
			assert.Equal(t, c.Lost, s.fail(op, s.row("1")).Kind)
		}
	}
}

func TestSunkBatchNamesSuspects(t *testing.T) {
	s := newStub(t)
	rows := []c.Row{s.row("1", "email=bo@x.org", "erp_no=A77", "status=NEW"), s.row("2", "email=bo@", "status=teal"), s.row("3", "erp_no=A7")}
	for _, tc := range []struct {
		body, column string
		suspect      int
		alone        c.FaultKind
	}{
		{`{"message":"x","errors":[{"message":"Email address bo@ is invalid","code":"INVALID_EMAIL","context":{"propertyName":["email"]}}]}`, "email", 1, c.Invalid},
		{`{"message":"Property values were not valid: [{\"message\":\"teal was not one of the allowed options: [ NEW OPEN ]\",\"error\":\"INVALID_OPTION\",\"name\":\"status\"}]"}`, "status", 1, c.Invalid},
		{`{"message":"Cannot set PropertyValueCoordinates{portalId=1, objectTypeId=0-1, propertyName=erp_no, value=A7} on 3. 7005 already has that value."}`, "erp_no", 2, c.Duplicate},
	} {
		s.answer(reply{status: 400, body: tc.body}, reply{status: 400, body: tc.body})
		fault := s.fail(c.Update, rows...)
		assert.Equal(t, c.Sunk, fault.Kind)
		assert.Equal(t, []int{tc.suspect}, fault.Suspects)
		alone := s.send(c.Update, "", rows[tc.suspect])[0].Fault
		assert.Equal(t, tc.alone, alone.Kind)
		assert.Equal(t, tc.column, alone.Column)
	}
}

func TestFaultsOfWholeRequests(t *testing.T) {
	s := newStub(t)
	limit := func(policy string) reply {
		return reply{status: 429, body: `{"message":"You have reached your limit.","policyName":"` + policy + `"}`}
	}
	for _, tc := range []struct {
		reply
		kind c.FaultKind
		wait time.Duration
	}{
		{limit("TEN_SECONDLY_ROLLING"), c.Throttled, 10 * time.Second},
		{limit("SECONDLY"), c.Throttled, time.Second},
		{limit("DAILY"), c.Quota, 0},
		{reply{status: 423}, c.Locked, 2 * time.Second},
		{reply{status: 477, header: http.Header{"Retry-After": {"3600"}}}, c.Throttled, time.Hour},
		{reply{status: 524, body: "<html>"}, c.Lost, 0},
		{reply{status: 500, body: `{"message":"internal error"}`}, c.Lost, 0},
		{reply{status: 401, body: `{"message":"pat-na1-secret is wrong","category":"INVALID_AUTHENTICATION"}`}, c.Denied, 0},
		{reply{status: 400, body: `{"message":"Unable to infer object type from: contacts"}`}, c.Denied, 0},
	} {
		s.answer(tc.reply)
		fault := s.fail(c.Insert, s.row("", "firstname=A"))
		assert.Equal(t, tc.kind, fault.Kind, tc.status)
		assert.Equal(t, tc.wait, fault.RetryAfter, tc.status)
		assert.NotContains(t, fault.Error(), "secret")
	}
}

func TestAddresses(t *testing.T) {
	s := newStub(t)
	asks := func(op c.Op, key string, pairs ...string) bool {
		return s.Addresses(s.table, op, s.table.Key(s.column(key)), s.row("1", pairs...))
	}
	assert.True(t, asks(c.Upsert, "email"))
	assert.True(t, asks(c.Upsert, "erp_no"))
	assert.True(t, asks(c.Update, "erp_no"))
	assert.False(t, asks(c.Update, "email"))
	assert.False(t, asks(c.Upsert, "lastname"))
	assert.False(t, asks(c.Upsert, "id"))
	assert.False(t, asks(c.Upsert, "email", "email=new@x.org"))
	assert.False(t, asks(c.Upsert, "email", "lifecyclestage=lead"))
	assert.False(t, asks(c.Delete, "id"))
	assert.False(t, asks(c.Delete, "erp_no"))
}

func TestStageIsPutBackWhenItsWriteFails(t *testing.T) {
	s := newStub(t)
	done := ok(`{"results":[{"id":"1"}]}`)
	s.answer(ok(`{"results":[{"id":"1","properties":{"lifecyclestage":"customer"}}]}`), done, reply{status: 400, body: `{"message":"no","category":"VALIDATION_ERROR"}`}, done)
	assert.Equal(t, []string{"VALIDATION_ERROR"}, brief(s.step(s.row("1", "lifecyclestage=lead"))))
	for i, stage := range []string{"", "lead", "customer"} {
		assert.Contains(t, s.bodies[i+1], `{"lifecyclestage":"`+stage+`"}`)
	}
}

func TestNewLinkKeepsThePairsLabels(t *testing.T) {
	s := newStub(t)
	s.answer(
		ok(`{"results":[{"from":{"id":"1"},"to":[],"paging":{"next":{"after":"x"}}}]}`),
		ok(`{"results":[{"from":{"id":"1"},"to":[{"toObjectId":5,"associationTypes":[{"category":"HUBSPOT_DEFINED","typeId":279},{"category":"USER_DEFINED","typeId":1}]}]}]}`),
		reply{status: 201, body: `{"results":[{"fromObjectId":1,"toObjectId":5}]}`})
	assert.Equal(t, []string{"1"}, brief(s.step(s.row("1", "associated_company=5"))))
	assert.JSONEq(t, `{"inputs":[{"id":"1","after":"x"}]}`, s.bodies[1])
	assert.Equal(t, "POST /crm/associations/2026-09/contacts/companies/batch/create", s.calls[2])
	assert.JSONEq(t, `{"inputs":[{"from":{"id":"1"},"to":{"id":"5"},"types":[{"associationCategory":"HUBSPOT_DEFINED","associationTypeId":1},
		{"associationCategory":"HUBSPOT_DEFINED","associationTypeId":279},{"associationCategory":"USER_DEFINED","associationTypeId":1}]}]}`, s.bodies[2])
}

func TestOneOfSeveralLinksIsNotReplacedByGuess(t *testing.T) {
	s := newStub(t)
	s.answer(ok(someProperties), noSensitive)
	s.use("deals")
	const types = `"associationTypes":[{"category":"HUBSPOT_DEFINED","typeId":3}]`
	s.answer(ok(`{"results":[{"from":{"id":"1"},"to":[{"toObjectId":5,` + types + `},{"toObjectId":6,` + types + `}]}]}`))
	assert.Equal(t, []string{c.CodeManyParents}, brief(s.step(s.row("1", "contact=7"))))
}

func TestSearchOnTheWire(t *testing.T) {
	s := newStub(t)
	q := s.query("firstname", s.cond("lastname", c.In, `X' OR Name != "`, "Bo"), s.cond("score", c.IsNull), s.cond("createdate", c.GreaterOrEqual, "2031-04-09T14:05:00Z"), s.cond("status", c.In, "new"))
	assert.Equal(t, c.ReadPlan{Pushed: []bool{true, false, true, true}, Fits: true, Lags: true, PageSize: 200, PageCost: 1}, s.Plan(q))
	s.answer(ok(`{"results":[{"id":"9001"}],"paging":{"next":{"after":"200"}}}`), ok(`{"results":[]}`))
	s.readAll(q)
	assert.JSONEq(t, `{"filterGroups":[{"filters":[
		{"propertyName":"createdate","operator":"GTE","value":"1933509900000"},
		{"propertyName":"lastname","operator":"IN","values":["bo","x' or name != \""]},
		{"propertyName":"status","operator":"IN","values":["NEW","new"]},
		{"propertyName":"hs_object_id","operator":"GT","value":"9001"}]}],
		"sorts":[{"propertyName":"hs_object_id","direction":"ASCENDING"}],"limit":200,"properties":["hs_object_id","firstname"]}`, s.bodies[1])
}

func TestPlan(t *testing.T) {
	s := newStub(t)
	many := func(n, length int) (values []c.Value) {
		for i := range n {
			values = append(values, c.Value(fmt.Sprintf("%0*d", length, i)))
		}
		return values
	}
	assert.Equal(t, c.ReadPlan{Pushed: []bool{true}, Fits: true, PageSize: 100, PageCost: 2}, s.Plan(s.query("associated_company", s.cond("email", c.In, many(100, 50)...))))
	assert.False(t, s.Plan(s.query("", s.cond("id", c.In, many(101, 1)...))).Fits)
	assert.False(t, s.Plan(s.query("", s.cond("lastname", c.In, many(101, 1)...))).Fits)
	assert.False(t, s.Plan(s.query("", s.cond("lastname", c.In, many(60, 50)...))).Fits)
	for _, cond := range []c.Cond{
		s.cond("lastname", c.In, many(1, 3000)...), s.cond("lastname", c.Less, "m"), s.cond("lastname", c.HasPrefix, "m"), s.cond("lastname", c.NotEqual, "m"),
		s.cond("lastname", c.In, "İpek"), s.cond("status", c.In, "retired"), s.cond("colours", c.In, "red"), s.cond("associated_company", c.In, "1"),
	} {
		assert.Equal(t, c.ReadPlan{Pushed: []bool{false}, Fits: true, PageSize: 100, PageCost: 1}, s.Plan(s.query("", cond)))
	}
	text := s.cond("lastname", c.In, "a")
	plan := s.Plan(s.query("", text, text, text, text, text, s.cond("createdate", c.Greater, "2031-04-09T14:05:00Z")))
	assert.Equal(t, []bool{true, true, true, true, false, true}, plan.Pushed)
}

func TestReadFailsRatherThanComeUpShort(t *testing.T) {
	s := newStub(t)
	for _, body := range []string{
		`{}`, "<html>", `{"results":[{}]}`, `{"results":[],"errors":[{"category":"INTERNAL_ERROR"}]}`,
		`{"results":[],"paging":{"next":{"after":"5"}}}`, `{"results":[{"id":"1","properties":{"score":"abc"}}]}`,
	} {
		s.answer(ok(body))
		_, err := s.Read(t.Context(), s.query("score"), "5")
		require.Error(t, err, body)
		assert.False(t, c.AsFault(err).InDoubt(), body)
	}
}

func BenchmarkSend(b *testing.B) {
	table := &c.Table{Wire: "contacts"}
	req := &c.Request{Table: table, Rows: make([]c.Row, 100)}
	var echo, results []string
	for n := range 20 {
		column := &c.Column{Name: fmt.Sprint("property_", n)}
		echo = append(echo, fmt.Sprintf(`%q:"some ordinary text"`, column.Name))
		for i := range req.Rows {
			req.Rows[i].Fields = append(req.Rows[i].Fields, c.Field{Column: column, Value: "some ordinary text"})
		}
	}
	for i := range req.Rows {
		results = append(results, fmt.Sprintf(`{"id":"%d","objectWriteTraceId":"%d","properties":{%s}}`, i+1, i, strings.Join(echo, ",")))
	}
	connector, err := hubspot.New(c.Config{URL: "http://127.0.0.1:1", AccessToken: "pat-na1-secret", Transport: always(`{"results":[` + strings.Join(results, ",") + `]}`)})
	require.NoError(b, err)
	for b.Loop() {
		_, err := connector.Send(b.Context(), req)
		require.NoError(b, err)
	}
}
