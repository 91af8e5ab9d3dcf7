package dynamics

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// object is a JSON object on its way out.
type object = map[string]any

// refusal is an error as the service reports it.
type refusal struct {
	status        int
	code, message string
	annotations   object
	retryAfter    string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{status: status, code: code, message: fmt.Sprintf(format, args...)}
}

func badPayload(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "0x80048d19", "Error identified in Payload provided by the user for Entity :''. "+format, args...)
}

func badArgument(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "0x80040203", format, args...)
}

func badURL(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "0x8006088a", format, args...)
}

func badQuery(format string, args ...any) error {
	return refuse(http.StatusBadRequest, "0x80060888", format, args...)
}

func unknownSegment(name string) error {
	return refuse(http.StatusNotFound, "0x8006088a", "Resource not found for the segment '%s'.", name)
}

func unknownProperty(name, typeName string) error {
	return badQuery("Could not find a property named '%s' on type '%s.%s'.", name, namespace, typeName)
}

func badMethod(method string) error {
	return refuse(http.StatusMethodNotAllowed, "0x8006088a", "The method %s is not allowed on this resource.", method)
}

// notEmulated answers what the real service would do and this one does not.
func notEmulated(feature string) error {
	return refuse(http.StatusNotImplemented, "", "The emulator does not implement %s.", feature)
}

func duplicate(t *core.Table, key []string) error {
	if key[0] == t.IDColumn {
		return refuse(http.StatusPreconditionFailed, "0x80040237", "A record with matching key values already exists.")
	}
	return refuse(http.StatusPreconditionFailed, "0x80060892",
		"Entity Key %s violated. A record with the same value for %s already exists. A duplicate record cannot be created. Select one or more unique values and try again.",
		keyName(key), t.Column(key[0]).Label)
}

// contention words a scripted lock or deadlock, and is nil for any other fault.
func contention(kind core.FaultKind) error {
	switch kind {
	case core.Lock:
		return refuse(http.StatusInternalServerError, "0x80044151", "Sql error: SQL timeout expired. CRM ErrorCode: -2147204783 Sql ErrorCode: -2146232060 Sql Number: -2")
	case core.Deadlock:
		return refuse(http.StatusInternalServerError, "0x80044150", "Sql error: Generic SQL error. CRM ErrorCode: -2147204784 Sql ErrorCode: -2146232060 Sql Number: 1205")
	}
	return nil
}

func asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	return refuse(http.StatusInternalServerError, "0x80040216", "An unexpected error occurred: %v", err)
}

func failure(err error) core.Response {
	r := asRefusal(err)
	body := object{"code": r.code, "message": r.message}
	for name, value := range r.annotations {
		body[name] = value
	}
	response := answer(r.status, object{"error": body})
	if r.retryAfter != "" {
		return response.With("Retry-After", r.retryAfter)
	}
	return response
}

func answer(status int, body object) core.Response {
	return core.JSON(status, body).With("Content-Type", "application/json; odata.metadata=minimal")
}

func noContent() core.Response { return core.Response{Status: http.StatusNoContent} }

func htmlPage(status int, text string) core.Response {
	return core.Response{Status: status, Body: []byte("<!DOCTYPE html><html><body><h2>" + text + "</h2></body></html>\r\n")}.With("Content-Type", "text/html")
}
