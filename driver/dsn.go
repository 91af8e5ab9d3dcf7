package driver

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/crmbulk/crmbulk/internal/suggest"
)

const maxDSNBytes = 64 << 10

// ParseDSN reads a connection string: Key=value pairs, separated by semicolons.
// Keys ignore case, spaces and underscores, and the last of two equal keys
// wins. A value may stand in single or double quotes, with that quote doubled
// inside. No error quotes a value.
func ParseDSN(dsn string) (Config, error) {
	var c Config
	if err := c.parse(dsn); err != nil {
		return Config{}, fmt.Errorf("connection string: %w", err)
	}
	return c, nil
}

func (c *Config) parse(dsn string) error {
	if len(dsn) > maxDSNBytes {
		return fmt.Errorf("it is longer than %d KiB; give certificates and keys as file paths", maxDSNBytes>>10)
	}
	var previous *Setting
	for {
		if dsn = strings.TrimLeftFunc(dsn, func(r rune) bool { return r == ';' || unicode.IsSpace(r) }); dsn == "" {
			return c.check()
		}
		key, rest, found := strings.Cut(dsn, "=")
		if !found || strings.Contains(key, ";") {
			return errors.New(placeAfter(previous) + " is not of the form Key=value" + quoteAdvice)
		}
		key = strings.TrimSpace(key)
		s := spellings[fold(key)]
		if s == nil {
			return unknownKey(key, previous)
		}
		value, rest, err := s.cutValue(rest)
		if err != nil {
			return err
		}
		if err := s.set(c, value); err != nil {
			return err
		}
		dsn, previous = rest, s
	}
}

const quoteAdvice = "; a value that holds a semicolon needs quotes"

func placeAfter(previous *Setting) string {
	if previous == nil {
		return "the first part"
	}
	return "the part after " + previous.Name
}

// cutValue splits text into the setting's value and what follows its semicolon.
func (s *Setting) cutValue(text string) (value, rest string, err error) {
	text = strings.TrimSpace(text)
	if text == "" || text[0] != '"' && text[0] != '\'' {
		value, rest, _ = strings.Cut(text, ";")
		if swallowed := secretWithin(value); swallowed != nil && !s.Secret {
			return "", "", fmt.Errorf("a semicolon is missing between %s and %s", s.Name, swallowed.Name)
		}
		return strings.TrimSpace(value), rest, nil
	}
	quote, rest := text[:1], text[1:]
	var b strings.Builder
	for {
		part, after, closed := strings.Cut(rest, quote)
		if !closed {
			return "", "", fmt.Errorf("the value of %s has no closing quote", s.Name)
		}
		b.WriteString(part)
		var doubled bool
		if rest, doubled = strings.CutPrefix(after, quote); !doubled {
			break
		}
		b.WriteString(quote)
	}
	stray, rest, _ := strings.Cut(rest, ";")
	if strings.TrimSpace(stray) != "" {
		return "", "", fmt.Errorf("text follows the closing quote of %s; add a semicolon, or double a quote that is part of the value", s.Name)
	}
	return b.String(), rest, nil
}

// secretWithin finds a secret's key inside another setting's value, from where
// the secret would reach errors and logs.
func secretWithin(value string) *Setting {
	if !strings.Contains(value, "=") {
		return nil
	}
	value = fold(value)
	for i := range settings {
		s := &settings[i]
		if s.Secret && slices.ContainsFunc(s.names(), func(name string) bool { return strings.Contains(value, fold(name)+"=") }) {
			return s
		}
	}
	return nil
}

var plainKey = regexp.MustCompile(`^[A-Za-z][A-Za-z _]{0,39}$`)

// unknownKey quotes the key only if it cannot be a piece of a secret.
func unknownKey(key string, previous *Setting) error {
	folded := fold(key)
	if folded == "linkedsource" {
		return errors.New("the setting Linked Source has no meaning here, since rows come from your statements; remove it")
	}
	var known []string
	risky := !plainKey.MatchString(key) || previous != nil && previous.Secret
	for _, s := range settings {
		for _, name := range s.names() {
			known = append(known, fold(name))
			risky = risky || s.Secret && strings.HasPrefix(folded, fold(name))
		}
	}
	near, found := suggest.Nearest(folded, known)
	switch {
	case found && !risky:
		return fmt.Errorf("unknown key %q; did you mean %q?", key, spellings[near].spelling(near))
	case found:
		return fmt.Errorf("%s has an unknown key; did you mean %q?", placeAfter(previous), spellings[near].spelling(near))
	case risky:
		return errors.New(placeAfter(previous) + " has an unknown key" + quoteAdvice)
	}
	return fmt.Errorf("unknown key %q; docs/settings.md lists the keys", key)
}

func (s *Setting) names() []string { return append([]string{s.Name}, s.Aliases...) }

// spelling returns the name or alias that folds to folded.
func (s *Setting) spelling(folded string) string {
	names := s.names()
	return names[slices.IndexFunc(names, func(name string) bool { return fold(name) == folded })]
}

// spellings finds a setting by any of its folded names.
var spellings = func() map[string]*Setting {
	all := map[string]*Setting{}
	for i := range settings {
		for _, name := range settings[i].names() {
			all[fold(name)] = &settings[i]
		}
	}
	return all
}()

var userInfo = regexp.MustCompile(`://[^/]*@`)

// String returns the settings that are not at their zero value, as a connection
// string in which each secret reads [hidden].
func (c Config) String() string {
	var b strings.Builder
	for _, s := range settings {
		value := userInfo.ReplaceAllLiteralString(s.field.format(&c), "://[hidden]@")
		switch {
		case value == "":
			continue
		case s.Secret:
			value = "[hidden]"
		case strings.ContainsAny(value, `;="'`) || value != strings.TrimSpace(value):
			value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
		b.WriteString(s.Name + "=" + value + ";")
	}
	return b.String()
}
