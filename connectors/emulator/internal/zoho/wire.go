package zoho

import (
	"net/http"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

type object = map[string]any

// outcome is the shape of a refused call, and of each record's answer.
type outcome struct {
	Code    string `json:"code"`
	Details object `json:"details"`
	Message string `json:"message"`
	Status  string `json:"status"`

	*Upserted
}

// Upserted holds the members that only an upsert's answer has.
type Upserted struct {
	Action         string  `json:"action"`
	DuplicateField *string `json:"duplicate_field"`
}

func success(message string, details object) *outcome {
	return &outcome{Code: "SUCCESS", Details: details, Message: message, Status: "success"}
}

func problem(code, message string, details object) *outcome {
	if details == nil {
		details = object{}
	}
	return &outcome{Code: code, Details: details, Message: message, Status: "error"}
}

func (o *outcome) with(detail string, value any) *outcome {
	o.Details[detail] = value
	return o
}

func invalidData(name string) *outcome {
	return problem("INVALID_DATA", "invalid data", object{"api_name": name})
}

func mandatoryNotFound(name string) *outcome {
	return problem("MANDATORY_NOT_FOUND", "required field not found", object{"api_name": name})
}

func recordLocked() *outcome { return problem("RECORD_LOCKED", "the record is locked", nil) }

// response makes an outcome the answer to a whole call.
func (o *outcome) response() core.Response { return core.JSON(http.StatusBadRequest, o) }

func fail(status int, code, message string) core.Response {
	return core.JSON(status, problem(code, message, nil))
}

func badRequest(code, message string, details object) core.Response {
	return problem(code, message, details).response()
}

func invalidModule(details object) core.Response {
	return badRequest("INVALID_MODULE", "the module name given seems to be invalid", details)
}

func missingParameter(name string) core.Response {
	return badRequest("REQUIRED_PARAM_MISSING", "One of the expected parameter is missing", object{"param_name": name})
}

func invalidBody() core.Response {
	return badRequest("INVALID_DATA", "body", object{"expected_data_type": "jsonobject"})
}

func noContent() core.Response { return core.Response{Status: http.StatusNoContent} }
