package salesforce

import (
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/crmbulk/crmbulk/connectors/emulator/internal/core"
)

const (
	dailyCalls      = 100_000
	dailyBatches    = 15_000
	dailyQueryJobs  = 10_000
	longRequest     = 20 * time.Second
	maxLongRequests = 25
)

// limits are the org's allowances.
type limits struct {
	org                       *core.Org
	calls, batches, queryJobs *core.Window

	mu      sync.Mutex
	running map[*time.Time]bool // when each running request began
}

func newLimits(org *core.Org) *limits {
	return &limits{
		org: org, running: map[*time.Time]bool{}, calls: org.NewQuota(dailyCalls),
		batches: org.NewWindow(24*time.Hour, dailyBatches), queryJobs: org.NewWindow(24*time.Hour, dailyQueryJobs),
	}
}

// The lasting refusal and the passing one differ only in their message.
func quotaSpent() *failure {
	return refuse(http.StatusForbidden, "REQUEST_LIMIT_EXCEEDED", "TotalRequests Limit exceeded.")
}

func tooConcurrent() *failure {
	return refuse(http.StatusForbidden, "REQUEST_LIMIT_EXCEEDED", "ConcurrentRequests (Concurrent API Requests) Limit exceeded.")
}

// admit bills a call, and counts it as running until leave.
func (l *limits) admit() (leave func(), f *failure) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, long := time.Now(), 0
	for start := range l.running {
		if l.org.Modelled && l.org.Model(now.Sub(*start)) >= longRequest {
			long++
		}
	}
	if long >= maxLongRequests {
		return nil, tooConcurrent()
	}
	if l.calls.Take(1) > 0 {
		return nil, quotaSpent()
	}
	l.org.Bill(1)
	l.running[&now] = true
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.running, &now)
	}, nil
}

func (l *limits) report(r core.Response) core.Response { return l.reportUsed(r, l.calls.Used()) }

func (l *limits) reportUsed(r core.Response, used int64) core.Response {
	return r.With("Sforce-Limit-Info", fmt.Sprintf("api-usage=%d/%d", used, l.calls.Limit()))
}

func (s *service) describeLimits(c *call) *failure {
	type allowance struct{ Max, Remaining int64 }
	left := func(w *core.Window) allowance { return allowance{w.Limit(), w.Limit() - w.Used()} }
	c.run = func(transaction) core.Response {
		return core.JSON(http.StatusOK, map[string]allowance{
			"DailyApiRequests": left(s.limits.calls), "DailyBulkApiBatches": left(s.limits.batches), "DailyBulkV2QueryJobs": left(s.limits.queryJobs),
		})
	}
	return nil
}
