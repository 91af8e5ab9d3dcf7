package salesforce

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const maxExportPage = 50_000

func (s *service) createQueryJob(c *call) *failure {
	var request jobRequest
	if f := c.decode(&request, json.RejectUnknownMembers(true)); f != nil {
		return f
	}
	if request.Operation != "query" && request.Operation != "queryAll" {
		return badRequest("INVALIDJOB", "InvalidJob : Invalid job operation: %s", request.Operation)
	}
	q, f := s.prepare(request.Query, request.Operation == "queryAll")
	if f != nil {
		return f
	}
	c.Table, request.Object = q.table.Name, q.table.Name
	if q.Count || q.All || q.Offset >= 0 || slices.ContainsFunc(q.fields, func(p path) bool { return isWhole(p.column) || typeOf(p.column) == "base64" }) {
		return badRequest("API_ERROR", "Aggregates, OFFSET, FIELDS(ALL), compound and base64 fields are not supported in Bulk Query")
	}
	j, f := newJob(c, "query", request)
	if f != nil {
		return f
	}
	j.search = q
	c.run = func(tx transaction) core.Response {
		if s.limits.queryJobs.Take(1) > 0 {
			return badRequest("LIMIT_EXCEEDED", "Max bulk v2 query jobs (%d) per 24 hrs has been reached", dailyQueryJobs).response()
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		s.register(tx, j)
		s.launch(j, s.export)
		return core.JSON(http.StatusOK, j.settings())
	}
	return nil
}

func (s *service) export(j *job) error {
	var found *result
	if err := s.transact(func(tx transaction) { found = s.run(tx, j.search) }); err != nil {
		return err
	}
	var lines []string
	cells := make([]string, len(found.fields))
	for ids := range slices.Chunk(found.ids, maxPage) {
		if err := s.transact(func(tx transaction) {
			v := s.reader(tx)
			for _, r := range s.page(tx, found, ids) {
				for i, p := range found.fields {
					cells[i] = format(p.column, v.value(r, p), csvDateTime)
				}
				lines = append(lines, j.quote(cells...))
			}
		}); err != nil {
			return err
		}
	}
	if len(found.order) == 0 {
		lines = shuffle(lines)
	}
	cost := time.Duration(len(lines)) * core.ReadCost.PerRow
	s.org.Work(cost)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines, j.processed, j.busy = lines, len(lines), cost
	return nil
}

func (s *service) queryResults(c *call) *failure {
	if c.args[0] != "query" {
		return notFound()
	}
	parameters, from, size := c.url.Query(), 0, maxExportPage
	if locator := parameters.Get("locator"); locator != "" {
		position, _ := base64.RawURLEncoding.DecodeString(locator)
		if from, _ = strconv.Atoi(string(position)); from <= 0 {
			return badRequest("INVALID_QUERY_LOCATOR", "invalid query locator")
		}
	}
	if most, _ := strconv.Atoi(parameters.Get("maxRecords")); most > 0 {
		size = min(size, most)
	}
	_, f := s.onJob(c, func(j *job) core.Response {
		switch {
		case j.version != c.version:
			return refuse(http.StatusConflict, "API_ERROR", "Results must be read with the API version that created the job, %d.0", j.version).response()
		case j.state != stateComplete:
			return j.wrongState("Reading results")
		case from > len(j.lines):
			return badRequest("INVALID_QUERY_LOCATOR", "invalid query locator").response()
		}
		to, next := min(from+size, len(j.lines)), "null"
		if to < len(j.lines) {
			next = base64.RawURLEncoding.EncodeToString([]byte(strconv.Itoa(to)))
		}
		var header []string
		for _, p := range j.search.fields {
			header = append(header, p.String())
		}
		c.returned = to - from
		return j.file(j.quote(header...), j.lines[from:to]).With("Sforce-Locator", next).With("Sforce-NumberOfRecords", strconv.Itoa(to-from))
	})
	return f
}
