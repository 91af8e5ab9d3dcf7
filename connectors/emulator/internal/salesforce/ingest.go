package salesforce

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	maxUploadBytes  = 150_000_000 / 4 * 3 // the limit applies after base64
	maxOneShotChars = 100_000
)

// ingest is the part of a job that only a load has.
type ingest struct {
	upload *upload
	fault  core.FaultKind // a scripted lock, which strikes every row
	done   []bool         // for each transaction's worth of rows
	failed []string
}

// upload is a job's file. A fault in it shows only once the job runs.
type upload struct {
	header []string
	rows   []string
	err    error
}

func (j *job) read(file []byte) *upload {
	rows, err := j.split(string(file))
	if err != nil || len(rows) == 0 {
		return &upload{err: err}
	}
	return &upload{header: j.cells(rows[0]), rows: rows[1:]}
}

func (s *service) createIngestJob(c *call) *failure {
	request, content, f := c.readJobRequest()
	if f != nil {
		return f
	}
	t := s.object(request.Object)
	if t == nil {
		return badRequest("INVALIDJOB", "InvalidJob : Unable to find object: %s", request.Object)
	}
	c.Table, request.Object = t.Name, t.Name
	op, key := operation(request.Operation), t.Column(request.ExternalID)
	switch {
	case t.Extra[bulkAPI] == "false":
		return badRequest("INVALIDENTITY", "Entity '%s' is not supported by the Bulk API.", t.Name)
	case !slices.Contains([]operation{opInsert, opUpdate, opUpsert, opDelete, opHardDelete}, op):
		return badRequest("INVALIDJOB", "InvalidJob : Invalid job operation: %s", op)
	case op == opUpsert && (key == nil || !isKey(key)):
		return badRequest("INVALIDJOB", "InvalidJob : Field name provided, %s does not match an External ID, Salesforce Id, or indexed field for %s", request.ExternalID, t.Name)
	case op != opUpsert && request.ExternalID != "":
		return badRequest("INVALIDJOB", "InvalidJob : External ID is only allowed for upsert")
	case request.AssignmentRuleID != "" && !isAssignmentRule(request.AssignmentRuleID):
		return badRequest("INVALIDJOB", "InvalidJob : Invalid assignment rule id: %s", request.AssignmentRuleID)
	}
	j, f := newJob(c, "ingest", request)
	if f != nil {
		return f
	}
	if content != nil {
		j.upload = j.read(content)
		c.Kind, c.Rows, c.cost = core.Write, len(j.upload.rows), core.ReadCost.For(len(j.upload.rows))
	}
	c.run = func(tx transaction) core.Response {
		if op == opHardDelete && !tx.on("HardDelete") {
			return badRequest("FEATURENOTENABLED", "FeatureNotEnabled : hardDelete operation requires special user profile permission, please contact your system administrator").response()
		}
		j.mu.Lock()
		defer j.mu.Unlock()
		if s.register(tx, j); content != nil {
			s.start(j, c.fault)
		}
		return core.JSON(http.StatusOK, j.settings())
	}
	return nil
}

// readJobRequest reads plain JSON, or the multipart form that carries a small file as well.
func (c *call) readJobRequest() (request jobRequest, content []byte, f *failure) {
	mediaType, parameters, _ := mime.ParseMediaType(c.header.Get("Content-Type"))
	if mediaType != "multipart/form-data" {
		f = c.decode(&request, json.RejectUnknownMembers(true))
		return request, nil, f
	}
	parts, form := map[string][]byte{}, multipart.NewReader(bytes.NewReader(c.body), parameters["boundary"])
	for part, err := form.NextPart(); err == nil; part, err = form.NextPart() {
		if body, err := io.ReadAll(part); err == nil {
			parts[part.FormName()] = body
		}
	}
	if json.Unmarshal(parts["job"], &request, json.RejectUnknownMembers(true)) != nil || parts["content"] == nil {
		return request, nil, badRequest("INVALID_MULTIPART_REQUEST", "The request needs a JSON part named job and a CSV part named content")
	}
	if utf8.RuneCount(parts["content"]) > maxOneShotChars {
		return request, nil, badRequest("INVALID_MULTIPART_REQUEST", "The content part can not be longer than %d characters", maxOneShotChars)
	}
	return request, parts["content"], nil
}

func (s *service) uploadJob(c *call) *failure {
	var file *upload
	j, f := s.onJob(c, func(j *job) core.Response {
		switch {
		case j.state != stateOpen:
			return j.wrongState("Uploading")
		case j.upload != nil:
			return badRequest("INVALIDJOBSTATE", "Found multiple contents for job: <%s>, please 'Close' / 'Abort' / 'Delete' the current Job then create a new Job "+
				"and make sure you only do 'PUT' once on the same Job.", j.id).response()
		}
		j.upload, j.fault = file, c.fault
		return core.Response{Status: http.StatusCreated}
	})
	switch {
	case f != nil:
		return f
	case c.mediaType() != "text/csv" || c.header.Get("Content-Encoding") != "":
		return c.unsupportedMedia()
	case len(c.body) > maxUploadBytes:
		return badRequest("LIMIT_EXCEEDED", "ClientInputError : Exceeded max size limit of 150 MB after base64 encoding")
	}
	file = j.read(c.body)
	c.Rows, c.cost = len(file.rows), core.ReadCost.For(len(file.rows))
	return nil
}

func (s *service) ingestResults(c *call) *failure {
	which := strings.ToLower(c.args[2])
	if c.args[0] != "ingest" || !slices.Contains([]string{"successfulresults", "failedresults", "unprocessedrecords"}, which) {
		return notFound()
	}
	_, f := s.onJob(c, func(j *job) core.Response {
		if !j.ended() {
			return j.wrongState("Reading results")
		}
		file := cmp.Or(j.upload, &upload{})
		var own, lines []string
		switch which {
		case "successfulresults":
			own, lines = []string{`"sf__Id"`, `"sf__Created"`}, j.lines
		case "failedresults":
			own, lines = []string{`"sf__Id"`, `"sf__Error"`}, j.failed
		default:
			for i, row := range file.rows {
				if j.done == nil || !j.done[i/maxCollection] {
					lines = append(lines, j.quote(j.cells(row)...))
				}
			}
		}
		c.returned = len(lines)
		return j.file(strings.Join(append(own, file.header...), j.delimiter), shuffle(lines))
	})
	return f
}
