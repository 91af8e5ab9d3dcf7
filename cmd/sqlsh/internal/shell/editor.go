package shell

import (
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
	"golang.org/x/term"
)

var withinStatement = map[string]string{"previous-history": "up-line-or-history", "next-history": "down-line-or-history"}

func newEditor(prompt func() string) *readline.Shell {
	editor := readline.NewShell()
	editor.Prompt.Primary(func() string {
		p := prompt()
		return makeRoom(text.StringWidth(p), string(*editor.Line())) + p
	})
	for option, on := range map[string]bool{
		// Otherwise é is taken for Alt and a letter.
		"convert-meta": false, "input-meta": true, "output-meta": true,
		// Pasted tabs and line ends are text, and run nothing.
		"enable-bracketed-paste":  true,
		"echo-control-characters": false, // ^C would overwrite the text at the cursor
		"completion-ignore-case":  true, "menu-complete-display-prefix": true,
		// Keys that arrive with the terminal's answer would be lost, and not every
		// terminal answers. See makeRoom.
		"cursor-position-probe": false,
	} {
		_ = editor.Config.Set(option, on) // It only stores the value.
	}
	// The arrows move within a statement before they leave it for the history.
	for _, binds := range editor.Config.Binds {
		for keys, bind := range binds {
			if action, ok := withinStatement[bind.Action]; ok {
				binds[keys] = inputrc.Bind{Action: action}
			}
		}
	}
	// The editor's own insertion keeps only the first code point of a character, and
	// misplaces the cursor after a wide one. Either would change the user's data.
	insertASCII := editor.Keymap.Commands()["self-insert"]
	editor.Keymap.Register(map[string]func(){"self-insert": func() {
		typed := editor.Keys.Caller()
		if len(typed) == 1 && typed[0] <= unicode.MaxASCII {
			insertASCII()
			return
		}
		editor.History.SkipSave()
		editor.Cursor().InsertAt(typed...)
	}})
	return editor
}

// makeRoom scrolls until the input and one more row fit below the cursor, and comes back.
// An editor that does not ask where the cursor is would otherwise, at the bottom of the
// screen, creep up over earlier results.
func makeRoom(indent int, input string) string {
	width, height, err := term.GetSize(int(os.Stdin.Fd()))
	if err != nil || width == 0 || height < 2 {
		return ""
	}
	rows := 0
	for line := range strings.SplitSeq(input, "\n") {
		rows += 1 + (indent+text.StringWidth(line))/width
	}
	rows = min(rows, height-1)
	// A vertical tab is a line feed that the editor does not count as a line of the prompt.
	return fmt.Sprintf("%s\x1b[%dA", strings.Repeat("\v", rows), rows)
}
