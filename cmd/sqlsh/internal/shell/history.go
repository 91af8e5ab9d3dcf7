package shell

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reeflective/readline"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/driver"
)

const (
	keptEntries  = 1000
	longestSaved = 64 << 10
)

// secretive matches words that stand beside secrets, and the shapes of the CRMs' tokens.
var secretive = regexp.MustCompile(`(?i)passw|pwd|secret($|[^a])|token|(api|private).?key|bearer\s|` +
	`eyJ[\w-]{10}|pat-\w+-\w{8}-|00D\w{12,15}!|5Aep861|1000\.[0-9a-f]{32}`)

// history recalls every entry of this shell, and saves those that hold no secret. The
// file has one quoted entry on each line, readable by the user alone.
type history struct {
	readline.History
	app     *app.App
	path    string // empty once saving has failed
	secrets []string
}

func openHistory(a *app.App, c driver.Config) *history {
	h := &history{History: readline.NewInMemoryHistory(), app: a}
	h.secrets = slices.DeleteFunc([]string{c.ClientSecret, c.RefreshToken, c.AccessToken, c.Password, c.PrivateKey}, func(s string) bool { return s == "" })
	var err error
	if h.path, err = app.StatePath("history"); err == nil {
		err = h.load()
	}
	h.check(err)
	return h
}

func (h *history) load() error {
	saved, err := os.ReadFile(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(string(saved)))
	recent := lines[max(len(lines)-keptEntries, 0):]
	for _, line := range recent {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			_, _ = h.History.Write(entry)
		}
	}
	if len(lines) > 2*keptEntries {
		return os.WriteFile(h.path, []byte(strings.Join(recent, "")), 0o600)
	}
	return nil
}

// Write adds an entry. As in system shells, one that starts with a space is not saved.
func (h *history) Write(entry string) (int, error) {
	holds := func(secret string) bool { return strings.Contains(entry, secret) }
	private := strings.HasPrefix(entry, " ") || secretive.MatchString(entry) || slices.ContainsFunc(h.secrets, holds)
	if h.path != "" && !private && len(entry) <= longestSaved {
		h.check(h.save(entry))
	}
	return h.History.Write(entry)
}

func (h *history) save(entry string) error {
	f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(strconv.Quote(entry) + "\n")
	return errors.Join(err, f.Close())
}

func (h *history) check(err error) {
	if err != nil {
		h.path = ""
		h.app.Say("history is not saved: %v", err)
	}
}
