package governor

// Concurrency decides how many requests run at once: as many as the ceiling
// allows, half as many after the service pushes back, and one more after each
// full round of requests that succeed.
type Concurrency struct {
	reduced   int // the limit while it is below the ceiling, else zero
	successes int
	round     Round
}

// Round tells the requests that left before a halving from those after it.
type Round int

// Limit returns the number of requests at once under a ceiling.
func (c *Concurrency) Limit(ceiling int) int {
	if c.reduced == 0 {
		return ceiling
	}
	return min(c.reduced, ceiling)
}

// Round returns the round of a request that leaves now.
func (c *Concurrency) Round() Round { return c.round }

// Halve reacts to the refusal of a request that left in the given round, while
// the limit was current. Requests that were in flight together met the same
// condition, so only the first of their refusals counts.
func (c *Concurrency) Halve(round Round, current int) {
	if round == c.round {
		c.reduced, c.successes = max(1, current/2), 0
		c.round++
	}
}

// Succeeded notes the success of a request that left in the given round.
func (c *Concurrency) Succeeded(round Round, ceiling int) {
	if c.reduced == 0 || round != c.round {
		return
	}
	if c.successes++; c.successes >= c.reduced {
		c.reduced, c.successes = c.reduced+1, 0
	}
	if c.reduced >= ceiling {
		c.reduced = 0
	}
}
