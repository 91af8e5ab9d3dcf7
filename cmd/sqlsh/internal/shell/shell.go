// Package shell is sqlsh at a terminal: the prompt, line editing, history and completion.
// Package script runs what is typed.
package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/reeflective/readline"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/script"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// plainWords are what newcomers type for a backslash command.
var plainWords = map[string]string{"help": `\?`, "?": `\?`, "quit": `\q`, "exit": `\q`}

// Run reads and runs statements until the user quits.
func Run(ctx context.Context, a *app.App, client *driver.Client, runner *script.Runner) error {
	org, err := client.Org(ctx)
	if err != nil {
		return err
	}
	if a.Emulator != "" {
		org.Name = strings.ToLower(a.Emulator) + "-emulator"
		a.Say(`This is an emulator of %s, whose data ends with the shell. Type \? for help.`, client.Service().Name)
	} else {
		a.Say(`Connected to %s at %s. Type \? for help.`, client.Service().Name, app.Safe(org.Name))
	}
	// The editor draws on os.Stdout, which may be a file that wants only the results.
	if !app.IsTerminal(a.Stdout) {
		os.Stdout = os.Stderr
	}
	// Between the editor's raw mode and the runner's own handler, Ctrl-C must not kill.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)

	editor := newEditor(func() string { return prompt(org.Name, client.Config(), runner.InTransaction()) })
	editor.AcceptMultiline = func(line []rune) bool { return sqlfront.Complete(asCommand(string(line))) }
	editor.Completer = (&completer{ctx: ctx, runner: runner}).complete
	editor.History.Add("history", openHistory(a, client.Config()))
	runner.AskFirst(func(question string) bool { return ask(a, question) })

	for warned := false; ; {
		editor.Line().Set() // or the prompt makes room for the last statement again
		line, err := editor.Readline()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
			continue
		case errors.Is(err, io.EOF):
			err = script.ErrQuit
		case err != nil:
			return err
		default:
			err = runner.Text(ctx, asCommand(line))
		}
		quits := errors.Is(err, script.ErrQuit)
		switch {
		case quits && (warned || !runner.InTransaction()):
			return nil
		case quits:
			a.Say("A transaction is open. COMMIT; writes its rows. Quit again to drop those not yet sent.")
		case err != nil:
			a.Say("error: %v", err)
		}
		warned = quits
	}
}

func asCommand(line string) string {
	if command, ok := plainWords[strings.ToLower(strings.Trim(line, " ;"))]; ok {
		return command
	}
	return line
}

func prompt(org string, config driver.Config, inTransaction bool) string {
	p := app.Safe(org)
	switch {
	case config.ReadOnly:
		p += " (read only)"
	case config.DryRun:
		p += " (dry run)"
	}
	if inTransaction {
		return p + "=*> "
	}
	return p + "=> "
}

// ask has an editor of its own, so that keys typed ahead for the prompt are no answer.
func ask(a *app.App, question string) bool {
	a.Say("%s", question)
	editor := newEditor(func() string { return "Go on? [y/N] " })
	answer, err := editor.Readline()
	return err == nil && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
