package bulkexec

import (
	"fmt"
	"slices"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec/internal/governor"
	"github.com/crmbulk/crmbulk/bulkexec/internal/packed"
	"github.com/crmbulk/crmbulk/connectors"
)

// methodKey is a kind of request.
type methodKey struct {
	table *connectors.Table
	op    connectors.Op
	step  string
}

// methodSet holds the ways to send a kind of request, and what they have shown.
type methodSet struct {
	methodKey
	all   []connectors.Method
	sizer governor.Sizer
}

// choice holds the methods that may carry a row. Any of them may be nil, but
// not both direct and job.
type choice struct {
	direct *connectors.Method
	// careful answers row by row, where direct is all-or-nothing.
	careful *connectors.Method
	job     *connectors.Method
}

func (e *Executor) methodSet(key methodKey) *methodSet {
	set := e.methods[key]
	if set == nil {
		set = &methodSet{methodKey: key, all: e.conn.Methods(key.table, key.op, key.step)}
		e.methods[key] = set
	}
	return set
}

// checkMethods refuses options that a table's methods cannot honour.
func (e *Executor) checkMethods(t *connectors.Table, op connectors.Op) error {
	all := slices.Concat(e.methodSet(methodKey{t, connectors.Insert, ""}).all, e.methodSet(methodKey{t, op, ""}).all)
	wanted := e.opts.Method
	if wanted != "" && !slices.ContainsFunc(all, func(m connectors.Method) bool { return m.Kind == wanted }) {
		return fmt.Errorf("%s cannot write %s with Bulk Method=%s; leave it at auto", e.service.Name, t.Name, wanted)
	}
	return nil
}

func (e *Executor) allowsJob(m *connectors.Method) bool {
	return e.opts.Method == connectors.Job || e.opts.Method == "" && !e.opts.NoJobs && !m.OnRequest
}

// steers reports whether the values of a plan's rows may decide their steps or methods.
func (e *Executor) steers(p *Plan) bool {
	job := func(m connectors.Method) bool { return m.Kind == connectors.Job && e.allowsJob(&m) }
	for _, op := range []connectors.Op{p.Op, connectors.Insert, connectors.Update} { // an upsert may go as either
		if slices.ContainsFunc(e.methodSet(methodKey{p.Table, op, ""}).all, job) {
			return true
		}
	}
	return slices.ContainsFunc(p.fields, func(f field) bool { return f.column.Steers || f.column.Type == connectors.Lookup })
}

// choose picks the methods for a row, given how well each fits it.
func (e *Executor) choose(set *methodSet, fit func(*connectors.Method) connectors.Fit) (c choice) {
	wanted := e.opts.Method
	for i := range set.all {
		m := &set.all[i]
		if m.Kind == connectors.Job && !e.allowsJob(m) {
			continue
		}
		f := connectors.FitsWell
		if m.Fit != nil {
			f = fit(m)
		}
		switch {
		case f == connectors.DoesNotFit || f == connectors.FitsOnRequest && m.Kind != wanted:
		case m.Kind == connectors.Job:
			c.job = m
		case c.direct == nil || m.Kind == wanted:
			c.direct, c.careful = m, nil
		case c.direct.Atomic && !m.Atomic && m.Kind == connectors.Batch:
			c.careful = m
		}
	}
	if wanted == connectors.Job && c.job != nil {
		return choice{job: c.job}
	}
	return c
}

// insertsPay reports whether the records of a plan's upserts are worth looking
// up, because the service inserts far faster than it upserts.
func (e *Executor) insertsPay(p *Plan, rows int) bool {
	if p.Op != connectors.Upsert || rows < 50 || e.opts.Method != "" || !e.opts.adaptive() {
		return false
	}
	inserts, upserts := e.methodSet(methodKey{p.Table, connectors.Insert, ""}).all, e.methodSet(methodKey{p.Table, connectors.Upsert, ""}).all
	return len(inserts) > 0 && len(upserts) > 0 && 3*inserts[0].PerRow < 2*upserts[0].PerRow
}

// usualRows returns the size of a full request by a direct method.
func (e *Executor) usualRows(set *methodSet, m *connectors.Method) int {
	rows := m.Rows
	if e.opts.ChunkRows > 0 {
		rows = e.opts.ChunkRows
	}
	return set.sizer.Rows(min(rows, m.MaxRows))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func duration(m *connectors.Method, rows int) time.Duration {
	return m.Fixed + time.Duration(rows)*m.PerRow
}

// cost returns the API calls or credits that rows take in requests of a size.
func cost(m *connectors.Method, rows, size int) int {
	total := rows / size * m.Cost(size)
	if rows%size > 0 {
		total += m.Cost(rows % size)
	}
	return total
}

// besideRows is the size of a job that runs beside direct requests. A larger one
// would leave the service nearly idle for long at the end of a load.
const besideRows = 3700

// jobRows returns how many of a backlog's rows are better sent as a job now, or
// zero. A job is slow to start but runs beside the direct requests, so it pays
// while those would still be busy when it ends. It also pays, whatever the
// time, when the day's quota would not last through direct requests for the
// backlog and the rows to come.
func (e *Executor) jobRows(set *methodSet, c choice, backlog, toCome int) (rows int, toSaveQuota bool) {
	size := e.usualRows(set, c.direct)
	if quota := e.gov.Status().Quota; quota.Known {
		rows := min(backlog, c.job.MaxRows)
		if int64(cost(c.direct, backlog+toCome, size)) > quota.Value/2 && cost(c.job, backlog, rows) < cost(c.direct, backlog, size) {
			return rows, true
		}
	}
	// Running jobs slow the direct requests to about half their pace, and each
	// other, but not the fixed wait before a job runs.
	rows = min(c.job.Rows, besideRows)
	meanwhile := int((duration(c.job, rows)-c.job.Fixed/2)*time.Duration(size*e.limit)/duration(c.direct, size)) * 3 / 4
	if backlog >= rows+meanwhile {
		return rows, false
	}
	return 0, false
}

// spending sums a load's direct requests that a job could have replaced.
type spending struct {
	rows, cost int
	hinted     bool
}

// hintAtJobs says once, when a load has spent enough to matter, that jobs
// would have cost less.
func (l *Load) hintAtJobs(c *chunk) {
	const worthSaying = 500
	e, s := l.e, &l.spent
	i := slices.IndexFunc(c.set.all, func(m connectors.Method) bool { return m.Kind == connectors.Job })
	if i < 0 || s.hinted || c.job != nil || e.opts.Method != "" || e.opts.NoJobs {
		return
	}
	s.rows += len(c.rows)
	s.cost += c.method.Cost(len(c.rows))
	if job := &c.set.all[i]; s.cost >= worthSaying && cost(job, s.rows, job.Rows) < s.cost {
		s.hinted = true
		e.log.Warn(fmt.Sprintf("hint: this load has spent %d %s on %d rows; Bulk Method=job would save some, at %d for each %d rows",
			s.cost, e.service.QuotaUnit, s.rows, job.Cost(job.Rows), job.Rows))
	}
}

// Estimate tells how a number of rows would be written, if none failed.
type Estimate struct {
	// Method is the one that would carry most of them.
	Method connectors.Method
	// ChunkRows is the size of a request or job, and Parallel how many run at once.
	ChunkRows, Parallel int
	// Requests counts the write requests or jobs, and Cost what they spend of
	// the quota. Neither includes the reads.
	Requests, Cost int
	// ReadsFirst is true if records or parents are looked up before the write.
	ReadsFirst bool
}

// Explain estimates a load of so many rows, without any request.
func (e *Executor) Explain(p *Plan, rows int) Estimate {
	e.mu.Lock()
	defer e.mu.Unlock()
	sample := &row{form: p.newForm(packed.Of(slices.Repeat([]connectors.Value{"1"}, p.width))), plan: p, load: &Load{}, findFirst: e.insertsPay(p, rows)}
	finds := e.mustFind(sample, &sample.form, &e.scratch)
	if finds && p.Op == connectors.Upsert {
		sample.op, sample.byKey = connectors.Insert, false
	}
	set := e.methodSet(methodKey{p.Table, sample.op, ""})
	key, wire := p.wire(&sample.form, connectors.Row{})
	c := e.choose(set, func(m *connectors.Method) connectors.Fit { return m.Fit(p.Table, sample.op, key, wire) })
	est := Estimate{Parallel: e.limit, ReadsFirst: finds || len(p.links) > 0}
	if c.direct == nil {
		est.ChunkRows = c.job.Rows
	} else if c.job != nil {
		est.ChunkRows, _ = e.jobRows(set, c, rows, 0)
	}
	if est.ChunkRows > 0 {
		est.Method, est.Parallel = *c.job, e.jobLimit(c.job)
	} else if est.Method, est.ChunkRows = *c.direct, e.usualRows(set, c.direct); e.opts.adaptive() {
		est.ChunkRows = min(est.ChunkRows, max(fewestRows(c.direct), ceilDiv(rows, e.limit)))
	}
	est.Requests, est.Cost = ceilDiv(rows, est.ChunkRows), cost(&est.Method, rows, est.ChunkRows)
	return est
}
