package output

import (
	"io"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/app"
	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
)

// printCSV keeps control characters for a file or a pipe, whose reader wants the data.
func printCSV(w io.Writer, r Result, terminal bool) error {
	var line []byte
	write := func(cells []string) error {
		if terminal {
			for i, cell := range cells {
				cells[i] = app.SafeLines(cell)
			}
		}
		line = files.AppendCSV(line[:0], ',', cells)
		_, err := w.Write(line)
		return err
	}
	cells := r.names()
	if err := write(cells); err != nil {
		return err
	}
	for row, err := range r.Rows {
		if err != nil {
			return err
		}
		for i, value := range row {
			cells[i] = spell(value, r.Columns[i].Type)
		}
		if err := write(cells); err != nil {
			return err
		}
	}
	return nil
}
