package connectors

import (
	"context"
	"io"
)

// FileJobs is a Connector whose service runs a user's own CSV file or query as
// a job. The file goes as it is: nothing is converted, looked up or journalled.
// Like the rest of a Connector it is passive, so waiting for a job and
// splitting a large file are left to the caller.
type FileJobs interface {
	// MaxFileBytes is the size of the largest file that one job takes.
	MaxFileBytes() int64
	// CreateFileJob makes a job, uploads its file and starts it. With an error
	// it still returns the job's id, if the job came to exist.
	CreateFileJob(ctx context.Context, spec FileJobSpec) (FileJob, error)
	// FileJobStatus reports on a job. An unknown id is a fault of kind NotFound.
	FileJobStatus(ctx context.Context, id string) (FileJob, error)
	// AbortFileJob stops a job. Rows that it has written stay written.
	AbortFileJob(ctx context.Context, id string) (FileJob, error)
	// FileJobRows copies some of an ended job's rows to w, as CSV with one
	// header row, in the job's own delimiter and line ending.
	FileJobRows(ctx context.Context, id string, set RowSet, w io.Writer) error
}

// FileJobSpec describes a job to create.
type FileJobSpec struct {
	// Object is the table to write. A query needs none.
	Object string
	Action JobAction
	// ExternalIDField is the column by which an upsert finds records.
	ExternalIDField string
	// ColumnDelimiter is one of , ; | ^ ` and tab. Zero means a comma.
	ColumnDelimiter rune
	// CRLF says that lines end in CR LF, not in LF.
	CRLF bool
	// CSV is the file: UTF-8, with a header row of column names, and no longer
	// than MaxFileBytes. A query has none.
	CSV io.Reader
	// Query is the text of a query, in the service's own language.
	Query string
}

// JobAction is what a FileJob does.
type JobAction string

// The actions.
const (
	JobInsert JobAction = "insert"
	JobUpdate JobAction = "update"
	JobUpsert JobAction = "upsert"
	JobDelete JobAction = "delete"
	JobQuery  JobAction = "query"
)

// FileJob is what the service tells of a job.
type FileJob struct {
	ID, Object string
	Action     JobAction
	// State is the service's own word, such as InProgress.
	State string
	// Ended means that the job will do no more. Completed means that it also
	// got to its last row, though some rows may have failed.
	Ended, Completed bool
	// Processed counts the rows done so far, the Failed ones included.
	Processed, Failed int64
	// Message says why the job as a whole failed.
	Message string
}

// RowSet names a part of a FileJob's rows.
type RowSet string

// The row sets. A query has QueryRows alone, and a write the other three.
const (
	SucceededRows   RowSet = "succeeded"
	FailedRows      RowSet = "failed"
	UnprocessedRows RowSet = "unprocessed"
	QueryRows       RowSet = "query"
)
