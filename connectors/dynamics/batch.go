package dynamics

import (
	"bytes"
	"crypto/rand"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// batch builds a $batch request. No value can forge a boundary, since URLs and
// JSON both escape line breaks.
type batch struct {
	endpoint *endpoint
	boundary string
	// header goes with each write, and lines is its text: parts inherit nothing.
	header http.Header
	lines  string
	writes int
	body   []byte
}

func newBatch(e *endpoint, header http.Header) *batch {
	var lines strings.Builder
	_ = header.Write(&lines)
	return &batch{endpoint: e, boundary: "batch_" + rand.Text(), header: header, lines: lines.String(), body: httpapi.Buffer()}
}

func (b *batch) text(pieces ...string) {
	for _, s := range pieces {
		b.body = append(b.body, s...)
	}
}

func (b *batch) add(op operation) {
	const partHeader = "Content-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n"
	write := op.method != http.MethodGet
	if write {
		b.writes++
	}
	b.text("--", b.boundary, "\r\n")
	var changeset string
	if write && b.endpoint.legacy() {
		// Old servers may take writes only in changesets. One each keeps the rows independent.
		id := strconv.Itoa(b.writes)
		changeset = "changeset_" + id + "_" + b.boundary
		b.text("Content-Type: multipart/mixed; boundary=", changeset, "\r\n\r\n--", changeset, "\r\nContent-ID: ", id, "\r\n")
	}
	b.text(partHeader, "\r\n", op.method, " ", b.endpoint.path, op.resource, " HTTP/1.1\r\n", b.lines)
	if !write {
		b.text("Accept: application/json\r\n")
	}
	if op.body != nil {
		b.text("Content-Type: application/json; type=entry\r\n")
	}
	if op.mustExist {
		b.text("If-Match: *\r\n")
	}
	b.text("\r\n")
	b.body = append(b.body, op.body...)
	b.text("\r\n")
	if changeset != "" {
		b.text("--", changeset, "--\r\n")
	}
}

// request ends the batch.
func (b *batch) request() httpapi.Request {
	b.text("--", b.boundary, "--\r\n")
	header := http.Header{
		"Content-Type": {`multipart/mixed; boundary="` + b.boundary + `"`},
		"Prefer":       {"odata.continue-on-error"},
	}
	for name, values := range b.header {
		header[name] = values
	}
	return httpapi.Request{Method: http.MethodPost, URL: b.endpoint.path + "$batch", Header: header, Body: b.body, Recycle: true, Write: b.writes > 0, Call: oneCall}
}

// part is the reply to one request of a batch.
type part struct {
	status     int
	head, body []byte
}

func (p part) reply(outer *httpapi.Reply) *httpapi.Reply {
	header := http.Header{}
	for _, name := range []string{"Content-Type", "Retry-After"} {
		header.Set(name, headerValue(p.head, name))
	}
	if header.Get("Retry-After") == "" {
		header.Set("Retry-After", outer.Header.Get("Retry-After"))
	}
	return outer.Part(p.status, header, p.body)
}

// parseBatch returns the parts of a $batch reply up to the first that is cut
// short or malformed, and whether it reached the closing boundary.
//
// Package mime/multipart does not serve: for a reply cut inside a part's
// header it reports the same io.EOF as for a whole one.
func parseBatch(contentType string, body []byte) (parts []part, whole bool) {
	sections, whole := split(contentType, body)
	parts = slices.Grow(parts, len(sections))
	for _, section := range sections {
		head, content := cutHead(section)
		if !bytes.HasPrefix(content, []byte("HTTP/")) { // a changeset
			if nested, closed := split(headerValue(head, "Content-Type"), content); closed && len(nested) == 1 {
				_, content = cutHead(nested[0])
			}
		}
		p, ok := parsePart(content)
		if !ok {
			return parts, false
		}
		parts = append(parts, p)
	}
	return parts, whole
}

// split returns the sections of a multipart body that a boundary ends.
func split(contentType string, body []byte) (sections [][]byte, closed bool) {
	if !strings.HasPrefix(strings.ToLower(contentType), "multipart/") {
		return nil, false
	}
	_, params, err := mime.ParseMediaType(contentType)
	if err != nil || params["boundary"] == "" {
		return nil, false
	}
	delimiter := []byte("--" + params["boundary"])
	start, at := -1, 0
	for line := range bytes.Lines(body) {
		if rest, ok := bytes.CutPrefix(line, delimiter); ok {
			rest = bytes.TrimSpace(rest)
			if closed = string(rest) == "--"; closed || len(rest) == 0 {
				if start >= 0 {
					sections = append(sections, body[start:at])
				}
				start = at + len(line)
			}
			if closed {
				break
			}
		}
		at += len(line)
	}
	return sections, closed
}

func parsePart(message []byte) (part, bool) {
	head, body := cutHead(message)
	if len(head) < 12 || !bytes.HasPrefix(head, []byte("HTTP/1.")) || head[8] != ' ' {
		return part{}, false
	}
	status, err := strconv.Atoi(string(head[9:12]))
	return part{status, head, body}, err == nil && status >= 200 && status < 600
}

// cutHead divides a message at its first blank line.
func cutHead(message []byte) (head, body []byte) {
	at := 0
	for line := range bytes.Lines(message) {
		if len(bytes.TrimSpace(line)) == 0 {
			return message[:at], message[at+len(line):]
		}
		at += len(line)
	}
	return message, nil
}

func headerValue(head []byte, name string) string {
	for line := range bytes.Lines(head) {
		if len(line) > len(name) && line[len(name)] == ':' && strings.EqualFold(string(line[:len(name)]), name) {
			return string(bytes.TrimSpace(line[len(name)+1:]))
		}
	}
	return ""
}
