// Package connectors is the vocabulary that the executor and the CRMs share:
// tables, values, requests, queries and faults. It also converts users' values
// to a column's type, once for every CRM.
//
// A Connector is passive. It describes tables, states its methods as data,
// sends one request and reads one page. Goroutines, waits, retries, lookups,
// caches and the choice of method belong to package bulkexec.
package connectors

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/oauth2"
)

// Connector speaks one service's wire protocol. It is safe for concurrent use.
// Every error that a method taking a context returns is a *Fault, or the
// context's own error.
type Connector interface {
	// Service returns the facts that hold for every org of this service.
	Service() Service
	// Org logs in and identifies the organisation.
	Org(ctx context.Context) (Org, error)
	// Limits reports the quotas that the service tells of.
	Limits(ctx context.Context) ([]Limit, error)

	// Tables lists the tables.
	Tables(ctx context.Context) ([]TableName, error)
	// Describe fetches a table's metadata. The name may be in any letter case.
	// The fault for an unknown table is of kind NotFound.
	Describe(ctx context.Context, name string) (*Table, error)

	// Methods lists the ways to send op, or one of its later steps, the
	// fastest first. A method of kind Job needs the connector to be a JobRunner.
	Methods(t *Table, op Op, step string) []Method
	// Addresses reports whether the service can itself find the one record
	// that row.Key (or row.ID, for a nil key) means in an op, with exactly the
	// result of looking it up first. If not, the executor reads the record's
	// id and sends an insert, update or delete. An update by id is always
	// possible, and not asked about; a delete by id is, since a service may
	// answer it with success when there is no such record.
	Addresses(t *Table, op Op, key *Key, row Row) bool
	// Steps divides a row's fields into those of its first request and those
	// that need further requests. It may reuse the slice that it is given. An
	// error rejects the row.
	Steps(t *Table, op Op, fields []Field) (first []Field, later []Step, err error)
	// Send makes one request, and answers with one Result per row, in order,
	// or with an error that stands for all of them.
	Send(ctx context.Context, req *Request) ([]Result, error)

	// Plan tells how Read would serve q, without a request.
	Plan(q *Query) ReadPlan
	// Read fetches one page. The cursor is empty at first, then Page.Next.
	Read(ctx context.Context, q *Query, cursor string) (Page, error)

	// Close frees idle network connections.
	Close()
}

// Service holds the facts about a CRM that shape a load.
type Service struct {
	Name string
	// Parallel is the most requests at once that the service accepts, before
	// any Usage has said otherwise. Zero means that there is no such limit.
	Parallel int
	// MaxRows is the most records that any request but a job may carry.
	MaxRows int
	// Rates holds the request rate of each Call.Pool that has one, before any
	// Usage has said otherwise.
	Rates map[string]Rate
	// Budget is the execution time that the service grants, if it meters that.
	Budget Budget
	// SettleTime is how long the service may go on working on a request after
	// its reply was lost.
	SettleTime time.Duration
	// IndexLag is the most that a read whose ReadPlan.Lags is behind a write.
	IndexLag time.Duration
	// QuotaUnit names what the daily quota counts: "API calls" or "credits".
	QuotaUnit string
}

// Org identifies one organisation of a service.
type Org struct {
	// ID is the service's own id, the same whichever URL or login reaches it.
	ID string
	// Name is what a person would recognise, such as the host name.
	Name string
}

// Limit is one quota. A number that the service does not tell is -1.
type Limit struct {
	Name           string
	Max, Remaining int64
}

// Config holds the settings that connectors read. A connector refuses a
// setting that it cannot honour, and names it as a connection string does.
type Config struct {
	URL, TokenURL          string
	ClientID, ClientSecret string
	TenantID               string
	RefreshToken           string
	AccessToken            string
	// Certificate and PrivateKey are PEM text, or the path of a file of it.
	Certificate, PrivateKey string
	User, Password, Domain  string
	Region                  string
	AuthType                string
	APIVersion              string
	// TokenCommand is a program and its arguments, run without a shell, that
	// prints a token.
	TokenCommand string
	// TokenFile is a private file that keeps a rotated refresh token.
	TokenFile string
	// TokenSource, if set, supplies access tokens in place of any login.
	TokenSource oauth2.TokenSource

	// Transport replaces the default HTTP transport.
	Transport      http.RoundTripper
	MaxConnections int
	// Timeout bounds each HTTP exchange, from when its Meter admits it.
	Timeout time.Duration
	// Logger receives a line for each request, at level Debug. It may be nil.
	Logger *slog.Logger

	BypassAutomation bool
	AssignmentRules  bool
	AllowDuplicates  bool
}
