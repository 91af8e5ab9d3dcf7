package zoho

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// outcome is Zoho's answer for a call or for one of its records.
type outcome struct {
	Code    string `json:"code"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Details struct {
		ID        jsontext.Value `json:"id"`
		FileID    string         `json:"file_id"`
		APIName   string         `json:"api_name"`
		JSONPath  string         `json:"json_path"`
		Column    string         `json:"column_name"`
		Expected  jsontext.Value `json:"expected_data_type"`
		MaxLength jsontext.Value `json:"maximum_length"`
		Duplicate struct {
			ID jsontext.Value `json:"id"`
		} `json:"duplicate_record"`
		Errors []outcome `json:"errors"`
	} `json:"details"`
}

func hasCode(err error, codes ...string) bool {
	f, ok := errors.AsType[*connectors.Fault](err)
	return ok && slices.Contains(codes, f.Code)
}

// requestFault names the fault of a reply that refuses a whole call.
func requestFault(reply *httpapi.Reply) *connectors.Fault {
	if reply.Status == http.StatusTooManyRequests {
		// Only the wording tells the limits apart, and the body has several shapes.
		if bytes.Contains(reply.Body, []byte("24 hours")) {
			return reply.Fault(connectors.Quota, "TOO_MANY_REQUESTS", "the org has used up its API credits; each comes back 24 hours after it was spent")
		}
		return reply.Fault(connectors.Throttled, "TOO_MANY_REQUESTS", "Zoho takes no more calls at once")
	}
	var o outcome
	if httpapi.Unmarshal(reply.Body, &o) != nil || o.Code == "" {
		return reply.Failure()
	}
	kind, message := reply.Kind(), o.text()
	if reply.OK() && o.Status == "error" && o.Code != "INTERNAL_ERROR" {
		kind = connectors.Invalid
	}
	switch o.Code {
	case "INVALID_MODULE":
		kind = connectors.NotFound
	case "OAUTH_SCOPE_MISMATCH":
		kind, message = connectors.Denied, message+"; make a token with the scopes "+scopes
	case "AUTHORIZATION_FAILED", "NO_PERMISSION", "INVALID_URL_PATTERN", "INVALID_REQUEST_METHOD":
		kind = connectors.Denied
	}
	return reply.Fault(kind, o.Code, message).On(o.column())
}

// text adds to a message the details that say what to change.
func (o *outcome) text() string {
	text := o.Message
	if s := httpapi.Text(o.Details.Expected); s != "" {
		text += ", expected " + s
	}
	if s := httpapi.Text(o.Details.MaxLength); s != "" {
		text += ", the longest allowed is " + s
	}
	if s := httpapi.Text(o.Details.Duplicate.ID); s != "" {
		text += ", held by record " + s
	}
	return text
}

var recordField = regexp.MustCompile(`^\$\.data\[\d+\]\.(\w+)`)

// column prefers the path, since api_name is "id" for any lookup.
func (o *outcome) column() string {
	if m := recordField.FindStringSubmatch(o.Details.JSONPath); m != nil {
		return m[1]
	}
	return cmp.Or(o.Details.APIName, o.Details.Column)
}

// result judges the outcome of a record that is no success.
func (o *outcome) result(reply *httpapi.Reply, op connectors.Op) connectors.Result {
	switch {
	case o.Status != "error":
		return connectors.Result{Fault: reply.Unusable("it does not say whether the row was saved")}
	case o.Code == "INTERNAL_ERROR":
		return connectors.Result{Fault: reply.Fault(connectors.Lost, o.Code, o.Message)}
	}
	first, others := o, []outcome(nil)
	if len(o.Details.Errors) > 0 {
		first, others = &o.Details.Errors[0], o.Details.Errors[1:]
	}
	message := first.text()
	for _, other := range others {
		message += "; " + strings.TrimPrefix(other.column()+": "+other.text(), ": ")
	}
	f := reply.Fault(rowKind(first.Code), first.Code, message).On(first.column())
	aboutID := f.Column == "id" || (f.Column == "" && (op == connectors.Delete || strings.Contains(message, "id given")))
	if f.Code == "INVALID_DATA" && aboutID && (op == connectors.Update || op == connectors.Delete) {
		f.Kind = connectors.NotFound
	}
	return connectors.Result{State: connectors.Refused, Fault: f}
}

// rowKind leaves RECORD_LOCKED Invalid: that lock is a user's, and stays.
func rowKind(code string) connectors.FaultKind {
	if code == "DUPLICATE_DATA" {
		return connectors.Duplicate
	}
	return connectors.Invalid
}
