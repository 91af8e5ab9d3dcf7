package dynamics_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

const ns = "Microsoft.Dynamics.CRM"

// org is an emulator and a plain HTTP client for it.
type org struct {
	*emulator.Emulator
	t      testing.TB
	client *http.Client
	root   string
}

// inMemory starts an emulator that can live in a synctest bubble.
func inMemory(t testing.TB, c emulator.Config) *org {
	emu, err := emulator.New(c)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, emu.Close()) })
	o := &org{Emulator: emu, t: t, client: &http.Client{Transport: emu.Transport()}, root: "/api/data/v9.2/"}
	if c.Provider == "dynamicscrm" {
		o.root = "/contoso/api/data/v9.1/"
	}
	return o
}

func listening(t testing.TB, c emulator.Config) *org {
	o := inMemory(t, c)
	_, err := o.Listen("127.0.0.1:0")
	require.NoError(t, err)
	o.client = &http.Client{Transport: &http.Transport{}}
	return o
}

func online(t testing.TB) *org { return listening(t, emulator.Config{Provider: "dynamics365"}) }

type reply struct {
	t      testing.TB
	status int
	header http.Header
	text   string
}

// send takes a path under the service root, or from the host if it starts with a slash, and
// headers as "Name: value".
func (o *org) send(method, path, body string, headers ...string) reply {
	o.t.Helper()
	if path[0] != '/' {
		path = o.root + path
	}
	request, err := http.NewRequest(method, o.URL()+strings.ReplaceAll(path, " ", "%20"), strings.NewReader(body))
	require.NoError(o.t, err)
	for _, header := range append([]string{"Authorization: Bearer emulator", "Content-Type: application/json"}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := o.client.Do(request)
	require.NoError(o.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(o.t, err)
	return reply{o.t, response.StatusCode, response.Header, string(text)}
}

func (o *org) get(path string, headers ...string) reply {
	o.t.Helper()
	return o.send(http.MethodGet, path, "", headers...)
}

func (o *org) seed(table string, records ...emulator.Record) []string {
	ids, err := o.Seed(table, records...)
	require.NoError(o.t, err)
	return ids
}

func (r reply) is(status int) reply {
	r.t.Helper()
	require.Equal(r.t, status, r.status, r.text)
	return r
}

func (r reply) refused(status int, code string) {
	r.t.Helper()
	require.Contains(r.t, r.is(status).text, `"code":"`+code+`"`)
}

func (r reply) object() (body map[string]any) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal([]byte(r.text), &body), r.text)
	return body
}

// column returns one property of each item of a collection.
func (r reply) column(name string) (values []any) {
	r.t.Helper()
	for _, item := range r.is(http.StatusOK).object()["value"].([]any) {
		values = append(values, item.(map[string]any)[name])
	}
	return values
}

// targets makes the body of a *Multiple call from each record's members.
func targets(table string, records ...string) string {
	start := `{"@odata.type":"` + ns + "." + table + `",`
	return `{"Targets":[` + start + strings.Join(records, "},"+start) + `}]}`
}
