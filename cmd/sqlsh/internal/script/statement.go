package script

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/output"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

func (r *Runner) statement(ctx context.Context, src *source, piece sqlfront.Piece) error {
	parsed, err := r.session.Parse(piece.Text)
	if err != nil {
		return err
	}
	if parsed.Write != nil && len(parsed.Write.Returning) == 0 && !src.lone {
		err = r.gather()
	} else {
		err = r.endGathering(ctx)
	}
	if err != nil {
		return err
	}
	switch {
	case r.session.InTransaction():
	case parsed.Kind == sqlfront.Commit:
		// Some tools end their exports with one, and the writes before it are done.
		src.skip("COMMIT without BEGIN", piece.Line)
		return nil
	case parsed.Kind == sqlfront.Rollback:
		return errors.New("no transaction is open; writes outside BEGIN are done at once, and a CRM cannot undo them")
	}
	if !r.gathering {
		defer r.sayTime(time.Now())
	}
	stmt, err := r.session.PrepareParsed(ctx, parsed, int64(piece.Line))
	if err != nil {
		return err
	}

	ends := parsed.Kind == sqlfront.Commit || parsed.Kind == sqlfront.Rollback
	if ends || parsed.Write != nil && !r.session.InTransaction() {
		var release func()
		ctx, release = r.finishing(ctx)
		defer release()
	}
	if parsed.Write != nil {
		defer r.rows.follow(src, piece, parsed, r.progress)()
	}
	result, err := r.execute(ctx, stmt)

	_, ofRows := errors.AsType[*bulkexec.LoadError](err)
	switch {
	case result.Counts.Total() > 0 || ofRows && !r.session.InTransaction():
		return r.conclude(result.Counts, err)
	case ofRows:
		return r.concludeSoFar(err)
	case err == nil:
		r.acknowledge(src, piece, parsed, result)
	}
	return err
}

// execute runs a statement, and prints its result set if it has one.
func (r *Runner) execute(ctx context.Context, stmt *driver.Stmt) (driver.Result, error) {
	if w := stmt.Parsed().Write; w != nil && len(w.Returning) == 0 && r.session.InTransaction() {
		return stmt.Exec(ctx)
	}
	rows, err := stmt.Query(ctx)
	if err != nil {
		return driver.Result{}, err
	}
	if len(rows.Columns()) > 0 {
		result := output.Of(rows)
		result.Rows = until(ctx, result.Rows)
		err = r.printer.Print(result)
	}
	return rows.Result(), errors.Join(err, rows.Close())
}

// acknowledge tells of a statement that succeeded and ended no load.
func (r *Runner) acknowledge(src *source, piece sqlfront.Piece, parsed *sqlfront.Statement, result driver.Result) {
	switch {
	case parsed.Kind == sqlfront.Begin:
		r.begunAt = src.at(piece.Line)
	case parsed.Kind == sqlfront.Flush && src.lone:
		r.app.Say("%s so far", r.describe(r.progress().Counts))
	case parsed.Write == nil:
	case src.lone && result.Buffered:
		r.app.Say("%s buffered", output.Count(result.RowsAffected, "row"))
	case src.lone:
		r.app.Say("%s affected", output.Count(result.RowsAffected, "row"))
	case !result.Buffered && len(parsed.Write.Returning) == 0:
		src.localRows += result.RowsAffected
	}
}

func (r *Runner) sayTime(start time.Time) {
	if r.timing {
		r.app.Say("Time: %.3f s", time.Since(start).Seconds())
	}
}

// manyRecords is the most that an UPDATE or DELETE changes without asking.
const manyRecords = 10

// AskFirst has the user asked before each UPDATE or DELETE of many records.
func (r *Runner) AskFirst(ask func(question string) (yes bool)) {
	r.session.ConfirmChanges(func(_ context.Context, c driver.Change) error {
		const question = "%s %d records of %s? A CRM cannot roll this back."
		if c.Rows > manyRecords && !ask(fmt.Sprintf(question, strings.ToUpper(c.Op.String()), c.Rows, c.Table)) {
			return errors.New("not confirmed, so the statement changed nothing")
		}
		return nil
	})
}
