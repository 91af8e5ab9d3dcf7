package importer

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
)

// meter shows how far a load has got: as a bar on a terminal, and as a line now and
// then elsewhere. Messages written to it appear above the bar.
type meter struct {
	out io.Writer

	mu   sync.Mutex
	bars *mpb.Progress
}

const plainInterval = 10 * time.Second

func (m *meter) Write(b []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bars != nil {
		return m.bars.Write(b)
	}
	return m.out.Write(b)
}

func (m *meter) setBars(bars *mpb.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bars = bars
}

// watch shows progress until the function that it returns is called.
func (m *meter) watch(total int64, progress func() bulkexec.Progress) (stop func()) {
	start, interval := time.Now(), plainInterval
	describe := func() string { return describeProgress(progress(), total, start, time.Now()) }
	tick, end := func() { fmt.Fprintln(m, describe()) }, func() {}
	if app.IsTerminal(m.out) {
		bars := mpb.New(mpb.WithOutput(m.out), mpb.WithWidth(20))
		bar := bars.AddBar(total+1, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return describe() })))
		m.setBars(bars)
		interval, tick = 100*time.Millisecond, func() { bar.SetCurrent(min(progress().Total(), total)) }
		end = func() {
			m.setBars(nil)
			bar.Abort(true)
			bars.Wait()
		}
	}
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				tick()
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		ticking.Wait()
		end()
	}
}

func describeProgress(p bulkexec.Progress, total int64, start, now time.Time) string {
	s := fmt.Sprintf("%d/%d rows", p.Total(), total)
	if failed := p.Failed(); failed > 0 {
		s += fmt.Sprintf(", %d failed", failed)
	}
	if wait := p.WaitUntil.Sub(now); wait >= time.Second {
		return fmt.Sprintf("%s, throttled: going on in %s", s, wait.Round(time.Second))
	}
	// Rows that an earlier run wrote take no time, and say nothing of the pace.
	if rate := float64(p.Total()-p.Skipped) / now.Sub(start).Seconds(); rate > 0 {
		left := time.Duration(float64(total-p.Total()) / rate * float64(time.Second))
		s += fmt.Sprintf(", %.0f/s, %s left", rate, left.Round(time.Second))
	}
	return fmt.Sprintf("%s, %d in flight", s, p.InFlight)
}
