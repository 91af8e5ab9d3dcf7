package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/output"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
)

// follower does what the commands share: it waits for jobs, saves their rows and
// prints their states.
type follower struct {
	*app.App
	client *driver.Client
	format output.Format
	wait   bool
	saved  saver
}

func (f *follower) addFlags(command *cobra.Command) {
	f.format.AddFlag(command)
	command.Flags().BoolVar(&f.wait, "wait", false, "wait for the end, and let the exit status tell how it went")
}

// run follows the jobs that find creates or looks up.
func (f *follower) run(ctx context.Context, find func(context.Context) ([]connectors.FileJob, error)) (err error) {
	connection, err := f.Connect(nil)
	if err != nil {
		return err
	}
	defer connection.Close()
	f.client = connection.Client
	defer func() { err = errors.Join(err, f.saved.close()) }()
	if err := f.saved.open(f.Stdout); err != nil {
		return err
	}
	ctx, stop := interruptible(ctx)
	defer stop()

	jobs, err := find(ctx)
	waits := f.wait || f.saved.wanted()
	if err == nil && waits {
		err = f.await(ctx, jobs)
	}
	if err == nil {
		err = f.saved.save(ctx, f.client, jobs)
	}
	if ctx.Err() != nil {
		err = errors.New("interrupted; a job that has started goes on, until sqlsh job abort stops it")
	}
	if len(jobs) > 0 {
		err = errors.Join(err, f.print(jobs))
	}
	if err != nil || !waits {
		return err
	}
	return verdict(jobs)
}

func (f *follower) await(ctx context.Context, jobs []connectors.FileJob) error {
	for _, job := range jobs {
		if !job.Ended {
			f.Say("waiting for job %s, which is %s", job.ID, job.State)
		}
	}
	for i, job := range jobs {
		// The reply that creates a job lacks its counts, even if it has ended.
		ended, err := f.client.WaitJob(ctx, job.ID)
		if err != nil {
			return err
		}
		jobs[i] = ended
	}
	return nil
}

func (f *follower) print(jobs []connectors.FileJob) error {
	var rows [][]any
	for _, j := range jobs {
		rows = append(rows, []any{j.ID, j.State, j.Object, string(j.Action), j.Processed, j.Failed, j.Message})
	}
	printer := output.Printer{Out: f.Stdout, Format: f.format}
	if f.saved.toStdout() {
		printer.Out = f.Stderr
	}
	return printer.Print(output.List([]string{"id", "state", "object", "action", "processed", "failed", "message"}, rows))
}

func verdict(jobs []connectors.FileJob) error {
	if i := slices.IndexFunc(jobs, func(j connectors.FileJob) bool { return !j.Completed }); i >= 0 {
		return fmt.Errorf("job %s did not get to its last row: it is %s", jobs[i].ID, strings.TrimSuffix(jobs[i].State+", with "+jobs[i].Message, ", with "))
	}
	var failed int64
	for _, job := range jobs {
		failed += job.Failed
	}
	if failed > 0 {
		return &app.ExitError{Status: app.ExitIncomplete, Err: errors.New(output.Count(failed, "row") + " failed; the reasons are in the failed rows, which sqlsh job results prints")}
	}
	return nil
}
