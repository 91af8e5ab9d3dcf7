package salesforce

import (
	"context"
	"io"
	"regexp"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
	"github.com/crmbulk/crmbulk/connectors/internal/jobrows"
)

// nullCell clears a field. An empty cell leaves it as it is.
const nullCell = "#N/A"

// PackJob implements connectors.JobRunner.
func (*Connector) PackJob(rows *connectors.JobRows, scratch connectors.Scratch) (*connectors.JobFile, error) {
	file, err := jobrows.CSVAsGiven(rows, func(c *connectors.Column, v connectors.Value) string {
		if v == connectors.Null {
			return nullCell
		}
		return spell(c, v)
	}, scratch)
	if err == nil && file.Data.Size() > maxFileBytes {
		return nil, fileTooLarge(connectors.TooBig)
	}
	return file, err
}

// UploadJob implements connectors.JobRunner.
func (c *Connector) UploadJob(ctx context.Context, file *connectors.JobFile) (handle string, isID bool, err error) {
	spec := jobSpec{Operation: file.Op.String(), Object: file.Table.Name, ColumnDelimiter: "COMMA", LineEnding: "LF"}
	if file.Key != nil {
		spec.ExternalIDField = file.Key.Columns[0].Name
	}
	job, err := c.createJob(ctx, ingestJobs, spec)
	if err != nil {
		return "", false, c.fallBack(jobKind{file.Table.Name, file.Op}, err)
	}
	return job.ID, true, c.upload(ctx, job.ID, file.Data)
}

// jobKind is what a job does, and to which object.
type jobKind struct {
	object string
	op     connectors.Op
}

// fallBack acts on a failure to create a job. No describe tells which objects
// and editions lack the Bulk API, but Salesforce has not yet seen a row, so a
// refusal is of the job as such. From then on such rows do not fit a job, and
// the retry takes them through Collections.
func (c *Connector) fallBack(kind jobKind, err error) error {
	if !refusedForGood(err) {
		return err
	}
	f := connectors.AsFault(err)
	c.jobless.Store(kind, true)
	return connectors.Faultf(connectors.Unfit, f.Code, "Salesforce refuses a job, so the rows go by Collections: %s", f.Message)
}

func fileTooLarge(kind connectors.FaultKind) error {
	return connectors.Faultf(kind, connectors.CodeTooLong, "a job takes a file of at most %d MB", maxFileBytes/1_000_000)
}

// StartJob implements connectors.JobRunner.
func (c *Connector) StartJob(ctx context.Context, _ *connectors.JobFile, handle string) (id string, err error) {
	if _, err := c.start(ctx, handle); err != nil {
		return "", err
	}
	return handle, nil
}

// PollJob implements connectors.JobRunner.
func (c *Connector) PollJob(ctx context.Context, id string) (ended bool, err error) {
	job, err := c.getJob(ctx, ingestJobs, id)
	if err == nil && job.State == stateOpen {
		err = connectors.Faultf(connectors.NotFound, "JOB_NOT_STARTED", "job %s was never started", id)
	}
	return job.ended(), err
}

// JobResults implements connectors.JobRunner.
func (c *Connector) JobResults(ctx context.Context, id string, count int, scratch connectors.Scratch) (connectors.JobReport, error) {
	job, err := c.getJob(ctx, ingestJobs, id)
	if err != nil {
		return nil, err
	}
	if job.State != stateComplete && job.Processed == 0 && job.faultOfFile() {
		return jobrows.Alike(job.unprocessed()), nil
	}
	var files []jobrows.File
	var reply *httpapi.Reply
	for _, listed := range []struct {
		set   connectors.RowSet
		lines int64
		judge func(jobrows.Line) connectors.Result
	}{
		{connectors.SucceededRows, job.Processed - job.Failed, succeeded},
		{connectors.FailedRows, job.Failed, c.failed},
		{connectors.UnprocessedRows, 0, func(jobrows.Line) connectors.Result { return job.unprocessed() }},
	} {
		file := jobrows.File{Name: string(listed.set) + " rows", Judge: listed.judge}
		if job.State == stateComplete {
			if file.Lines = listed.lines; file.Lines == 0 && job.Processed >= int64(count) {
				continue
			}
		}
		reply, err = c.download(ctx, c.jobURL(ingestJobs, id)+resultFiles[listed.set], func(body io.Reader) (err error) {
			file.Text, err = scratch(func(w io.Writer) error {
				_, err := io.Copy(w, body)
				return err
			})
			return err
		})
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return func(rows *connectors.JobRows) ([]connectors.Result, error) {
		results, err := jobrows.Trace(rows, files, echoedValue)
		if err != nil {
			return nil, reply.Unusable(err.Error())
		}
		markMissing(rows.Op, rows.Key, rows.Row, results)
		return results, nil
	}, nil
}

func succeeded(line jobrows.Line) connectors.Result {
	id := strings.Clone(line.Cell("sf__Id")) // a cell keeps its whole line in memory
	if id == "" {
		return connectors.Result{Fault: connectors.Faultf(connectors.Lost, httpapi.CodeBadReply, "the job's results give the row no id")}
	}
	return connectors.Result{State: connectors.Applied, ID: id, Created: line.Cell("sf__Created") == "true"}
}

// jobError matches CODE:message:fields --, where the message may hold colons.
var jobError = regexp.MustCompile(`(?s)^([A-Z_]+):(.*?)(?::([\w., ]*?) ?--)?\s*$`)

func (c *Connector) failed(line jobrows.Line) connectors.Result {
	e := apiError{Message: c.client.Scrub(line.Cell("sf__Error"))}
	if parts := jobError.FindStringSubmatch(e.Message); parts != nil {
		e = apiError{StatusCode: parts[1], Message: parts[2], Fields: strings.Fields(strings.ReplaceAll(parts[3], ",", " "))}
	}
	return refusal([]apiError{e})
}

// faultOfFile reports whether the job failed over its header or framing, as
// another with the same file would. One without records never got the file.
func (j *jobInfo) faultOfFile() bool {
	if strings.Contains(j.ErrorMessage, "No records to process") {
		return false
	}
	return strings.HasPrefix(j.ErrorMessage, "InvalidBatch") || strings.HasPrefix(j.ErrorMessage, "ClientInputError")
}

// unprocessed is the result of a row that the job did not get to.
func (j *jobInfo) unprocessed() connectors.Result {
	message := strings.TrimSuffix("job "+j.ID+" ended as "+j.State+" without running this row: "+j.ErrorMessage, ": ")
	if j.faultOfFile() {
		return connectors.Result{State: connectors.Refused, Fault: &connectors.Fault{Kind: connectors.Invalid, Code: "JOB_FAILED", Message: message}}
	}
	return connectors.Result{State: connectors.NotRun, Fault: &connectors.Fault{Kind: connectors.Unavailable, Code: "JOB_FAILED", Message: message}}
}

// echoedValue reads a cell of a result file. One that Salesforce could not
// parse comes back as it was sent.
func echoedValue(c *connectors.Column, cell string) connectors.Value {
	if cell == nullCell {
		return connectors.Null
	}
	if v, err := c.Canonical(cell); err == nil {
		return v
	}
	return connectors.Value(cell)
}
