package hubspot

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	latestVersion = "2026-09"
	callSearch    = "search"
	maxBatch      = 100
)

type route struct {
	method    string
	pattern   *regexp.Regexp
	kind      core.RequestKind
	name      string
	maxInputs int // above 0 for a batch call
	handle    func(*call) (core.Response, *failure)
}

// pattern compiles a path in which V stands for a dated version and {name} for one segment.
func pattern(path string) *regexp.Regexp {
	path = strings.ReplaceAll(path, "V", `(?P<version>2026-0[39])`)
	return regexp.MustCompile("^" + regexp.MustCompile(`\{(\w+)\}`).ReplaceAllString(path, `(?P<$1>[^/]+)`) + "/?$")
}

const (
	objectsPath      = "/crm/(objects/V|v3/objects)/{type}"
	associationsPath = "/crm/(associations/V|v4/associations)/{type}/{to}"
	schemasPath      = "/crm-object-schemas/(V|v3)/schemas"
)

var tokenPath = pattern("/oauth/(V|v3|v1)/token")

var routes = []route{
	{"POST", pattern(objectsPath + "/batch/create"), core.Write, "create", maxBatch, (*call).batchCreate},
	{"POST", pattern(objectsPath + "/batch/update"), core.Write, "update", maxBatch, (*call).batchUpdate},
	{"POST", pattern(objectsPath + "/batch/upsert"), core.Write, "upsert", maxBatch, (*call).batchUpsert},
	{"POST", pattern(objectsPath + "/batch/archive"), core.Write, "archive", maxBatch, (*call).batchArchive},
	{"POST", pattern(objectsPath + "/batch/read"), core.Read, "read", maxBatch, (*call).batchRead},
	{"POST", pattern(objectsPath + "/search"), core.Read, callSearch, 0, (*call).search},
	{"GET", pattern(objectsPath), core.Read, "list", 0, (*call).list},

	{"POST", pattern(objectsPath), core.Write, "create one", 0, (*call).createOne},
	{"GET", pattern(objectsPath + "/{id}"), core.Read, "read one", 0, (*call).readOne},
	{"PATCH", pattern(objectsPath + "/{id}"), core.Write, "update one", 0, (*call).updateOne},
	{"DELETE", pattern(objectsPath + "/{id}"), core.Write, "archive one", 0, (*call).archiveOne},
	{"PUT", pattern("/(?P<type>contacts)/v1/secondary-email/{id}/email/{email}"), core.Write, "add address", 0, (*call).addAddress},

	{"POST", pattern(associationsPath + "/batch/associate/default"), core.Write, "associate default", 2000, (*call).associateDefault},
	{"POST", pattern(associationsPath + "/batch/create"), core.Write, "associate", 2000, (*call).associate},
	{"POST", pattern(associationsPath + "/batch/archive"), core.Write, "dissociate", 100, (*call).dissociate},
	{"POST", pattern(associationsPath + "/batch/read"), core.Read, "read associations", 1000, (*call).readAssociations},
	{"GET", pattern(associationsPath + "/labels"), core.Metadata, "labels", 0, (*call).labels},

	{"GET", pattern("/crm/(properties/V|v3/properties)/{type}"), core.Metadata, "properties", 0, (*call).properties},
	{"GET", pattern("/crm/(pipelines/V|v3/pipelines)/{type}"), core.Metadata, "pipelines", 0, (*call).pipelines},
	{"GET", pattern(schemasPath), core.Metadata, "schemas", 0, (*call).schemas},
	{"GET", pattern(schemasPath + "/{type}"), core.Metadata, "schema", 0, (*call).schema},
	{"GET", pattern("/crm/(owners/V|v3/owners)"), core.Read, "owners", 0, (*call).owners},
	{"GET", pattern("/account-info/(V|v3)/details"), core.Metadata, "account", 0, (*call).account},
}

func findRoute(r *http.Request) (*route, map[string]string) {
	path := r.URL.EscapedPath()
	for i := range routes {
		route := &routes[i]
		if route.method != r.Method {
			continue
		}
		if found := route.pattern.FindStringSubmatch(path); found != nil {
			parts := map[string]string{}
			for i, name := range route.pattern.SubexpNames() {
				// EscapedPath returns only what can be unescaped.
				parts[name], _ = url.PathUnescape(found[i])
			}
			return route, parts
		}
	}
	return nil, nil
}
