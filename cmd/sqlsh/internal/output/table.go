package output

import (
	"bufio"
	"fmt"
	"slices"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
)

const (
	pageRows  = 1000
	pageBytes = 1 << 20
	// widestPadded keeps one long text from padding every row of its page.
	widestPadded = 1000
	// narrowestWrap is the least room in which a column is worth wrapping.
	narrowestWrap = 20
)

// pager prints a table page by page. Columns only widen, so that pages line up.
type pager struct {
	out      *bufio.Writer
	result   Result
	expanded bool
	room     int // the terminal's width, or 0

	header  table.Row
	widths  []int
	numeric []bool
	page    []table.Row
	bytes   int
	printed int64
}

func (p *pager) print() error {
	for _, name := range p.result.names() {
		p.header = append(p.header, app.Safe(name))
		p.widths = append(p.widths, text.StringWidth(app.Safe(name)))
	}
	p.numeric = slices.Repeat([]bool{true}, len(p.header))
	for values, err := range p.result.Rows {
		if err != nil {
			return err
		}
		if p.add(values); len(p.page) == pageRows || p.bytes >= pageBytes {
			if err := p.flush(); err != nil {
				return err
			}
		}
	}
	if len(p.page) > 0 || p.printed == 0 {
		if err := p.flush(); err != nil {
			return err
		}
	}
	if !p.result.Listing {
		fmt.Fprintf(p.out, "(%s)\n", Count(p.printed, "row"))
	}
	return nil
}

// Count spells a number of things, such as "1 row" or "2 rows".
func Count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (p *pager) add(values []any) {
	row := make(table.Row, len(values))
	for i, value := range values {
		t := p.result.Columns[i].Type
		cell := app.Safe(spell(value, t))
		row[i], p.bytes = cell, p.bytes+len(cell)
		if len(cell) > p.widths[i] {
			p.widths[i] = max(p.widths[i], text.StringWidth(cell))
		}
		p.numeric[i] = p.numeric[i] && (value == nil || isNumber(value, t))
	}
	p.page = append(p.page, row)
}

func (p *pager) flush() error {
	width := -1
	for _, w := range p.widths {
		width += w + len(" | ")
	}
	tooWide := p.room > 0 && width > p.room && len(p.widths) > 1 || slices.Max(p.widths) > widestPadded
	if p.expanded = p.expanded || tooWide && !p.result.Listing; p.expanded {
		p.printRecords()
	} else {
		p.printGrid(width)
	}
	p.printed += int64(len(p.page))
	p.page, p.bytes = p.page[:0], 0
	return p.out.Flush()
}

func (p *pager) printGrid(width int) {
	configs := make([]table.ColumnConfig, len(p.widths))
	for i, w := range p.widths {
		configs[i] = table.ColumnConfig{Number: i + 1, WidthMin: w, Align: text.AlignLeft, AlignHeader: text.AlignLeft}
		if p.numeric[i] {
			configs[i].Align = text.AlignRight
		}
	}
	if last := &configs[len(configs)-1]; p.result.Listing && p.room > 0 && width > p.room {
		fit := max(last.WidthMin-(width-p.room), narrowestWrap)
		last.WidthMin, last.WidthMax, last.WidthMaxEnforcer = 0, fit, text.WrapSoft
	}
	grid := table.NewWriter()
	grid.Style().Options.DrawBorder = false
	grid.Style().Format.Header = text.FormatDefault
	grid.SuppressTrailingSpaces()
	grid.SetColumnConfigs(configs)
	grid.AppendHeader(p.header)
	grid.AppendRows(p.page)
	fmt.Fprintln(p.out, grid.Render())
}

func (p *pager) printRecords() {
	width := 0
	for _, c := range p.result.Columns {
		width = max(width, text.StringWidth(app.Safe(c.Name)))
	}
	labels := make([]string, len(p.header))
	for i, c := range p.result.Columns {
		labels[i] = text.Pad(app.Safe(c.Name), width, ' ')
	}
	for n, row := range p.page {
		fmt.Fprintf(p.out, "-[ RECORD %d ]-\n", p.printed+int64(n)+1)
		for i, cell := range row {
			fmt.Fprintf(p.out, "%s | %s\n", labels[i], cell)
		}
	}
}
