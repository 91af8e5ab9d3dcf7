package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver/internal/jobfile"
)

// CreateJobs hands a CSV file or a query to the service as it is: Salesforce's
// "Create Job and Upload Data". Nothing is converted, looked up or journalled.
// A file past the upload limit becomes several jobs, each with the header,
// which the service may run in any order. With an error, it still returns the
// jobs that came to exist.
func (c *Client) CreateJobs(ctx context.Context, spec connectors.FileJobSpec) (created []connectors.FileJob, err error) {
	service, err := c.fileJobs()
	if err != nil {
		return nil, err
	}
	create := func(open func() io.Reader) error {
		var job connectors.FileJob
		err := c.exec.CallOnce(ctx, func(ctx context.Context) (err error) {
			spec.CSV = open()
			job, err = service.CreateFileJob(ctx, spec)
			return err
		})
		if job.ID != "" {
			created = append(created, job)
		}
		return err
	}
	if spec.Action == connectors.JobQuery {
		file := spec.CSV // for the connector to refuse
		err = create(func() io.Reader { return file })
		return created, err
	}

	if err := c.mayChangeJobs(); err != nil {
		return nil, err
	}
	if spec.CSV == nil {
		return nil, fmt.Errorf("a job with the action %q needs a CSV file", spec.Action)
	}
	if err := c.buffer.settle(ctx); err != nil {
		return nil, err
	}
	file, err := jobfile.Split(spec.CSV, spec.ColumnDelimiter, service.MaxFileBytes())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for i := range file.Parts() {
		if err := create(func() io.Reader { return file.Part(i) }); err != nil {
			return created, fmt.Errorf("job %d of %d: %w", i+1, file.Parts(), err)
		}
	}
	return created, nil
}

// JobStatus reports on a job.
func (c *Client) JobStatus(ctx context.Context, id string) (connectors.FileJob, error) {
	return c.jobCall(ctx, id, connectors.FileJobs.FileJobStatus)
}

// AbortJob stops a job. The rows that it has written stay written.
func (c *Client) AbortJob(ctx context.Context, id string) (connectors.FileJob, error) {
	if err := c.mayChangeJobs(); err != nil {
		return connectors.FileJob{}, err
	}
	return c.jobCall(ctx, id, connectors.FileJobs.AbortFileJob)
}

// WaitJob polls a job until it has ended, in whatever way: look at Completed
// and Failed. If ctx ends first, the job goes on.
func (c *Client) WaitJob(ctx context.Context, id string) (connectors.FileJob, error) {
	// Each poll spends an API call, so they thin out as the job runs.
	for pause := 250 * time.Millisecond; ; pause = min(pause*3/2, 15*time.Second) {
		job, err := c.JobStatus(ctx, id)
		if err != nil || job.Ended {
			return job, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return job, ctx.Err()
		}
	}
}

// JobRows copies some of an ended job's rows to w, as the service's own CSV.
func (c *Client) JobRows(ctx context.Context, id string, set connectors.RowSet, w io.Writer) error {
	service, err := c.fileJobs()
	if err != nil {
		return err
	}
	// A download that breaks off starts again, and w cannot be rewound.
	return jobfile.CopyWhole(w, func(restart func() (io.Writer, error)) error {
		return c.exec.Call(ctx, func(ctx context.Context) error {
			spool, err := restart()
			if err != nil {
				return err
			}
			return service.FileJobRows(ctx, id, set, spool)
		})
	})
}

func (c *Client) jobCall(ctx context.Context, id string, call func(connectors.FileJobs, context.Context, string) (connectors.FileJob, error)) (job connectors.FileJob, err error) {
	service, err := c.fileJobs()
	if err != nil {
		return job, err
	}
	err = c.exec.Call(ctx, func(ctx context.Context) (err error) {
		job, err = call(service, ctx, id)
		return err
	})
	return job, err
}

func (c *Client) fileJobs() (connectors.FileJobs, error) {
	service, ok := c.exec.Connector().(connectors.FileJobs)
	if !ok {
		return nil, fmt.Errorf("%s does not run a file as a job; import the file instead", c.Service().Name)
	}
	return service, nil
}

func (c *Client) mayChangeJobs() error {
	if c.cfg.DryRun {
		return errors.New("a job has no dry run, since only the service reads its file; import the file instead, or remove Dry Run")
	}
	return c.writable()
}
