package pgsql

import (
	"errors"
	"regexp"
	"strings"

	"github.com/crmbulk/crmbulk/sqlfront"
)

// Command is a [Copy], [Set], [Show], [Deallocate] or [Discard].
type Command interface{ command() }

// Set is SET or RESET.
type Set struct {
	Name  string // in lower case; "all" for RESET ALL
	Value string
	Reset bool
	Local bool
}

// Show is SHOW.
type Show struct{ Name string }

// Deallocate drops a prepared statement, or with no Name all of them.
type Deallocate struct{ Name string }

// Discard is DISCARD ALL.
type Discard struct{}

func (Copy) command()       {}
func (Set) command()        {}
func (Show) command()       {}
func (Deallocate) command() {}
func (Discard) command()    {}

// Parse reads one statement. It returns nil for those that are the driver's.
// Its error is a *sqlfront.Error.
func Parse(text string) (Command, error) {
	c := newCursor(text)
	var command Command
	switch verb := c.next(); {
	case verb.Is("COPY"):
		command = c.copy()
	case verb.Is("SET"):
		command = c.set()
	case verb.Is("RESET"):
		command = Set{Name: c.setting(), Reset: true}
	case verb.Is("SHOW"):
		command = Show{c.setting()}
	case verb.Is("DISCARD"):
		c.expect("ALL")
		command = Discard{}
	case verb.Is("DEALLOCATE"):
		command = Deallocate{}
		if c.accept("PREPARE"); !c.accept("ALL") {
			command = Deallocate{c.name()}
		}
	default:
		return nil, nil
	}
	return command, c.finish()
}

func (c *cursor) setting() string {
	switch {
	case c.accept("TIME", "ZONE"):
		return "timezone"
	case c.accept("NAMES"):
		return "client_encoding"
	case c.accept("TRANSACTION", "ISOLATION", "LEVEL"), c.accept("SESSION", "CHARACTERISTICS", "AS", "TRANSACTION", "ISOLATION", "LEVEL"):
		return "transaction_isolation"
	}
	return strings.ToLower(c.name())
}

func (c *cursor) set() (s Set) {
	if c.accept("SESSION", "CHARACTERISTICS", "AS", "TRANSACTION", "ISOLATION", "LEVEL") {
		s.Name = "transaction_isolation"
	} else {
		s.Local = !c.accept("SESSION") && c.accept("LOCAL")
		s.Name = c.setting()
		_ = c.accept("=") || c.accept("TO")
	}
	if s.Reset = c.accept("DEFAULT"); s.Reset {
		return s
	}
	if c.done() {
		c.fail(c.tok, "expected a value")
	}
	for first := true; !c.done(); first = false {
		if !first && c.tok.Kind != sqlfront.Symbol && !c.last.Is("-") {
			s.Value += " "
		}
		s.Value += c.next().Value()
	}
	return s
}

// TableKey names a table and some of its columns.
type TableKey struct {
	Table   string
	Columns []string
}

// ParseKeys reads a list such as "account(accountnumber), contact(a, b)".
func ParseKeys(text string) (keys []TableKey, _ error) {
	c := newCursor(text)
	for more := !c.done(); more; more = c.accept(",") {
		key := TableKey{Table: strings.TrimPrefix(c.name(), "public.")}
		c.expect("(")
		for more := true; more; more = c.accept(",") {
			key.Columns = append(key.Columns, c.name())
		}
		c.expect(")")
		keys = append(keys, key)
	}
	return keys, c.finish()
}

// ParseOptions reads the startup parameter "options", such as "-c a=1 --b=2".
// A backslash keeps a space in a value.
func ParseOptions(text string) (sets []Set, _ error) {
	for _, word := range optionWords.FindAllString(text, -1) {
		if word == "-c" {
			continue
		}
		word = optionEscapes.ReplaceAllString(word, "$1")
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "--"), "-c"), "=")
		if !ok {
			return nil, errors.New(`options must read "-c name=value", with no space in a value`)
		}
		sets = append(sets, Set{Name: strings.ToLower(strings.ReplaceAll(name, "-", "_")), Value: value})
	}
	return sets, nil
}

var (
	optionWords   = regexp.MustCompile(`(\\.|[^\s\\])+`)
	optionEscapes = regexp.MustCompile(`\\(.)`)
)
