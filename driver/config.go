package driver

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/oauth2"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors"
)

// Config holds the settings of a connection string, which [Settings] explains,
// and those that only a Go program can give. A field left at its zero value
// has the setting's default. Printing or logging a Config hides its secrets.
type Config struct {
	Provider string

	URL, TokenURL           string
	ClientID, ClientSecret  string
	TenantID                string
	RefreshToken            string
	AccessToken             string
	Certificate, PrivateKey string
	User, Password, Domain  string
	Region                  string
	AuthType                string
	APIVersion              string
	TokenCommand, TokenFile string

	LoadOption         LoadOption
	LoaderBatchSize    int
	Sequential         bool // Job Submission Mode
	Workers            int
	ChunkSize          int
	Parallelism        int
	MaxAutoParallelism int
	MaxRetries         *int
	MaxConnections     int
	Timeout            time.Duration
	SettleTime         time.Duration
	BulkMethod         connectors.MethodKind
	UseBulkAPI         *bool
	MaxErrors          *int

	DateOrder string
	TimeZone  *time.Location

	BypassAutomation, AssignmentRules, AllowDuplicates bool
	SkipUnchanged, DryRun, ReadOnly                    bool

	Journal, LoadName string
	AllowLocalFiles   bool
	LogLevel          int

	// Logger gets the lines that LogLevel selects. Nil means slog.Default.
	Logger *slog.Logger
	// Transport replaces the default HTTP transport.
	Transport http.RoundTripper
	// TokenSource supplies access tokens in place of any login.
	TokenSource oauth2.TokenSource
	// OnOutcome gets the outcome of every row of every load, and OnProgress a
	// load's state after each group of outcomes. They are called one at a time,
	// and loads wait for them, so they must not use the same client or sql.DB.
	OnOutcome  func(bulkexec.Outcome)
	OnProgress func(bulkexec.Progress)
}

// LoadOption says when writes are buffered.
type LoadOption string

// The load options.
const (
	// Auto buffers the writes of a transaction.
	Auto LoadOption = ""
	// BulkLoad also buffers database/sql's prepared statements outside one.
	BulkLoad LoadOption = "Bulk Load"
	// Normal sends one record at a time, on one thread.
	Normal LoadOption = "Normal"
)

const (
	defaultTimeout        = 300 * time.Second
	defaultMaxConnections = 100
)

// GoString is String, so that %#v shows no secret either.
func (c Config) GoString() string { return fmt.Sprintf("driver.Config(%q)", c.String()) }

// LogValue is String, for log/slog.
func (c Config) LogValue() slog.Value { return slog.StringValue(c.String()) }

// check holds each field to the rule that a connection string's value meets,
// and gives it the same spelling.
func (c *Config) check() error {
	// A program's own zone is valid, even with a name that cannot be loaded.
	defer func(zone *time.Location) { c.TimeZone = zone }(c.TimeZone)
	c.TimeZone = nil
	for _, s := range settings {
		if err := s.set(c, s.field.format(c)); err != nil {
			return err
		}
	}
	if c.Provider == "" {
		return errors.New("no Provider is given; add Provider= with " + providerField.takes)
	}
	return nil
}

func (c *Config) connectorConfig(log *slog.Logger) connectors.Config {
	return connectors.Config{
		URL: c.URL, TokenURL: c.TokenURL, ClientID: c.ClientID, ClientSecret: c.ClientSecret, TenantID: c.TenantID,
		RefreshToken: c.RefreshToken, AccessToken: c.AccessToken, Certificate: c.Certificate, PrivateKey: c.PrivateKey,
		User: c.User, Password: c.Password, Domain: c.Domain, Region: c.Region, AuthType: c.AuthType, APIVersion: c.APIVersion,
		TokenCommand: c.TokenCommand, TokenFile: c.TokenFile, TokenSource: c.TokenSource,
		Transport:        c.Transport,
		MaxConnections:   cmp.Or(c.MaxConnections, defaultMaxConnections),
		Timeout:          cmp.Or(c.Timeout, defaultTimeout),
		Logger:           log,
		BypassAutomation: c.BypassAutomation, AssignmentRules: c.AssignmentRules, AllowDuplicates: c.AllowDuplicates,
	}
}

func (c *Config) executorOptions(conn connectors.Connector, log *slog.Logger) (bulkexec.Options, error) {
	o := bulkexec.DefaultOptions()
	o.FlushRows = cmp.Or(c.LoaderBatchSize, o.FlushRows)
	o.Workers = cmp.Or(c.Workers, o.Workers)
	o.MaxAutoParallelism = cmp.Or(c.MaxAutoParallelism, o.MaxAutoParallelism)
	o.MaxRetries = *cmp.Or(c.MaxRetries, &o.MaxRetries)
	o.MaxErrors = *cmp.Or(c.MaxErrors, &o.MaxErrors)
	o.Sequential, o.ChunkRows, o.Parallelism = c.Sequential, c.ChunkSize, c.Parallelism
	o.SettleTime, o.Method = c.SettleTime, c.BulkMethod
	o.Format = connectors.Format{DateOrder: c.DateOrder, Zone: c.TimeZone}
	o.SkipUnchanged, o.DryRun, o.Logger = c.SkipUnchanged, c.DryRun, log

	switch {
	case c.LoadOption == Normal:
		o.Method, o.ChunkRows, o.Parallelism, o.Workers = connectors.Single, 0, 1, 1
	case c.UseBulkAPI != nil:
		_, hasJobs := conn.(connectors.JobRunner)
		if !useBulkAPI(&o, *c.UseBulkAPI, hasJobs) {
			return o, fmt.Errorf("the settings Use Bulk API=%t and Bulk Method=%s contradict each other; remove one", *c.UseBulkAPI, c.BulkMethod)
		}
	}
	return o, nil
}

// useBulkAPI applies the setting of that name, and reports whether it agrees
// with the method that o already names.
func useBulkAPI(o *bulkexec.Options, use, hasJobs bool) (agrees bool) {
	const bulkAPIChunk = 200
	named := o.Method
	o.FullChunks = true
	switch {
	case hasJobs && use:
		o.Method = connectors.Job
	case hasJobs:
		o.NoJobs = true
		return named != connectors.Job
	case use:
		o.ChunkRows = cmp.Or(o.ChunkRows, bulkAPIChunk)
		return named != connectors.Single
	default:
		o.Method = connectors.Single
	}
	return named == "" || named == o.Method
}
