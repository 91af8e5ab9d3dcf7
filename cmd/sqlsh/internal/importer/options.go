package importer

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/connectors"
)

// options are the command line of an import.
type options struct {
	path, table string

	opName, blank          string
	keys, maps, nulls      []string
	encoding, sheet        string
	dateOrder, decimalMark string
	rejects, results, undo string
	strict, dryRun, again  bool
	json                   bool

	// Set by check.
	op      connectors.Op
	renames []rename
}

// rename is one --map. An empty column skips the header.
type rename struct{ header, column string }

func (o *options) addFlags(f *pflag.FlagSet) {
	f.SortFlags = false
	f.StringVar(&o.opName, "op", "", "`insert`, upsert, update or delete (default insert, or upsert with --key)")
	f.StringSliceVar(&o.keys, "key", nil, "the `column` that finds a row's record; repeat it for a key of several")
	f.StringArrayVar(&o.maps, "map", nil, "read a header as a column: '`Header=column`'; 'Header=' skips it")
	f.StringVar(&o.blank, "blank", "keep", "what a blank cell does to the CRM's value: `keep` or clear")
	f.StringArrayVar(&o.nulls, "null", nil, "the `text` that stands for NULL; '' says that none does")
	f.StringVar(&o.encoding, "encoding", "", "the encoding's `name`, such as windows-1252 (default UTF-8)")
	f.StringVar(&o.sheet, "sheet", "", "the `name` of the workbook's sheet")
	f.StringVar(&o.dateOrder, "date-order", "", "the `order` of dates such as 03/04/2026: DMY or MDY")
	f.StringVar(&o.decimalMark, "decimal-mark", "", "the `mark` before decimals, for numbers such as 1,234: point or comma")
	f.BoolVar(&o.strict, "strict", false, "stop at a header that matches no column, and at a file with no rows")
	f.StringVar(&o.rejects, "rejects", "", "save the rejected rows in this `file` (default NAME.rejects.csv)")
	f.StringVar(&o.results, "results", "", "save every row with its outcome and id in this `file`")
	f.StringVar(&o.undo, "undo", "", "write a SQL script that reverses the import to this `file`")
	f.BoolVar(&o.dryRun, "dry-run", false, "check every row, and write nothing to the CRM")
	f.BoolVar(&o.again, "again", false, "send every row, whatever earlier runs did")
	f.BoolVar(&o.json, "json", false, "print the counts as a JSON object")
}

var (
	ops          = map[string]connectors.Op{"insert": connectors.Insert, "upsert": connectors.Upsert, "update": connectors.Update, "delete": connectors.Delete}
	decimalMarks = map[string]byte{"": 0, ".": '.', "point": '.', ",": ',', "comma": ','}
)

func (o *options) check() error {
	o.opName, o.blank, o.decimalMark = strings.ToLower(o.opName), strings.ToLower(o.blank), strings.ToLower(o.decimalMark)
	o.dateOrder = strings.ToUpper(o.dateOrder)
	if o.opName == "" {
		if o.opName = "insert"; len(o.keys) > 0 {
			o.opName = "upsert"
		}
	}
	var isOp bool
	o.op, isOp = ops[o.opName]
	_, isMark := decimalMarks[o.decimalMark]
	switch {
	case !isOp:
		return app.Usagef("--op is insert, upsert, update or delete, not %q", o.opName)
	case o.op == connectors.Insert && len(o.keys) > 0:
		return app.Usagef("an insert makes a record of every row, and has no use for --key; leave out --op to upsert")
	case o.op == connectors.Delete && o.undo != "":
		return app.Usagef("--undo cannot bring deleted records back, with their ids and all that hung on them; export them first, and leave out --undo")
	case o.blank != "keep" && o.blank != "clear":
		return app.Usagef("--blank is keep or clear, not %q", o.blank)
	case o.dateOrder != "" && o.dateOrder != "DMY" && o.dateOrder != "MDY":
		return app.Usagef("--date-order is DMY or MDY, not %q", o.dateOrder)
	case !isMark:
		return app.Usagef("--decimal-mark is point or comma, not %q", o.decimalMark)
	}
	for _, m := range o.maps {
		i := strings.LastIndexByte(m, '=')
		if i < 1 {
			return app.Usagef("--map %q needs the form 'Header=column', or 'Header=' to skip the header", m)
		}
		o.renames = append(o.renames, rename{strings.TrimSpace(m[:i]), strings.TrimSpace(m[i+1:])})
	}
	return o.checkPaths()
}

// checkPaths makes sure that no output replaces the input or another output.
func (o *options) checkPaths() error {
	names := []string{"the input", "--rejects", "--results", "--undo"}
	paths := []string{o.path, o.rejects, o.results, o.undo}
	for i, path := range paths[1:] {
		if path == "-" || strings.HasSuffix(strings.ToLower(path), ".xlsx") {
			return app.Usagef("%s needs the name of a text file, not %q", names[i+1], path)
		}
		for j, other := range paths[:i+1] {
			if path != "" && other != "" && sameFile(path, other) {
				return app.Usagef("%s and %s are the same file, %s; choose another name", names[j], names[i+1], path)
			}
		}
	}
	return nil
}

// fingerprint spells the options that shape what is sent.
func (o *options) fingerprint() string {
	return fmt.Sprintf("%s %q %q %q %q %q %t", o.op, o.keys, o.maps, o.nulls, o.blank, o.dateOrder+o.decimalMark, o.again)
}
