package hubspot

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

const (
	categoryNotFound   = "OBJECT_NOT_FOUND"
	subCategoryNoLinks = "crm.associations.NO_ASSOCIATIONS_FOUND"
	// statusMoving is sent while an account moves between data centres.
	statusMoving = 477
)

// problem is the body of a failed call, or an entry in a reply's errors. Any
// of its fields may be absent.
type problem struct {
	Category    string                    `json:"category"`
	SubCategory string                    `json:"subCategory"`
	Code        string                    `json:"code"`
	Message     string                    `json:"message"`
	Policy      string                    `json:"policyName"`
	Context     map[string]jsontext.Value `json:"context"`
	Errors      []problem                 `json:"errors"`
}

// context returns one of the problem's lists of values.
func (p *problem) context(name string) []string {
	var values []jsontext.Value
	if raw := p.Context[name]; raw != nil && httpapi.Unmarshal(raw, &values) != nil {
		values = []jsontext.Value{raw}
	}
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = httpapi.Text(v)
	}
	return texts
}

// complaint is what a problem says about one property.
type complaint struct {
	Property string `json:"name"`
	Code     string `json:"error"`
	Message  string `json:"message"`
	Value    string `json:"propertyValue"`
}

var takenValue = regexp.MustCompile(`(?s)propertyName=(\w+), value=(.*)\} on \d+\. (\d+) already has that value`)

// complaints finds the details, which HubSpot puts in the inner errors, or as
// JSON or prose within the message.
func (p *problem) complaints() []complaint {
	if m := takenValue.FindStringSubmatch(p.Message); m != nil {
		return []complaint{{Property: m[1], Value: m[2], Message: "record " + m[3] + " already has that value, which must be unique"}}
	}
	var found []complaint
	if _, embedded, ok := strings.Cut(p.Message, "were not valid: "); ok && httpapi.Unmarshal([]byte(embedded), &found) == nil {
		return found
	}
	found = nil
	for _, inner := range p.Errors {
		for _, name := range inner.context("propertyName") {
			found = append(found, complaint{Property: name, Code: inner.Code, Message: inner.Message})
		}
	}
	return found
}

// fault words the problem of one row or query.
func (p *problem) fault(reply *httpapi.Reply) *connectors.Fault {
	kind := connectors.Invalid
	switch {
	case p.Category == "CONFLICT" || reply.Status == http.StatusConflict || takenValue.MatchString(p.Message):
		kind = connectors.Duplicate
	case p.Category == categoryNotFound:
		kind = connectors.NotFound
	case strings.Contains(p.Category, "INTERNAL") || strings.Contains(p.Category, "TIMEOUT"):
		kind = connectors.Lost
	case strings.HasPrefix(p.Category, "RATE_LIMIT"):
		kind = connectors.Throttled
	}
	complaints := p.complaints()
	if len(complaints) == 0 {
		code := p.Category
		if len(p.Errors) > 0 {
			code = cmp.Or(p.Errors[0].Code, code)
		}
		fault := reply.Fault(kind, code, cmp.Or(p.Message, serviceName+" gave no reason"))
		// A record that lacks required properties has their names in its context alone.
		if fault.Column = strings.Join(p.context("properties"), ", "); strings.HasPrefix(p.Message, "Contact already exists") {
			fault.Column = emailProperty
		}
		return fault
	}
	var messages []string
	for _, c := range complaints {
		if !slices.Contains(messages, c.Message) {
			messages = append(messages, c.Message)
		}
	}
	return reply.Fault(kind, cmp.Or(complaints[0].Code, p.Category), strings.Join(messages, "; ")).On(complaints[0].Property)
}

// failure returns the fault of a reply that is not 2xx. It also returns the
// problem if that is about what was sent, and not about the caller or the service.
func failure(reply *httpapi.Reply) (*connectors.Fault, *problem) {
	var p problem
	fault := reply.Failure()
	if httpapi.Unmarshal(reply.Body, &p) == nil && p.Message != "" {
		if strings.HasPrefix(p.Message, "Unable to infer object type") {
			return reply.Fault(connectors.NotFound, p.Category, p.Message), nil
		}
		if reply.Status == http.StatusBadRequest || reply.Status == http.StatusConflict {
			return p.fault(reply), &p
		}
		fault = reply.Fault(fault.Kind, cmp.Or(p.Category, p.Policy, fault.Code), p.Message)
	}
	switch reply.Status {
	case http.StatusUnauthorized:
		fault.Message += " Check the Access Token, or the OAuth settings."
	case http.StatusForbidden:
		fault.Message += p.scopes()
	case http.StatusLocked:
		fault.Kind, fault.RetryAfter = connectors.Locked, max(fault.RetryAfter, 2*time.Second)
	case statusMoving:
		fault.Kind, fault.RetryAfter = connectors.Throttled, cmp.Or(fault.RetryAfter, time.Minute)
	case http.StatusTooManyRequests:
		switch p.Policy {
		case "DAILY":
			fault.Kind, fault.RetryAfter = connectors.Quota, 0
			fault.Message += " It starts again at midnight in the account's time zone."
		case "SECONDLY":
			fault.RetryAfter = cmp.Or(fault.RetryAfter, time.Second)
		default:
			fault.RetryAfter = cmp.Or(fault.RetryAfter, 10*time.Second)
		}
	}
	return fault, nil
}

// scopes words the scopes that a 403 asks for.
func (p *problem) scopes() string {
	scopes := p.context("requiredGranularScopes")
	for _, inner := range p.Errors {
		scopes = append(scopes, inner.context("requiredGranularScopes")...)
	}
	// For some calls HubSpot lists the scopes of every object type.
	if len(scopes) == 0 || len(scopes) > 8 {
		return " Give the key or app the read and write scopes of this object type."
	}
	return " Give the key or app one of these scopes: " + strings.Join(scopes, ", ") + "."
}
