package hubspot

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

type result struct {
	ID         string             `json:"id"`
	Properties map[string]*string `json:"properties"`
	CreatedAt  string             `json:"createdAt"`
	UpdatedAt  string             `json:"updatedAt"`
	Archived   bool               `json:"archived"`
	ArchivedAt string             `json:"archivedAt,omitempty"`
	URL        string             `json:"url"`
	TraceID    scalar             `json:"objectWriteTraceId,omitempty"`
	New        *bool              `json:"new,omitempty"`
	Warnings   []warning          `json:"warnings,omitempty"`
}

// render returns the named properties, the id and the stamps. A name that is no property is dropped.
func (c *call) render(r core.Record, names []string) result {
	created, modified := createdProperty(c.t), modifiedProperty(c.t)
	out := result{
		ID: r[propID], Properties: make(map[string]*string, len(names)+3),
		CreatedAt: renderTime(r[created]), UpdatedAt: renderTime(r[modified]),
		Archived: r["$archived"] != "", ArchivedAt: renderTime(r["$archived"]),
		URL: fmt.Sprintf("%s/contacts/%d/record/%s/%s", c.x.Base, c.portalID(), typeID(c.t), r[propID]),
	}
	for _, name := range slices.Concat(names, []string{propID, created, modified}) {
		switch p, value := property(c.t, name), r[name]; {
		case p == nil:
		case value == "" && r[clearedNote+name] == "":
			out.Properties[name] = nil
		case name == "hs_lifecyclestage_lead_date":
			// The service gives this one time in epoch milliseconds.
			at, _ := parseTime(value)
			out.Properties[name] = new(strconv.FormatInt(at.UnixMilli(), 10))
		case p.Type == core.DateTime:
			out.Properties[name] = new(renderTime(value))
		default:
			out.Properties[name] = &value
		}
	}
	return out
}

// echo renders a record after a write: all of a new one, and what was sent of an old one.
func (c *call) echo(old, r core.Record, sent map[string]*scalar) result {
	names := slices.Collect(maps.Keys(sent))
	if old == nil {
		names = slices.AppendSeq(names, maps.Keys(r))
	}
	return c.render(r, names)
}

// show renders a record for a read, with the type's default properties if none are named.
func (c *call) show(r core.Record, names []string) result {
	c.returned++
	if len(names) == 0 {
		names = strings.Fields(c.t.Extra[extraDefaults])
	}
	return c.render(r, names)
}

func renderTime(stored string) string {
	if at, err := time.Parse(time.RFC3339, stored); err == nil {
		return formatTime(at)
	}
	return stored
}
