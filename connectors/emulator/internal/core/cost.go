package core

import (
	"math"
	"slices"
	"sort"
	"sync"
	"time"
)

// Cost is the time that a call takes when nothing else runs.
type Cost struct{ Fixed, PerRow time.Duration }

// ReadCost is the cost of reads, metadata, polls and tokens on every service.
var ReadCost = Cost{Fixed: 100 * time.Millisecond, PerRow: 100 * time.Microsecond}

// For returns the cost of a call with so many rows.
func (c Cost) For(rows int) time.Duration { return c.Fixed + time.Duration(rows)*c.PerRow }

// Real turns a duration of the model into one on the clock, by Speedup.
func (o *Org) Real(model time.Duration) time.Duration {
	return time.Duration(float64(model) / o.Speedup)
}

// Model is the inverse of Real.
func (o *Org) Model(elapsed time.Duration) time.Duration {
	return time.Duration(float64(elapsed) * o.Speedup)
}

// Work passes a cost while sharing the service with all other work: it is slowed by that work,
// and slows it. Under instant timing it returns at once. It reports false if the org is closing.
func (o *Org) Work(cost time.Duration) bool {
	if o.Modelled && cost > 0 {
		select {
		case <-o.processor.add(float64(o.Real(cost)) * o.CostScale):
		case <-o.closing:
		}
	}
	return o.open()
}

// Sleep is Work for a cost that neither slows nor is slowed, such as a job's fixed part.
func (o *Org) Sleep(cost time.Duration) bool {
	if o.Modelled {
		o.pause(time.Duration(float64(o.Real(cost)) * o.CostScale))
	}
	return o.open()
}

func (o *Org) pause(d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-o.closing:
	}
}

func (o *Org) open() bool {
	select {
	case <-o.closing:
		return false
	default:
		return true
	}
}

// processor runs n tasks at once, each at 1 / (1 + slowdown × (n − 1)) of full speed. As all
// advance alike, one figure, progress, tracks them, and a task ends when that reaches its mark.
type processor struct {
	slowdown float64

	mu       sync.Mutex
	tasks    []task  // by rising mark
	progress float64 // in nanoseconds at full speed
	asOf     time.Time
	timer    *time.Timer
}

type task struct {
	mark float64
	done chan struct{}
}

func (p *processor) add(nanoseconds float64) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.advance()
	t := task{mark: p.progress + nanoseconds, done: make(chan struct{})}
	p.tasks = slices.Insert(p.tasks, sort.Search(len(p.tasks), func(i int) bool { return p.tasks[i].mark > t.mark }), t)
	p.schedule()
	return t.done
}

func (p *processor) stretch() float64 { return 1 + p.slowdown*float64(len(p.tasks)-1) }

func (p *processor) advance() {
	now := time.Now()
	if len(p.tasks) > 0 {
		p.progress += float64(now.Sub(p.asOf)) / p.stretch()
	}
	p.asOf = now
	for len(p.tasks) > 0 && p.tasks[0].mark <= p.progress+1 {
		close(p.tasks[0].done)
		p.tasks = p.tasks[1:]
	}
}

func (p *processor) schedule() {
	if p.timer != nil {
		p.timer.Stop()
	}
	if len(p.tasks) == 0 {
		return
	}
	p.timer = time.AfterFunc(time.Duration(math.Ceil((p.tasks[0].mark-p.progress)*p.stretch())), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.advance()
		p.schedule()
	})
}

func (p *processor) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tasks = nil
	p.schedule()
}
