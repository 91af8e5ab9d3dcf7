package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// heldFailures is how many failed rows wait to be listed in order.
const heldFailures = 50_000

// rowReport lists the rows of a load that were not written, by their place in the script.
type rowReport struct {
	say func(string, ...any)

	mu sync.Mutex
	// sources tell which text each row came from: a transaction may span several.
	sources []sourceStart
	// groups are the statements of several rows that still await outcomes.
	groups []*group
	failed []failure
}

type sourceStart struct {
	first  int64 // the number, in the load, of its first row
	source *source
}

type group struct {
	first, count, settled int64 // count is -1 until the statement has run
	// lines has the line of each row of a VALUES list, if they differ.
	lines []int
}

type failure struct {
	bulkexec.Outcome
	source *source
	nth    int64 // in its statement, or 0 where the line tells the row
}

// follow notes a write that is about to run. Call ran once it has.
func (p *rowReport) follow(src *source, piece sqlfront.Piece, parsed *sqlfront.Statement, progress func() bulkexec.Progress) (ran func()) {
	p.mu.Lock()
	known := len(p.sources) > 0 && p.sources[len(p.sources)-1].source == src
	p.mu.Unlock()
	single := len(parsed.Rows) == 1
	if single && known {
		return func() {}
	}
	g := &group{first: progress().Accepted + 1, count: -1, lines: rowLines(piece, parsed)}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !known {
		p.sources = append(p.sources, sourceStart{g.first, src})
	}
	if single {
		return func() {}
	}
	p.groups = append(p.groups, g)
	return func() {
		count := max(progress().Accepted+1-g.first, 0)
		p.mu.Lock()
		defer p.mu.Unlock()
		g.count = count
		p.groups = slices.DeleteFunc(p.groups, func(g *group) bool { return g.settled >= g.count })
	}
}

// rowLines finds the line on which each row of a VALUES list starts. It returns nil
// unless every row has a line to itself.
func rowLines(piece sqlfront.Piece, parsed *sqlfront.Statement) (lines []int) {
	if op := parsed.Write.Op; op != sqlfront.Insert && op != sqlfront.Upsert || len(parsed.Rows) < 2 || !strings.Contains(piece.Text, "\n") {
		return nil
	}
	line, counted, depth, inValues := piece.Line, 0, 0, false
	for t := range sqlfront.Tokens(piece.Text) {
		switch {
		case t.Is("("):
			if depth++; depth > 1 || !inValues {
				continue
			}
			line, counted = line+strings.Count(piece.Text[counted:t.Offset], "\n"), t.Offset
			if len(lines) > 0 && lines[len(lines)-1] == line {
				return nil
			}
			if lines = append(lines, line); len(lines) == len(parsed.Rows) {
				return lines
			}
		case t.Is(")"):
			depth--
		case depth == 0 && t.Is("VALUES"):
			inValues = true
		}
	}
	return nil
}

// take is the session's callback for outcomes.
func (p *rowReport) take(o bulkexec.Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := failure{Outcome: o}
	i, exact := slices.BinarySearchFunc(p.groups, o.Row, func(g *group, row int64) int { return cmp.Compare(g.first, row) })
	if !exact {
		i--
	}
	if i >= 0 && (p.groups[i].count < 0 || o.Row < p.groups[i].first+p.groups[i].count) {
		g := p.groups[i]
		if g.settled++; g.lines != nil {
			f.Line = int64(g.lines[o.Row-g.first])
		} else {
			f.nth = o.Row - g.first + 1
		}
	}
	if o.Status.Done() {
		return
	}
	for _, s := range p.sources {
		if s.first <= o.Row {
			f.source = s.source
		}
	}
	if p.failed = append(p.failed, f); len(p.failed) == heldFailures {
		p.list()
	}
}

// flush lists the failures so far.
func (p *rowReport) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.list()
}

// end is flush for the end of a load.
func (p *rowReport) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.list()
	p.sources, p.groups = nil, nil
}

// list gives each rejected row a line, and each series of other rows that met one fate.
func (p *rowReport) list() {
	slices.SortFunc(p.failed, func(a, b failure) int { return cmp.Compare(a.Row, b.Row) })
	for rest := p.failed; len(rest) > 0; {
		first, n := rest[0], 1
		for n < len(rest) && first.Status != bulkexec.Rejected && rest[n].follows(&rest[n-1]) {
			n++
		}
		place, what := first.source.at(int(first.Line))+first.row(), first.Status.String()
		if last := rest[n-1]; n > 1 {
			place, what = fmt.Sprintf("%s to line %d%s", place, last.Line, last.row()), fmt.Sprintf("%d rows %s", n, what)
		} else if first.ID != "" {
			what += " (record " + app.Safe(first.ID) + ")"
		} else if first.Key != "" {
			what += " (" + app.Safe(first.Key) + ")"
		}
		p.say("%s%s: %s: %s", first.source.opening, place, what, app.Safe(first.Reason()))
		rest = rest[n:]
	}
	p.failed = nil
}

func (f *failure) follows(g *failure) bool {
	return f.Row == g.Row+1 && f.source == g.source && f.Status == g.Status && f.Message == g.Message
}

func (f *failure) row() string {
	if f.nth == 0 {
		return ""
	}
	return fmt.Sprintf(" (row %d)", f.nth)
}
