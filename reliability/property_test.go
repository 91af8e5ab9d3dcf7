package reliability_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/connectors/emulator"
)

var (
	schedules = flag.Int("schedules", 200, "how many random schedules to run")
	firstSeed = flag.Int("seed", 0, "the seed of the first")
	long      = flag.Bool("long", false, "use full sizes in the slowest tests")
)

// rareSeeds always run, since few others reach their cases.
var rareSeeds = []int{
	2816,   // a rejected insert is followed by a delete of its key, and then by a crash
	3883,   // children wait for a parent whose record is written and whose link is refused
	4075,   // the refusal of a value that an earlier row frees comes after the load has stopped
	7554,   // a job that is picked up has refused a keyless row
	30022,  // a row in doubt from an earlier run waits long for its turn
	30639,  // an unknown row may have freed the unique value that a later row wants
	41362,  // the reply that starts a job is lost, and the next try meets the quota
	60485,  // a late request lands while a slow read-back is under way
	700371, // a later row frees the unique value that a lost request would clash with
	701875, // one flush has the end of a statement whose rows wait for a parent, and the next statement
	802235, // many lost inserts land after the run that last sent them
	802631, // cascades delete three unknown rows
	809400, // a cancelled call's row frees the unique value that the next call wants
}

// TestSchedules runs random loads under random settings and faults, and holds
// every outcome and every record against a CRM that takes one row at a time.
func TestSchedules(t *testing.T) {
	var statuses [bulkexec.Unsent + 1]int
	seeds := slices.Clone(rareSeeds)
	for i := range *schedules {
		seeds = append(seeds, *firstSeed+i)
	}
	for _, seed := range seeds {
		bubble(t, fmt.Sprint(seed), func(t *testing.T) {
			s := newSchedule(t, seed)
			if err := s.run(); err != nil {
				t.Errorf("%v\n%s", err, strings.Join(s.log, "\n"))
			}
			for status, n := range s.statuses {
				statuses[status] += n
			}
		})
	}
	for status, n := range statuses {
		t.Logf("%d rows %s", n, bulkexec.Status(status))
	}
}

// A transport that calls a lost reply "never sent" breaks the rule that only
// what surely did not run is sent again. The schedules must notice.
func TestSchedulesCatchABrokenRetryRule(t *testing.T) {
	caught := false
	for seed := 0; seed < 100 && !caught; seed++ {
		bubble(t, fmt.Sprint(seed), func(t *testing.T) {
			s := newSchedule(t, seed)
			s.inject(emulator.Fault{Kind: emulator.DropReply, Every: 2})
			s.through = func(next http.RoundTripper) http.RoundTripper {
				return roundTripper(func(r *http.Request) (*http.Response, error) {
					reply, err := next.RoundTrip(r)
					if err != nil {
						err = errRefused
					}
					return reply, err
				})
			}
			err := s.run()
			caught = err != nil && strings.Contains(err.Error(), "the CRM has a duplicate")
		})
	}
	require.True(t, caught)
}

// schedule is a few loads against one org.
type schedule struct {
	*org
	author
	checker
	settings string
	program  *program
	// disturbed is true if anything may keep a good row from being written.
	disturbed bool
	log       []string
	statuses  [bulkexec.Unsent + 1]int
}

func newSchedule(t *testing.T, seed int) *schedule {
	r, p := rand.New(rand.NewPCG(uint64(seed), 0)), providers[seed%len(providers)]
	timing := oneOf(r, emulator.Instant, emulator.Modelled)
	s := &schedule{org: newOrg(t, p, timing), author: author{Rand: r, provider: p, pool: oneOf(r, 3, 8, 25)}}
	for _, choices := range [][]string{
		{"", "Bulk Method=" + oneOf(r, p.methods...) + ";"},
		{"", "Batch Chunk Size=2;", "Batch Chunk Size=7;"},
		{"", "Loader Batch Size=1;", "Loader Batch Size=5;", "Loader Batch Size=20;"},
		{"", "", "", "Job Submission Mode=Sequential;"},
		{"", "", "Batch Degree Of Parallelism=1;", "Batch Degree Of Parallelism=3;"},
		{"", "", "", "Skip Unchanged=true;"},
	} {
		s.settings += oneOf(r, choices...)
	}
	if s.chance(25) {
		s.settings += oneOf(r, "Max Batch Retries=0;", "Max Batch Retries=1;", "Max Errors=5;")
		s.disturbed = true
	}
	s.logf("%s, %s timing, %s", p.name, timing, s.settings)
	for range r.IntN(4) {
		s.inject(s.fault())
	}
	s.checker.start = s.snapshot()
	return s
}

func (s *schedule) logf(format string, args ...any) {
	s.log = append(s.log, fmt.Sprintf(format, args...))
}

func (s *schedule) fault() emulator.Fault {
	f := emulator.Fault{
		Kind: oneOf(s.Rand, emulator.DropReply, emulator.DropReply, emulator.CutReply, emulator.HalfReply, emulator.BadGateway,
			emulator.CommitLate, emulator.CommitLate, emulator.Slow, emulator.Hang, emulator.DropRequest, emulator.Reply, emulator.ServerError,
			emulator.Throttle, emulator.ThrottlePart, emulator.Quota, emulator.Lock, emulator.Deadlock, emulator.ExpireTokens),
		Every: 1 + s.IntN(7), Times: oneOf(s.Rand, 1, 3, 8, 30),
		Delay: oneOf(s.Rand, time.Second, 8*time.Second, timeout+2*time.Second), RetryAfter: oneOf(s.Rand, time.Second, 5*time.Minute),
		Body: "<html>Please log in to the proxy</html>",
	}
	if s.chance(30) {
		kind := oneOf(s.Rand, emulator.Read, emulator.Read, emulator.Job, emulator.Metadata, emulator.Login)
		s.logf("the next fault strikes requests of the kind %s", kind)
		f.Match = func(r emulator.Request) bool { return r.Kind == kind }
	}
	return f
}

func (s *schedule) inject(f emulator.Fault) {
	s.logf("%s every %d, %d times, delay %v", f.Kind, f.Every, f.Times, f.Delay)
	s.faulty, s.disturbed = true, true
	s.Inject(f)
}

func (s *schedule) run() error {
	for loads := 2 + s.IntN(3); loads > 0; loads-- {
		var err error
		switch {
		case s.chance(25):
			// Programs know nothing of each other's late requests.
			if err = s.settle(); err == nil {
				err = errors.Join(s.resumedLoad(), s.settle())
			}
		case s.chance(25):
			err = s.unbufferedLoads()
		default:
			err = s.transaction()
		}
		if err == nil && s.chance(30) {
			err = s.settle()
		}
		if err != nil {
			return err
		}
	}
	return s.settle()
}

func (s *schedule) script() (statements []*statement, execs []exec) {
	for range 1 + s.IntN(8) {
		next := s.statement()
		statements, execs = append(statements, next), append(execs, next.execs(s.org.provider)...)
	}
	return statements, execs
}

func (s *schedule) db() *program {
	if s.program == nil {
		s.program = s.org.start(s.settings)
	}
	return s.program
}

// moment returns a random time within a load.
func (s *schedule) moment() time.Duration {
	return time.Duration(s.Float64() * float64(oneOf(s.Rand, 2*time.Second, 6*time.Second, time.Minute)))
}

// errStuck ends a load that takes longer than its faults could explain. Each may cost a day.
var errStuck = errors.New("the load does not end")

// context returns the context of a load, which may end in the middle of it.
func (s *schedule) context(cancelled bool) (context.Context, context.CancelFunc) {
	if cancelled {
		return context.WithTimeout(context.Background(), s.moment())
	}
	return context.WithTimeoutCause(context.Background(), 1000*24*time.Hour, errStuck)
}

func (s *schedule) transaction() error {
	statements, execs := s.script()
	ending := oneOf(s.Rand, "commit", "commit", "commit", "commit", "cancel", "rollback")
	ctx, cancel := s.context(ending == "cancel")
	defer cancel()
	p := s.db()
	err := func() error {
		tx, err := p.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		for _, e := range execs {
			if _, err := tx.ExecContext(ctx, e.text, e.args...); err != nil {
				return errors.Join(err, tx.Commit())
			}
			if s.chance(3) {
				_, _ = tx.ExecContext(ctx, "FLUSH") // Commit reports the same rows
			}
		}
		if ending == "rollback" {
			time.Sleep(s.moment())
			return errors.Join(context.Canceled, tx.Rollback())
		}
		return tx.Commit()
	}()
	p.idle()
	return s.note(ctx, ending, rowsOf(statements...), p.take(), &run{}, err)
}

func (s *schedule) unbufferedLoads() error {
	statements, _ := s.script()
	for _, statement := range statements {
		execs, rows := statement.execs(s.org.provider), rowsOf(statement)
		for i, e := range execs {
			ending := oneOf(s.Rand, "exec", "exec", "exec", "exec", "exec", "cancel")
			ctx, cancel := s.context(ending == "cancel")
			_, err := s.db().ExecContext(ctx, e.text, e.args...)
			some := rows
			if len(execs) > 1 {
				some = []sent{{rows[i].row, 0}}
			}
			err = s.note(ctx, ending, some, s.db().take(), &run{}, err)
			if cancel(); err != nil {
				return err
			}
		}
	}
	return nil
}

// resumedLoad runs one script again and again, as crashes and cancellations end it.
func (s *schedule) resumedLoad() error {
	statements, execs := s.script()
	j := s.journalled(s.settings)
	for i, endings := 0, []string{"crash", oneOf(s.Rand, "crash", "cancel"), "commit", "commit"}[s.IntN(3):]; i < len(endings); i++ {
		ctx, cancel := s.context(endings[i] == "cancel")
		p, ended := j.start(), true
		var err error
		if endings[i] == "crash" {
			ended, err = j.crash(p, execs, func() { time.Sleep(s.moment()) })
		} else {
			err = p.load(ctx, execs)
			p.idle()
			_ = p.Close()
		}
		outcomes, rows := p.take(), rowsOf(statements...)
		if !ended {
			err = context.Canceled
			for n := range rows {
				if n == len(outcomes) || outcomes[n].Row != int64(n+1) {
					outcomes = slices.Insert(outcomes, n, bulkexec.Outcome{Row: int64(n + 1), Message: "crashed"})
				}
			}
		}
		failed, _ := errors.AsType[*bulkexec.LoadError](err)
		finished := err == nil || failed != nil && failed.Cause == nil && failed.Unknown+failed.Unsent == 0
		err = s.note(ctx, "journal, "+endings[i], rows, outcomes, &run{resumes: i > 0, after: s.snapshot()}, err)
		if cancel(); err != nil || finished {
			return err
		}
		time.Sleep(oneOf(s.Rand, 0, 0, 10*time.Second, quiet))
	}
	return nil
}

// sent is a row with its index in a load.
type sent struct {
	*row
	index int
}

func rowsOf(statements ...*statement) (rows []sent) {
	for _, s := range statements {
		first := len(rows)
		for _, r := range s.rows {
			rows = append(rows, sent{r, first + r.place})
		}
	}
	return rows
}

// note checks that a load's rows have one outcome each, and keeps them for settle.
func (s *schedule) note(ctx context.Context, ending string, rows []sent, outcomes []bulkexec.Outcome, r *run, result error) error {
	s.logf("%s at %s: %.200v", ending, time.Now().Format("15:04:05.0"), fmt.Sprint(result))
	whole := strings.HasSuffix(ending, "commit") || ending == "exec"
	var err error
	for i, o := range outcomes {
		switch s.statuses[o.Status]++; {
		case o.Row != int64(i+1):
			err = fmt.Errorf("row %d does not have exactly one outcome", i+1)
		case result == nil && !o.Status.Done():
			err = fmt.Errorf("the load reported success, with %s", o)
		case whole && !s.disturbed && (o.Status == bulkexec.Unknown || o.Status == bulkexec.Unsent):
			err = fmt.Errorf("without any fault, %s", o)
		}
	}
	for _, sent := range rows {
		if sent.index < len(outcomes) {
			e := event{sent.row, outcomes[sent.index], r}
			s.events = append(s.events, e)
			if s.logf("  %s", e); e.ID != "" && e.Status.Done() {
				s.ids[e.table] = append(s.ids[e.table], e.ID)
			}
		}
	}
	switch {
	case errors.Is(context.Cause(ctx), errStuck):
		return errStuck
	case len(outcomes) > len(rows), len(outcomes) < len(rows) && (result == nil || whole && !s.disturbed):
		return fmt.Errorf("%d outcomes for %d rows", len(outcomes), len(rows))
	}
	return err
}

// settle waits for every late request, and checks the loads since the last call.
func (s *schedule) settle() error {
	time.Sleep(quiet)
	s.final = s.snapshot()
	err := s.check()
	if err != nil {
		for _, r := range slices.Concat(s.final.tables[:]...) {
			s.logf("record %q", r.values)
		}
	}
	s.logf("checked")
	s.checker.start, s.events = s.final, nil
	return err
}
