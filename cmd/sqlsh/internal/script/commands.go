package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/internal/suggest"
)

// Command is a backslash command.
type Command struct {
	Name string
	// Usage names the arguments, those in brackets optional.
	Usage, Help string

	run func(r *Runner, ctx context.Context, args []string) error
}

// Commands lists the backslash commands.
func Commands() []Command {
	return []Command{
		{`\dt`, "[TEXT]", "list the tables, or those whose name or label has TEXT", (*Runner).listTables},
		{`\d`, "[TABLE]", "show a table's columns: types, lengths, keys and choices", (*Runner).describeTable},
		{`\stage`, "FILE NAME [SHEET]", "query a CSV, TSV, xlsx or JSON Lines file as the local table NAME", (*Runner).stage},
		{`\i`, "FILE", "run a script", (*Runner).includeFile},
		{`\o`, "[FILE]", "send results to FILE, or back to standard output", (*Runner).redirect},
		{`\format`, "table|csv|json", "choose how results are printed", func(r *Runner, _ context.Context, args []string) error {
			return r.printer.Format.Set(args[0])
		}},
		{`\x`, "[on|off]", "print each column of a table on its own line", func(r *Runner, _ context.Context, args []string) error {
			return r.toggle("Expanded display", &r.printer.Expanded, args)
		}},
		{`\timing`, "[on|off]", "tell how long each statement takes", func(r *Runner, _ context.Context, args []string) error {
			return r.toggle("Timing", &r.timing, args)
		}},
		{`\?`, "", "show this help", (*Runner).help},
		{`\q`, "", "quit", func(*Runner, context.Context, []string) error { return ErrQuit }},
	}
}

func (r *Runner) command(ctx context.Context, line string) error {
	words, err := splitWords(strings.TrimRight(line, "; \t"))
	if err != nil {
		return err
	}
	var names []string
	for _, c := range Commands() {
		if names = append(names, c.Name); c.Name != strings.TrimSuffix(words[0], "+") {
			continue
		}
		most := len(strings.Fields(c.Usage))
		if n := len(words) - 1; n > most || n < most-strings.Count(c.Usage, "[") {
			return fmt.Errorf("usage: %s %s (put an argument that has spaces in quotes)", c.Name, c.Usage)
		}
		return c.run(r, ctx, words[1:])
	}
	if words[0] == `\copy` {
		return errors.New(`\copy is not supported; use sqlsh import, or \stage and INSERT … SELECT`)
	}
	return fmt.Errorf(`%s is not one of the commands that \? lists%s`, words[0], strings.ReplaceAll(suggest.Hint(words[0], names), `\\`, `\`))
}

// splitWords splits at spaces outside quotes. A backslash escapes nothing, since paths
// on Windows have them.
func splitWords(line string) (words []string, err error) {
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		var word string
		if quote := line[:1]; quote == `'` || quote == `"` {
			var closed bool
			if word, line, closed = strings.Cut(line[1:], quote); !closed {
				return nil, fmt.Errorf("the quote %s is not closed", quote)
			}
		} else {
			word = strings.Fields(line)[0]
			line = line[len(word):]
		}
		words = append(words, word)
	}
	return words, nil
}

func (r *Runner) help(context.Context, []string) error {
	var b strings.Builder
	for _, c := range Commands() {
		fmt.Fprintf(&b, "  %-25s %s\n", c.Name+" "+c.Usage, c.Help)
	}
	_, err := fmt.Fprint(r.app.Stdout, b.String(), `
End SQL with a semicolon. Tab completes names, and Ctrl-C cancels a statement.
  SELECT name FROM account WHERE name LIKE 'A%';
  UPSERT INTO account (accountnumber, name) KEY (accountnumber) VALUES ('1', 'Acme');
BEGIN gathers writes into one fast load, until COMMIT. ROLLBACK cannot undo what has left.
`)
	return err
}

func (r *Runner) toggle(name string, setting *bool, args []string) error {
	states := []string{"off", "on"}
	if len(args) == 0 {
		*setting = !*setting
	} else if i := slices.Index(states, strings.ToLower(args[0])); i >= 0 {
		*setting = i == 1
	} else {
		return fmt.Errorf("write on or off, not %q", args[0])
	}
	state := states[0]
	if *setting {
		state = states[1]
	}
	r.app.Say("%s is %s.", name, state)
	return nil
}

const maxIncludeDepth = 16

func (r *Runner) includeFile(ctx context.Context, args []string) error {
	if r.depth == maxIncludeDepth {
		return fmt.Errorf(`\i nests more than %d deep; does a script include itself?`, maxIncludeDepth)
	}
	r.depth++
	defer func() { r.depth-- }()
	return r.include(ctx, expandHome(args[0]))
}

func (r *Runner) redirect(_ context.Context, args []string) error {
	if err := r.closeOutput(); err != nil || len(args) == 0 {
		return err
	}
	f, err := os.OpenFile(expandHome(args[0]), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	r.outFile, r.printer.Out = f, f
	return nil
}

func (r *Runner) closeOutput() error {
	f := r.outFile
	if r.outFile, r.printer.Out = nil, r.app.Stdout; f == nil {
		return nil
	}
	return f.Close()
}

// expandHome does for a path what a system shell would have done.
func expandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}
