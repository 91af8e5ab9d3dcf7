//go:build unix

package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/connectors/emulator"
)

const (
	// listening turns bracketed paste on, which the editor does once it reads raw keys.
	listening = "\x1b[?2004h"
	up        = "\x1b[A"
	left      = "\x1b[D"
	ctrlC     = "\x03"
	ctrlD     = "\x04"
)

// terminal is sqlsh on a pseudo-terminal.
type terminal struct {
	*user
	process *exec.Cmd
	tty     *os.File
	unread  string
}

func (u *user) open(args ...string) *terminal {
	term := &terminal{user: u, process: u.command(args...)}
	var err error
	term.tty, err = pty.StartWithSize(term.process, &pty.Winsize{Rows: 40, Cols: 120})
	require.NoError(u, err)
	// A shell that never answers fails the test with what it did print.
	hung := time.AfterFunc(time.Minute, func() { _ = term.process.Process.Kill() })
	u.Cleanup(func() {
		hung.Stop()
		term.tty.Close()
	})
	return term
}

func (u *user) shell() *terminal {
	term := u.open()
	term.await(listening)
	return term
}

// await returns what is printed up to and including text.
func (term *terminal) await(text string) string {
	term.Helper()
	for buffer := make([]byte, 32<<10); ; {
		if before, after, found := strings.Cut(term.unread, text); found {
			term.unread = after
			return before + text
		}
		n, err := term.tty.Read(buffer)
		require.NoError(term, err, "waiting for %q after %q", text, term.unread)
		term.unread += string(buffer[:n])
	}
}

func (term *terminal) press(keys string) {
	_, err := term.tty.WriteString(keys)
	require.NoError(term, err)
}

// enter types keys and Enter, and returns what is printed until the editor next listens.
func (term *terminal) enter(keys string) string {
	term.Helper()
	term.press(keys + "\r")
	term.await("\x1b[?2004l")
	return term.await(listening)
}

func (term *terminal) quit(status int) {
	term.press(ctrlD)
	for buffer := make([]byte, 4096); ; {
		if _, err := term.tty.Read(buffer); err != nil {
			break
		}
	}
	_ = term.process.Wait()
	require.Equal(term, status, term.process.ProcessState.ExitCode())
}

func TestShellEditsAndCompletes(t *testing.T) {
	term := newUser(t, "dynamics365").shell()
	assert.Contains(t, term.enter("ins\tinto accou\t (name, address1_cit\t)\rvalues ('a;\rb', 'Bath');"), "1 written")
	assert.Contains(t, term.enter("insert into account (name) values ('ab');"+strings.Repeat(left, 4)+"株式é👍🏽"), "1 written")
	assert.Contains(t, term.enter("\x1b[200~insert into account (name)\r\tvalues ('pasted');\x1b[201~"), "1 written")
	assert.Equal(t, []string{"a;\nb", "a株式é👍🏽b", "pasted"}, term.column("account", "name"))
	assert.Equal(t, []string{"", "", "Bath"}, term.column("account", "address1_city"))

	assert.Regexp(t, `error: line 1, column 8: .*\r\n  select nime from account\r\n {9}\^`, term.enter("select nime from account;"))
	term.write("staff.csv", "Full Name", "Ada")
	assert.Contains(t, term.enter("\\stage staf\t people"), "1 row staged")
	assert.Contains(t, term.enter("select count(*) from peo\t where \"fu\t = 'Ada';"), " 1\r\n")
	assert.Contains(t, term.enter("help"), `\stage FILE NAME`)
	assert.Contains(t, term.enter("select * from account;"), "-[ RECORD 3 ]-", "too wide for a table")
	term.quit(0)
}

func TestShellShowsAndGuardsAnOpenTransaction(t *testing.T) {
	term := newUser(t, "dynamics365").shell()
	assert.Contains(t, term.await("=> "), "127.0.0.1")
	term.enter("begin;")
	term.await("=*> ")
	assert.Contains(t, term.enter("insert into account (name) values ('kept');"), "1 row buffered")
	term.enter("nonsense;")
	term.press(ctrlD)
	assert.Contains(t, term.await(listening), "A transaction is open")
	assert.Contains(t, term.enter("commit;"), "1 written")
	term.await("=> ")

	term.enter("begin; insert into account (name) values ('dropped');")
	term.enter(`\q`)
	term.quit(1)
	assert.Equal(t, []string{"kept"}, term.column("account", "name"))
}

func TestShellAsksBeforeChangingManyRecords(t *testing.T) {
	u := newUser(t, "dynamics365")
	u.seedAccounts(30)
	term := u.shell()
	assert.Contains(t, term.enter("delete from account where name = 'Firm 00000';"), "1 written")

	assert.Contains(t, term.enter("update account set name = 'x';"), "UPDATE 29 records of account?")
	assert.Contains(t, term.enter(""), "changed nothing")
	ids := strings.Join(u.column("account", "accountid")[:11], "', '")
	assert.Contains(t, term.enter("\x1b[200~delete from account where accountid in ('"+ids+"');\x1b[201~"), "DELETE 11 records of account?")
	term.press(ctrlC)
	assert.Contains(t, term.await(listening), "changed nothing")
	assert.Equal(t, 1, u.org.Counters().Writes)

	term.enter("delete from account;")
	assert.Contains(t, term.enter("y"), "29 written")
	term.quit(0)
}

func TestCtrlCCancelsTheStatementAndNotTheShell(t *testing.T) {
	u := newUser(t, "dynamics365")
	term := u.shell()
	term.press("delete from account" + ctrlC)
	term.await(listening)

	// The terminal holds far fewer rows than this, so the shell is still printing.
	term.press("with recursive n(i) as (select 1 union all select i + 1 from n limit 100000) select i from n;\r")
	term.await(" 1000\r\n")
	term.press(ctrlC)
	assert.Contains(t, term.await(listening), "error: interrupted")

	reading := make(chan struct{}, 1)
	cure := u.org.Inject(emulator.Fault{Kind: emulator.Hang, Times: 1, Match: func(r emulator.Request) bool {
		if r.Kind == emulator.Read {
			reading <- struct{}{}
		}
		return r.Kind == emulator.Read
	}})
	term.press("select name from account;\r")
	<-reading
	term.press(ctrlC)
	term.await("error: interrupted")
	term.await(listening)
	cure()

	gate := u.org.HoldWrites()
	term.press("insert into account (name) values ('in flight');\r")
	require.NoError(t, gate.Wait(t.Context(), 1))
	term.press(ctrlC)
	term.await("requests in flight")
	gate.Open()
	assert.Contains(t, term.await(listening), "1 written")
	assert.Contains(t, term.enter("select name from account;"), "(1 row)")
	term.quit(0)
}

func TestHistoryIsPrivateAndHoldsNoSecret(t *testing.T) {
	u := newUser(t, "dynamics365")
	term := u.shell()
	term.enter("select 6 *\r7;")
	term.enter("select '" + emulator.ClientSecret + "';")
	term.enter("Provider=Zoho;Refresh Token=abc;")
	term.enter(" select 'not for the file';")
	term.quit(0)

	assert.Equal(t, `"select 6 *\n7;"`+"\n", u.read("crmbulk/history"))
	info, err := os.Stat(filepath.Join(u.folder, "crmbulk/history"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	term = u.shell()
	assert.Contains(t, term.enter(up), " 42")
	term.quit(0)
}

func TestNoFormatSteersATerminal(t *testing.T) {
	u := newUser(t, "dynamics365")
	for _, format := range []string{"table", "csv", "json"} {
		term := u.open("--format", format, "-c", "SELECT E'a\\x1b[2J\\u009b\\u202e\\rend' AS \"h\a\"")
		printed := strings.ReplaceAll(term.await("end"), "\r\n", "")
		assert.False(t, strings.ContainsAny(printed, "\x1b\u009b\u202e\r\a"), "%s: %q", format, printed)
		require.NoError(t, term.process.Wait())
	}
}
