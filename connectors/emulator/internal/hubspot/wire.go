package hubspot

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

type object = map[string]any

// scalar is a JSON string, or the number or boolean that the service takes in its place.
type scalar string

func (s *scalar) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	token, err := d.ReadToken()
	switch kind := token.Kind(); {
	case err != nil || kind == 'n':
		return err
	case kind == '{' || kind == '[':
		return errors.New("cannot deserialize a string from an object or array")
	}
	*s = scalar(token.String())
	return nil
}

// requestBody holds the members of every call's body.
type requestBody struct {
	Inputs       []input             `json:"inputs"`
	Properties   jsontext.Value      `json:"properties"` // names in a read, values in a write
	IDProperty   string              `json:"idProperty"`
	Associations []inlineAssociation `json:"associations"`

	FilterGroups []filterGroup    `json:"filterGroups"`
	Sorts        []jsontext.Value `json:"sorts"`
	Query        string           `json:"query"`
	Limit        scalar           `json:"limit"`
	After        scalar           `json:"after"`
}

type input struct {
	ID           scalar              `json:"id"`
	IDProperty   string              `json:"idProperty"`
	Properties   map[string]*scalar  `json:"properties"`
	Associations []inlineAssociation `json:"associations"`
	TraceID      scalar              `json:"objectWriteTraceId"`

	From  reference      `json:"from"`
	To    jsontext.Value `json:"to"` // one reference, or a list when archiving
	Types []typeSpec     `json:"types"`
	After scalar         `json:"after"`
}

type reference struct {
	ID scalar `json:"id"`
}

// decode reads a member whose type depends on the call. An absent one is the zero value.
func decode[T any](member jsontext.Value) (value T, f *failure) {
	if len(member) > 0 {
		if err := jsonv2.Unmarshal(member, &value); err != nil {
			f = invalidJSON(err.Error())
		}
	}
	return value, f
}

// failure is the body of a refused call, and an entry of a 207's errors.
type failure struct {
	status int

	Status        string              `json:"status"`
	Message       string              `json:"message"`
	CorrelationID string              `json:"correlationId,omitempty"`
	Errors        []object            `json:"errors,omitempty"`
	Context       map[string][]string `json:"context,omitempty"`
	Category      string              `json:"category,omitempty"`
	SubCategory   string              `json:"subCategory,omitempty"`
}

func (f *failure) Error() string { return f.Message }

func fail(status int, category, format string, args ...any) *failure {
	return &failure{status: status, Status: "error", Category: category, Message: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *failure {
	return fail(http.StatusBadRequest, "VALIDATION_ERROR", format, args...)
}

func invalidJSON(cause string) *failure {
	return fail(http.StatusBadRequest, "", "Invalid input JSON on line 1, column 1: %s", cause)
}

func invalidValues(bad ...*badValue) *failure {
	slices.SortFunc(bad, func(a, b *badValue) int { return strings.Compare(a.Name, b.Name) })
	embedded, _ := json.Marshal(bad) // strings and booleans always encode
	f := invalid("Property values were not valid: %s", embedded)
	for _, b := range bad {
		f.Errors = append(f.Errors, object{"message": b.Message, "code": b.Code, "context": object{"propertyName": []string{b.Name}}})
	}
	return f
}

func (f *failure) about(key string, values ...string) *failure {
	if f.Context == nil {
		f.Context = map[string][]string{}
	}
	f.Context[key] = values
	return f
}

func (f *failure) response() core.Response {
	f.CorrelationID = uuid.NewString()
	return core.JSON(f.status, f)
}

func notFoundPage() core.Response {
	page := "<html>\n<head><title>Error 404 Not Found</title></head>\n<body><h2>HTTP ERROR 404</h2></body>\n</html>\n"
	return core.Response{Status: http.StatusNotFound, Body: []byte(page)}.
		With("Content-Type", "text/html;charset=iso-8859-1").With("X-HubSpot-NotFound", "true")
}

func ok(body any) (core.Response, *failure) { return core.JSON(http.StatusOK, body), nil }

func noContent() (core.Response, *failure) { return core.Response{Status: http.StatusNoContent}, nil }

type warning struct {
	Category string            `json:"category"`
	Message  string            `json:"message"`
	Context  map[string]string `json:"context"`
}

func batchReply[T any](c *call, status int, results []T, errs []*failure) (core.Response, *failure) {
	body := object{"status": "COMPLETE", "results": append([]T{}, results...), "startedAt": formatTime(c.started), "completedAt": formatTime(time.Now())}
	if len(errs) > 0 {
		status, body["errors"], body["numErrors"] = http.StatusMultiStatus, errs, len(errs)
	}
	if len(c.warnings) > 0 {
		body["warnings"] = c.warnings
	}
	return core.JSON(status, body), nil
}

// shuffled returns the inputs with none in its place, so that matching by position is always
// wrong. The order depends on their number alone, which keeps seeded tests repeatable.
func (c *call) shuffled() []input {
	inputs := slices.Clone(c.body.Inputs)
	random := rand.New(rand.NewPCG(uint64(len(inputs)), 0))
	for i := len(inputs) - 1; i > 0; i-- {
		j := random.IntN(i)
		inputs[i], inputs[j] = inputs[j], inputs[i]
	}
	return inputs
}
