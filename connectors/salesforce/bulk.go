package salesforce

import (
	"context"
	"io"
	"net/http"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// The two families of Bulk API 2.0 jobs.
const (
	ingestJobs = "/jobs/ingest"
	queryJobs  = "/jobs/query"
)

// The states of a job that matter here.
const (
	stateOpen     = "Open"
	stateUploaded = "UploadComplete"
	stateComplete = "JobComplete"
	stateFailed   = "Failed"
	stateAborted  = "Aborted"
)

// resultFiles names the files of an ingest job.
var resultFiles = map[connectors.RowSet]string{
	connectors.SucceededRows:   "/successfulResults/",
	connectors.FailedRows:      "/failedResults/",
	connectors.UnprocessedRows: "/unprocessedrecords/",
}

type jobSpec struct {
	Operation       string `json:"operation"`
	Object          string `json:"object,omitempty"`
	ExternalIDField string `json:"externalIdFieldName,omitempty"`
	Query           string `json:"query,omitempty"`
	ContentType     string `json:"contentType"`
	ColumnDelimiter string `json:"columnDelimiter"`
	LineEnding      string `json:"lineEnding"`
}

type jobInfo struct {
	ID           string `json:"id"`
	Operation    string `json:"operation"`
	Object       string `json:"object"`
	State        string `json:"state"`
	Processed    int64  `json:"numberRecordsProcessed"`
	Failed       int64  `json:"numberRecordsFailed"`
	ErrorMessage string `json:"errorMessage"`
}

func (j *jobInfo) ended() bool {
	return j.State == stateComplete || j.State == stateFailed || j.State == stateAborted
}

func (c *Connector) jobURL(family, id string) string {
	return c.api + family + "/" + httpapi.Escape(id)
}

// jobCall makes a call that is answered with a job.
func (c *Connector) jobCall(ctx context.Context, req httpapi.Request, body any) (job jobInfo, err error) {
	if err = c.call(ctx, req, body, &job); err == nil && (job.ID == "" || job.State == "") {
		err = connectors.Faultf(connectors.Unavailable, httpapi.CodeBadReply, "Salesforce's reply describes no job")
	}
	job.ErrorMessage = c.client.Scrub(job.ErrorMessage)
	return job, err
}

func (c *Connector) createJob(ctx context.Context, family string, spec jobSpec) (jobInfo, error) {
	spec.ContentType = "CSV"
	return c.jobCall(ctx, httpapi.Request{Method: http.MethodPost, URL: c.api + family}, spec)
}

func (c *Connector) getJob(ctx context.Context, family, id string) (jobInfo, error) {
	return c.jobCall(ctx, httpapi.Request{Method: http.MethodGet, URL: c.jobURL(family, id)}, nil)
}

func (c *Connector) setJobState(ctx context.Context, family, id, state string) (jobInfo, error) {
	req := httpapi.Request{Method: http.MethodPatch, URL: c.jobURL(family, id), Write: true}
	return c.jobCall(ctx, req, map[string]string{"state": state})
}

func (c *Connector) upload(ctx context.Context, id string, file *io.SectionReader) error {
	_, err := c.do(ctx, httpapi.Request{
		Method: http.MethodPut, URL: c.jobURL(ingestJobs, id) + "/batches",
		Header: http.Header{"Content-Type": {"text/csv"}}, Stored: file,
	})
	return err
}

// start closes an ingest job, which sets it going. After a failure the job's
// state tells whether this call, or an earlier one, did so all the same.
func (c *Connector) start(ctx context.Context, id string) (jobInfo, error) {
	job, err := c.setJobState(ctx, ingestJobs, id, stateUploaded)
	if err == nil || (!hasKind(err, connectors.Invalid) && !connectors.AsFault(err).InDoubt()) {
		return job, err
	}
	switch job, again := c.getJob(ctx, ingestJobs, id); {
	case again != nil && hasKind(err, connectors.Invalid):
		// The refusal may mean that the job is running, so it must not pass for the rows' own.
		return job, connectors.Faultf(connectors.Lost, httpapi.CodeNoReply, "cannot tell whether job %s has started: %v", id, again)
	case again == nil && job.State != stateOpen:
		return job, nil
	}
	return job, err
}

func (c *Connector) download(ctx context.Context, path string, consume func(io.Reader) error) (*httpapi.Reply, error) {
	return c.do(ctx, httpapi.Request{
		Method: http.MethodGet, URL: path, Header: http.Header{"Accept": {"text/csv"}},
		Stream: func(_ *httpapi.Reply, body io.Reader) error { return consume(body) },
	})
}
