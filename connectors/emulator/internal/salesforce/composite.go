package salesforce

import (
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	maxSubrequests      = 25
	maxHeavySubrequests = 5 // collections and queries
)

var (
	referenceID = regexp.MustCompile(`^[A-Za-z0-9]\w*$`)
	reference   = regexp.MustCompile(`@\{[^{}]*\}`)
	heavyPath   = regexp.MustCompile(`^/services/data/[^/]+/(composite|query)`)
)

type subrequest struct {
	Method      string            `json:"method"`
	URL         string            `json:"url"`
	ReferenceID string            `json:"referenceId"`
	Body        jsontext.Value    `json:"body"`
	Headers     map[string]string `json:"httpHeaders"`

	call *call
}

type subresponse struct {
	Body        jsontext.Value    `json:"body"`
	Headers     map[string]string `json:"httpHeaders"`
	Status      int               `json:"httpStatusCode"`
	ReferenceID string            `json:"referenceId"`
}

// composite runs subrequests in order, for one API call and the sum of their costs.
func (s *service) composite(c *call) *failure {
	var body struct {
		AllOrNone bool          `json:"allOrNone"`
		Collate   bool          `json:"collateSubrequests"`
		Requests  []*subrequest `json:"compositeRequest"`
	}
	if f := c.decode(&body, json.RejectUnknownMembers(true)); f != nil {
		return f
	}
	if f := checkSubrequests(body.Requests); f != nil {
		return f
	}
	c.cost = 0
	for _, sub := range body.Requests {
		sub.call = s.planSubrequest(c, sub)
		c.cost, c.writes = c.cost+sub.call.cost, append(c.writes, sub.call.writes...)
		if sub.call.Kind == core.Write {
			c.Kind, c.Table, c.Rows = core.Write, sub.call.Table, c.Rows+sub.call.Rows
		}
	}
	c.run = func(tx transaction) core.Response {
		replies := make([]subresponse, 0, len(body.Requests))
		err := tx.Atomic(func() error {
			for _, sub := range body.Requests {
				reply := sub.reply(s.runSubrequest(tx, c, sub, replies))
				replies = append(replies, reply)
				if body.AllOrNone && (reply.Status >= 400 || slices.ContainsFunc(sub.call.writes, (*write).failed)) {
					return errRolledBack
				}
			}
			return nil
		})
		if err != nil {
			// The subrequest that failed keeps its reply, in which undone rows still claim success.
			halted := badRequest("PROCESSING_HALTED", "The transaction was rolled back since another operation in the same transaction failed.")
			culprit := len(replies) - 1
			replies = replies[:len(body.Requests)]
			for i, sub := range body.Requests {
				if i != culprit {
					replies[i] = sub.reply(halted.response())
				}
			}
		}
		text, _ := json.Marshal(map[string][]subresponse{"compositeResponse": replies})
		return jsonText(text)
	}
	return nil
}

func checkSubrequests(requests []*subrequest) *failure {
	if len(requests) == 0 || len(requests) > maxSubrequests {
		return badRequest("LIMIT_EXCEEDED", "A composite request needs 1 to %d operations", maxSubrequests)
	}
	heavy, seen := 0, map[string]bool{}
	for _, sub := range requests {
		if sub == nil || !referenceID.MatchString(sub.ReferenceID) || seen[sub.ReferenceID] {
			return badRequest("INVALID_INPUT", "Each referenceId must be unique, and made of letters, digits and underscores")
		}
		seen[sub.ReferenceID] = true
		for name := range sub.Headers {
			if slices.Contains([]string{"accept", "authorization", "content-type"}, strings.ToLower(name)) {
				return badRequest("INVALID_INPUT", "The %s header is not allowed in a subrequest", name)
			}
		}
		if heavyPath.MatchString(sub.URL) {
			heavy++
		}
	}
	if heavy > maxHeavySubrequests {
		return badRequest("LIMIT_EXCEEDED", "A composite request can't contain more than %d query or sObject Collections operations", maxHeavySubrequests)
	}
	return nil
}

// planSubrequest passes none of the outer request's headers on.
func (s *service) planSubrequest(outer *call, sub *subrequest) *call {
	c := &call{method: sub.Method, body: sub.Body, base: outer.base, header: http.Header{"Content-Type": {"application/json"}}}
	for name, value := range sub.Headers {
		c.header.Set(name, value)
	}
	var err error
	if c.url, err = url.Parse(sub.URL); err != nil {
		c.url = &url.URL{}
	}
	s.plan(c, subrequestRoutes)
	return c
}

func (s *service) runSubrequest(tx transaction, outer *call, sub *subrequest, earlier []subresponse) core.Response {
	if strings.Contains(sub.URL, "@{") || bytes.Contains(sub.Body, []byte("@{")) {
		var unknown string
		// Data that merely looks like a reference is taken for one.
		substitute := func(text string, escape func(string) string) string {
			return reference.ReplaceAllStringFunc(text, func(ref string) string {
				value, ok := follow(ref[2:len(ref)-1], earlier)
				if !ok {
					unknown = ref
				}
				return escape(value)
			})
		}
		sub.URL = substitute(sub.URL, url.PathEscape)
		sub.Body = jsontext.Value(substitute(string(sub.Body), func(value string) string {
			quoted := appendString(nil, value)
			return string(quoted[1 : len(quoted)-1])
		}))
		if unknown != "" {
			return badRequest("PROCESSING_HALTED", "Invalid reference specified. No value for %s found", unknown).response()
		}
		sub.call = s.planSubrequest(outer, sub)
		for _, w := range sub.call.writes {
			s.failScripted(w, outer.fault)
		}
	}
	response := sub.call.run(tx)
	outer.returned += sub.call.returned
	return response
}

// follow reads a path such as "q.records[0].Id" in the earlier replies.
func follow(path string, earlier []subresponse) (string, bool) {
	bodies := map[string]jsontext.Value{}
	for _, reply := range earlier {
		bodies[reply.ReferenceID] = reply.Body
	}
	var value jsontext.Value
	for i, step := range strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		var members map[string]jsontext.Value
		var elements []jsontext.Value
		n, err := strconv.Atoi(step)
		switch {
		case i == 0:
			value = bodies[step]
		case json.Unmarshal(value, &members) == nil:
			value = members[step]
		case err == nil && json.Unmarshal(value, &elements) == nil && 0 <= n && n < len(elements):
			value = elements[n]
		default:
			return "", false
		}
	}
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(text), true
	}
	return string(value), slices.Contains([]jsontext.Kind{'0', 't', 'f'}, value.Kind())
}

func (sub *subrequest) reply(r core.Response) subresponse {
	reply := subresponse{Body: r.Body, Headers: map[string]string{}, Status: r.Status, ReferenceID: sub.ReferenceID}
	if len(r.Body) == 0 {
		reply.Body = jsontext.Value("null")
	}
	for _, name := range []string{"ETag", "Last-Modified", "Location"} {
		reply.Headers[name] = r.Header.Get(name)
	}
	maps.DeleteFunc(reply.Headers, func(_, value string) bool { return value == "" })
	return reply
}
