package dynamics

import (
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const maxSegment = 260

// request is an HTTP request, or one part of a $batch.
type request struct {
	method string
	header http.Header
	body   []byte
	base   string

	root     string // the service root, with its last slash
	path     []segment
	rawQuery string
	options  options

	fault    *core.Fault
	returned *int              // records read, over the whole HTTP request
	inBatch  bool              // a part may not be a $batch
	created  map[string]string // in a changeset: "$1" to the URL of the record that part 1 wrote
}

// segment is "name" or "name(key)".
type segment struct{ name, key string }

// options are the query's parameters, or those inside an $expand's parentheses.
type options map[string]string

func (s *service) parseTarget(r *request, target string) error {
	target, r.rawQuery, _ = strings.Cut(target, "?")
	prefix := "/api/data/"
	if !s.online {
		prefix = "/" + orgName + prefix
	}
	rest, ok := strings.CutPrefix(target, prefix)
	if !ok {
		return refuse(http.StatusNotFound, "", "No HTTP resource was found that matches the request URI. The service root starts with '%s'.", prefix)
	}
	version, rest, _ := strings.Cut(rest, "/")
	if !slices.Contains([]string{"v8.0", "v8.1", "v8.2", "v9.0", "v9.1"}, version) && (version != "v9.2" || !s.online) {
		return refuse(http.StatusNotImplemented, "", "Requested API Version '%s' is not available.", version)
	}
	r.root = r.base + prefix + version + "/"

	// The path is decoded before it is split, which is why not even an encoded slash fits in a key.
	decoded, err := url.PathUnescape(rest)
	if err != nil {
		return badURL("Bad Request - Invalid URL")
	}
	for text := range strings.SplitSeq(strings.TrimSuffix(decoded, "/"), "/") {
		if utf16Length(text) > maxSegment {
			return refuse(http.StatusBadRequest, "", "Bad Request - Invalid URL")
		}
		next, err := parseSegment(text)
		if err != nil {
			return err
		}
		r.path = append(r.path, next)
	}

	r.options = options{}
	for pair := range strings.SplitSeq(r.rawQuery, "&") {
		if pair, err = url.QueryUnescape(pair); err != nil {
			return badURL("Bad Request - Error in query syntax.")
		}
		if err := r.options.add(pair); err != nil {
			return err
		}
	}
	return nil
}

func (o options) add(pair string) error {
	name, value, _ := strings.Cut(pair, "=")
	if _, twice := o[name]; twice {
		return badQuery("Query option '%s' was specified more than once, but it must be specified at most once.", name)
	}
	if name != "" {
		o[name] = value
	}
	return nil
}

// allow refuses any system option but the given ones.
func (o options) allow(names ...string) error {
	for name := range o {
		if name[0] == '$' && !slices.Contains(names, name) {
			return badQuery("The query parameter [%s] is not supported", name)
		}
	}
	return nil
}

// expansions parses $expand into navigation names and their own options.
func (o options) expansions() (map[string]options, error) {
	all := map[string]options{}
	for _, item := range splitOutside(o["$expand"], ',') {
		expanded, err := parseSegment(item)
		if err != nil {
			return nil, err
		}
		all[expanded.name] = options{}
		for _, pair := range splitOutside(expanded.key, ';') {
			if err := all[expanded.name].add(pair); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func parseSegment(text string) (segment, error) {
	name, key, opened := strings.Cut(text, "(")
	key, closed := strings.CutSuffix(key, ")")
	if opened && !closed {
		return segment{}, badURL("Bad Request - Error in query syntax.")
	}
	return segment{name, key}, nil
}

// splitOutside splits at separators that are outside quotes and parentheses, and trims the pieces.
func splitOutside(text string, separator byte) (pieces []string) {
	if text == "" {
		return nil
	}
	start, depth, quoted := 0, 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == separator && depth == 0:
			pieces, start = append(pieces, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(pieces, strings.TrimSpace(text[start:]))
}

func (r *request) checkHeaders() error {
	if version := r.header.Get("OData-Version"); version != "" && version != "4.0" {
		return badArgument("OData-Version '%s' is not supported.", version)
	}
	if r.header.Get("Content-Encoding") != "" {
		return refuse(http.StatusUnsupportedMediaType, "", "A compressed request body is not supported.")
	}
	if r.method == http.MethodGet || r.method == http.MethodDelete || r.path[0].name == batchCall {
		return nil
	}
	if media, _, _ := mime.ParseMediaType(r.header.Get("Content-Type")); media != "application/json" {
		return refuse(http.StatusUnsupportedMediaType, "", "The request's Content-Type must be application/json.")
	}
	return nil
}

// condition returns If-Match or If-None-Match. Clients send "null" for none.
func (r *request) condition(name string) string {
	if value := r.header.Get(name); value != "null" {
		return value
	}
	return ""
}

// preference returns the value of one item of the Prefer header.
func (r *request) preference(name string) (value string, given bool) {
	for _, line := range r.header.Values("Prefer") {
		if _, rest, found := strings.Cut(line, name); found {
			rest = strings.TrimPrefix(rest, "=")
			if quoted, ok := strings.CutPrefix(rest, `"`); ok {
				value, _, _ = strings.Cut(quoted, `"`)
			} else {
				value, _, _ = strings.Cut(rest, ",")
			}
			return strings.TrimSpace(value), true
		}
	}
	return "", false
}
