package salesforce

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// apiError is an error of a request, which has an ErrorCode, or of a row.
type apiError struct {
	ErrorCode  string   `json:"errorCode"`
	StatusCode string   `json:"statusCode"`
	Message    string   `json:"message"`
	Fields     []string `json:"fields"`
}

// statusNoRoute is the edge network's answer for a host that it does not know.
const statusNoRoute = 420

func hasKind(err error, kind connectors.FaultKind) bool {
	f, ok := errors.AsType[*connectors.Fault](err)
	return ok && f.Kind == kind
}

// refusedForGood reports whether this org or user lacks a call, however often it is tried.
func refusedForGood(err error) bool {
	f := connectors.AsFault(err)
	return f.Kind != connectors.Quota && f.Kind != connectors.Throttled &&
		slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound}, f.Status)
}

// requestFault names the fault of a reply that is not a success.
func requestFault(reply *httpapi.Reply) *connectors.Fault {
	if reply.Status == statusNoRoute {
		return reply.Fault(connectors.Denied, "HTTP_420", "Salesforce has no org at this address; check Url")
	}
	var told []apiError
	if httpapi.Unmarshal(reply.Body, &told) != nil || len(told) == 0 || told[0].ErrorCode == "" {
		return reply.Failure()
	}
	e := told[0]
	kind, message := reply.Kind(), strings.TrimSpace(e.Message)
	switch {
	case e.ErrorCode == "SERVER_UNAVAILABLE" && reply.Status == http.StatusServiceUnavailable:
		kind = connectors.Unavailable
	case reply.Status >= http.StatusInternalServerError:
		// Whatever the code, some rows may have been saved.
	case e.ErrorCode == "REQUEST_LIMIT_EXCEEDED" && strings.Contains(message, "TotalRequests"):
		kind, message = connectors.Quota, "the org has used up its daily API calls, which come back over the next 24 hours: "+message
	case e.ErrorCode == "REQUEST_LIMIT_EXCEEDED":
		kind = connectors.Throttled
	case e.ErrorCode == "INVALID_TYPE":
		kind = connectors.NotFound
	case e.ErrorCode == "QUERY_TIMEOUT":
		kind = connectors.Unavailable
	case kind == connectors.Invalid:
		kind, message = classify(e.ErrorCode, message)
	}
	return reply.Fault(kind, e.ErrorCode, message).On(strings.Join(e.Fields, ", "))
}

// classify gives the kind of a refusal, and adds its cure to the message.
func classify(code, message string) (connectors.FaultKind, string) {
	// Triggers and flows wrap these errors in their own.
	says := func(text string) bool { return code == text || strings.Contains(message, text) }
	switch {
	case says("UNABLE_TO_LOCK_ROW"), says("unable to obtain exclusive access"):
		return connectors.Locked, message
	case says("Apex CPU time limit exceeded"), says("Apex heap size too large"), says("Too many SOQL queries"):
		return connectors.TooBig, message
	case says("ConcurrentPerOrgLongTxn"):
		return connectors.Throttled, message
	case code == "STORAGE_LIMIT_EXCEEDED":
		return connectors.Quota, "the org's data storage is full: " + message
	case code == "DUPLICATE_VALUE":
		return connectors.Duplicate, message
	case code == "DUPLICATES_DETECTED":
		return connectors.Invalid, "a duplicate rule matched an existing record (" + message + "); Allow Duplicates=true saves despite a rule that only alerts"
	}
	return connectors.Invalid, message
}

// refusal is the result of a row that failed with these errors.
func refusal(errs []apiError) connectors.Result {
	if len(errs) == 0 {
		errs = []apiError{{Message: "Salesforce refused the row and gave no reason"}}
	}
	var messages, fields []string
	for _, e := range errs {
		messages, fields = append(messages, e.Message), append(fields, e.Fields...)
	}
	f := &connectors.Fault{Code: cmp.Or(errs[0].StatusCode, errs[0].ErrorCode), Column: strings.Join(fields, ", ")}
	f.Kind, f.Message = classify(f.Code, strings.Join(messages, "; "))
	if f.Code == "ALL_OR_NONE_OPERATION_ROLLED_BACK" {
		return connectors.Result{State: connectors.NotRun, Fault: f}
	}
	return connectors.Result{State: connectors.Refused, Fault: f}
}

// markMissing gives the kind NotFound to rows whose own record is not there. A
// missing parent draws the same codes, at times with no field named, so a row
// that sets a lookup counts only if the error names the id.
func markMissing(op connectors.Op, key *connectors.Key, row func(int) connectors.Row, results []connectors.Result) {
	if key != nil || op == connectors.Insert {
		return
	}
	setsParent := func(f connectors.Field) bool { return f.Column.Type == connectors.Lookup && f.Value != connectors.Null }
	for i, r := range results {
		if r.State != connectors.Refused {
			continue
		}
		switch f := r.Fault; f.Code {
		case "INVALID_CROSS_REFERENCE_KEY", "ENTITY_IS_DELETED", "MALFORMED_ID":
			if strings.EqualFold(f.Column, "Id") || (f.Column == "" && !slices.ContainsFunc(row(i).Fields, setsParent)) {
				f.Kind = connectors.NotFound
			}
		}
	}
}
