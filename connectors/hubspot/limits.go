package hubspot

import (
	"context"
	"strconv"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/connectors/internal/httpapi"
)

// searchPool has a rate limit of its own. Associations have one too, but may
// count against the general limit as well, so they are paced by that. Theirs is
// at least three quarters of it, and they never travel without other calls.
const searchPool = "search"

func (c *connector) Service() connectors.Service {
	return connectors.Service{
		Name: serviceName, MaxRows: maxBatch,
		// The smallest plan's limits. The headers raise the first.
		Rates: map[string]connectors.Rate{
			"":         {Requests: 100, Per: 10 * time.Second},
			searchPool: {Requests: 5, Per: time.Second},
		},
		// HubSpot's gateway gives up on a request after 100 seconds.
		SettleTime: 120 * time.Second,
		// A new record has been seen to take just over ten seconds.
		IndexLag:  15 * time.Second,
		QuotaUnit: "API calls",
	}
}

func (c *connector) Limits(ctx context.Context) ([]connectors.Limit, error) {
	_, reply, err := c.account(ctx)
	if err != nil {
		return nil, err
	}
	return []connectors.Limit{
		{Name: "Daily API calls", Max: rateHeader(reply, "Daily"), Remaining: rateHeader(reply, "Daily-Remaining")},
		{Name: "API calls in 10 seconds", Max: rateHeader(reply, "Max"), Remaining: rateHeader(reply, "Remaining")},
	}, nil
}

// rateHeader returns -1 for a header that is absent, as the daily ones are with OAuth.
func rateHeader(reply *httpapi.Reply, name string) int64 {
	n, err := strconv.ParseInt(reply.Header.Get("X-Hubspot-Ratelimit-"+name), 10, 32)
	if err != nil {
		return -1
	}
	return n
}

// usage reads the headers. Those of a search tell the daily quota alone.
func usage(reply *httpapi.Reply) connectors.Usage {
	var u connectors.Usage
	if most, ms := rateHeader(reply, "Max"), rateHeader(reply, "Interval-Milliseconds"); most > 0 && ms > 0 {
		u.Rate = connectors.Rate{Requests: int(most), Per: time.Duration(ms) * time.Millisecond}
	}
	if left := rateHeader(reply, "Remaining"); left >= 0 {
		u.RateLeft = connectors.Known(int(left))
	}
	if left := rateHeader(reply, "Daily-Remaining"); left >= 0 {
		u.QuotaLeft = connectors.Known(left)
	}
	return u
}
