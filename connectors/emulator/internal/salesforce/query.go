package salesforce

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	minPage, maxPage = 200, 2000
	cursorLifetime   = 48 * time.Hour
	maxCursors       = 256
)

type cursor struct {
	*result
	id       string
	pageSize int
	opened   time.Time
}

// cursors are the latest queries that had a second page. They are used inside transactions only.
type cursors []*cursor

func (s *service) query(c *call) *failure {
	q, f := s.prepare(c.url.Query().Get("q"), c.Call == "queryAll")
	if f != nil {
		return f
	}
	c.Table = q.table.Name
	c.run = func(tx transaction) core.Response {
		if q.Count {
			return jsonText(fmt.Appendf(nil, `{"totalSize":%d,"done":true,"records":[]}`, s.count(tx, q)))
		}
		open := &cursor{result: s.run(tx, q), pageSize: maxPage, opened: time.Now()}
		if size, err := strconv.Atoi(strings.TrimPrefix(c.header.Get("Sforce-Query-Options"), "batchSize=")); err == nil {
			open.pageSize = min(max(size, minPage), maxPage)
		}
		if len(open.ids) > open.pageSize {
			open.id = newID(tx.Tx, "01g")
			s.cursors = append(slices.Delete(s.cursors, 0, max(0, len(s.cursors)+1-maxCursors)), open)
		}
		return s.queryPage(tx, c, open, 0)
	}
	return nil
}

func (s *service) count(tx transaction, q *search) int {
	if q.Where == nil && q.Limit < 0 && q.Offset < 0 && !q.deleted {
		return tx.Count(q.table)
	}
	return len(s.run(tx, q).ids)
}

func (s *service) queryMore(c *call) *failure {
	id, position, _ := strings.Cut(c.args[0], "-")
	c.run = func(tx transaction) core.Response {
		i := slices.IndexFunc(s.cursors, func(open *cursor) bool { return open.id == id && time.Since(open.opened) < cursorLifetime })
		from, err := strconv.Atoi(position)
		if i < 0 || err != nil || from < 0 || from >= len(s.cursors[i].ids) {
			return badRequest("INVALID_QUERY_LOCATOR", "invalid query locator").response()
		}
		return s.queryPage(tx, c, s.cursors[i], from)
	}
	return nil
}

func (s *service) queryPage(tx transaction, c *call, open *cursor, from int) core.Response {
	to := min(from+open.pageSize, len(open.ids))
	body := fmt.Appendf(nil, `{"totalSize":%d,"done":%t,`, len(open.ids), to == len(open.ids))
	if to < len(open.ids) {
		body = fmt.Appendf(body, `"nextRecordsUrl":"%s/query/%s-%d",`, c.root(), open.id, to)
	}
	body = append(body, `"records":[`...)
	v, members, root := s.reader(tx), selection(open.fields), c.root()
	for i, r := range s.page(tx, open.result, open.ids[from:to]) {
		if i > 0 {
			body = append(body, ',')
		}
		body, c.returned = v.appendJSON(body, root, open.table, r, members), i+1
	}
	return jsonText(append(body, "]}"...))
}
