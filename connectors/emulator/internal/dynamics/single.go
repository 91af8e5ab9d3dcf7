package dynamics

import (
	"net/http"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

func (w *writer) post() (core.Response, error) {
	c, err := w.decode(w.body)
	if err != nil {
		return core.Response{}, err
	}
	r, err := w.insert(c)
	if err != nil {
		return core.Response{}, err
	}
	return w.written(r, r[w.table.IDColumn], http.StatusCreated)
}

// insert is create for a payload that can only be a new record's, where a null lookup is an error.
func (w *writer) insert(c change) (core.Record, error) {
	if len(c.unlink) > 0 {
		return nil, badPayload("The navigation property '%s' cannot be null in a new record.", c.unlink[0].name)
	}
	return w.create(c)
}

func (w *writer) patch() (core.Response, error) {
	l, err := parseKey(w.table, w.path[0].key)
	if err != nil {
		return core.Response{}, err
	}
	c, err := w.decode(w.body)
	if err != nil {
		return core.Response{}, err
	}
	found, status := l.find(w.tx), http.StatusOK
	if err := w.checkConditions(l, found); err != nil {
		return core.Response{}, err
	}
	if found == nil {
		status = http.StatusCreated
	} else if isElastic(w.table) && w.condition("If-Match") == "" {
		wipe(w.table, c)
	}
	r, err := w.upsert(l, found, c)
	if err != nil {
		return core.Response{}, err
	}
	return w.written(r, w.path[0].key, status)
}

func (w *writer) checkConditions(l locator, found core.Record) error {
	switch match := w.condition("If-Match"); {
	case found == nil && match != "":
		return l.missing()
	case found != nil && w.condition("If-None-Match") == "*":
		return duplicate(w.table, []string{w.table.IDColumn})
	case match != "" && match != "*" && match != etag(found):
		return refuse(http.StatusPreconditionFailed, "0x80060882", "The version of the existing record doesn't match the RowVersion property provided.")
	}
	return nil
}

// written answers a create or update. OData-EntityId echoes an alternate key, not the record's id.
func (w *writer) written(r core.Record, key string, status int) (core.Response, error) {
	set := w.root + w.table.Extra[entitySet]
	if w.created != nil {
		w.created["$"+w.header.Get("Content-ID")] = set + "(" + r[w.table.IDColumn] + ")"
	}
	if wanted, _ := w.preference("return"); wanted == "representation" {
		response, err := w.entity(r)
		response.Status = status
		return response.With("Preference-Applied", "return=representation"), err
	}
	location := set + "(" + strings.NewReplacer("\r", "%0D", "\n", "%0A").Replace(key) + ")"
	return noContent().With("OData-EntityId", location).With("Location", location), nil
}

func (w *writer) delete() (core.Response, error) {
	l, r, err := w.addressed()
	if err == nil {
		err = w.checkConditions(l, r)
	}
	if err == nil {
		err = w.remove(w.table, r[w.table.IDColumn])
	}
	return noContent(), err
}

// reference sets or clears a lookup through {nav}/$ref.
func (w *writer) reference() (core.Response, error) {
	nav, ok := w.navigation(w.table, w.path[1].name)
	if !ok {
		return core.Response{}, unknownSegment(w.path[1].name)
	}
	_, r, err := w.addressed()
	if err != nil {
		return core.Response{}, err
	}
	c := change{values: core.Record{}, unlink: []navigation{nav}}
	if w.method == http.MethodPut {
		given, err := parameters(w.body, "@odata.id")
		if err == nil {
			err = w.bind(&c, nav.name, given["@odata.id"])
		}
		if err != nil {
			return core.Response{}, err
		}
	}
	return noContent(), w.update(r, c)
}

// closeOpportunity is WinOpportunity and LoseOpportunity.
func (w *writer) closeOpportunity() (core.Response, error) {
	given, err := parameters(w.body, "Status", "OpportunityClose")
	if err != nil {
		return core.Response{}, err
	}
	closing := *w
	closing.table = opportunityClose
	c, err := closing.decode(given["OpportunityClose"])
	if err != nil {
		return core.Response{}, err
	}
	r := w.tx.Get(w.table, c.values["opportunityid"])
	if r == nil {
		return core.Response{}, badArgument("OpportunityClose must bind opportunityid.")
	}
	if r["statecode"] != "0" {
		return core.Response{}, refuse(http.StatusBadRequest, "0x80040515", "The opportunity is already closed.")
	}
	r["statecode"], r["statuscode"] = "2", string(given["Status"])
	if w.path[0].name == "WinOpportunity" {
		r["statecode"] = "1"
	}
	if r["statuscode"] == "-1" {
		r["statuscode"] = choice(w.table.Column("statecode"), r["statecode"]).Extra[defaultStatus]
	}
	// What the close leaves out replaces what the opportunity held, too.
	end := c.values["actualend"]
	if end == "" {
		end = timestamp()
	}
	r["actualclosedate"], r["actualvalue"] = end[:len(time.DateOnly)], c.values["actualrevenue"]
	return noContent(), w.touch(r)
}

// opportunityClose is the activity that closes an opportunity. It is checked, and not kept.
var opportunityClose = &core.Table{Name: "opportunityclose", Columns: columns{
	text("subject", "Subject", 200), description, plain(core.DateTime, "actualend", "Closed On"),
	{Name: "actualrevenue", Type: core.Money, Scale: 2, Min: ranges[core.Money][0], Max: ranges[core.Money][1]},
	{Name: "opportunityid", Type: core.Lookup, Targets: []string{"opportunity"}, Extra: extra{schemaName: "opportunityid"}},
}}
