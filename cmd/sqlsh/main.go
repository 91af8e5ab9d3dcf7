// Command sqlsh imports files into a CRM.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/importer"
)

func main() {
	a := app.New()
	root := &cobra.Command{Use: "sqlsh", Short: "Load CRMs in bulk", SilenceUsage: true, SilenceErrors: true}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return app.Usagef("%w", err) })
	a.AddFlags(root.PersistentFlags())
	root.AddCommand(importer.ImportCommand(a), importer.LoadsCommand(a))
	os.Exit(a.Exit(root.Execute()))
}
