package zoho

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime/multipart"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
	"github.com/crmbulk/crmbulk/connectors/internal/jobrows"
)

const jobFileName = "rows.csv"

// PackJob implements connectors.JobRunner.
func (*Connector) PackJob(rows *connectors.JobRows, scratch connectors.Scratch) (*connectors.JobFile, error) {
	file, err := jobrows.CSV(rows, jobLayout(rows), cell, scratch)
	if err == nil && (file.Data.Size() > jobBytes || len(file.Columns) > jobColumns) {
		return nil, connectors.Faultf(connectors.TooBig, connectors.CodeTooLong, "a job takes at most %d MB and %d columns", jobBytes/1_000_000, jobColumns)
	}
	return file, err
}

// UploadJob implements connectors.JobRunner. The handle is the file's id.
func (c *Connector) UploadJob(ctx context.Context, file *connectors.JobFile) (handle string, isID bool, err error) {
	if org := c.org.Load(); org == nil || org.ID == nil {
		if _, err := c.Org(ctx); err != nil {
			return "", false, err
		}
	}
	body, contentType, err := zippedForm(io.NewSectionReader(file.Data, 0, file.Data.Size()))
	if err != nil {
		return "", false, connectors.Faultf(connectors.Denied, "", "cannot pack the job's file: %v", err)
	}
	var answer outcome
	err = c.call(ctx, httpapi.Request{
		Method: http.MethodPost, URL: c.hosts.upload + c.api + "/upload", Body: body,
		Header: http.Header{"Content-Type": {contentType}, "Feature": {"bulk-write"}, "X-Crm-Org": {httpapi.Text(c.org.Load().ID)}},
	}, &answer)
	if err == nil && answer.Details.FileID == "" {
		err = c.client.Faultf(connectors.Unavailable, cmp.Or(answer.Code, httpapi.CodeBadReply), "Zoho did not take the job's file: %s", answer.Message)
	}
	return answer.Details.FileID, false, err
}

// jobLayout orders the file's columns. The results echo only the first three,
// so for an insert those are the ones that best tell the rows apart.
func jobLayout(rows *connectors.JobRows) []*connectors.Column {
	columns := jobrows.Columns(rows)
	if rows.Op == connectors.Insert {
		jobrows.TellingFirst(rows, columns, 3)
	}
	return columns
}

// cell writes dates as MM/dd/yyyy, the one pattern that a job is known to read.
func cell(c *connectors.Column, v connectors.Value) string {
	if c.Type == connectors.Date && len(v) == len("2006-01-02") {
		v = v[5:7] + "/" + v[8:] + "/" + v[:4]
	}
	return string(v)
}

func zippedForm(file io.Reader) (body []byte, contentType string, err error) {
	var b bytes.Buffer
	form := multipart.NewWriter(&b)
	part, err := form.CreateFormFile("file", "rows.zip")
	if err != nil {
		return nil, "", err
	}
	archive := zip.NewWriter(part)
	entry, err := archive.Create(jobFileName)
	if err != nil {
		return nil, "", err
	}
	_, err = io.Copy(entry, file)
	err = errors.Join(err, archive.Close(), form.Close())
	return b.Bytes(), form.FormDataContentType(), err
}

type jobSpec struct {
	Operation string `json:"operation"`
	Encoding  string `json:"character_encoding"`
	// Zoho's guide puts ignore_empty here, and its specification in the resource.
	IgnoreEmpty bool          `json:"ignore_empty"`
	Resources   []jobResource `json:"resource"`
}

type jobResource struct {
	Type   string `json:"type"`
	Module struct {
		APIName string `json:"api_name"`
	} `json:"module"`
	FileID      string    `json:"file_id"`
	FileNames   []string  `json:"file_names"`
	FindBy      string    `json:"find_by,omitempty"`
	IgnoreEmpty bool      `json:"ignore_empty"`
	Mappings    []mapping `json:"field_mappings"`
}

type mapping struct {
	APIName string `json:"api_name"`
	Index   int    `json:"index"`
	FindBy  string `json:"find_by,omitempty"`
}

// StartJob implements connectors.JobRunner.
func (c *Connector) StartJob(ctx context.Context, file *connectors.JobFile, handle string) (id string, err error) {
	resource := jobResource{Type: "data", FileID: handle, FileNames: []string{jobFileName}, IgnoreEmpty: true}
	resource.Module.APIName = file.Table.Name
	for i, column := range file.Columns {
		m := mapping{APIName: column.Name, Index: i}
		if column.Type == connectors.Lookup {
			m.FindBy = "id"
		}
		resource.Mappings = append(resource.Mappings, m)
	}
	if file.Op != connectors.Insert {
		resource.FindBy = resource.Mappings[0].APIName
	}
	body, err := json.Marshal(jobSpec{Operation: file.Op.String(), Encoding: "UTF-8", IgnoreEmpty: true, Resources: []jobResource{resource}})
	if err != nil {
		return "", connectors.Faultf(connectors.Invalid, connectors.CodeBadValue, "cannot encode the job: %v", err)
	}
	reply, err := c.do(ctx, httpapi.Request{Method: http.MethodPost, URL: c.bulk + "/write", Body: body, Write: true, Call: connectors.Call{Cost: jobCredits}})
	if err != nil {
		return "", err
	}
	var answer outcome
	if err := reply.Decode(&answer); err != nil {
		return "", err
	}
	if id = httpapi.Text(answer.Details.ID); id == "" {
		return "", requestFault(reply)
	}
	return id, nil
}
