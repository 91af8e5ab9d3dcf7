package salesforce

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	stateOpen     = "Open"
	stateUploaded = "UploadComplete"
	stateRunning  = "InProgress"
	stateComplete = "JobComplete"
	stateFailed   = "Failed"
	stateAborted  = "Aborted"

	jobLifetime = 7 * 24 * time.Hour
)

var jobCost = core.Cost{Fixed: 9 * time.Second, PerRow: 1400 * time.Microsecond}

// jobRequest is the body that creates a job.
type jobRequest struct {
	Operation        string `json:"operation"`
	Object           string `json:"object"`
	ExternalID       string `json:"externalIdFieldName"`
	AssignmentRuleID string `json:"assignmentRuleId"`
	Query            string `json:"query"`
	ContentType      string `json:"contentType"`
	Delimiter        string `json:"columnDelimiter"`
	LineEnding       string `json:"lineEnding"`
}

// job is a Bulk API 2.0 job. Jobs live in memory, so they end with the emulator.
type job struct {
	jobRequest
	dialect
	id, kind, owner string // kind is "ingest" or "query"
	version         int
	created         time.Time

	mu             sync.Mutex // taken after the store's lock, never before
	state, failure string
	changed        time.Time
	processed      int
	busy           time.Duration
	lines          []string // the results of a query, or of the rows that succeeded
	ingest
	search *search
}

func newJob(c *call, kind string, request jobRequest) (*job, *failure) {
	request.Delimiter, request.LineEnding = cmp.Or(request.Delimiter, "COMMA"), cmp.Or(request.LineEnding, "LF")
	d := dialect{delimiters[request.Delimiter], lineEndings[request.LineEnding], request.LineEnding}
	if d.delimiter == "" || d.newline == "" || request.ContentType != "" && request.ContentType != "CSV" {
		return nil, badRequest("JSON_PARSER_ERROR", "Invalid value for contentType, columnDelimiter or lineEnding")
	}
	return &job{jobRequest: request, dialect: d, kind: kind, version: c.version}, nil
}

func (s *service) register(tx transaction, j *job) {
	j.id, j.owner, j.created = newID(tx.Tx, "750"), s.userID, time.Now()
	j.enter(stateOpen)
	s.jobs.Store(j.id, j)
}

func (j *job) enter(state string) { j.state, j.changed = state, time.Now() }

func (j *job) ended() bool {
	return j.state == stateComplete || j.state == stateFailed || j.state == stateAborted
}

// advance moves a job on, unless it has ended, and reports whether it did.
func (j *job) advance(state, failure string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ended() {
		return false
	}
	j.enter(state)
	j.failure = failure
	return true
}

// launch runs a job, whose lock the caller holds, in the background.
func (s *service) launch(j *job, work func(*job) error) {
	j.enter(stateUploaded)
	s.org.Go(func() {
		if !s.org.Sleep(jobCost.Fixed) || !j.advance(stateRunning, "") {
			return
		}
		if err := work(j); err != nil {
			j.advance(stateFailed, err.Error())
		} else {
			j.advance(stateComplete, "")
		}
	})
}

// shuffle leaves results in an order that tells nothing, but is the same on each reading.
func shuffle(lines []string) []string {
	lines = slices.Clone(lines)
	rand.New(rand.NewPCG(1, uint64(len(lines)))).Shuffle(len(lines), func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
	return lines
}

func (j *job) file(header string, lines []string) core.Response {
	body := append([]byte(header), j.newline...)
	for _, line := range lines {
		body = append(append(body, line...), j.newline...)
	}
	return core.Response{Status: http.StatusOK, Body: body}.With("Content-Type", "text/csv")
}

// brief is the reply to a change of state. Other replies add to it.
func (j *job) brief() description {
	d := description{
		"id": j.id, "operation": j.Operation, "object": j.Object, "createdById": j.owner, "state": j.state,
		"createdDate": j.created.UTC().Truncate(time.Second).Format(jsonDateTime), "systemModstamp": j.changed.UTC().Truncate(time.Second).Format(jsonDateTime),
		"concurrencyMode": "Parallel", "contentType": "CSV", "apiVersion": json.Number(fmt.Sprintf("%d.0", j.version)),
	}
	for name, value := range map[string]string{"externalIdFieldName": j.ExternalID, "assignmentRuleId": j.AssignmentRuleID} {
		if value != "" {
			d[name] = value
		}
	}
	return d
}

func (j *job) settings() description {
	d := j.brief().with("lineEnding", j.LineEnding).with("columnDelimiter", j.Delimiter)
	if j.state == stateOpen {
		d["contentUrl"] = fmt.Sprintf("services/data/v%d.0/jobs/ingest/%s/batches", j.version, j.id)
	}
	return d
}

func (j *job) listing() description {
	return j.settings().with("jobType", map[string]string{"ingest": "V2Ingest", "query": "V2Query"}[j.kind])
}

func (j *job) status() description {
	d := j.listing().with("numberRecordsProcessed", j.processed).with("retries", 0).with("totalProcessingTime", j.busy.Milliseconds())
	if j.kind == "ingest" {
		d.with("numberRecordsFailed", len(j.failed)).with("apiActiveProcessingTime", j.busy.Milliseconds()).with("apexProcessingTime", 0)
	}
	if j.failure != "" {
		d["errorMessage"] = j.failure
	}
	return d
}

// onJob plans a call that acts, under its lock, on the job that the path names.
func (s *service) onJob(c *call, act func(*job) core.Response) (*job, *failure) {
	id, _ := fullID(c.args[1])
	found, ok := s.jobs.Load(id)
	if !ok || found.(*job).kind != c.args[0] || time.Since(found.(*job).created) > jobLifetime {
		return nil, notFound()
	}
	j := found.(*job)
	c.Table = j.Object
	c.run = func(transaction) core.Response {
		j.mu.Lock()
		defer j.mu.Unlock()
		return act(j)
	}
	return j, nil
}

func (j *job) wrongState(action string) core.Response {
	return badRequest("INVALIDJOBSTATE", "%s is not allowed for a job in state %s", action, j.state).response()
}

func (s *service) pollJob(c *call) *failure {
	_, f := s.onJob(c, func(j *job) core.Response { return core.JSON(http.StatusOK, j.status()) })
	return f
}

func (s *service) listJobs(c *call) *failure {
	if c.args[0] != "ingest" && c.args[0] != "query" {
		return notFound()
	}
	c.run = func(transaction) core.Response {
		records := []description{}
		for _, value := range s.jobs.Range {
			if j := value.(*job); j.kind == c.args[0] {
				j.mu.Lock()
				records = append(records, j.listing())
				j.mu.Unlock()
			}
		}
		slices.SortFunc(records, func(a, b description) int { return strings.Compare(a["id"].(string), b["id"].(string)) })
		return core.JSON(http.StatusOK, description{"done": true, "records": records, "nextRecordsUrl": nil})
	}
	return nil
}

func (s *service) changeJob(c *call) *failure {
	var body struct {
		State string `json:"state"`
	}
	if f := c.decode(&body); f != nil {
		return f
	}
	if body.State == stateUploaded {
		c.Kind, c.Call = core.Write, "closeJob"
	}
	_, f := s.onJob(c, func(j *job) core.Response {
		switch {
		case body.State == stateUploaded && j.state == stateOpen:
			s.start(j, c.fault)
		case body.State == stateAborted && !j.ended():
			j.enter(stateAborted)
		default:
			return j.wrongState("Changing to " + body.State)
		}
		return core.JSON(http.StatusOK, j.brief())
	})
	return f
}

func (s *service) deleteJob(c *call) *failure {
	_, f := s.onJob(c, func(j *job) core.Response {
		if j.state == stateOpen || j.state == stateRunning {
			return j.wrongState("Deleting")
		}
		j.enter(stateAborted)
		s.jobs.Delete(j.id)
		return core.Response{Status: http.StatusNoContent}
	})
	return f
}
