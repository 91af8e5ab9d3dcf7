package salesforce

import (
	"fmt"
	"net/http"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// failure refuses a whole request.
type failure struct {
	status  int
	Message string   `json:"message"`
	Code    string   `json:"errorCode"`
	Fields  []string `json:"fields,omitzero"`
}

func refuse(status int, code, format string, args ...any) *failure {
	return &failure{status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func badRequest(code, format string, args ...any) *failure {
	return refuse(http.StatusBadRequest, code, format, args...)
}

func notFound() *failure {
	return refuse(http.StatusNotFound, "NOT_FOUND", "The requested resource does not exist")
}

func (f *failure) response() core.Response { return core.JSON(f.status, []*failure{f}) }

// rowError refuses one row.
type rowError struct {
	Code    string   `json:"statusCode"`
	Message string   `json:"message"`
	Fields  []string `json:"fields"`
}

func reject(code, format string, args ...any) *rowError {
	return &rowError{Code: code, Message: fmt.Sprintf(format, args...), Fields: []string{}}
}

func (e *rowError) on(fields ...string) *rowError {
	e.Fields = fields
	return e
}
