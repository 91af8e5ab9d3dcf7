package salesforce

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	oldestVersion = 31
	newestVersion = 66
)

// route is one resource under /services/data/vNN.0. A * in its path stands for any one segment.
type route struct {
	method, path string
	kind         core.RequestKind
	name         string
	plan         func(*service, *call) *failure
}

// subrequestRoutes are the resources that a composite request may name.
var subrequestRoutes = []route{
	{"GET", "sobjects", core.Metadata, "describeGlobal", (*service).describeGlobal},
	{"GET", "sobjects/*/describe", core.Metadata, "describe", (*service).describe},
	{"POST", "sobjects/*", core.Write, "createRecord", (*service).createRecord},
	{"GET", "sobjects/*/*", core.Read, "getRecord", (*service).getRecord},
	{"GET", "sobjects/*/*/*", core.Read, "getRecord", (*service).getRecord},
	{"PATCH", "sobjects/*/*", core.Write, "updateRecord", (*service).updateRecord},
	{"PATCH", "sobjects/*/*/*", core.Write, "upsertRecord", (*service).upsertRecord},
	{"DELETE", "sobjects/*/*", core.Write, "deleteRecord", (*service).deleteRecord},
	{"POST", "composite/sobjects", core.Write, "insert", (*service).insertCollection},
	{"PATCH", "composite/sobjects", core.Write, "update", (*service).updateCollection},
	{"PATCH", "composite/sobjects/*/*", core.Write, "upsert", (*service).upsertCollection},
	{"DELETE", "composite/sobjects", core.Write, "delete", (*service).deleteCollection},
	{"GET", "query", core.Read, "query", (*service).query},
	{"GET", "queryAll", core.Read, "queryAll", (*service).query},
	{"GET", "query/*", core.Read, "queryMore", (*service).queryMore},
	{"GET", "queryAll/*", core.Read, "queryMore", (*service).queryMore},
}

var routes = append([]route{
	{"GET", "", core.Metadata, "resources", (*service).resources},
	{"GET", "limits", core.Metadata, "limits", (*service).describeLimits},
	{"POST", "composite", core.Read, "composite", (*service).composite},
	{"POST", "jobs/ingest", core.Job, "createJob", (*service).createIngestJob},
	{"POST", "jobs/query", core.Job, "createJob", (*service).createQueryJob},
	{"GET", "jobs/*", core.Job, "listJobs", (*service).listJobs},
	{"GET", "jobs/*/*", core.Job, "pollJob", (*service).pollJob},
	{"PATCH", "jobs/*/*", core.Job, "abortJob", (*service).changeJob},
	{"DELETE", "jobs/*/*", core.Job, "deleteJob", (*service).deleteJob},
	{"PUT", "jobs/*/*/batches", core.Write, "uploadJob", (*service).uploadJob},
	{"GET", "jobs/*/*/results", core.Job, "jobResults", (*service).queryResults},
	{"GET", "jobs/*/*/*", core.Job, "jobResults", (*service).ingestResults},
}, subrequestRoutes...)

var dataPath = regexp.MustCompile(`^/services/data/v(\d\d)\.0(?:/(.*?))?/?$`)

// plan fills in the call's plan. A call that is bound to fail still has its kind and cost.
func (s *service) plan(c *call, among []route) {
	c.cost = core.ReadCost.Fixed
	if f := s.dispatch(c, among); f != nil {
		c.writes, c.run = nil, func(transaction) core.Response { return f.response() }
	}
}

func (s *service) dispatch(c *call, among []route) *failure {
	match := dataPath.FindStringSubmatch(c.url.EscapedPath())
	if match == nil {
		return notFound()
	}
	if c.version, _ = strconv.Atoi(match[1]); c.version > newestVersion {
		return notFound()
	}
	if c.version < oldestVersion {
		return refuse(http.StatusGone, "UNSUPPORTED_API_VERSION", "The requested resource has been retired or removed")
	}
	if _, err := url.ParseQuery(c.url.RawQuery); err != nil {
		return badRequest("MALFORMED_QUERY", "%v", err)
	}
	var allowed []string
	for _, r := range among {
		args, ok := r.match(strings.Split(match[2], "/"))
		if ok && r.method == c.method {
			c.args, c.Kind, c.Call = args, r.kind, r.name
			return r.plan(s, c)
		}
		if ok && !slices.Contains(allowed, r.method) {
			allowed = append(allowed, r.method)
		}
	}
	if allowed != nil {
		return refuse(http.StatusMethodNotAllowed, "METHOD_NOT_ALLOWED", "HTTP Method '%s' not allowed. Allowed are %s", c.method, strings.Join(allowed, ","))
	}
	return notFound()
}

func (r route) match(segments []string) (args []string, ok bool) {
	ok = slices.EqualFunc(strings.Split(r.path, "/"), segments, func(want, have string) bool {
		arg, err := url.PathUnescape(have)
		if want == "*" {
			args = append(args, arg)
		}
		return want == have || want == "*" && have != "" && err == nil
	})
	return args, ok
}

// root is the path that the call's resources start with.
func (c *call) root() string { return fmt.Sprintf("/services/data/v%d.0", c.version) }

// subject returns the object that the path names first.
func (s *service) subject(c *call) (*core.Table, *failure) {
	t := s.object(c.args[0])
	if t == nil {
		return nil, notFound()
	}
	c.Table = t.Name
	return t, nil
}

func versions(transaction) core.Response {
	var list []map[string]string
	for v := oldestVersion; v <= newestVersion; v++ {
		// Three releases a year; version 32 was Winter '15.
		label := fmt.Sprintf("%s '%d", []string{"Spring", "Summer", "Winter"}[v%3], (v+13)/3)
		list = append(list, map[string]string{"label": label, "url": fmt.Sprintf("/services/data/v%d.0", v), "version": fmt.Sprintf("%d.0", v)})
	}
	return core.JSON(http.StatusOK, list)
}

func (s *service) resources(c *call) *failure {
	c.run = func(transaction) core.Response {
		list := map[string]string{"identity": s.identityURL(c)}
		for _, name := range []string{"composite", "jobs", "limits", "query", "queryAll", "sobjects"} {
			list[name] = c.root() + "/" + name
		}
		return core.JSON(http.StatusOK, list)
	}
	return nil
}
