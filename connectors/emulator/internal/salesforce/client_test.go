package salesforce_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

const root = "/services/data/v66.0/"

// org is an emulator with a client that speaks plain HTTP to it.
type org struct {
	*emulator.Emulator
	t      testing.TB
	client *http.Client
}

// inMemory starts an org that needs no socket, as testing/synctest asks.
func inMemory(t testing.TB, config emulator.Config) *org {
	config.Provider = "salesforce"
	e, err := emulator.New(config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, e.Close()) })
	return &org{e, t, &http.Client{Transport: e.Transport()}}
}

func listening(t testing.TB, config emulator.Config) *org {
	o := inMemory(t, config)
	_, err := o.Listen("127.0.0.1:0")
	require.NoError(t, err)
	o.client = &http.Client{Transport: &http.Transport{}}
	return o
}

func start(t testing.TB) *org { return listening(t, emulator.Config{}) }

type reply struct {
	t      testing.TB
	status int
	header http.Header
	body   string
}

// do sends a request to a path under the API's root, or to an absolute one. Headers come in pairs.
func (o *org) do(method, path, body string, headers ...string) reply {
	o.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = root + path
	}
	request, err := http.NewRequest(method, o.URL()+path, strings.NewReader(body))
	require.NoError(o.t, err)
	request.Header.Set("Authorization", "Bearer "+emulator.AccessToken)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := o.client.Do(request)
	require.NoError(o.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(o.t, err)
	return reply{o.t, response.StatusCode, response.Header, string(text)}
}

func decode[T any](r reply) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.body), &value), r.body)
	return value
}

// refusal returns a failed request's status and error code.
func (r reply) refusal() string {
	r.t.Helper()
	return fmt.Sprint(r.status, " ", decode[[]struct{ ErrorCode string }](r)[0].ErrorCode)
}

type saveResult struct {
	ID               string
	Success, Created bool
	Errors           []struct{ StatusCode, Message string }
}

func (r reply) results() []saveResult {
	r.t.Helper()
	require.Equal(r.t, http.StatusOK, r.status, r.body)
	return decode[[]saveResult](r)
}

// outcomes returns "ok" or the error code of each row, joined by spaces.
func (r reply) outcomes() string {
	r.t.Helper()
	var codes []string
	for _, result := range r.results() {
		if result.Success {
			codes = append(codes, "ok")
		} else {
			codes = append(codes, result.Errors[0].StatusCode)
		}
	}
	return strings.Join(codes, " ")
}

// records builds a collection's body from each record's members.
func records(object string, members ...string) string {
	var list []string
	for _, m := range members {
		list = append(list, fmt.Sprintf(`{"attributes":{"type":%q},%s}`, object, m))
	}
	return `{"allOrNone":false,"records":[` + strings.Join(list, ",") + `]}`
}

func allOrNone(body string) string { return strings.Replace(body, "false", "true", 1) }

func (o *org) insert(object string, members ...string) reply {
	o.t.Helper()
	return o.do("POST", "composite/sobjects", records(object, members...))
}

func (o *org) update(object string, members ...string) reply {
	o.t.Helper()
	return o.do("PATCH", "composite/sobjects", records(object, members...))
}

func (o *org) upsert(object, key string, members ...string) reply {
	o.t.Helper()
	return o.do("PATCH", "composite/sobjects/"+object+"/"+key, records(object, members...))
}

func (o *org) query(soql string) reply {
	o.t.Helper()
	return o.do("GET", "query?q="+url.QueryEscape(soql), "")
}

func (o *org) seed(table string, rows ...emulator.Record) []string {
	o.t.Helper()
	ids, err := o.Seed(table, rows...)
	require.NoError(o.t, err)
	return ids
}

func (o *org) set(name, value string) {
	require.NoError(o.t, o.Update("Setup", "org", emulator.Record{name: value}))
}

func numbered[T any](n int, each func(i int) T) []T {
	list := make([]T, n)
	for i := range list {
		list[i] = each(i)
	}
	return list
}
