package dynamics

import (
	"bytes"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// The framing of $batch is read here rather than by mime/multipart, which forgives the bare line
// feeds that the service refuses.

var crlf = []byte("\r\n")

func unreadable(reason string) error {
	return refuse(http.StatusBadRequest, "0x80048d19", "Stream was not readable: %s.", reason)
}

// boundaryOf returns the boundary of a multipart/mixed content type, else "".
func boundaryOf(header http.Header) string {
	if media, parameters, _ := mime.ParseMediaType(header.Get("Content-Type")); media == "multipart/mixed" {
		return parameters["boundary"]
	}
	return ""
}

// splitParts returns the parts of a multipart body, whose last line must end too.
func splitParts(body []byte, boundary string) ([][]byte, error) {
	pieces := bytes.Split(slices.Concat(crlf, body), []byte("\r\n--"+boundary))
	last := len(pieces) - 1
	if last == 0 || !bytes.HasPrefix(pieces[last], []byte("--\r\n")) {
		return nil, unreadable("the closing boundary, or the CRLF after it, is missing")
	}
	parts := pieces[1:last]
	for i, part := range parts {
		var ok bool
		if parts[i], ok = bytes.CutPrefix(part, crlf); !ok {
			return nil, unreadable("a boundary does not end in CRLF")
		}
	}
	return parts, nil
}

// splitHeader reads header lines up to an empty line, or to the end of the part.
func splitHeader(text []byte) (http.Header, []byte, error) {
	header := http.Header{}
	for len(text) > 0 {
		var line []byte
		if line, text, _ = bytes.Cut(text, crlf); len(line) == 0 {
			break
		}
		name, value, ok := strings.Cut(string(line), ":")
		if !ok || bytes.ContainsAny(line, "\r\n") {
			return nil, nil, unreadable("a header line is malformed, or does not end in CRLF")
		}
		header.Add(name, strings.TrimSpace(value))
	}
	return header, text, nil
}

// spellings has the headers that the service does not spell as net/http does.
var spellings = map[string]string{"Odata-Version": "OData-Version", "Odata-Entityid": "OData-EntityId", "Req_id": "REQ_ID"}

// writePart writes one response as a part. Parts have no Content-Length.
func writePart(out *bytes.Buffer, boundary, contentID string, response core.Response) {
	out.WriteString("--" + boundary + "\r\nContent-Type: application/http\r\nContent-Transfer-Encoding: binary\r\n")
	if contentID != "" {
		out.WriteString("Content-ID: " + contentID + "\r\n")
	}
	fmt.Fprintf(out, "\r\nHTTP/1.1 %d %s\r\n", response.Status, http.StatusText(response.Status))
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		value := response.Header[name][0]
		if spelling, ok := spellings[name]; ok {
			name = spelling
		}
		out.WriteString(name + ": " + value + "\r\n")
	}
	out.Write(crlf)
	out.Write(response.Body)
	out.Write(crlf)
}
