// Package importer holds the commands sqlsh import and sqlsh loads.
//
// An import reads its file three times, from package files' private copy: to check it,
// to feed the load, and to write the rejects and results. So it keeps no row in memory.
package importer

import (
	"github.com/spf13/cobra"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
)

// ImportCommand returns sqlsh import.
func ImportCommand(a *app.App) *cobra.Command {
	opts := &options{}
	command := &cobra.Command{
		Use:   "import FILE TABLE",
		Short: "Load a CSV, TSV, xlsx or JSON Lines file into a table",
		Long: `Load a CSV, TSV, xlsx or JSON Lines file into a table. FILE may be - for standard input.

Headers match a column's name or label. The whole file is checked before the first
write. After a crash or Ctrl-C, the same command goes on where it stopped.

Exit status: 0 all done; 1 could not run or was stopped; 2 usage; 3 finished, with
rows not written.`,
		Example: `  sqlsh import --emulator dynamics365 examples/accounts.csv account
  sqlsh import people.xlsx contact --key emailaddress1 --map 'Firm=parentcustomerid.accountnumber' --undo undo.sql`,
		Args: exactly("FILE", "TABLE"),
		RunE: func(command *cobra.Command, args []string) error {
			opts.path, opts.table = args[0], args[1]
			if err := opts.check(); err != nil {
				return err
			}
			return runImport(command.Context(), a, opts)
		},
	}
	opts.addFlags(command.Flags())
	return command
}

// exactly demands the named arguments.
func exactly(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return app.Usagef("%s is missing; usage: %s", names[len(args)], command.UseLine())
		case len(args) > len(names):
			return app.Usagef("%q is not expected here; see %s --help", args[len(names)], command.CommandPath())
		}
		return nil
	}
}
