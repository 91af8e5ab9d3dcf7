package dynamics

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	batchCall   = "$batch"
	maxParts    = 1000
	maxInnerURL = 64 << 10
)

// part is one request of a $batch.
type part struct {
	*request
	operation
	target    string
	contentID string
}

// group is one top-level part: a request, or a changeset's requests.
type group struct {
	parts     []part
	changeset bool
}

func (s *service) planBatch(r *request) (operation, error) {
	op := operation{Request: core.Request{Call: batchCall}}
	boundary := boundaryOf(r.header)
	switch {
	case r.method != http.MethodPost:
		return op, badMethod(r.method)
	case r.inBatch:
		return op, badArgument("A batch cannot hold another batch.")
	case boundary == "":
		return op, badArgument("The batch request must have a Content-Type of multipart/mixed, with a boundary.")
	}
	groups, err := s.readGroups(r, r.body, boundary, nil)
	if err != nil {
		return op, err
	}
	var parts int
	rising := []core.RequestKind{core.Metadata, core.Read, core.Write}
	op.Kind = core.Metadata
	for _, g := range groups {
		for _, p := range g.parts {
			if slices.Index(rising, p.Kind) > slices.Index(rising, op.Kind) {
				op.Kind = p.Kind
			}
			parts, op.Rows, op.cost, op.Table = parts+1, op.Rows+p.Rows, op.cost+p.cost, cmp.Or(op.Table, p.Table)
		}
	}
	if parts > maxParts {
		return op, badArgument("The current batch message contains too many parts. Only batch messages with a maximum number of '1000' query operations and change sets are allowed.")
	}
	op.run = func(tx *core.Tx) (core.Response, error) { return s.runBatch(tx, r, groups), nil }
	return op, nil
}

// readGroups reads a batch, or a changeset if created is not nil.
func (s *service) readGroups(outer *request, body []byte, boundary string, created map[string]string) (groups []group, err error) {
	pieces, err := splitParts(body, boundary)
	if err != nil {
		return nil, err
	}
	for _, piece := range pieces {
		header, content, err := splitHeader(piece)
		if err != nil {
			return nil, err
		}
		if inner := boundaryOf(header); inner != "" && created == nil {
			members, err := s.readGroups(outer, slices.Concat(content, crlf), inner, map[string]string{})
			if err != nil {
				return nil, err
			}
			g := group{changeset: true}
			for _, m := range members {
				g.parts = append(g.parts, m.parts...)
			}
			groups = append(groups, g)
			continue
		}
		p, err := s.readPart(outer, header, content, created)
		if err != nil {
			return nil, err
		}
		groups = append(groups, group{parts: []part{p}})
	}
	return groups, nil
}

// readPart reads one request. It inherits no header from the batch.
func (s *service) readPart(outer *request, envelope http.Header, content []byte, created map[string]string) (p part, err error) {
	if !strings.HasPrefix(envelope.Get("Content-Type"), "application/http") || !strings.EqualFold(envelope.Get("Content-Transfer-Encoding"), "binary") {
		return p, unreadable("a part needs 'Content-Type: application/http' and 'Content-Transfer-Encoding: binary'")
	}
	line, content, _ := bytes.Cut(content, crlf)
	method, rest, _ := strings.Cut(string(line), " ")
	target, ok := strings.CutSuffix(rest, " HTTP/1.1")
	if !ok || len(target) > maxInnerURL || strings.ContainsAny(target, "\r\n") {
		return p, unreadable("a request line is not 'METHOD URL HTTP/1.1', with a URL of at most 64 KB")
	}
	p.request = &request{method: method, base: outer.base, fault: outer.fault, returned: outer.returned, inBatch: true, created: created}
	if p.header, p.body, err = splitHeader(content); err != nil {
		return p, err
	}
	p.target, _, _ = strings.Cut(strings.TrimPrefix(target, outer.base), "#")
	p.contentID = envelope.Get("Content-ID")
	if created != nil {
		if _, taken := created["id "+p.contentID]; taken || p.contentID == "" || p.method == http.MethodGet {
			return p, unreadable("each request of a changeset needs its own Content-ID, and may not be a GET")
		}
		created["id "+p.contentID] = ""
		p.header.Set("Content-ID", p.contentID)
	}
	if !strings.HasPrefix(p.target, "$") {
		p.operation = s.plan(p.request, p.target)
		return p, nil
	}
	// The URL starts with an earlier part's record, which is known only once that has run.
	p.operation = operation{Request: core.Request{Kind: core.Write, Rows: 1}, cost: s.writeCost().PerRow, run: func(tx *core.Tx) (core.Response, error) {
		reference, rest, _ := strings.Cut(p.target, "/")
		if created[reference] == "" {
			return core.Response{}, badURL("Content-ID Reference: '%s' does not exist in the batch context.", reference)
		}
		return s.plan(p.request, strings.TrimPrefix(created[reference], outer.base)+"/"+rest).run(tx)
	}}
	return p, nil
}

// runBatch runs the groups in turn. Without odata.continue-on-error it stops at the first failure,
// whose status it takes; the body is multipart all the same.
func (s *service) runBatch(tx *core.Tx, r *request, groups []group) core.Response {
	var out bytes.Buffer
	boundary := "batchresponse_" + uuid.NewString()
	response := core.Response{Status: http.StatusOK}.With("Content-Type", "multipart/mixed; boundary="+boundary)
	_, carryOn := r.preference("odata.continue-on-error")
	for i, g := range groups {
		if r.fault.Kind == core.ThrottlePart && i >= len(groups)/2 {
			response.Throttled = true
			g.parts = slices.Clone(g.parts)
			for j := range g.parts {
				g.parts[j].run = func(*core.Tx) (core.Response, error) {
					return core.Response{}, tooManyRequests(cmp.Or(r.fault.RetryAfter, time.Second))
				}
			}
		}
		if status := runGroup(tx, &out, boundary, g); status >= http.StatusBadRequest && !carryOn {
			response.Status = status
			break
		}
	}
	out.WriteString("--" + boundary + "--\r\n")
	response.Body = out.Bytes()
	return response
}

var errUndo = errors.New("the changeset failed")

// runGroup returns the status of the last request that it ran. A failed changeset is undone, and
// answered by one part.
func runGroup(tx *core.Tx, out *bytes.Buffer, boundary string, g group) (status int) {
	run := func(out *bytes.Buffer, boundary string, p part) bool {
		response := perform(tx, p.request, p.operation)
		if status = response.Status; status >= http.StatusBadRequest {
			response = response.With("REQ_ID", uuid.NewString())
		}
		writePart(out, boundary, p.contentID, response)
		return status < http.StatusBadRequest
	}
	if !g.changeset {
		run(out, boundary, g.parts[0])
		return status
	}
	inner := "changesetresponse_" + uuid.NewString()
	var done, last bytes.Buffer
	if tx.Atomic(func() error {
		for _, p := range g.parts {
			if last.Reset(); !run(&last, inner, p) {
				return errUndo
			}
			done.Write(last.Bytes())
		}
		return nil
	}) != nil {
		out.WriteString("--" + boundary)
		out.Write(bytes.TrimPrefix(last.Bytes(), []byte("--"+inner)))
		return status
	}
	out.WriteString("--" + boundary + "\r\nContent-Type: multipart/mixed; boundary=" + inner + "\r\n\r\n")
	out.Write(done.Bytes())
	out.WriteString("--" + inner + "--\r\n")
	return status
}
