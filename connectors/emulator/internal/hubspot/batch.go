package hubspot

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

// batchCreate, given trace ids, reports a bad value or a taken e-mail address for its input alone.
// Any other fault fails the batch.
func (c *call) batchCreate() (core.Response, *failure) {
	if f := c.checkWriteInputs(); f != nil {
		return core.Response{}, f
	}
	var results []result
	var errs []*failure
	for _, in := range c.shuffled() {
		r, f := c.prepare(nil, in.Properties)
		if f == nil {
			switch taken := c.save(nil, r); {
			case taken == nil:
			case !isContactEmail(c.t, taken.property):
				return core.Response{}, c.valueTaken(taken)
			case slices.ContainsFunc(results, func(made result) bool { return made.ID == taken.holder }):
				return core.Response{}, fail(http.StatusConflict, "CONFLICT", "Contact already exists")
			case in.TraceID == "":
				return core.Response{}, contactExists(taken)
			default:
				f = contactExists(taken).about("existingId", taken.holder)
			}
		}
		if f != nil && in.TraceID == "" {
			return core.Response{}, f
		} else if f != nil {
			errs = append(errs, traced(f, in))
			continue
		}
		if f := c.associateInline(r[propID], in.Associations); f != nil {
			return core.Response{}, f
		}
		made := c.echo(nil, r, in.Properties)
		made.TraceID = in.TraceID
		results = append(results, made)
	}
	return batchReply(c, http.StatusCreated, results, errs)
}

// batchUpdate passes over unknown records. Any other fault fails the batch.
func (c *call) batchUpdate() (core.Response, *failure) {
	if f := c.checkKeyedInputs(); f != nil {
		return core.Response{}, f
	}
	var results []result
	var unknown []string
	for _, in := range c.shuffled() {
		if isContactEmail(c.t, in.IDProperty) {
			return core.Response{}, c.notUnique(propEmail)
		}
		old := c.find(in.IDProperty, string(in.ID))
		if old == nil {
			unknown = append(unknown, string(in.ID))
			continue
		}
		r, f := c.write(old, in.Properties)
		if f != nil {
			return core.Response{}, f
		}
		changed := c.echo(old, r, withKey(in))
		changed.TraceID = in.TraceID
		results = append(results, changed)
	}
	return batchReply(c, http.StatusOK, results, c.notFound(unknown))
}

// batchUpsert, given trace ids, reports a bad value for its input alone, unless the key is the
// e-mail address. Any other fault fails the batch. Results carry the key, and no trace id.
func (c *call) batchUpsert() (core.Response, *failure) {
	if f := c.checkKeyedInputs(); f != nil {
		return core.Response{}, f
	}
	var results []result
	var errs []*failure
	for _, in := range c.shuffled() {
		if in.IDProperty == "" {
			return core.Response{}, c.notUnique(propID)
		}
		old, values := c.find(in.IDProperty, string(in.ID)), in.Properties
		if old == nil {
			values = withKey(in)
		} else if slices.ContainsFunc(results, func(done result) bool { return done.ID == old[propID] }) {
			return core.Response{}, duplicateIDs([]string{old[propID]})
		}
		r, f := c.prepare(old, values)
		if f != nil && (in.TraceID == "" || isContactEmail(c.t, in.IDProperty)) {
			return core.Response{}, f
		} else if f != nil {
			errs = append(errs, traced(f, in))
			continue
		}
		if taken := c.save(old, r); taken != nil && isContactEmail(c.t, taken.property) {
			return core.Response{}, contactExists(taken)
		} else if taken != nil {
			return core.Response{}, fail(http.StatusConflict, "CONFLICT", "%s", c.valueTaken(taken).Message)
		}
		done := c.echo(old, r, withKey(in))
		done.New = new(old == nil)
		results = append(results, done)
	}
	return batchReply(c, http.StatusOK, results, errs)
}

func (c *call) batchArchive() (core.Response, *failure) {
	for _, in := range c.body.Inputs {
		c.archive(string(in.ID))
	}
	return noContent()
}

func (c *call) batchRead() (core.Response, *failure) {
	names, f := decode[[]string](c.body.Properties)
	if f == nil {
		f = c.checkIDProperty(c.body.IDProperty)
	}
	if f != nil {
		return core.Response{}, f
	}
	var results []result
	var unknown []string
	for _, in := range c.shuffled() {
		if r := c.find(c.body.IDProperty, string(in.ID)); r == nil {
			unknown = append(unknown, string(in.ID))
		} else if !slices.ContainsFunc(results, func(have result) bool { return have.ID == r[propID] }) {
			results = append(results, c.show(r, names))
		}
	}
	return batchReply(c, http.StatusOK, results, c.notFound(unknown))
}

func (c *call) checkWriteInputs() *failure {
	traces := map[scalar]bool{}
	for _, in := range c.body.Inputs {
		if in.Properties == nil {
			return invalidJSON("Some required fields were not set: [properties]")
		}
		traces[in.TraceID] = true
	}
	if none := traces[""] && len(traces) == 1; !none && (traces[""] || len(traces) < len(c.body.Inputs)) {
		return invalid("ObjectWriteTraceId values must be unique across the batch or not set")
	}
	return nil
}

func (c *call) checkKeyedInputs() *failure {
	seen := map[[2]string]int{}
	var twice []string
	for _, in := range c.body.Inputs {
		if in.ID == "" {
			return invalidJSON("Some required fields were not set: [id]")
		}
		if f := c.checkIDProperty(in.IDProperty); f != nil {
			return f
		}
		key := [2]string{in.IDProperty, string(in.ID)}
		if in.IDProperty != "" && !c.t.Column(in.IDProperty).CaseSensitive {
			key[1] = strings.ToLower(key[1])
		}
		if seen[key]++; seen[key] == 2 {
			twice = append(twice, key[1])
		}
	}
	if len(twice) > 0 {
		return duplicateIDs(twice)
	}
	return c.checkWriteInputs()
}

func duplicateIDs(ids []string) *failure {
	return invalid("Duplicate IDs found in batch input: [%s]. IDs must be unique", strings.Join(ids, ", ")).about("ids", ids...)
}

// notFound puts all misses in one entry.
func (c *call) notFound(ids []string) []*failure {
	if len(ids) == 0 {
		return nil
	}
	return []*failure{fail(0, "OBJECT_NOT_FOUND",
		"Could not get some %s objects, they may be deleted or not exist. Check that ids are valid.", c.qualifiedName(c.t)).about("ids", ids...)}
}

// traced turns a failure into an entry of a 207, which lacks the inner list of errors.
func traced(f *failure, in input) *failure {
	f.Errors = nil
	return f.about("objectWriteTraceId", string(in.TraceID))
}

// withKey returns an input's properties with its key among them.
func withKey(in input) map[string]*scalar {
	values := map[string]*scalar{in.IDProperty: &in.ID}
	maps.Copy(values, in.Properties)
	return values
}
