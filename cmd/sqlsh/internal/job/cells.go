package job

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
)

// delimiters are those that a job may have. No field's name holds one.
const delimiters = ",;\t|^`"

// layout is what a header shows of its file. What it does not show is zero.
type layout struct {
	delimiter  byte
	lineEnding string
}

func readHeader(r *bufio.Reader) (header string, l layout, err error) {
	if header, err = r.ReadString('\n'); err != nil && !errors.Is(err, io.EOF) {
		return "", l, err
	}
	if i := strings.IndexAny(header, delimiters); i >= 0 {
		l.delimiter = header[i]
	}
	switch {
	case strings.HasSuffix(header, "\r\n"):
		l.lineEnding = "crlf"
	case strings.HasSuffix(header, "\n"):
		l.lineEnding = "lf"
	case strings.Contains(header, "\r"):
		return "", l, errors.New("its lines end in CR alone, which no job takes; save it with LF or CRLF")
	}
	return header, l, nil
}

// copyCells copies the rows below a header, byte for byte but for what edit does to the
// start of each cell. Package csv would change quoting, and line breaks inside cells.
func copyCells(to io.Writer, from io.Reader, l layout, edit func(cell string) string) error {
	cells := bufio.NewScanner(from)
	cells.Buffer(nil, files.MaxRowBytes)
	cells.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		quoted := false
		for i, c := range data {
			if c == '"' && data[0] == '"' {
				quoted = !quoted
			} else if !quoted && (c == '\n' || c == l.delimiter) {
				return i + 1, data[:i+1], nil
			}
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	w, line := bufio.NewWriter(to), 2
	for cells.Scan() {
		raw := cells.Bytes()
		if !utf8.Valid(raw) {
			return fmt.Errorf("line %d has bytes that are not valid text; save the file as UTF-8", line)
		}
		line += bytes.Count(raw, []byte("\n"))
		start, end := 0, len(bytes.TrimRight(raw, "\r\n"+string(l.delimiter)))
		if raw[0] == '"' {
			start, end = 1, max(bytes.LastIndexByte(raw, '"'), 1)
		}
		// A bufio.Writer keeps its first error for Flush.
		_, _ = w.Write(raw[:start])
		_, _ = w.WriteString(edit(string(raw[start:end])))
		_, _ = w.Write(raw[end:])
	}
	if errors.Is(cells.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a cell on line %d has more than %d MB; look there for a quote that is never closed", line, files.MaxRowBytes>>20)
	}
	return errors.Join(cells.Err(), w.Flush())
}
