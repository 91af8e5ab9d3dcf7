package files

import "cmp"

// raggedness gathers whether a text file's writer leaves off the empty cells at the end
// of a row. If it does not, a short row has lost a cell, and nothing tells which.
type raggedness struct {
	// padded is true once a row has ended with an empty cell.
	padded bool
	// short counts the short rows that nothing else explains. A note has one cell, and
	// the halves of a row that a line break has cut make a whole one.
	short    int
	previous int // the cells of the row before, if it was short

	// Excel may instead give each block of rows as many cells as its longest row needs.
	// uneven is true once the rows of a block have differed, and narrow counts the rows
	// of blocks that are shorter than the first.
	uneven                               bool
	rows, firstCells, blockCells, narrow int
}

const blockRows = 16

// watch passes on all of a file's rows, empty ones too, and notes how its blocks run.
func (r *raggedness) watch(next source) source {
	return func() (*Row, error) {
		row, err := next()
		if err != nil {
			return nil, err
		}
		if r.rows%blockRows == 0 {
			r.blockCells = len(row.Cells)
			r.firstCells = cmp.Or(r.firstCells, r.blockCells)
		}
		if r.rows++; r.blockCells < r.firstCells && r.blockCells > 1 {
			r.narrow++
		}
		r.uneven = r.uneven || len(row.Cells) != r.blockCells
		return row, nil
	}
}

// add takes a row of so many cells, of which the first reach end with a value.
func (r *raggedness) add(cells, reach, width int) {
	r.padded = r.padded || reach < cells
	switch previous := r.previous; {
	case cells >= width:
		cells = 0
	case previous > 0 && previous+cells-1 == width:
		r.short, cells = r.short-1, 0
	case cells > 1:
		r.short++
	}
	r.previous = cells
}

// habitual reports whether short rows are the file's habit.
func (r *raggedness) habitual() bool {
	return !r.padded && r.short > 1 || !r.uneven && r.narrow > 1
}
