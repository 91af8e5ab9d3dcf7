// Package zoho emulates version 8 of Zoho CRM's API, with its accounts and upload hosts.
//
// Where Zoho's behaviour is not confirmed, the emulator takes the reading that is harder on a client.
package zoho

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// Provider describes the service to the emulator.
var Provider = core.Provider{
	Name: "zoho", Slowdown: 0.05, SettleTime: 10 * time.Second,
	Tables: stockTables, Complete: complete, Open: open,
}

var writeCost = core.Cost{Fixed: 200 * time.Millisecond, PerRow: 6 * time.Millisecond}

type service struct {
	org *core.Org
	access
	jobs jobQueue
}

func open(org *core.Org) (core.Service, error) {
	s := &service{org: org, access: newAccess(org)}
	return s, s.resumeJobs()
}

func (s *service) orgID() string { return strconv.FormatInt(s.org.Store.Identity, 10) }

func (s *service) DSN(base string) string {
	return "Provider=Zoho;Url=" + base + ";Token Url=" + base + tokenPath + ";Client Id=" + core.ClientID +
		";Client Secret=" + core.ClientSecret + ";Refresh Token=" + core.RefreshToken
}

// call is one request, or one job, on its way through the service.
type call struct {
	*service
	x  *core.Exchange // nil in a job
	tx *core.Tx
	t  *core.Table
	id string // the last part of the path, where that names a record or a job

	returned int
}

// task is a request that has been read, and is yet to be let in and run.
type task struct {
	rows    int
	credits int  // 0 means 1
	heavy   bool // counts against the sub-concurrency limit
	cost    time.Duration
	run     func() core.Response // inside one transaction
}

// refusal is the task of a request that turned out to be wrong as it was read.
func refusal(r core.Response) task { return task{run: func() core.Response { return r }} }

// simple adapts a handler that costs one credit whatever it is asked.
func simple(handle func(*call) core.Response) func(*call) task {
	return func(c *call) task { return task{run: func() core.Response { return handle(c) }} }
}

type route struct {
	method  string
	pattern *regexp.Regexp
	kind    core.RequestKind
	name    string
	plan    func(*call) task
}

// pattern compiles a path. Its first group is a module's name and its second an id; either may be empty.
func pattern(path string) *regexp.Regexp { return regexp.MustCompile("^" + path + "$") }

var routes = []route{
	{"GET", pattern(`/crm/v8/org()()`), core.Metadata, "org", simple((*call).describeOrg)},
	{"GET", pattern(`/crm/v8/settings/modules(?:/(\w+))?()`), core.Metadata, "modules", simple((*call).describeModules)},
	{"GET", pattern(`/crm/v8/settings/fields()()`), core.Metadata, "fields", simple((*call).describeFields)},
	{"GET", pattern(`/crm/v8/users()()`), core.Read, "users", simple((*call).listUsers)},
	{"POST", pattern(`/crm/v8/coql()()`), core.Read, "coql", (*call).planQuery},

	{"POST", pattern(`/crm/v8/upload()()`), core.Job, "upload", (*call).planUpload},
	{"POST", pattern(`/crm/bulk/v8/write()()`), core.Write, "create job", (*call).planJob},
	{"GET", pattern(`/crm/bulk/v8/write/()(\w+)`), core.Job, "poll job", simple((*call).pollJob)},
	{"GET", pattern(`/v2/crm/\d+/bulk-write/\d+/()(\d+)\.zip`), core.Job, "job result", simple((*call).downloadResult)},

	{"POST", pattern(`/crm/v8/(\w+)()`), core.Write, "insert", (*call).planInsert},
	{"POST", pattern(`/crm/v8/(\w+)/upsert()`), core.Write, "upsert", (*call).planUpsert},
	{"PUT", pattern(`/crm/v8/(\w+)(?:/(\d+))?`), core.Write, "update", (*call).planUpdate},
	{"DELETE", pattern(`/crm/v8/(\w+)(?:/(\d+))?`), core.Write, "delete", (*call).planDelete},
	{"GET", pattern(`/crm/v8/(\w+)(?:/(\d+))?`), core.Read, "get records", (*call).planGet},
}

func (s *service) Serve(x *core.Exchange) core.Response {
	if x.Request.URL.Path == tokenPath && x.Request.Method == http.MethodPost {
		return s.login(x)
	}
	unserved := fail(http.StatusNotFound, "INVALID_URL_PATTERN", "Please check if the URL trying to access is a correct one")
	for _, r := range routes {
		if parts := r.pattern.FindStringSubmatch(x.Request.URL.Path); parts != nil && r.method == x.Request.Method {
			return s.authenticated(x, func() core.Response { return s.serve(x, r, parts[1], parts[2]) })
		} else if parts != nil {
			unserved = badRequest("INVALID_REQUEST_METHOD", "The http request method type is not a valid one", nil)
		}
	}
	return unserved
}

func (s *service) serve(x *core.Exchange, r route, module, id string) core.Response {
	c := &call{service: s, x: x, t: s.module(module), id: id}
	work := refusal(invalidModule(object{"resource_path_index": 0}))
	if module == "" || c.t != nil {
		work = r.plan(c)
	}
	request := core.Request{Kind: r.kind, Call: r.name, Rows: work.rows}
	if c.t != nil {
		request.Table = c.t.Name
	}
	if response, refused := x.Begin(request); refused {
		return response
	}
	if !s.enter(work.heavy) {
		return tooManyAtOnce()
	}
	defer s.leave(work.heavy)
	credits := cmp.Or(work.credits, 1)
	if s.credits.Take(int64(credits)) > 0 {
		return outOfCredits()
	}
	s.org.Bill(credits)
	if r.kind == core.Write {
		x.Work(cmp.Or(work.cost, core.ReadCost.Fixed))
	}
	var response core.Response
	if err := c.transact(func() { response = work.run() }); err != nil {
		response = fail(http.StatusInternalServerError, "INTERNAL_ERROR", err.Error())
	}
	if r.kind != core.Write {
		x.Returned(c.returned)
		x.Work(core.ReadCost.For(c.returned))
	}
	return s.withCreditsLeft(response)
}

// transact never undoes anything, as no call of the service is atomic. It fails if the store does.
func (c *call) transact(work func()) error {
	return c.org.Store.Do(func(tx *core.Tx) error {
		c.tx = tx
		work()
		return nil
	})
}

func (c *call) query(name string) string { return c.x.Request.URL.Query().Get(name) }

func (c *call) queryList(name string) []string {
	return strings.FieldsFunc(c.query(name), func(r rune) bool { return r == ',' })
}

func (c *call) locked() bool { return c.x.Fault.Kind == core.Lock || c.x.Fault.Kind == core.Deadlock }
