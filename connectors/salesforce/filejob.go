package salesforce

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

var delimiters = map[rune]string{0: "COMMA", ',': "COMMA", ';': "SEMICOLON", '\t': "TAB", '|': "PIPE", '^': "CARET", '`': "BACKQUOTE"}

func badJob(format string, args ...any) error {
	return connectors.Faultf(connectors.Invalid, "BAD_JOB", format, args...)
}

// MaxFileBytes implements connectors.FileJobs.
func (*Connector) MaxFileBytes() int64 { return maxFileBytes }

// CreateFileJob implements connectors.FileJobs.
func (c *Connector) CreateFileJob(ctx context.Context, spec connectors.FileJobSpec) (connectors.FileJob, error) {
	if err := c.checkFileJob(spec); err != nil {
		return connectors.FileJob{}, err
	}
	wire := jobSpec{Operation: string(spec.Action), ColumnDelimiter: delimiters[spec.ColumnDelimiter], LineEnding: "LF"}
	if spec.CRLF {
		wire.LineEnding = "CRLF"
	}
	if spec.Action == connectors.JobQuery {
		wire.Query = spec.Query
		job, err := c.createJob(ctx, queryJobs, wire)
		return job.public(), err
	}

	// The file is held whole, since an expired token means sending it again.
	file, err := io.ReadAll(io.LimitReader(spec.CSV, maxFileBytes+1))
	switch {
	case err != nil:
		return connectors.FileJob{}, badJob("cannot read the file: %v", err)
	case len(file) > maxFileBytes:
		return connectors.FileJob{}, fileTooLarge(connectors.Invalid)
	}
	wire.Object, wire.ExternalIDField = spec.Object, spec.ExternalIDField
	job, err := c.createJob(ctx, ingestJobs, wire)
	if err != nil {
		return connectors.FileJob{}, err
	}
	// Salesforce may take a byte-order mark for part of the first column's name.
	file = bytes.TrimPrefix(file, []byte("\ufeff"))
	if err := c.upload(ctx, job.ID, io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))); err != nil {
		return job.public(), err
	}
	started, err := c.start(ctx, job.ID)
	if err != nil {
		return job.public(), err
	}
	return started.public(), nil
}

func (c *Connector) checkFileJob(spec connectors.FileJobSpec) error {
	if delimiters[spec.ColumnDelimiter] == "" {
		return badJob("the column delimiter %q is none of , ; | ^ ` and tab", spec.ColumnDelimiter)
	}
	if (spec.Action == connectors.JobUpsert) != (spec.ExternalIDField != "") {
		return badJob("an upsert needs an external id field, and no other action takes one")
	}
	switch spec.Action {
	case connectors.JobQuery:
		if strings.TrimSpace(spec.Query) == "" || spec.CSV != nil {
			return badJob("a query job needs a query, and takes no file")
		}
	case connectors.JobInsert, connectors.JobUpdate, connectors.JobUpsert, connectors.JobDelete:
		if spec.Object == "" || spec.CSV == nil || spec.Query != "" {
			return badJob("a job to %s needs an object and a CSV file, and takes no query", spec.Action)
		}
		if spec.Action != connectors.JobDelete && (c.allowDuplicates || c.assignmentRules) {
			return badJob("a job cannot honour Allow Duplicates or Assignment Rules; remove them, or load the file with an import")
		}
	default:
		return badJob("the action %q is none of insert, update, upsert, delete and query", spec.Action)
	}
	return nil
}

func (j *jobInfo) public() connectors.FileJob {
	return connectors.FileJob{
		ID: j.ID, Object: j.Object, Action: connectors.JobAction(j.Operation), State: j.State,
		Ended: j.ended(), Completed: j.State == stateComplete,
		Processed: j.Processed, Failed: j.Failed, Message: j.ErrorMessage,
	}
}

// findJob gets a job of either family, which its id does not tell.
func (c *Connector) findJob(ctx context.Context, id string) (job jobInfo, family string, err error) {
	unknown := connectors.Faultf(connectors.NotFound, "NOT_FOUND", "Salesforce has no job %q; it keeps jobs for seven days", id)
	if !apiName.MatchString(id) {
		return job, "", unknown
	}
	job, err = c.getJob(ctx, ingestJobs, id)
	if hasKind(err, connectors.NotFound) || hasKind(err, connectors.Invalid) {
		job, err = c.getJob(ctx, queryJobs, id)
	}
	switch {
	case hasKind(err, connectors.NotFound):
		return job, "", unknown
	case strings.HasPrefix(job.Operation, "query"):
		return job, queryJobs, err
	}
	return job, ingestJobs, err
}

// FileJobStatus implements connectors.FileJobs.
func (c *Connector) FileJobStatus(ctx context.Context, id string) (connectors.FileJob, error) {
	job, _, err := c.findJob(ctx, id)
	return job.public(), err
}

// AbortFileJob implements connectors.FileJobs.
func (c *Connector) AbortFileJob(ctx context.Context, id string) (connectors.FileJob, error) {
	job, family, err := c.findJob(ctx, id)
	switch {
	case err != nil || job.State == stateAborted:
		return job.public(), err
	case job.ended():
		return job.public(), badJob("job %s has already ended as %s", id, job.State)
	}
	aborted, err := c.setJobState(ctx, family, id, stateAborted)
	if err == nil {
		// The reply leaves out the counts.
		job.State = aborted.State
	}
	return job.public(), err
}

// FileJobRows implements connectors.FileJobs. After an error, w may hold some of the rows.
func (c *Connector) FileJobRows(ctx context.Context, id string, set connectors.RowSet, w io.Writer) error {
	job, family, err := c.findJob(ctx, id)
	switch {
	case err != nil:
		return err
	case !job.ended():
		return badJob("job %s is still %s; wait for it to end", id, job.State)
	case family == queryJobs && set == connectors.QueryRows:
		return c.queryRows(ctx, id, userWriter{w})
	case family == queryJobs || resultFiles[set] == "":
		return badJob("job %s is a job to %s, and has no %s rows", id, job.Operation, set)
	}
	_, err = c.download(ctx, c.jobURL(ingestJobs, id)+resultFiles[set], func(body io.Reader) error {
		_, err := io.Copy(userWriter{w}, body)
		return err
	})
	return err
}

// queryRows joins the pages of a query's result, each of which repeats the header.
func (c *Connector) queryRows(ctx context.Context, id string, w io.Writer) error {
	first := c.jobURL(queryJobs, id) + "/results?maxRecords=50000"
	for path := first; ; {
		reply, err := c.download(ctx, path, func(body io.Reader) error {
			page := bufio.NewReader(body)
			if path != first {
				if _, err := page.ReadString('\n'); err != nil && !errors.Is(err, io.EOF) {
					return err
				}
			}
			_, err := page.WriteTo(w)
			return err
		})
		if err != nil {
			return err
		}
		locator := reply.Header.Get("Sforce-Locator")
		next := first + "&locator=" + httpapi.Escape(locator)
		switch {
		case locator == "null":
			return nil
		case locator == "" || next == path:
			return reply.Unusable("it does not say whether more rows follow")
		}
		path = next
	}
}

// userWriter keeps a failure to save rows from passing for one of the network.
type userWriter struct{ w io.Writer }

func (u userWriter) Write(p []byte) (int, error) {
	n, err := u.w.Write(p)
	if err != nil {
		return n, &connectors.Fault{Kind: connectors.Denied, Message: "cannot save the job's rows: " + err.Error(), Err: err}
	}
	return n, nil
}
