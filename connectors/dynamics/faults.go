package dynamics

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// The service's codes that need more than a kind.
const (
	codeUnexpected = "0x80040216"
	codeSQL        = "0x80044150"
	codeSQLTimeout = "0x80044151"
	codeNoAppUser  = "0x80072560"
)

// kinds classifies by code, since the status misleads: some 500s are permanent.
var kinds = map[string]connectors.FaultKind{
	"0x80040237":   connectors.Duplicate, // primary key
	"0x80060892":   connectors.Duplicate, // alternate key
	"0x80040217":   connectors.NotFound,  // the record, or a parent that it names
	"0x80060891":   connectors.NotFound,  // by alternate key
	"0x80040220":   connectors.Denied,    // a privilege is missing
	codeNoAppUser:  connectors.Denied,
	"0x80040255":   connectors.Locked, // rolled back, mostly by a deadlock
	codeSQL:        connectors.Unavailable,
	codeSQLTimeout: connectors.TooBig,
	"0x80072321":   connectors.Throttled, // execution time
	"0x80072322":   connectors.Throttled, // number of requests
	"0x80072326":   connectors.Throttled, // requests at once
}

// sqlKinds classifies by the SQL Server error that codeSQL wraps.
var sqlKinds = map[string]connectors.FaultKind{
	"1205": connectors.Locked,
	// The first bulk messages to a table collide while it gets its procedures.
	"2766": connectors.Locked, "2812": connectors.Locked, "3732": connectors.Locked,
	"2601": connectors.Duplicate, "2627": connectors.Duplicate,
	// A constraint, a truncation or an overflow.
	"515": connectors.Invalid, "547": connectors.Invalid, "2628": connectors.Invalid, "8115": connectors.Invalid, "8152": connectors.Invalid,
}

var (
	sqlNumber   = regexp.MustCompile(`(?i)sql number: *(\d+)`)
	guidPattern = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// faultOf reads a reply that is not the expected success.
func faultOf(reply *httpapi.Reply) *connectors.Fault {
	if reply.OK() {
		return reply.Unusable("it does not confirm the write")
	}
	var body struct {
		Error struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if httpapi.Unmarshal(reply.Body, &body) != nil || body.Error.Code+body.Error.Message == "" {
		f := reply.Failure()
		switch {
		case f.Kind == connectors.NotFound:
			// Only the service's own error says that a record is missing.
			f.Kind = connectors.Invalid
		case reply.Status == http.StatusUnauthorized:
			f.Message = "the service refused the access token: it has expired, or was issued for another Url"
		}
		return f
	}
	code, message := strings.ToLower(body.Error.Code), cmp.Or(body.Error.Message, "the service gave no reason")
	if code == "0x0" {
		code = ""
	}
	if code == codeNoAppUser {
		message += " Add the app as an application user of this environment, with a security role."
	}
	return reply.Fault(kindOf(reply, code, message), code, message)
}

func kindOf(reply *httpapi.Reply, code, message string) connectors.FaultKind {
	if number := sqlNumber.FindStringSubmatch(message); number != nil && code == codeSQL {
		if kind, ok := sqlKinds[number[1]]; ok {
			return kind
		}
	}
	if kind, ok := kinds[code]; ok {
		return kind
	}
	// A code of its own shows that the service examined the request and rolled
	// it back. A 403 is then about one record, such as its owner's rights.
	examined := code != "" && code != codeUnexpected
	if reply.Status == http.StatusNotFound || (examined && (reply.Status == http.StatusInternalServerError || reply.Status == http.StatusForbidden)) {
		return connectors.Invalid
	}
	return reply.Kind()
}

// ofRow reports whether a fault lies in a row, and not in its circumstances.
func ofRow(f *connectors.Fault) bool {
	return f.Kind == connectors.Invalid || f.Kind == connectors.NotFound || f.Kind == connectors.Duplicate
}

// rowFault reads a reply that concerns one row.
func rowFault(req *connectors.Request, row connectors.Row, reply *httpapi.Reply) *connectors.Fault {
	f := faultOf(reply)
	if f.Code == codeSQLTimeout {
		// One row cannot be made smaller, but it can have less company.
		f.Kind = connectors.Locked
	}
	if !ofRow(f) {
		return f
	}
	m := readMessage(f.Message)
	f.Column = m.column(req.Table, row)
	if f.Kind == connectors.NotFound {
		// One code serves for the record and for a parent that the row names.
		other := len(m.ids) > 0 && !slices.Contains(m.ids, row.ID) && (row.ID != "" || f.Column != "")
		switch {
		case other || req.Op == connectors.Insert || req.Op == connectors.Upsert:
			f.Kind = connectors.Invalid
		case req.Key != nil:
			f.Column = req.Key.Columns[0].Name
		default:
			f.Column = req.Table.ID.Name
		}
	}
	return f
}

// sunk turns the fault of a bulk message into Sunk, if some row caused it.
func sunk(req *connectors.Request, f *connectors.Fault) *connectors.Fault {
	if !ofRow(f) {
		return f
	}
	f.Kind = connectors.Sunk
	m := readMessage(f.Message)
	for i, row := range req.Rows {
		if m.pointsTo(row) {
			f.Suspects = append(f.Suspects, i)
		}
	}
	return f
}

// message is the text of an error, which is all that tells where the fault is.
type message struct {
	// text is in lower case, and words is the same with one space around each word.
	text, words string
	ids         []string
}

func readMessage(text string) message {
	text = strings.ToLower(text)
	return message{text, words(text), guidPattern.FindAllString(text, -1)}
}

func words(text string) string {
	apart := func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	return " " + strings.Join(strings.FieldsFunc(strings.ToLower(text), apart), " ") + " "
}

func (m message) quotes(text string) bool {
	return len(text) < len(m.words) && strings.Contains(m.words, words(text))
}

func (m message) namesParent(f connectors.Field) bool {
	return f.Column.Type == connectors.Lookup && slices.Contains(m.ids, string(f.Value))
}

func (m message) pointsTo(row connectors.Row) bool {
	return slices.Contains(m.ids, row.ID) ||
		slices.ContainsFunc(row.Key, func(v connectors.Value) bool { return len(v) > 2 && m.quotes(string(v)) }) ||
		slices.ContainsFunc(row.Fields, func(f connectors.Field) bool {
			return m.namesParent(f) || (m.quotes(f.Column.Name) && m.quotes(string(f.Value)))
		})
}

// column returns the column of the row that the message names, if any. A name
// counts only in quotes or after its table's, since "name" is a plain word too.
func (m message) column(t *connectors.Table, row connectors.Row) string {
	for _, f := range row.Fields {
		name := f.Column.Name
		if m.namesParent(f) || strings.Contains(m.text, "'"+name+"'") || (strings.Contains(m.text, t.Name+"."+name) && m.quotes(name)) {
			return name
		}
	}
	return ""
}
