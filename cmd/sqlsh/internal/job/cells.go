package job

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
)

// delimiters are those that a job may have. No field's name holds one.
const delimiters = ",;\t|^`"

// copyCells copies rows, byte for byte but for what edit does to the
// start of each cell. Package csv would change quoting, and line breaks inside cells.
func copyCells(to io.Writer, from io.Reader, delimiter byte, edit func(cell string) string) error {
	cells := bufio.NewScanner(from)
	cells.Buffer(nil, files.MaxRowBytes)
	cells.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		quoted := false
		for i, c := range data {
			if c == '"' && data[0] == '"' {
				quoted = !quoted
			} else if !quoted && (c == '\n' || c == delimiter) {
				return i + 1, data[:i+1], nil
			}
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	w := bufio.NewWriter(to)
	for cells.Scan() {
		raw := cells.Bytes()
		start, end := 0, len(bytes.TrimRight(raw, "\r\n"+string(delimiter)))
		if raw[0] == '"' {
			start, end = 1, max(bytes.LastIndexByte(raw, '"'), 1)
		}
		// A bufio.Writer keeps its first error for Flush.
		_, _ = w.Write(raw[:start])
		_, _ = w.WriteString(edit(string(raw[start:end])))
		_, _ = w.Write(raw[end:])
	}
	return errors.Join(cells.Err(), w.Flush())
}
