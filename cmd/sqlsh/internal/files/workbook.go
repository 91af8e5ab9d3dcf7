package files

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/crmbulk/crmbulk/internal/tempfile"
)

// workbook is an open xlsx file. It is read here, not with excelize, whose streaming
// reader gives a cell's value but neither its type nor its format: a date would be a
// bare number, or text rounded for display.
type workbook struct {
	zip     *zip.Reader
	sheets  []sheetEntry
	is1904  bool
	formats []numberFormat // by a cell's style
	strings sharedStrings
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

func (f *File) readWorkbook(r io.Reader, opts Options, add func(*Row) error) error {
	// A zip file is read from its end, which a pipe does not allow.
	copied, err := tempfile.New("sqlsh-")
	if err != nil {
		return err
	}
	defer copied.Close()
	size, err := io.Copy(copied, r)
	if err != nil {
		return err
	}
	w := &workbook{}
	if w.zip, err = zip.NewReader(copied, size); err != nil {
		return damaged(err)
	}
	if w.strings.file, err = tempfile.New("sqlsh-"); err != nil {
		return err
	}
	defer w.strings.file.Close()
	if err := w.readParts(); err != nil {
		return err
	}
	sheet, err := w.choose(opts)
	if err != nil {
		return err
	}
	if len(w.sheets) > 1 && opts.Sheet == "" {
		f.Notes = append(f.Notes, fmt.Sprintf("Reading the sheet %q; --sheet chooses another.", sheet.Name))
	}
	return w.withRows(sheet, func(next source) error { return f.readTable(next, opts.Known, add) })
}

func (w *workbook) readParts() error {
	var book struct {
		Properties struct {
			Date1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := w.unmarshal("xl/workbook.xml", &book); errors.Is(err, fs.ErrNotExist) {
		return errors.New("this is a zip file, but no .xlsx workbook; unpack it, or save it as .xlsx or CSV")
	} else if err != nil {
		return err
	}
	if err := w.unmarshal("xl/_rels/workbook.xml.rels", &links); err != nil {
		return err
	}
	for _, link := range links.All {
		part, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		var err error
		switch path.Base(link.Type) {
		case "worksheet":
			if i := slices.IndexFunc(book.Sheets, func(s sheetEntry) bool { return s.ID == link.ID }); i >= 0 {
				book.Sheets[i].part = part
			}
		case "sharedStrings":
			err = w.withPart(part, w.strings.read)
		case "styles":
			var s styles
			err = w.unmarshal(part, &s)
			w.formats = s.formats()
		}
		if err != nil {
			return err
		}
	}
	w.is1904, w.sheets = book.Properties.Date1904, slices.DeleteFunc(book.Sheets, func(s sheetEntry) bool { return s.part == "" })
	return nil
}

func (w *workbook) withPart(name string, use func(io.Reader) error) error {
	i := slices.IndexFunc(w.zip.File, func(f *zip.File) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		return damaged(fmt.Errorf("%s: %w", name, fs.ErrNotExist))
	}
	r, err := w.zip.File[i].Open()
	if err != nil {
		return damaged(err)
	}
	defer r.Close()
	return use(r)
}

func (w *workbook) unmarshal(name string, into any) error {
	return w.withPart(name, func(r io.Reader) error {
		if err := xml.NewDecoder(io.LimitReader(r, 4*MaxRowBytes)).Decode(into); err != nil {
			return damaged(err)
		}
		return nil
	})
}

func (w *workbook) withRows(sheet sheetEntry, use func(source) error) error {
	return w.withPart(sheet.part, func(r io.Reader) error { return use((&sheetRows{book: w, tags: newTags(r)}).next) })
}

// choose returns the sheet that was asked for, or else the visible one that is most
// like the expected table.
func (w *workbook) choose(opts Options) (sheetEntry, error) {
	if opts.Sheet != "" {
		i := slices.IndexFunc(w.sheets, func(s sheetEntry) bool {
			return strings.EqualFold(strings.TrimSpace(s.Name), strings.TrimSpace(opts.Sheet))
		})
		if i < 0 {
			return sheetEntry{}, fmt.Errorf("there is no sheet %q; the sheets are %s", opts.Sheet, sheetNames(w.sheets))
		}
		return w.sheets[i], nil
	}
	var best []sheetEntry
	most := 1
	for _, sheet := range w.sheets {
		if sheet.State != "" && sheet.State != "visible" {
			continue
		}
		var sample []*Row
		if err := w.withRows(sheet, func(next source) (err error) {
			sample, err = takeSample(next)
			return err
		}); err != nil {
			return sheetEntry{}, err
		}
		l := findLayout(sample, opts.Known)
		if score := 2*l.known + min(l.width, 2); score > most {
			best, most = []sheetEntry{sheet}, score
		} else if score == most {
			best = append(best, sheet)
		}
	}
	switch len(best) {
	case 0:
		return sheetEntry{}, errEmpty
	case 1:
		return best[0], nil
	}
	return sheetEntry{}, fmt.Errorf("the sheets %s could each be meant; choose one with --sheet", sheetNames(best))
}

func sheetNames(sheets []sheetEntry) string {
	var names []string
	for _, s := range sheets {
		names = append(names, fmt.Sprintf("%q", s.Name))
	}
	return strings.Join(names, ", ")
}
