package hubspot

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

func (c *call) createOne() (core.Response, *failure) { return c.writeOne(nil, http.StatusCreated) }

func (c *call) updateOne() (core.Response, *failure) {
	return c.withNamedRecord(func(old core.Record) (core.Response, *failure) { return c.writeOne(old, http.StatusOK) })
}

func (c *call) readOne() (core.Response, *failure) {
	return c.withNamedRecord(func(r core.Record) (core.Response, *failure) { return ok(c.show(r, c.queriedProperties())) })
}

func (c *call) archiveOne() (core.Response, *failure) {
	c.archive(c.path["id"])
	return noContent()
}

func (c *call) withNamedRecord(use func(core.Record) (core.Response, *failure)) (core.Response, *failure) {
	if f := c.checkIDProperty(c.query("idProperty")); f != nil {
		return core.Response{}, f
	}
	if r := c.find(c.query("idProperty"), c.path["id"]); r != nil {
		return use(r)
	}
	return notFoundPage(), nil
}

func (c *call) writeOne(old core.Record, status int) (core.Response, *failure) {
	values, f := decode[map[string]*scalar](c.body.Properties)
	if f != nil || values == nil {
		return core.Response{}, invalidJSON("properties must be an object of strings")
	}
	r, f := c.write(old, values)
	if f == nil && old == nil {
		f = c.associateInline(r[propID], c.body.Associations)
	}
	if f != nil {
		return core.Response{}, f
	}
	written := c.echo(old, r, values)
	written.Warnings = c.warnings
	return core.JSON(status, written), nil
}

func (c *call) queriedProperties() []string {
	return strings.FieldsFunc(strings.Join(c.x.Request.URL.Query()["properties"], ","), func(r rune) bool { return r == ',' })
}

// list pages through a type, or its recycle bin, by id. "after" is the id of the page's first record.
func (c *call) list() (core.Response, *failure) {
	limit, f := pageSize(c.query("limit"), 10, maxBatch)
	if f != nil {
		return core.Response{}, f
	}
	first, err := strconv.ParseInt("0"+c.query("after"), 10, 64)
	if err != nil {
		return core.Response{}, invalid("after must be a cursor from an earlier page")
	}
	source, prefix := c.t, ""
	if c.query("archived") == "true" {
		source, prefix = c.org.Store.Table(binTable), end{t: c.t}.key()
	}
	names, results, body := c.queriedProperties(), []result{}, object{}
	for r := range c.tx.Scan(source, prefix+padID(first-1)) {
		if !strings.HasPrefix(r[source.IDColumn], prefix) {
			break
		}
		if len(results) == limit {
			body["paging"] = c.nextPage(r[propID])
			break
		}
		results = append(results, c.show(r, names))
	}
	body["results"] = results
	return ok(body)
}

func (c *call) nextPage(after string) object {
	query := c.x.Request.URL.Query()
	query.Set("after", after)
	return object{"next": object{"after": after, "link": c.x.Base + c.x.Request.URL.EscapedPath() + "?" + query.Encode()}}
}
