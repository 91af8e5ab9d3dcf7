package conformance

import (
	"archive/zip"
	"bytes"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
)

// exchange is a reply of the emulator, with the method and path that it answers.
type exchange struct {
	call   string
	status int
	body   string
}

func (e *exchange) is(pattern string) bool { return regexp.MustCompile(pattern).MatchString(e.call) }

func (e *exchange) replace(pattern, with string) {
	e.body = regexp.MustCompile(pattern).ReplaceAllString(e.body, with)
}

// rewriter is a transport that changes the replies of another.
type rewriter struct {
	http.RoundTripper
	change func(*exchange)
}

func (t rewriter) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Accept-Encoding", "identity")
	reply, err := t.RoundTripper.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return nil, err
	}
	e := exchange{r.Method + " " + r.URL.RequestURI(), reply.StatusCode, string(body)}
	t.change(&e)
	changed := *reply
	changed.StatusCode, changed.ContentLength, changed.Body = e.status, int64(len(e.body)), io.NopCloser(strings.NewReader(e.body))
	return &changed, nil
}

// readings are answers that the vendors' documents allow as much as the emulator's.
var readings = []struct {
	crm          crm
	name, method string
	change       func(*exchange)
}{
	{salesforce, "hidden org id and sparse failures", "batch", func(e *exchange) {
		if e.is(`Organization|userinfo`) {
			e.status, e.body = 404, `[{"errorCode":"NOT_FOUND","message":"The requested resource does not exist"}]`
		}
		e.replace(`,"fields":\[\]|,"created":false`, "")
	}},
	{salesforce, "results with a byte-order mark", "job", func(e *exchange) {
		if e.is(`Results/|unprocessedrecords/`) {
			e.body = "\ufeff" + e.body
		} else if e.is(`POST .*/jobs/ingest$`) && e.status == 200 {
			e.status = 201
		}
	}},
	{hubspot, "silent links, empty values and no trace ids", "batch", func(e *exchange) {
		switch {
		case e.is(`/associations/.*/batch/create`) && e.status/100 == 2 && e.status != 207:
			e.status, e.body = 204, ""
		case e.is(`/objects/.*/batch/(update|create)`):
			e.replace(`"objectWriteTraceId":"\d+",`, "")
		case e.is(`/objects/`):
			e.replace(`:null`, `:""`)
		}
	}},
	{zoho, "errors under 200 and deletes out of order", "batch", func(e *exchange) {
		var answer struct {
			Data []jsontext.Value `json:"data"`
		}
		if e.is(`/coql`) || json.Unmarshal([]byte(e.body), &answer) != nil || answer.Data == nil {
			return
		}
		if e.status = 200; e.is(`^DELETE`) {
			slices.Reverse(answer.Data)
			reversed, _ := json.Marshal(answer)
			e.body = string(reversed)
		}
	}},
	{zoho, "result columns in another case", "job", func(e *exchange) {
		e.replace(`"INPROGRESS"`, `"IN PROGRESS"`)
		rezip(e, strings.NewReplacer("RECORD_ID", "Record_Id", "STATUS", "Status", "ERRORS", "Errors", "ADDED", "added").Replace)
	}},
}

// rezip edits the one file of a reply that is a ZIP archive.
func rezip(e *exchange, edit func(string) string) {
	archive, err := zip.NewReader(strings.NewReader(e.body), int64(len(e.body)))
	if err != nil {
		return
	}
	file, _ := archive.File[0].Open()
	text, _ := io.ReadAll(file)
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	entry, _ := w.Create(archive.File[0].Name)
	_, _ = io.WriteString(entry, edit(string(text)))
	_ = w.Close()
	e.body = b.String()
}

func TestOtherReadings(t *testing.T) {
	for _, r := range readings {
		t.Run(r.crm.provider+"/"+r.name, func(t *testing.T) {
			t.Parallel()
			var changed atomic.Bool
			for _, check := range []func(*org){operationsByKey, missingRecords, mixedRows, order, rulesReject} {
				emulated(t, r.crm, instant, "", func(o *org) {
					o.reading = func(e *exchange) {
						before := *e
						if r.change(e); *e != before {
							changed.Store(true)
						}
					}
					o.connect("Bulk Method=" + r.method)
					require.NoError(o, o.db.Ping())
					check(o)
				})
			}
			require.True(t, changed.Load(), "the reading is the emulator's own")
		})
	}
}
