package gateway

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	wire "github.com/jeroenrinzema/psql-wire"
	"github.com/jeroenrinzema/psql-wire/codes"
	"github.com/jeroenrinzema/psql-wire/pkg/types"

	"github.com/crmbulk/crmbulk/cmd/crmpg/internal/pgsql"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// settings are a connection's answers to SHOW, by name in lower case.
type settings struct {
	values, initial map[string]string
	// upserts holds the parsed crmbulk.upsert, whose changes upsertVersion counts.
	upserts       map[string][]string
	upsertVersion int
}

func (s *settings) get(name string) (value string, known bool) {
	value, known = s.values[strings.ToLower(name)]
	return value, known
}

// constants are the settings that are the same for every client.
var constants = map[string]string{
	"server_version": pgsql.ServerVersion, "server_version_num": "150000", "server_encoding": "UTF8", "client_encoding": "UTF8",
	"datestyle": "ISO, YMD", "intervalstyle": "postgres", "integer_datetimes": "on", "standard_conforming_strings": "on",
	"transaction_isolation": "read committed", "default_transaction_isolation": "read committed",
	"transaction_read_only": "off", "max_identifier_length": "255",
	"statement_timeout": "0", "transaction_timeout": "0", "idle_in_transaction_session_timeout": "0",
}

// reported are the settings that a client is told on connecting.
var reported = []string{"server_version", "DateStyle", "IntervalStyle", "TimeZone", "integer_datetimes", "standard_conforming_strings", "application_name"}

func unknownSetting(name string) error {
	return refusal(codes.UndefinedObject, "the gateway has no setting %q", name)
}

// startup applies the settings of the startup message, and reports the gateway's.
func (c *conn) startup(params wire.Parameters) error {
	user := params[wire.ParamUsername]
	c.settings.values = map[string]string{
		"session_authorization": user, pgsql.DatabaseSetting: cmp.Or(params[wire.ParamDatabase], user),
		"timezone":    c.zone.String(),
		"search_path": "public", "application_name": "",
	}
	maps.Copy(c.settings.values, constants)
	if c.server.client.Config().ReadOnly {
		c.settings.values["transaction_read_only"] = "on"
	}
	sets := []pgsql.Set{{Name: upsertSetting, Value: c.server.config.Upsert}}
	for name, value := range params {
		switch name {
		// JDBC always sends its own zone, in this spelling, and an offset with every instant.
		case "user", "database", "TimeZone":
		case "options":
			options, err := pgsql.ParseOptions(value)
			if err != nil {
				return refusal(codes.Syntax, "%v", err)
			}
			sets = append(sets, options...)
		default:
			sets = append(sets, pgsql.Set{Name: strings.ToLower(string(name)), Value: value})
		}
	}
	for _, set := range sets {
		if _, err := c.set(set); err != nil {
			return err
		}
	}
	c.settings.initial = maps.Clone(c.settings.values)
	for _, name := range reported {
		value, _ := c.settings.get(name)
		if err := c.send(types.ServerParameterStatus, name, value); err != nil {
			return err
		}
	}
	return nil
}

// set takes crmbulk.upsert and what cannot change a result, and refuses the rest.
func (c *conn) set(s pgsql.Set) (tag string, _ error) {
	if s.Reset {
		return "RESET", c.reset(s.Name)
	}
	if s.Name == upsertSetting {
		if s.Local {
			return "", refusal(codes.FeatureNotSupported, "%s holds for the whole connection; leave out LOCAL", s.Name)
		}
		return "SET", c.setUpsert(s.Value)
	}
	if _, fixed := constants[s.Name]; fixed || s.Name == "timezone" {
		return "SET", c.settings.checkSame(s.Name, s.Value)
	}
	// The parser knows which settings are harmless.
	if _, err := sqlfront.Parse("SET " + sqlfront.QuoteName(s.Name) + " = ''"); err != nil {
		return "", unknownSetting(s.Name)
	}
	if !s.Local {
		c.settings.values[s.Name] = s.Value
	}
	return "SET", nil
}

func (c *conn) reset(name string) error {
	s := &c.settings
	switch name {
	case "all":
		s.values = maps.Clone(s.initial)
		fallthrough
	case upsertSetting:
		return c.setUpsert(s.initial[upsertSetting])
	}
	if _, known := s.values[name]; known {
		s.values[name] = s.initial[name]
	}
	return nil
}

// checkSame refuses a value that would change a setting that is fixed.
func (s *settings) checkSame(name, value string) error {
	lower, cure := strings.ToLower(value), ""
	same := strings.EqualFold(value, s.values[name])
	switch name {
	case "client_encoding":
		// SQL_ASCII, psql's choice in the C locale, asks for no conversion.
		same, cure = pgsql.IsUTF8(value) || lower == "sql_ascii", "; set PGCLIENTENCODING=UTF8, and convert your files"
	case "datestyle":
		same, cure = strings.HasPrefix(lower, "iso"), "; set Date Order in the gateway's connection string"
	case "timezone":
		same = same || s.values[name] == "UTC" && slices.Contains([]string{"etc/utc", "gmt", "+00:00"}, lower)
		cure = "; set Time Zone in the gateway's connection string"
	case "transaction_isolation", "default_transaction_isolation":
		same, cure = slices.Contains([]string{"read committed", "read uncommitted"}, lower), "; a CRM cannot isolate transactions"
	}
	if same {
		return nil
	}
	return refusal(codes.FeatureNotSupported, "%s is %q, and cannot be set to %q%s", name, s.values[name], value, cure)
}
