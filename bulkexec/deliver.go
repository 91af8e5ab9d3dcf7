package bulkexec

import "context"

// post has an outcome passed to the journal and the callbacks, if there are any.
func (l *Load) post(r *row, o *Outcome) {
	switch opts := &l.opts; {
	case opts.OnOutcome != nil && (!opts.Terse || !o.Status.Done() || len(r.plan.Returning) > 0):
		l.outbox = append(l.outbox, *o)
	case opts.OnProgress == nil && opts.Journal == nil:
		return
	}
	if l.posted++; !l.delivering {
		l.delivering = true
		l.e.spawn(l.deliver)
	}
}

// behind reports whether so many outcomes are waiting that no more rows may come.
func (l *Load) behind() bool { return l.posted-l.delivered >= maxMemoryRows }

// awaitDelivery waits for the outcomes so far to have been passed on.
func (l *Load) awaitDelivery(ctx context.Context) error {
	posted := l.posted
	return await(ctx, &l.changed, func() bool { return l.delivered >= posted })
}

func (l *Load) deliver() {
	e := l.e
	e.mu.Lock()
	defer e.mu.Unlock()
	for l.delivered < l.posted {
		outcomes, posted, progress := l.outbox, l.posted, l.progress()
		l.outbox = l.spareOutbox
		l.writeNotes()
		e.unlocked(func() {
			l.callbackMu <- struct{}{}
			defer func() { <-l.callbackMu }()
			for _, o := range outcomes {
				l.opts.OnOutcome(o)
			}
			if l.opts.OnProgress != nil {
				l.opts.OnProgress(progress)
			}
		})
		clear(outcomes)
		l.delivered, l.spareOutbox = posted, outcomes[:0]
		l.changed.Broadcast()
		e.pump()
	}
	l.delivering = false
}
