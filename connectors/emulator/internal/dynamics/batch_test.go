package dynamics_test

import (
	"bufio"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

const carryOn = "Prefer: odata.continue-on-error"

func (o *org) part(method, path, body string) string {
	if path[0] != '$' {
		path = o.root + path
	}
	return "Content-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n\r\n" +
		method + " " + path + " HTTP/1.1\r\nContent-Type: application/json; type=entry\r\n\r\n" + body
}

func frame(boundary string, parts ...string) string {
	return "--" + boundary + "\r\n" + strings.Join(parts, "\r\n--"+boundary+"\r\n") + "\r\n--" + boundary + "--\r\n"
}

func changeset(parts ...string) string {
	for i := range parts {
		parts[i] = "Content-ID: " + string(rune('1'+i)) + "\r\n" + parts[i]
	}
	return "Content-Type: multipart/mixed; boundary=cs\r\n\r\n" + frame("cs", parts...)
}

func (o *org) batch(body string, headers ...string) reply {
	return o.send("POST", "$batch", body, append(headers, `Content-Type: multipart/mixed; boundary="b"`)...)
}

// statuses reads a reply with the standard library, and flattens its changesets.
func (r reply) statuses() []int {
	var read func(contentType string, body io.Reader) []int
	read = func(contentType string, body io.Reader) (statuses []int) {
		media, parameters, err := mime.ParseMediaType(contentType)
		require.NoError(r.t, err)
		if media == "application/http" {
			response, err := http.ReadResponse(bufio.NewReader(body), nil)
			require.NoError(r.t, err)
			return []int{response.StatusCode}
		}
		for parts := multipart.NewReader(body, parameters["boundary"]); ; {
			part, err := parts.NextPart()
			if err == io.EOF {
				return statuses
			}
			require.NoError(r.t, err)
			statuses = append(statuses, read(part.Header.Get("Content-Type"), part)...)
		}
	}
	return read(r.header.Get("Content-Type"), strings.NewReader(r.text))
}

func TestBatchStopsAtAFailureUnlessAskedToGoOn(t *testing.T) {
	for _, provider := range []string{"dynamics365", "dynamicscrm"} {
		o := listening(t, emulator.Config{Provider: provider})
		good, bad := o.part("POST", "accounts", `{}`), o.part("DELETE", "accounts("+someID+")", "")
		require.Equal(t, []int{204, 404}, o.batch(frame("b", good, bad, good)).is(404).statuses())
		require.Equal(t, []int{204, 404, 204, 200}, o.batch(frame("b", good, bad, good, o.part("GET", "accounts", "")), carryOn).is(200).statuses())
		require.Equal(t, 3, o.Count("account"))
		require.Equal(t, []int{3, 3}, o.WriteSizes())
	}
}

func TestBatchFraming(t *testing.T) {
	o := online(t)
	good := o.part("POST", "accounts", `{}`)
	body := frame("b", good)
	o.batch(strings.TrimSuffix(body, "\r\n")).refused(400, "0x80048d19")
	o.batch(strings.ReplaceAll(body, "\r\n", "\n")).refused(400, "0x80048d19")
	o.batch(strings.Replace(body, "binary\r\n", "binary\n", 1)).refused(400, "0x80048d19")
	o.batch(frame("b", slices.Repeat([]string{good}, 1001)...)).is(400)
	require.Equal(t, []int{404}, o.batch(strings.Replace(body, o.root, "", 1)).statuses())
	require.Zero(t, o.Count("account"))
}

func TestChangesets(t *testing.T) {
	o := online(t)
	account, child := o.part("POST", "accounts", `{}`), o.part("POST", "contacts", `{"parentcustomerid_account@odata.bind":"$1"}`)
	r := o.batch(frame("b", changeset(account, child, o.part("PATCH", "$1", `{"name":"n"}`)), changeset(account, o.part("POST", "contacts", `{"x":1}`))), carryOn)
	require.Equal(t, []int{204, 204, 204, 400}, r.statuses())
	require.Contains(t, r.text, "Content-ID: 2\r\n\r\nHTTP/1.1 400")
	require.Len(t, o.Records("account"), 1)
	require.Subset(t, o.Records("account")[0], emulator.Record{"name": "n", "accountid": o.Records("contact")[0]["parentcustomerid"]})
}

func TestScriptedFaultsInABatch(t *testing.T) {
	o := online(t)
	good := o.part("POST", "accounts", `{}`)
	o.Inject(emulator.Fault{Kind: emulator.Deadlock, Nth: 1})
	o.Inject(emulator.Fault{Kind: emulator.ThrottlePart, Nth: 2})
	r := o.batch(frame("b", good, good), carryOn)
	require.Equal(t, []int{500, 500}, r.statuses())
	require.Contains(t, r.text, "Sql Number: 1205")
	require.Equal(t, []int{204, 429}, o.batch(frame("b", good, good), carryOn).statuses())
	require.Equal(t, 1, o.Count("account"))
}
