package importer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/tempfile"
)

// The columns that we add to the user's rows, and pass over when they come back.
const (
	statusHeader = "crmbulk_status"
	idHeader     = "crmbulk_id"
	errorHeader  = "crmbulk_error"
	loadHeader   = "crmbulk_load" // only of an insert that has a journal
)

var ownHeaders = []string{"crmbulk_line", statusHeader, idHeader, errorHeader, loadHeader}

func isOwnHeader(name string) bool { return slices.Contains(ownHeaders, strings.ToLower(name)) }

// rowFile is a file of the input's rows, each with its outcome: the rejects or the results.
type rowFile struct {
	out       *os.File
	draft     *tempfile.File
	writer    *bufio.Writer
	format    files.Format
	separator byte
	// needsMark is true once there is text that Excel would misread without a byte-order mark.
	needsMark bool
	rows      int64
	// origin, if not empty, is written in each row.
	origin string

	header   []string
	kept     []int    // the input's columns that are written
	fields   []*field // by the input's column
	width    int
	nullWord string

	cells []connectors.Input
	texts []string
	line  []byte
}

// newRowFile takes over out, which keeps its content until finish.
func newRowFile(out *os.File, f *feed) (*rowFile, error) {
	draft, err := tempfile.New("sqlsh-")
	if err != nil {
		return nil, errors.Join(err, out.Close())
	}
	w := &rowFile{out: out, draft: draft, writer: bufio.NewWriterSize(draft, 64<<10), width: len(f.file.Header)}
	w.format, w.separator = f.file.OutputFormat(out.Name())
	w.needsMark = f.opts.encoding != "" // The mark overrules that option, so the same command reads this file.
	w.fields = make([]*field, w.width)
	for _, field := range f.fields {
		w.fields[field.cell] = field
	}
	for i, name := range f.file.Header {
		if !isOwnHeader(name) {
			w.header, w.kept = append(w.header, name), append(w.kept, i)
		}
	}
	if len(f.opts.nulls) > 0 {
		w.nullWord = f.opts.nulls[0]
	}
	return w, nil
}

// begin writes the header. The origin may be nil.
func (w *rowFile) begin(from *origin) {
	if w.header = append(w.header, ownHeaders...); from == nil {
		w.header = w.header[:len(w.header)-1]
	} else {
		w.origin = from.String()
	}
	if w.format == files.Delimited {
		w.write(files.AppendCSV(nil, w.separator, w.header))
	}
}

func (w *rowFile) add(row *files.Row, o *bulkexec.Outcome) {
	w.rows++
	w.cells = w.cells[:0]
	for _, i := range w.kept {
		cell := row.Cells[i]
		if f := w.fields[i]; f != nil && row.Problem == "" && (cell.Kind == connectors.Written || w.format == files.Delimited) && cell.Text != "" {
			cell.Text = f.portable(cell)
		}
		w.cells = append(w.cells, cell)
	}
	reason := ""
	if o.Status != bulkexec.Written {
		reason = o.Reason()
	}
	w.cells = append(w.cells, connectors.Input{Kind: connectors.Number, Text: strconv.FormatInt(row.Line, 10)},
		connectors.TextInput(o.Status.String()), connectors.TextInput(o.ID), connectors.TextInput(reason))
	if w.origin != "" {
		w.cells = append(w.cells, connectors.TextInput(w.origin))
	}
	if w.format == files.JSONLines {
		w.write(files.AppendJSON(w.line[:0], w.header, w.cells))
		return
	}
	w.texts = w.texts[:0]
	for _, cell := range append(w.cells, row.Cells[w.width:]...) {
		if cell.Kind == connectors.Clear {
			cell.Text = w.nullWord
		}
		w.texts = append(w.texts, cell.Text)
	}
	if row.Problem != "" && len(row.Cells) == w.width {
		// Its cells may be under the wrong headers. This one, under none, keeps the row
		// from being imported before somebody has looked.
		w.texts = append(w.texts, "check the row, then clear this cell")
	}
	w.write(files.AppendCSV(w.line[:0], w.separator, w.texts))
}

func (w *rowFile) write(line []byte) {
	w.line, w.needsMark = line, w.needsMark || utf8.RuneCount(line) != len(line)
	_, _ = w.writer.Write(line) // Flush reports the error.
}

// finish replaces the file's content with the rows.
func (w *rowFile) finish() error {
	if err := w.writer.Flush(); err != nil {
		return err
	}
	if info, err := w.out.Stat(); err == nil && info.Mode().IsRegular() {
		if err := w.out.Truncate(0); err != nil {
			return err
		}
	}
	mark := ""
	if w.needsMark && w.format == files.Delimited {
		mark = "\ufeff"
	}
	if _, err := w.draft.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := io.Copy(w.out, io.MultiReader(strings.NewReader(mark), w.draft))
	return errors.Join(err, w.out.Close())
}

func (w *rowFile) close() {
	if w != nil {
		w.draft.Close()
		_ = w.out.Close()
	}
}

// openRowFile opens the file that a flag names, if it names one.
func openRowFile(path string, f *feed) (*rowFile, error) {
	if path == "" {
		return nil, nil
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return newRowFile(out, f)
}

// createRejects makes a file that no earlier run has made, named after the input: in
// the current folder or, if that is read-only, in the state folder.
func createRejects(f *feed) (*rowFile, error) {
	stem := filepath.Base(f.opts.path)
	stem, _, _ = strings.Cut(strings.TrimSuffix(stem, filepath.Ext(stem)), ".rejects")
	if f.opts.path == "-" {
		stem = "stdin"
	}
	extension := ".csv"
	if f.file.Format == files.JSONLines {
		extension = ".jsonl"
	}
	out, err := createNumbered(stem+".rejects", extension)
	if err != nil {
		if stem, err = app.StatePath(stem); err == nil {
			out, err = createNumbered(stem+".rejects", extension)
		}
	}
	if err != nil {
		return nil, err
	}
	return newRowFile(out, f)
}

func createNumbered(stem, extension string) (*os.File, error) {
	for n, path := 2, stem+extension; ; n, path = n+1, fmt.Sprintf("%s-%d%s", stem, n, extension) {
		if out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); !errors.Is(err, fs.ErrExist) {
			return out, err
		}
	}
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, other := os.Stat(b)
	if err == nil && other == nil {
		return os.SameFile(first, second) && first.Mode().IsRegular()
	}
	return absolute(a) == absolute(b)
}

// absolute returns the one spelling of a path, as far as it can be found.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	return path
}
