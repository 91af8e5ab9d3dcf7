// Package script runs SQL and backslash commands for sqlsh. A file, a pipe, -c and the
// lines typed at a terminal all take this one path.
package script

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/output"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/sqlfront"
)

// ErrQuit is what \q returns.
var ErrQuit = errors.New("quit")

// Runner is one session with its output settings. It must be closed.
type Runner struct {
	app     *app.App
	session *driver.Session
	printer output.Printer
	outFile *os.File // opened by \o
	timing  bool

	patience context.Context // of the run under way; see guarded
	depth    int             // of \i
	rows     *rowReport
	// gathering means that the open transaction is the runner's own, around a series of
	// writes, which began at gatheredSince.
	gathering     bool
	gatheredSince time.Time
	begunAt       string // the place of the user's BEGIN
	incomplete    bool   // some load had rows that were not written
}

// New returns a runner that prints results in a format.
func New(a *app.App, client *driver.Client, format output.Format) *Runner {
	r := &Runner{app: a, printer: output.Printer{Out: a.Stdout, Format: format}, rows: &rowReport{say: a.Say}}
	r.session = client.NewSession(driver.SessionOptions{OnOutcome: r.rows.take})
	return r
}

// InTransaction reports whether a BEGIN awaits its COMMIT.
func (r *Runner) InTransaction() bool { return r.session.InTransaction() }

// Incomplete reports whether any load ran to its end with rows that were not written.
func (r *Runner) Incomplete() bool { return r.incomplete }

// Text runs what the user typed. Several statements are a script.
func (r *Runner) Text(ctx context.Context, text string) error {
	pieces, _ := sqlfront.Split(text) // The run meets the same error, and places it.
	src := &source{lone: len(pieces) == 1}
	if src.lone && r.InTransaction() {
		src.opening = opening(pieces[0].Text)
	}
	return r.guarded(ctx, func(ctx context.Context) error { return r.run(ctx, src, strings.NewReader(text)) })
}

// File runs a script, or standard input if path is "-". Rows that are not written are
// reported, and the script goes on. Any other failure ends it, and is returned.
func (r *Runner) File(ctx context.Context, path string) error {
	return r.guarded(ctx, func(ctx context.Context) error {
		if path == "-" {
			return r.stream(ctx, "stdin", r.app.Stdin)
		}
		return r.include(ctx, path)
	})
}

func (r *Runner) include(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return r.stream(ctx, path, f)
}

// stream reads through a pipe, so that Ctrl-C also ends a wait for input.
func (r *Runner) stream(ctx context.Context, name string, in io.Reader) error {
	text, decoded := io.Pipe()
	defer text.Close()
	defer context.AfterFunc(ctx, func() { decoded.CloseWithError(errInterrupted) })()
	go func() {
		_, err := io.Copy(decoded, transform.NewReader(in, unicode.BOMOverride(encoding.Nop.NewDecoder())))
		decoded.CloseWithError(err)
	}()
	return r.run(ctx, &source{name: name}, text)
}

func (r *Runner) run(ctx context.Context, src *source, text io.Reader) error {
	defer src.sayNotes(r.app.Say)
	for pieces := sqlfront.NewSplitter(text); ; {
		piece, err := pieces.Next()
		if errors.Is(err, io.EOF) {
			return src.stopped(r.endGathering(ctx), false)
		}
		if ctx.Err() != nil {
			err = errInterrupted
		} else if err == nil {
			err = src.place(piece, r.step(ctx, src, piece))
		} else {
			err = src.placeInText(err)
		}
		if err == nil {
			src.ranTo = piece.Line
			continue
		}
		// The writes before a failed statement stand, as if each had run alone.
		if stopped := r.endGathering(ctx); stopped != nil {
			if _, ofStatement := errors.AsType[*placedError](err); ofStatement {
				r.app.Say("%v", err)
			}
			err = stopped
		}
		return src.stopped(err, true)
	}
}

func (r *Runner) step(ctx context.Context, src *source, piece sqlfront.Piece) error {
	switch {
	case piece.Kind == sqlfront.HousekeepingPiece:
		src.skip(housekeepingKind(piece.Text), piece.Line)
		return nil
	case piece.Kind == sqlfront.CommandPiece && isDumpGuard(piece.Text):
		src.skip(strings.Fields(piece.Text)[0], piece.Line)
		return nil
	case piece.Kind == sqlfront.CommandPiece:
		if err := r.endGathering(ctx); err != nil {
			return err
		}
		return r.command(ctx, piece.Text)
	}
	return r.statement(ctx, src, piece)
}

// Close ends the session. A transaction that is still open is rolled back, and the
// error then tells what became of its rows.
func (r *Runner) Close(ctx context.Context) (err error) {
	if r.session.InTransaction() {
		err = r.guarded(ctx, r.abandon)
	}
	return errors.Join(err, r.closeOutput(), r.session.Close())
}

func (r *Runner) progress() bulkexec.Progress {
	p, _ := r.session.Progress()
	return p
}
