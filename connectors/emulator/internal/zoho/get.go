package zoho

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// The limits of Get Records.
const (
	maxGetFields      = 50
	maxPerPage        = 200
	maxNumberedReach  = 2000
	maxTokenReach     = 100_000
	pageTokenLifetime = 24 * time.Hour
)

// pageToken says where the next page starts, and for which parameters.
type pageToken struct {
	parameters uint32
	offset     int
	expiry     int64
	lastID     string
}

func (p pageToken) String() string {
	return hex.EncodeToString(fmt.Appendln(nil, p.parameters, p.offset, p.expiry, p.lastID))
}

func (c *call) planGet() task {
	return task{heavy: c.query("sort_by") != "" || c.query("cvid") != "", run: c.getRecords}
}

// getRecords drops a name that is no field.
func (c *call) getRecords() core.Response {
	names := c.queryList("fields")
	switch {
	case len(names) > maxGetFields:
		return badRequest("LIMIT_EXCEEDED", "Fields limit exceeded", object{"param_name": "fields", "limit": maxGetFields})
	case len(names) == 0 && c.id == "":
		return missingParameter("fields")
	}
	columns := map[string]column{}
	for i := range c.t.Columns {
		if f := &c.t.Columns[i]; len(names) == 0 || slices.Contains(names, f.Name) {
			columns[f.Name] = column{field: f}
		}
	}
	s, token, bad := c.pageAsked()
	if bad != nil {
		return bad.response()
	}
	records, more := c.page(s)
	if len(records) == 0 {
		return noContent()
	}
	body := object{"data": c.render(records, columns, displayValue)}
	if c.id != "" {
		return core.JSON(http.StatusOK, body)
	}
	info := object{
		"per_page": s.limit, "count": len(records), "page": token.offset/s.limit + 1, "more_records": more,
		"sort_by": s.order[0].field.Name, "sort_order": cmp.Or(c.query("sort_order"), "desc"),
		"next_page_token": nil, "previous_page_token": nil, "page_token_expiry": nil,
	}
	if more {
		expiry := time.Now().Add(pageTokenLifetime)
		next := pageToken{token.parameters, token.offset + len(records), expiry.Unix(), records[len(records)-1][fieldID]}
		info["next_page_token"], info["page_token_expiry"] = next.String(), formatTime(expiry)
	}
	body["info"] = info
	return core.JSON(http.StatusOK, body)
}

func badParameter(code, message, name string) *outcome {
	return problem(code, message, object{"param_name": name})
}

// pageNumbers reads "page" and "per_page".
func (c *call) pageNumbers() (offset, limit int, bad *outcome) {
	limit, err := strconv.Atoi(cmp.Or(c.query("per_page"), strconv.Itoa(maxPerPage)))
	if err != nil || limit < 1 || limit > maxPerPage {
		return 0, 0, badParameter("INVALID_DATA", "invalid data", "per_page")
	}
	page, err := strconv.ParseUint(cmp.Or(c.query("page"), "1"), 10, 20)
	if err != nil || page < 1 {
		return 0, 0, badParameter("INVALID_DATA", "invalid data", "page")
	}
	return int(page-1) * limit, limit, nil
}

func (c *call) pageAsked() (s selection, token pageToken, bad *outcome) {
	sortBy, direction := cmp.Or(c.query("sort_by"), fieldID), cmp.Or(c.query("sort_order"), "desc")
	if !slices.Contains([]string{fieldID, "Created_Time", "Modified_Time"}, sortBy) || direction != "asc" && direction != "desc" {
		return s, token, badParameter("INVALID_DATA", "invalid data", "sort_by")
	}
	s.order = []sortKey{{column{field: c.t.Column(sortBy)}, direction == "desc"}}
	if s.offset, s.limit, bad = c.pageNumbers(); bad != nil {
		return s, token, bad
	}
	if ids := slices.DeleteFunc(append(c.queryList("ids"), c.id), func(id string) bool { return id == "" }); len(ids) > maxBatch {
		return s, token, badParameter("LIMIT_EXCEEDED", "ids limit exceeded", "ids")
	} else if len(ids) > 0 {
		c.narrow(&s, c.t.Column(fieldID), "in", ids)
	}
	token = pageToken{offset: s.offset, parameters: crc32.ChecksumIEEE(fmt.Appendln(nil,
		c.t.Name, sortBy, direction, s.limit, c.query("fields"), c.query("ids"), c.query("converted")))}
	if c.query("page_token") == "" {
		if s.offset+s.limit > maxNumberedReach {
			bad = problem("DISCRETE_PAGINATION_LIMIT_EXCEEDED", "You can only get the first 2000 records without using page_token param", object{"limit": maxNumberedReach})
		}
		return s, token, bad
	}
	if token, bad = c.readPageToken(token.parameters, s.limit); sortBy == fieldID && s.among == nil {
		s.after, s.before = token.lastID, token.lastID
	} else {
		s.offset = token.offset
	}
	return s, token, bad
}

func (c *call) readPageToken(parameters uint32, limit int) (token pageToken, bad *outcome) {
	plain, err := hex.DecodeString(c.query("page_token"))
	if err == nil {
		_, err = fmt.Sscan(string(plain), &token.parameters, &token.offset, &token.expiry, &token.lastID)
	}
	switch {
	case err != nil:
		bad = badParameter("INVALID_DATA", "invalid data", "page_token")
	case c.query("page") != "":
		bad = badParameter("AMBIGUITY_DURING_PROCESSING", "page and page_token cannot be used together", "page")
	case token.parameters != parameters:
		bad = badParameter("TOKEN_BOUND_DATA_MISMATCH", "The page_token is bound to other parameters", "page_token")
	case time.Now().Unix() > token.expiry:
		bad = badParameter("EXPIRED_VALUE", "The page_token has expired", "page_token")
	case token.offset+limit > maxTokenReach:
		bad = problem("PAGINATION_LIMIT_EXCEEDED", "You can only get up to first 100000 records using page_token param", object{"limit": maxTokenReach})
	}
	return token, bad
}
