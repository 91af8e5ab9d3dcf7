package shell

import (
	"unicode"

	"github.com/reeflective/readline"
)

func newEditor() *readline.Shell {
	editor := readline.NewShell()
	for option, on := range map[string]bool{
		// Otherwise é is taken for Alt and a letter.
		"convert-meta": false, "input-meta": true, "output-meta": true,
		// Pasted tabs and line ends are text, and run nothing.
		"enable-bracketed-paste": true,
		"completion-ignore-case": true, "menu-complete-display-prefix": true,
		// Not every terminal answers, and the editor would wait for good.
		"cursor-position-probe": false,
	} {
		_ = editor.Config.Set(option, on) // It only stores the value.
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
