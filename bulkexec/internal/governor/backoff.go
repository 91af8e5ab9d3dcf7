package governor

import (
	"math/rand/v2"
	"time"
)

// Backoff returns the pause before the given retry, counted from 1, when the
// service has not said how long to wait. It triples from a quarter of a second
// up to half a minute, and varies by a quarter so that retries do not collide.
func Backoff(retry int) time.Duration {
	d := 250 * time.Millisecond
	for ; retry > 1 && d < 30*time.Second; retry-- {
		d *= 3
	}
	d = min(d, 30*time.Second)
	return d + rand.N(d/4)
}

// PollDelay returns the pause before the next look at something that has been
// under way for the given time: quick at first, then a tenth of that time, so
// that a long wait costs few calls and ends little later than it must.
func PollDelay(elapsed time.Duration) time.Duration {
	return min(max(min(2*elapsed, 3*time.Second), elapsed/10, 50*time.Millisecond), time.Minute)
}
