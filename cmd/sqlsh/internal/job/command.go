// Package job holds the command sqlsh job, which hands a CSV file or a query to
// Salesforce as a Bulk API 2.0 job, and follows it.
package job

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/suggest"
)

// Command returns sqlsh job.
func Command(a *app.App) *cobra.Command {
	names := []string{"create", "status", "results", "abort"}
	command := &cobra.Command{
		Use:   "job",
		Short: "Run your own CSV file or query as a Salesforce Bulk API 2.0 job",
		Long: `Run your own CSV file or query as a Salesforce Bulk API 2.0 job.

Salesforce alone reads the values: nothing is converted, looked up or journalled.
For that, use sqlsh import.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(_ *cobra.Command, args []string) error {
			return app.Usagef("job needs one of create, status, results and abort%s", suggest.Hint(append(args, "")[0], names))
		},
	}
	command.AddCommand(createCommand(a), statusCommand(a), resultsCommand(a), abortCommand(a))
	return command
}

func createCommand(a *app.App) *cobra.Command {
	f, s := &follower{App: a}, &spec{}
	command := &cobra.Command{
		Use:   "create --action ACTION (--object OBJECT --file FILE | --query SOQL)",
		Short: "Create a job, upload its data, and print its id and state",
		Example: `  sqlsh job create --object Account --action upsert --external-id-field External_Id__c --file accounts.csv --failed failed.csv
  sqlsh job create --action query --query 'SELECT Id, Name FROM Account' --rows accounts.csv`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return app.Usagef("%q is not expected here; name the CSV file with --file", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) error {
			if err := s.check(); err != nil {
				return err
			}
			if err := f.saved.check(connectors.JobAction(s.action)); err != nil {
				return err
			}
			return f.run(command.Context(), func(ctx context.Context) ([]connectors.FileJob, error) {
				return s.create(ctx, a, f.client)
			})
		},
	}
	s.addFlags(command)
	f.addFlags(command)
	f.saved.addFlags(command.Flags())
	return command
}

func statusCommand(a *app.App) *cobra.Command {
	f := &follower{App: a}
	command := &cobra.Command{
		Use: "status ID...", Short: "Print the state of jobs", Args: needIDs,
		RunE: func(command *cobra.Command, ids []string) error {
			return f.run(command.Context(), func(ctx context.Context) ([]connectors.FileJob, error) {
				return each(ctx, ids, f.client.JobStatus)
			})
		},
	}
	f.addFlags(command)
	return command
}

func resultsCommand(a *app.App) *cobra.Command {
	f := &follower{App: a}
	command := &cobra.Command{
		Use:   "results ID...",
		Short: "Wait for jobs, and save their rows",
		Long:  "Wait for jobs, and save their rows. With no file named, it prints a query's rows, or a write's failed rows.",
		Args:  needIDs,
		RunE: func(command *cobra.Command, ids []string) error {
			f.saved.byDefault = true
			return f.run(command.Context(), func(ctx context.Context) ([]connectors.FileJob, error) {
				return each(ctx, ids, f.client.JobStatus)
			})
		},
	}
	f.format.AddFlag(command)
	f.saved.addFlags(command.Flags())
	return command
}

func abortCommand(a *app.App) *cobra.Command {
	f := &follower{App: a}
	command := &cobra.Command{
		Use: "abort ID...", Short: "Stop jobs; the rows that they have written stay written", Args: needIDs,
		RunE: func(command *cobra.Command, ids []string) error {
			return f.run(command.Context(), func(ctx context.Context) ([]connectors.FileJob, error) {
				return each(ctx, ids, f.client.AbortJob)
			})
		},
	}
	f.format.AddFlag(command)
	return command
}

func needIDs(command *cobra.Command, ids []string) error {
	if len(ids) == 0 || slices.Contains(ids, "") {
		return app.Usagef("a job's id is missing; usage: %s", command.UseLine())
	}
	return nil
}

// each makes a call for every job, even after one has failed.
func each(ctx context.Context, ids []string, call func(context.Context, string) (connectors.FileJob, error)) (jobs []connectors.FileJob, err error) {
	for _, id := range ids {
		if job, failed := call(ctx, id); failed == nil {
			jobs = append(jobs, job)
		} else {
			err = errors.Join(err, failed)
		}
	}
	return jobs, err
}

// interruptible lets Ctrl-C end a wait, after which the jobs' ids are still printed.
func interruptible(ctx context.Context) (context.Context, func()) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends the process.
	return ctx, stop
}
