package zoho

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	maxJobRows = 25_000
	jobCredits = 500
)

var jobCost = core.Cost{Fixed: 15 * time.Second, PerRow: 2 * time.Millisecond}

// The states of a job.
const (
	jobAdded     = "ADDED"
	jobRunning   = "IN PROGRESS"
	jobCompleted = "COMPLETED"
	jobFailed    = "FAILED"
)

// jobQueue runs jobs one at a time, in the order of their creation.
type jobQueue struct {
	mu   sync.Mutex
	last chan struct{} // closed when the newest job ends
}

// job is a stored job with what it refers to.
type job struct {
	record core.Record
	spec   jobSpec
	rows   [][]string // header first; nil if the file is missing or no CSV
}

// loadFile reads the job's file, and returns its stored record, if there is one.
func (c *call) loadFile(j *job) core.Record {
	c.t = c.module(j.spec.Resource[0].Module.Name)
	file := c.tx.Get(c.org.Store.Table(filesTable), j.spec.Resource[0].FileID)
	j.rows, _ = readCSV(file["content"]) // checkJob refuses nil rows
	return file
}

func (c *call) planJob() task {
	if !strings.HasPrefix(c.x.Request.Header.Get("Content-Type"), "application/json") {
		return refusal(fail(http.StatusUnsupportedMediaType, "MEDIA_TYPE_NOT_SUPPORTED", "Media type is not supported."))
	}
	j := new(job)
	if json.Unmarshal(c.x.Body, &j.spec) != nil || len(j.spec.Resource) != 1 {
		return refusal(invalidBody())
	}
	var file core.Record
	if err := c.transact(func() { file = c.loadFile(j) }); err != nil {
		return refusal(fail(http.StatusInternalServerError, "INTERNAL_ERROR", err.Error()))
	}
	if bad := c.checkJob(&j.spec, file, j.rows); bad != nil {
		return refusal(bad.response())
	}
	return task{rows: len(j.rows) - 1, credits: jobCredits, run: func() core.Response {
		j.record = core.Record{
			fieldID: nextID(c.tx), "status": jobAdded, "spec": string(c.x.Body), "file": file["name"],
			"created": stamp(), "locked": strconv.FormatBool(c.locked()),
		}
		_ = c.tx.Insert(c.org.Store.Table(jobsTable), j.record) // the id is new
		c.enqueue(j)
		return core.JSON(http.StatusCreated, success("success", object{fieldID: j.record[fieldID], "created_by": userName(users[0][fieldID])}))
	}}
}

// resumeJobs starts again the jobs that a data file holds unfinished. A job writes its rows and its
// result in one transaction, so none is half done.
func (s *service) resumeJobs() error {
	return s.org.Store.Do(func(tx *core.Tx) error {
		for record := range tx.Scan(s.org.Store.Table(jobsTable), "") {
			if record["status"] != jobAdded && record["status"] != jobRunning {
				continue
			}
			j := &job{record: record}
			if err := json.Unmarshal([]byte(record["spec"]), &j.spec); err != nil {
				return err
			}
			(&call{service: s, tx: tx}).loadFile(j)
			s.enqueue(j)
		}
		return nil
	})
}

func (s *service) enqueue(j *job) {
	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	previous, done := s.jobs.last, make(chan struct{})
	s.jobs.last = done
	s.org.Go(func() {
		defer close(done)
		if !s.org.Sleep(jobCost.Fixed) {
			return
		}
		if previous != nil {
			<-previous
		}
		s.runJob(j)
	})
}

// runJob leaves a job unfinished if the org closes or the store fails; polls then report the failure.
func (s *service) runJob(j *job) {
	c, rows := &call{service: s, t: s.module(j.spec.Resource[0].Module.Name)}, len(j.rows)-1
	save := func(status string) {
		j.record["status"] = status
		_ = c.tx.Update(s.org.Store.Table(jobsTable), j.record) // jobs have no key to clash on
	}
	if rows > maxJobRows {
		j.record["code"] = "LIMIT_EXCEEDED"
		_ = c.transact(func() { save(jobFailed) })
		return
	}
	if c.transact(func() { save(jobRunning) }) != nil || !s.org.Work(time.Duration(rows)*jobCost.PerRow) {
		return
	}
	_ = c.transact(func() {
		result, err := zipCSV(j.record[fieldID]+".csv", c.writeRows(j))
		if err != nil {
			j.record["code"] = "INTERNAL_ERROR"
			save(jobFailed)
			return
		}
		j.record["result"] = string(result)
		save(jobCompleted)
	})
}

func jobNotFound() core.Response {
	return fail(http.StatusNotFound, "RESOURCE_NOT_FOUND", "The requested resource doesn't exist.")
}

func (c *call) pollJob() core.Response {
	record := c.tx.Get(c.org.Store.Table(jobsTable), c.id)
	var spec jobSpec
	if json.Unmarshal([]byte(record["spec"]), &spec) != nil {
		return jobNotFound()
	}
	file := object{"status": record["status"], "name": record["file"]}
	resource := object{"status": record["status"], "type": "data", "module": moduleReference(spec.Resource[0].Module.Name), "file": file}
	body := object{
		fieldID: c.id, "status": record["status"], "operation": spec.Operation, "character_encoding": "UTF-8",
		"resource": []object{resource}, "created_by": userName(users[0][fieldID]), "created_time": userTime(record["created"]),
	}
	switch record["status"] {
	case jobFailed:
		resource["status"], resource["code"] = "SKIPPED", record["code"]
	case jobCompleted:
		for _, count := range []string{"added_count", "updated_count", "skipped_count", "total_count"} {
			file[count], _ = strconv.Atoi(record[count]) // absent means none
		}
		body["result"] = object{"download_url": c.x.Base + "/v2/crm/" + c.orgID() + "/bulk-write/" + c.id + "/" + c.id + ".zip"}
	}
	return core.JSON(http.StatusOK, body)
}

func (c *call) downloadResult() core.Response {
	record := c.tx.Get(c.org.Store.Table(jobsTable), c.id)
	if record["status"] != jobCompleted {
		return jobNotFound()
	}
	return core.Response{Status: http.StatusOK, Body: []byte(record["result"])}.
		With("Content-Type", "application/zip").With("Content-Disposition", `attachment; filename="`+c.id+`.zip"`)
}
