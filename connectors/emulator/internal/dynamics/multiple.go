package dynamics

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

func (s *service) planMultiple(r *request, t *core.Table, action string) (operation, error) {
	if !s.online || !slices.Contains([]string{"CreateMultiple", "UpdateMultiple", "UpsertMultiple", "DeleteMultiple"}, action) {
		return operation{}, unknownSegment(namespace + "." + action)
	}
	var targets []member
	given, err := parameters(r.body, "Targets")
	if err == nil {
		targets, err = members(given["Targets"], '[')
	}
	op := s.write(r, core.Request{Call: action, Table: t.Name, Rows: len(targets)}, s.multipleCost(action),
		func(w *writer) (core.Response, error) { return w.multiple(action, targets) })
	switch {
	case err != nil:
	case !s.hasMultiple(t):
		err = refuse(http.StatusBadRequest, "0x80040800", "The '%s' method does not support entities of type '%s'.", action, t.Name)
	case action == "DeleteMultiple" && !isElastic(t):
		err = refuse(http.StatusBadRequest, "0x80040219", "DeleteMultiple has not yet been implemented.")
	case len(targets) == 0:
		err = badArgument("Targets must hold at least one record.")
	}
	return op, err
}

// multiple writes all targets or none, and its error does not say which one failed. An elastic
// table keeps the good ones, and lists the rest for a client that asks for annotations.
func (w *writer) multiple(action string, targets []member) (core.Response, error) {
	ids, seen := make([]string, len(targets)), map[string]bool{}
	var first *refusal
	var failed []object
	for i, target := range targets {
		var err error
		if ids[i], err = w.target(action, target.value, seen); err == nil {
			continue
		}
		if !isElastic(w.table) {
			return core.Response{}, err
		}
		if first == nil {
			first = asRefusal(err)
		}
		failed = append(failed, object{"RequestIndex": i, "Id": ids[i], "StatusCode": asRefusal(err).status})
	}
	if first != nil {
		if _, wanted := w.preference("odata.include-annotations"); wanted {
			details, _ := json.Marshal(failed)
			first.annotations = object{"@Microsoft.PowerApps.CDS.ErrorDetails.Plugin.BulkApiErrorDetails": string(details)}
		}
		return failure(first), nil
	}
	if action != "CreateMultiple" {
		return noContent(), nil
	}
	return answer(http.StatusOK, object{"@odata.context": w.root + "$metadata#" + namespace + ".CreateMultipleResponse", "Ids": ids}), nil
}

// target writes one target, and returns its id if that is known.
func (w *writer) target(action string, payload []byte, seen map[string]bool) (id string, err error) {
	t := w.table
	c, err := w.decode(payload)
	if err != nil {
		return "", err
	}
	if c.odataType == "" {
		return "", badPayload("Each of Targets needs an @odata.type.")
	}
	id = c.values[t.IDColumn]
	if action == "CreateMultiple" {
		r, err := w.insert(c)
		if err != nil {
			return id, err
		}
		return r[t.IDColumn], nil
	}

	c.unlink = nil // No source confirms that a null lookup works here, so it does not.
	l, err := w.locateTarget(action, c)
	if err != nil {
		return id, err
	}
	found, identity := l.find(w.tx), l.identity()
	if found != nil {
		id = found[t.IDColumn]
	}
	if seen[identity] || seen[id] {
		if action == "UpdateMultiple" {
			return id, nil // the first wins, and later ones are dropped without a word
		}
		return id, badArgument("Targets holds the same record more than once.")
	}
	switch {
	case found == nil && action != "UpsertMultiple":
		return id, l.missing()
	case action == "DeleteMultiple":
		return id, w.remove(t, id)
	case found == nil && slices.ContainsFunc(l.key, func(name string) bool { _, sent := c.values[name]; return sent }):
		return id, refuse(http.StatusBadRequest, "0x80040216", "An unexpected error occurred.")
	case found != nil && action == "UpsertMultiple" && isElastic(t):
		wipe(t, c)
	}
	r, err := w.upsert(l, found, c)
	if err != nil {
		return id, err
	}
	seen[identity], seen[r[t.IDColumn]] = true, true
	return r[t.IDColumn], nil
}

func (w *writer) locateTarget(action string, c change) (locator, error) {
	t := w.table
	if c.odataID != "" && action == "UpsertMultiple" {
		l, err := w.parseReference(c.odataID)
		if err == nil && l.table.Name != t.Name {
			err = badPayload("The @odata.id '%s' is not a record of '%s'.", c.odataID, t.Name)
		}
		return l, err
	}
	if c.values[t.IDColumn] == "" {
		return locator{}, badArgument("Entity Id must be specified for %s: the target has no %s.", action, t.IDColumn)
	}
	l := byID(t, c.values[t.IDColumn])
	if partition := c.values["partitionid"]; partition != "" {
		l.values["partitionid"] = partition
	}
	return l, nil
}
