package driver

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/providers"
)

// Setting describes one key of a connection string.
type Setting struct {
	Name    string
	Aliases []string
	// Group is the heading under which the setting is listed.
	Group   string
	Default string
	Help    string
	// Secret is true if the value must never be shown.
	Secret bool

	field field
}

// Settings lists the keys of a connection string.
func Settings() []Setting { return slices.Clone(settings) }

// SettingsHelp describes every setting, as plain text.
func SettingsHelp() string {
	var b strings.Builder
	b.WriteString("A connection string is a list of Key=value; pairs. Keys ignore case, spaces and underscores.\n")
	group := ""
	for _, s := range settings {
		if s.Group != group {
			group = s.Group
			fmt.Fprintf(&b, "\n%s\n", group)
		}
		b.WriteString("  " + s.Name)
		if len(s.Aliases) > 0 {
			fmt.Fprintf(&b, " (also %s)", strings.Join(s.Aliases, ", "))
		}
		if s.Default != "" {
			b.WriteString(", default " + s.Default)
		}
		fmt.Fprintf(&b, "\n      %s\n", s.Help)
	}
	return b.String()
}

// set never quotes the value: a missing semicolon may have put a secret in it.
func (s *Setting) set(c *Config, text string) error {
	if !s.field.parse(c, text) {
		return fmt.Errorf("the setting %s takes %s", s.Name, s.field.takes)
	}
	return nil
}

func group(name string, members ...Setting) []Setting {
	for i := range members {
		members[i].Group = name
	}
	return members
}

var providerField = choiceField(func(c *Config) *string { return &c.Provider }, providers.Names(), providers.Names())

var settings = slices.Concat(
	group("Connection",
		Setting{Name: "Provider", Help: "The CRM: " + providerField.takes + ". Required.", field: providerField},
		Setting{Name: "Url", Aliases: []string{"ServiceUri", "Server", "LoginURL"},
			Help:  "The address of the org, or for Salesforce that of its login host.",
			field: textField(func(c *Config) *string { return &c.URL })},
		Setting{Name: "Region", Help: "Zoho's data centre, such as eu.",
			field: textField(func(c *Config) *string { return &c.Region })},
		Setting{Name: "API Version", Default: "per service", Help: "The version of the service's API.",
			field: textField(func(c *Config) *string { return &c.APIVersion })},
		Setting{Name: "Timeout", Default: "300", Help: "Seconds per request. Waiting out a throttle does not count.",
			field: secondsField(func(c *Config) *time.Duration { return &c.Timeout }, false)},
		Setting{Name: "Max Connections Per Server", Default: "100", Help: "Most network connections at once.",
			field: intField(func(c *Config) *int { return &c.MaxConnections }, 1, 10_000)},
	),
	group("Login",
		Setting{Name: "Auth Type", Aliases: []string{"AuthScheme", "AuthenticationType"},
			Help:  "The login flow. It follows from the keys given, so it is rarely needed.",
			field: textField(func(c *Config) *string { return &c.AuthType })},
		Setting{Name: "Token Url", Aliases: []string{"OAuthAccessTokenURL"}, Default: "per service", Help: "Where tokens are requested.",
			field: textField(func(c *Config) *string { return &c.TokenURL })},
		Setting{Name: "Client Id", Aliases: []string{"AppId", "OAuthClientId"}, Help: "The id of the registered application.",
			field: textField(func(c *Config) *string { return &c.ClientID })},
		Setting{Name: "Client Secret", Aliases: []string{"Secret", "OAuthClientSecret"}, Secret: true, Help: "The application's secret.",
			field: textField(func(c *Config) *string { return &c.ClientSecret })},
		Setting{Name: "Tenant Id", Aliases: []string{"AzureTenant"}, Help: "The directory or organisation that the application logs in to.",
			field: textField(func(c *Config) *string { return &c.TenantID })},
		Setting{Name: "Refresh Token", Aliases: []string{"OAuthRefreshToken"}, Secret: true, Help: "An OAuth refresh token.",
			field: textField(func(c *Config) *string { return &c.RefreshToken })},
		Setting{Name: "Access Token", Aliases: []string{"OAuthAccessToken"}, Secret: true, Help: "A token to use as it is. It is not renewed.",
			field: textField(func(c *Config) *string { return &c.AccessToken })},
		Setting{Name: "Certificate", Secret: true, Help: "The application's certificate: PEM text, or the path of a file of it.",
			field: textField(func(c *Config) *string { return &c.Certificate })},
		Setting{Name: "Private Key", Secret: true, Help: "The key that signs the login: PEM text, or the path of a file of it.",
			field: textField(func(c *Config) *string { return &c.PrivateKey })},
		Setting{Name: "User", Aliases: []string{"UserName", "User Id"}, Help: "The user to log in as.",
			field: textField(func(c *Config) *string { return &c.User })},
		Setting{Name: "Password", Secret: true, Help: "The user's password.",
			field: textField(func(c *Config) *string { return &c.Password })},
		Setting{Name: "Domain", Help: "The user's Windows domain.",
			field: textField(func(c *Config) *string { return &c.Domain })},
		Setting{Name: "Token Command", Secret: true, Help: "A program that prints a token. It is run without a shell, and again when the token expires.",
			field: textField(func(c *Config) *string { return &c.TokenCommand })},
		Setting{Name: "Token File", Help: "A private file that keeps a rotated refresh token.",
			field: textField(func(c *Config) *string { return &c.TokenFile })},
	),
	group("Bulk",
		Setting{Name: "Load Option", Default: "Auto",
			Help: "Auto buffers the writes of a transaction. Bulk Load also buffers prepared statements outside one. " +
				"Normal sends one record at a time on one thread, whatever else is set.",
			field: choiceField(func(c *Config) *LoadOption { return &c.LoadOption },
				[]string{"Auto", "Bulk Load", "Normal"}, []LoadOption{Auto, BulkLoad, Normal})},
		Setting{Name: "Use Bulk Mode", Help: "true is Load Option=Bulk Load, and false is Load Option=Normal.", field: useBulkModeField},
		Setting{Name: "Loader Batch Size", Aliases: []string{"Rows Per Operation"}, Default: "1000", Help: "Rows gathered per flush.",
			field: intField(func(c *Config) *int { return &c.LoaderBatchSize }, 1, 250_000)},
		Setting{Name: "Job Submission Mode", Default: "Parallel",
			Help:  "Parallel overlaps flushes. Sequential finishes each before the next starts, and ignores Workers.",
			field: choiceField(func(c *Config) *bool { return &c.Sequential }, []string{"Parallel", "Sequential"}, []bool{false, true})},
		Setting{Name: "Workers", Default: "1", Help: "Multiplies the concurrency. Past 20 requests in all, a warning is logged.",
			field: intField(func(c *Config) *int { return &c.Workers }, 1, 64)},
		Setting{Name: "Batch Chunk Size", Default: "100; Salesforce 200",
			Help: "Most records per request; it shrinks after time-outs. A small load is spread over the free slots, " +
				"unless this, Sequential or Use Bulk API is set. Above the service's limit is an error.",
			field: intField(func(c *Config) *int { return &c.ChunkSize }, 1, 1_000_000)},
		Setting{Name: "Batch Degree Of Parallelism", Aliases: []string{"Thread Count"}, Default: "0",
			Help:  "Requests at once, 1 to 64. At 0 it follows the service's hint and limits. Throttling halves it either way.",
			field: intField(func(c *Config) *int { return &c.Parallelism }, 0, 64)},
		Setting{Name: "Max Auto Degree Of Parallelism", Default: "10", Help: "The ceiling when Batch Degree Of Parallelism is 0.",
			field: intField(func(c *Config) *int { return &c.MaxAutoParallelism }, 1, 64)},
		Setting{Name: "Max Batch Retries", Aliases: []string{"Max Retries", "Max Collections Retries", "Max Rate Limit Retries"}, Default: "4",
			Help:  "How often a failed request is sent again.",
			field: optionalIntField(func(c *Config) **int { return &c.MaxRetries }, 0, 1000)},
		Setting{Name: "Settle Time", Default: "per service", Help: "Seconds that the service may still work on a request whose reply was lost.",
			field: secondsField(func(c *Config) *time.Duration { return &c.SettleTime }, true)},
		Setting{Name: "Bulk Method", Default: "auto",
			Help: "single; batch (Dataverse $batch, Salesforce Collections, HubSpot and Zoho batch calls); multiple (Dataverse); " +
				"job (Salesforce Bulk API 2.0, Zoho Bulk Write). Jobs are sized by the service's limits, and spool to a private temporary file.",
			field: choiceField(func(c *Config) *connectors.MethodKind { return &c.BulkMethod },
				[]string{"auto", "single", "batch", "multiple", "job"},
				[]connectors.MethodKind{"", connectors.Single, connectors.Batch, connectors.Multiple, connectors.Job})},
		Setting{Name: "Use Bulk API",
			Help:  "Dynamics: true sends chunks of 200, false single records. Salesforce and Zoho: true sends jobs, false never does.",
			field: optional(func(c *Config) **bool { return &c.UseBulkAPI }, trueOrFalse, parseBool, strconv.FormatBool)},
		Setting{Name: "Max Errors", Default: "1000", Help: "A load stops after this many rejected rows. At -1 it never does.",
			field: optionalIntField(func(c *Config) **int { return &c.MaxErrors }, -1, 1_000_000_000)},
	),
	group("Values",
		Setting{Name: "Date Order", Help: "DMY or MDY. Without it, a date such as 03/04/2026 is rejected.",
			field: choiceField(func(c *Config) *string { return &c.DateOrder }, []string{"DMY", "MDY"}, []string{"DMY", "MDY"})},
		Setting{Name: "Time Zone", Default: "UTC", Help: "The zone of date-times that name none, such as Europe/Berlin or +01:00.",
			field: zoneField(func(c *Config) **time.Location { return &c.TimeZone })},
	),
	group("Behaviour",
		Setting{Name: "Bypass Automation", Default: "false", Help: "Skips plug-ins, flows and workflows where the service can. It is an error where it cannot.",
			field: boolField(func(c *Config) *bool { return &c.BypassAutomation })},
		Setting{Name: "Assignment Rules", Default: "false", Help: "Runs the service's assignment rules, which overwrite the owner that a row gives.",
			field: boolField(func(c *Config) *bool { return &c.AssignmentRules })},
		Setting{Name: "Allow Duplicates", Default: "false", Help: "Saves despite Salesforce's alerting duplicate rules. With it, Bulk Method=auto picks no job.",
			field: boolField(func(c *Config) *bool { return &c.AllowDuplicates })},
		Setting{Name: "Skip Unchanged", Default: "false", Help: "Reads records first, and sends only the rows and columns that differ.",
			field: boolField(func(c *Config) *bool { return &c.SkipUnchanged })},
		Setting{Name: "Dry Run", Default: "false", Help: "Checks every row, lookups included, and writes nothing.",
			field: boolField(func(c *Config) *bool { return &c.DryRun })},
		Setting{Name: "Read Only", Default: "false", Help: "Refuses every write to the CRM.",
			field: boolField(func(c *Config) *bool { return &c.ReadOnly })},
		Setting{Name: "Journal", Help: "A SQLite file that records each row's outcome, so that the same load, run again, goes on where it stopped.",
			field: textField(func(c *Config) *string { return &c.Journal })},
		Setting{Name: "Load Name", Help: "The load's name in the Journal. Each of the two needs the other.",
			field: textField(func(c *Config) *string { return &c.LoadName })},
		Setting{Name: "Allow Local Files", Default: "false", Help: "Permits ATTACH and other SQL that touches the disk. sqlsh turns it on.",
			field: boolField(func(c *Config) *bool { return &c.AllowLocalFiles })},
		Setting{Name: "Log Level", Default: "0",
			Help:  "0 logs long waits and failures that no call may return. 1 adds failed chunks and retries. 2 adds each request.",
			field: intField(func(c *Config) *int { return &c.LogLevel }, 0, 2)},
	),
)

// useBulkModeField is another way to write Load Option, and holds nothing itself.
var useBulkModeField = field{
	takes:  trueOrFalse,
	format: func(*Config) string { return "" },
	parse: func(c *Config, text string) bool {
		on, ok := parseBool(text)
		if on {
			c.LoadOption = BulkLoad
		} else if ok {
			c.LoadOption = Normal
		}
		return ok || text == ""
	},
}
