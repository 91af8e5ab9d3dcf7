package zoho

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
	"github.com/crmbulk/crmbulk/connectors/internal/jobrows"
)

type jobInfo struct {
	Status    string `json:"status"`
	Resources []struct {
		Code    string `json:"code"`
		Message string `json:"message"`
		File    struct {
			Added   *int `json:"added_count"`
			Updated *int `json:"updated_count"`
		} `json:"file"`
	} `json:"resource"`
	Result struct {
		URL string `json:"download_url"`
	} `json:"result"`
}

func (c *Connector) getJob(ctx context.Context, id string) (job jobInfo, err error) {
	if err = c.get(ctx, c.bulk+"/write/"+httpapi.Escape(id), &job); err == nil && job.Status == "" {
		err = connectors.Faultf(connectors.Unavailable, httpapi.CodeBadReply, "Zoho's reply describes no job")
	}
	job.Status = c.client.Scrub(job.Status)
	for i := range job.Resources {
		r := &job.Resources[i]
		r.Code, r.Message = c.client.Scrub(r.Code), c.client.Scrub(r.Message)
	}
	return job, err
}

// PollJob implements connectors.JobRunner.
func (c *Connector) PollJob(ctx context.Context, id string) (ended bool, err error) {
	job, err := c.getJob(ctx, id)
	return slices.Contains([]string{"COMPLETED", "FAILED", "SKIPPED"}, strings.ToUpper(job.Status)), err
}

// JobResults implements connectors.JobRunner.
func (c *Connector) JobResults(ctx context.Context, id string, _ int, scratch connectors.Scratch) (connectors.JobReport, error) {
	job, err := c.getJob(ctx, id)
	if err != nil {
		return nil, err
	}
	if job.Result.URL == "" {
		return jobrows.Alike(job.withoutResults(id)), nil
	}
	reply, err := c.download(ctx, job.Result.URL)
	if err != nil {
		return nil, err
	}
	return func(rows *connectors.JobRows) ([]connectors.Result, error) {
		text, err := scratch(func(w io.Writer) error { return unzipResults(w, reply.Body) })
		if err != nil {
			return nil, reply.Unusable("it is not a job's zipped results: " + err.Error())
		}
		results, err := jobrows.Trace(rows, []jobrows.File{{Name: "results", Text: text, Judge: c.judge}}, echoedValue)
		if err != nil {
			return nil, reply.Unusable(err.Error())
		}
		return results, nil
	}, nil
}

// download follows a link to results. Zoho does not say which host a relative one is
// on: its guide implies the API's, and its SDKs show the same path on another.
func (c *Connector) download(ctx context.Context, link string) (*httpapi.Reply, error) {
	if strings.Contains(link, "://") {
		return c.do(ctx, httpapi.Request{Method: http.MethodGet, URL: link})
	}
	path := "/" + strings.TrimPrefix(link, "/")
	reply, err := c.do(ctx, httpapi.Request{Method: http.MethodGet, URL: path})
	if err != nil && connectors.AsFault(err).Status == http.StatusNotFound {
		return c.do(ctx, httpapi.Request{Method: http.MethodGet, URL: c.hosts.download + path})
	}
	return reply, err
}

// withoutResults is the result of every row of a job that left no file.
func (j *jobInfo) withoutResults(id string) connectors.Result {
	f := connectors.Faultf(connectors.Lost, "JOB_FAILED", "job %s ended as %s, with no results", id, j.Status)
	if len(j.Resources) == 1 {
		r := j.Resources[0]
		f.Code, f.Message = cmp.Or(r.Code, f.Code), strings.TrimSuffix(f.Message+": "+r.Message, ": ")
		if r.File.Added != nil && r.File.Updated != nil && *r.File.Added+*r.File.Updated == 0 {
			f.Kind = connectors.Invalid
			return connectors.Result{State: connectors.Refused, Fault: f}
		}
	}
	return connectors.Result{Fault: f}
}

func unzipResults(w io.Writer, zipped []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	if err != nil {
		return err
	}
	i := slices.IndexFunc(archive.File, func(f *zip.File) bool { return strings.HasSuffix(strings.ToLower(f.Name), ".csv") })
	if i < 0 || archive.File[i].UncompressedSize64 > httpapi.MaxReplyBytes {
		return errors.New("it holds no CSV file of a likely size")
	}
	file, err := archive.File[i].Open()
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// judge reads a line's outcome. Its errors look like CODE-Field,Field:CODE-Field.
func (c *Connector) judge(line jobrows.Line) connectors.Result {
	problems := c.client.Scrub(line.CellInAnyCase("ERRORS"))
	first, _, _ := strings.Cut(problems, ":")
	code, fields, _ := strings.Cut(first, "-")
	switch status := strings.ToLower(line.CellInAnyCase("STATUS")); status {
	case "added", "updated":
		id, _ := normalizeID(line.CellInAnyCase("RECORD_ID"))
		return connectors.Result{State: connectors.Applied, ID: id, Created: status == "added"}
	case "skipped":
		f := connectors.Faultf(rowKind(code), code, "the job skipped the row: %s", cmp.Or(problems, "no reason given"))
		if (code == "INVALID_DATA" && fields == "id") || (code == "RESOURCE_NOT_FOUND" && (fields == "" || fields == "id")) {
			f.Kind = connectors.NotFound
		}
		return connectors.Result{State: connectors.Refused, Fault: f.On(strings.ReplaceAll(fields, ",", ", "))}
	case "unprocessed":
		return connectors.Result{State: connectors.NotRun, Fault: connectors.Faultf(connectors.Unavailable, code, "the job did not get to the row")}
	default:
		return connectors.Result{Fault: connectors.Faultf(connectors.Lost, httpapi.CodeBadReply, "the job's results give the row the status %q", c.client.Scrub(line.CellInAnyCase("STATUS")))}
	}
}

// echoedValue undoes cell.
func echoedValue(c *connectors.Column, text string) connectors.Value {
	if c.Type == connectors.Date && len(text) == len("01/02/2006") && text[2] == '/' {
		text = text[6:] + "-" + text[:2] + "-" + text[3:5]
	}
	if v, err := c.Canonical(text); err == nil {
		return v
	}
	return connectors.Value(text)
}
