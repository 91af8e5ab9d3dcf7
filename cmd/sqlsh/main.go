// Command sqlsh is a SQL shell and bulk loader for CRMs. See docs/shell.md.
package main

import (
	"os"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
)

func main() {
	a := app.New()
	os.Exit(a.Exit(rootCommand(a).Execute()))
}
