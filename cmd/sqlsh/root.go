package main

import (
	"context"
	"errors"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/importer"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/job"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/output"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/script"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/shell"
	"github.com/crmbulk/crmbulk/connectors/emulator"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/internal/suggest"
)

const about = `Query and bulk-load Dynamics 365, Dynamics CRM, Salesforce, HubSpot and Zoho CRM in SQL.

With no -c or -f, sqlsh is a shell at a terminal, and otherwise runs its standard input.
The CRM is named by --dsn or CRMBULK_DSN; see sqlsh help settings.

Exit status: 0 all done; 1 could not run or was stopped; 2 usage; 3 finished, with
rows not written.`

// sqlOptions are the root command's own flags.
type sqlOptions struct {
	commands, files []string
	format          output.Format
}

func rootCommand(a *app.App) *cobra.Command {
	opts := &sqlOptions{}
	root := &cobra.Command{
		Use:  "sqlsh",
		Long: about,
		Example: `  sqlsh --emulator dynamics365
  sqlsh -c 'SELECT name, revenue FROM account' --format csv > accounts.csv
  pg_dump --data-only --column-inserts --table account staging | sqlsh
  sqlsh import accounts.xlsx account --key accountnumber`,
		Version:       version(),
		Args:          noArguments,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          func(command *cobra.Command, _ []string) error { return runSQL(command.Context(), a, opts) },
	}
	a.AddFlags(root.PersistentFlags())
	root.Flags().StringArrayVarP(&opts.commands, "command", "c", nil, "run this `SQL` or backslash command, and exit; may be repeated")
	root.Flags().StringArrayVarP(&opts.files, "file", "f", nil, "run the script in this `file` (- for standard input), and exit; may be repeated")
	opts.format.AddFlag(root)
	_ = root.RegisterFlagCompletionFunc("emulator", cobra.FixedCompletions(emulator.Providers(), cobra.ShellCompDirectiveNoFileComp))
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		// For -dsn=…, pflag would go on to quote the connection string.
		problem, _, _ := strings.Cut(err.Error(), " in -")
		return app.Usagef("%s; see %s --help", problem, command.CommandPath())
	})
	root.AddCommand(importer.ImportCommand(a), importer.LoadsCommand(a), job.Command(a), &cobra.Command{
		Use: "settings", Short: "The keys of a connection string", Long: driver.SettingsHelp(),
	})
	return root
}

// version is the module's, which Go takes from the tag or commit that it builds.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(unknown)"
}

// noArguments does not quote the argument, which may be a connection string.
func noArguments(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, command := range root.Commands() {
		names = append(names, command.Name())
	}
	if hint := suggest.Hint(args[0], names); hint != "" {
		return app.Usagef("unknown command%s", hint)
	}
	return app.Usagef("unknown command; SQL follows -c, in quotes, a script -f, and a connection string --dsn; see sqlsh --help")
}

func runSQL(ctx context.Context, a *app.App, opts *sqlOptions) error {
	if opts.commands != nil && opts.files != nil {
		return app.Usagef(`give -c or -f, not both; -c '\i FILE' runs a script among commands`)
	}
	connection, err := a.Connect(nil)
	if err != nil {
		return err
	}
	runner := script.New(a, connection.Client, opts.format)
	interactive := opts.commands == nil && opts.files == nil && app.IsTerminal(a.Stdin)
	switch {
	case interactive:
		err = shell.Run(ctx, a, connection.Client, runner)
	case opts.commands != nil:
		err = runEach(ctx, opts.commands, runner.Text)
	case opts.files != nil:
		err = runEach(ctx, opts.files, runner.File)
	default:
		err = runner.File(ctx, "-")
	}
	if errors.Is(err, script.ErrQuit) {
		err = nil
	}
	if err = errors.Join(err, runner.Close(ctx), connection.Close()); err == nil && runner.Incomplete() && !interactive {
		return &app.ExitError{Status: app.ExitIncomplete}
	}
	return err
}

func runEach(ctx context.Context, inputs []string, run func(context.Context, string) error) error {
	for _, input := range inputs {
		if err := run(ctx, input); err != nil {
			return err
		}
	}
	return nil
}
