package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/driver"
	"github.com/crmbulk/crmbulk/internal/tempfile"
)

// run is one import.
type run struct {
	*app.App
	opts    *options
	started time.Time
	meter   *meter

	client *driver.Client
	// journalPath and loadName come from the connection string, if it has them.
	journalPath, loadName string

	feed *feed
	plan *bulkexec.Plan
	// rejects is nil, unless a flag names it, until there is a row for it.
	rejects, results *rowFile
}

// softMemoryLimit has garbage collected early when much is held, as when rows
// wait in Salesforce's jobs. It never makes an import fail.
const softMemoryLimit = 72 << 20

func runImport(ctx context.Context, a *app.App, opts *options) error {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	r := &run{opts: opts, started: time.Now(), meter: &meter{out: a.Stderr}}
	above := *a
	above.Stderr, r.App = r.meter, &above
	conn, err := r.Connect(func(c *driver.Config) {
		c.DryRun = c.DryRun || opts.dryRun
		opts.dryRun = c.DryRun
		// The import opens the journal itself, to tell it of the file.
		r.journalPath, r.loadName, c.Journal, c.LoadName = c.Journal, c.LoadName, "", ""
	})
	if err != nil {
		return err
	}
	defer conn.Close()
	r.client = conn.Client

	table, err := r.client.Describe(ctx, opts.table)
	if err != nil {
		return err
	}
	matcher := newMatcher(table, opts)
	if opts.path == "-" && app.IsTerminal(a.Stdin) {
		r.Say("Reading rows from the keyboard; end them with Ctrl-D.")
	}
	file, err := files.Open(ctx, opts.path, a.Stdin, files.Options{Encoding: opts.encoding, Sheet: opts.sheet, Known: matcher.known})
	if err != nil {
		return err
	}
	defer file.Close()
	if err := r.prepare(ctx, file, matcher); err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}

	defer func() {
		r.rejects.close()
		r.results.close()
	}()
	if r.rejects, err = openRowFile(opts.rejects, r.feed); err != nil {
		return fmt.Errorf("--rejects: %w", err)
	}
	if r.results, err = openRowFile(opts.results, r.feed); err != nil {
		return fmt.Errorf("--results: %w", err)
	}
	temp, err := tempfile.New("sqlsh-")
	if err != nil {
		return err
	}
	defer temp.Close()
	end := &ending{ledger: &ledger{file: temp}}
	if file.Count > 0 {
		if err := r.load(ctx, end); err != nil {
			return err
		}
	}
	return r.report(end)
}

// prepare does every check that comes before the first write.
func (r *run) prepare(ctx context.Context, file *files.File, m *matcher) error {
	for _, note := range file.Notes {
		r.Say("%s", note)
	}
	fields, skipped, err := m.match(file.Header)
	if err != nil {
		return err
	}
	r.feed = &feed{file: file, fields: fields, opts: r.opts}
	if err := r.bind(ctx, m.table); err != nil {
		return err
	}
	if len(skipped) > 0 {
		r.Say("Skipping %s: no column of %s matches. --map 'Header=column' names one.", quoteAll(skipped), m.table.Name)
	}
	if file.Count == 0 && r.opts.strict {
		return errors.New("--strict: the file has only a header, and no rows")
	} else if file.Count == 0 {
		r.Say("%s has only a header, and no rows.", file.Name)
	}
	config := r.client.Config()
	format := connectors.Format{DateOrder: cmp.Or(r.opts.dateOrder, config.DateOrder), Zone: config.TimeZone, DecimalMark: decimalMarks[r.opts.decimalMark]}
	remarks, err := survey(r.feed, format)
	if err != nil {
		return err
	}
	for _, remark := range remarks {
		r.Say("%s", remark)
	}
	return r.bind(ctx, m.table) // Again, now that each field has its Format.
}

// bind makes the plan, and gives each field its column.
func (r *run) bind(ctx context.Context, table *connectors.Table) (err error) {
	write := bulkexec.Write{Table: table.Name, Op: r.opts.op}
	for _, f := range r.feed.fields {
		write.Params = append(write.Params, f.param)
	}
	r.plan, err = r.client.Prepare(ctx, write)
	if fault, ok := errors.AsType[*bulkexec.ParamError](err); ok {
		header := r.feed.fields[fault.Param].header
		return fmt.Errorf("the header %q: %w; --map %s skips it", header, err, mapFlag(header, ""))
	} else if err != nil {
		return err
	}
	for i, f := range r.feed.fields {
		f.column = r.plan.Column(i)
	}
	return nil
}
