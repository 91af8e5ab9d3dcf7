package connectors

import (
	"context"
	"time"
)

// Meter paces HTTP exchanges, and learns from their replies. Connectors find
// it in the context, and pass every exchange with the service's API through it.
type Meter interface {
	// Admit blocks until the call may leave. The caller must then call done
	// exactly once, when the reply has ended or failed.
	Admit(ctx context.Context, call Call) (done func(Usage), err error)
}

// Call describes an HTTP exchange to a Meter.
type Call struct {
	// Pool names the rate limit that the call counts against. Most calls
	// belong to the pool with the empty name.
	Pool string
	// Cost is the API calls or credits that the call spends.
	Cost int
}

// Usage is what a reply told about the service's limits. Each field is left
// at its zero value when the reply did not say.
type Usage struct {
	// Parallel is how many requests at once the service advises or allows.
	Parallel int
	// Rate is the limit of the call's pool, and RateLeft what remains of it.
	Rate     Rate
	RateLeft Reading[int]
	// BudgetLeft is what remains of Service.Budget on the server that answered.
	BudgetLeft Reading[time.Duration]
	// QuotaLeft is what remains of the daily quota.
	QuotaLeft Reading[int64]
	// Clock is the service's time when it replied.
	Clock time.Time
}

// Reading is a figure that a reply may or may not have given.
type Reading[T any] struct {
	Value T
	Known bool
}

// Known returns the Reading of a figure that was given.
func Known[T any](v T) Reading[T] { return Reading[T]{v, true} }

// Rate is a number of requests in a sliding window.
type Rate struct {
	Requests int
	Per      time.Duration
}

// Budget is an amount of execution time in a sliding window.
type Budget struct{ Time, Per time.Duration }

type meterKey struct{}

// WithMeter returns a context whose exchanges pass through m.
func WithMeter(ctx context.Context, m Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// Admit passes a call through the context's Meter. Without one, the call may
// leave at once.
func Admit(ctx context.Context, call Call) (done func(Usage), err error) {
	if m, ok := ctx.Value(meterKey{}).(Meter); ok {
		return m.Admit(ctx, call)
	}
	return func(Usage) {}, nil
}
