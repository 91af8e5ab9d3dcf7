package dynamics

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const maxURL = 32 << 10

// operation is a request that has been routed, and has not yet run.
type operation struct {
	core.Request
	cost time.Duration // for Rows, without the call's fixed part
	run  func(*core.Tx) (core.Response, error)
}

func (s *service) Serve(x *core.Exchange) core.Response {
	if response, ok := s.login(x); ok {
		return response
	}
	target := x.Request.URL.RequestURI()
	if len(target) > maxURL {
		return htmlPage(http.StatusRequestURITooLong, "Request URL Too Long")
	}
	if response, refused := s.authenticate(x); refused {
		return response
	}
	returned := 0
	r := &request{method: x.Request.Method, header: x.Request.Header, body: x.Body, base: x.Base, fault: &x.Fault, returned: &returned}
	op := s.plan(r, target)
	if response, refused := x.Begin(op.Request); refused {
		return response
	}
	return s.protect(x, func() (response core.Response) {
		s.org.Bill(1)
		fixed := core.ReadCost.Fixed
		if op.Kind == core.Write {
			fixed = s.writeCost().Fixed
		}
		x.Work(fixed + op.cost)
		if err := s.org.Store.Do(func(tx *core.Tx) error {
			response = perform(tx, r, op)
			return nil
		}); err != nil {
			return failure(err)
		}
		x.Returned(returned)
		x.Work(time.Duration(returned) * core.ReadCost.PerRow)
		return response.With("REQ_ID", uuid.NewString())
	})
}

// perform runs an operation. One that fails writes nothing.
func perform(tx *core.Tx, r *request, op operation) (response core.Response) {
	err := tx.Atomic(func() (err error) {
		if op.Kind == core.Write && op.Call != batchCall {
			err = contention(r.fault.Kind)
		}
		if err == nil {
			response, err = op.run(tx)
		}
		return err
	})
	if err != nil {
		response = failure(err)
	}
	return response.With("OData-Version", "4.0")
}

// plan routes a request. One that cannot be routed becomes an operation that fails.
func (s *service) plan(r *request, target string) operation {
	op, err := s.route(r, target)
	if err == nil {
		return op
	}
	op.run = func(*core.Tx) (core.Response, error) { return core.Response{}, err }
	if op.Kind == "" && r.method == http.MethodGet {
		op.Kind = core.Read
	} else if op.Kind == "" {
		op.Kind = core.Write
	}
	return op
}

func (s *service) route(r *request, target string) (operation, error) {
	if err := s.parseTarget(r, target); err != nil {
		return operation{}, err
	}
	if err := r.checkHeaders(); err != nil {
		return operation{}, err
	}
	first := r.path[0]
	only := func(method string, op operation) (operation, error) {
		if r.method != method {
			return op, badMethod(r.method)
		}
		return op, nil
	}
	function := func(body object) (operation, error) {
		body["@odata.context"] = r.root + "$metadata#" + namespace + "." + first.name + "Response"
		return only(http.MethodGet, operation{Request: core.Request{Kind: core.Metadata, Call: first.name},
			run: func(*core.Tx) (core.Response, error) { return answer(http.StatusOK, body), nil }})
	}
	switch first.name {
	case batchCall:
		return s.planBatch(r)
	case "WhoAmI":
		return function(object{"UserId": userID, "BusinessUnitId": businessUnitID, "OrganizationId": fmt.Sprintf("00000000-0005-f011-8a00-%012d", s.org.Store.Identity)})
	case "RetrieveVersion":
		if s.online {
			return function(object{"Version": "9.2.26121.150"})
		}
		return function(object{"Version": "9.1.0.123"})
	case "EntityDefinitions", "sdkmessagefilters":
		return only(http.MethodGet, operation{Request: core.Request{Kind: core.Metadata, Call: first.name},
			run: func(*core.Tx) (core.Response, error) { return s.describe(r) }})
	case "WinOpportunity", "LoseOpportunity":
		return only(http.MethodPost, s.single(r, first.name, s.org.Store.Table("opportunity"), (*writer).closeOpportunity))
	case "$metadata", "RetrieveMetadataChanges", "RetrieveTotalRecordCount", "BulkDelete", "RelationshipDefinitions", "GlobalOptionSetDefinitions":
		return operation{}, notEmulated(first.name)
	}
	t := s.tableOfSet(first.name)
	if t == nil {
		return operation{}, unknownSegment(first.name)
	}
	return s.routeTable(r, t)
}

func (s *service) routeTable(r *request, t *core.Table) (operation, error) {
	read := func(call string, run func(*reader) (core.Response, error)) (operation, error) {
		return operation{Request: core.Request{Kind: core.Read, Call: call, Table: t.Name},
			run: func(tx *core.Tx) (core.Response, error) { return run(&reader{s, r, tx, t}) }}, nil
	}
	shape := r.method + " set"
	if r.path[0].key != "" {
		shape += "(key)"
	}
	if n := len(r.path); n > 1 {
		last := r.path[n-1].name
		action, bound := strings.CutPrefix(last, namespace+".")
		switch {
		case n == 2 && bound && shape == "POST set":
			return s.planMultiple(r, t, action)
		case n == 2 && last == "$count", n == 3 && last == "$ref":
			shape += "/" + last
		default:
			return operation{}, unknownSegment(r.path[1].name)
		}
	}
	switch shape {
	case "GET set":
		return read("RetrieveMultiple", (*reader).list)
	case "GET set/$count":
		return read("RetrieveMultiple", (*reader).count)
	case "GET set(key)":
		return read("Retrieve", (*reader).retrieve)
	case "POST set":
		return s.single(r, "Create", t, (*writer).post), nil
	case "PATCH set(key)":
		if r.condition("If-Match") != "" {
			return s.single(r, "Update", t, (*writer).patch), nil
		}
		return s.single(r, "Upsert", t, (*writer).patch), nil
	case "DELETE set(key)":
		return s.single(r, "Delete", t, (*writer).delete), nil
	case "PUT set(key)/$ref":
		return s.single(r, "Associate", t, (*writer).reference), nil
	case "DELETE set(key)/$ref":
		return s.single(r, "Disassociate", t, (*writer).reference), nil
	}
	return operation{}, badMethod(r.method)
}

// single makes the operation for a write of one record.
func (s *service) single(r *request, call string, t *core.Table, run func(*writer) (core.Response, error)) operation {
	return s.write(r, core.Request{Call: call, Table: t.Name, Rows: 1}, s.writeCost(), run)
}

func (s *service) write(r *request, call core.Request, cost core.Cost, run func(*writer) (core.Response, error)) operation {
	call.Kind = core.Write
	return operation{Request: call, cost: time.Duration(call.Rows) * cost.PerRow, run: func(tx *core.Tx) (core.Response, error) {
		w, err := newWriter(reader{s, r, tx, s.org.Store.Table(call.Table)})
		if err != nil {
			return core.Response{}, err
		}
		return run(w)
	}}
}
