package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/crmbulk/crmbulk/connectors"
)

// text is a file's content in UTF-8, not yet known to be valid.
type text struct {
	*bufio.Reader
	// transcoded means that a decoder has put U+FFFD in place of invalid bytes.
	transcoded bool
}

func decode(r *bufio.Reader, name string) (*text, error) {
	chosen := encoding.Nop
	if name != "" {
		named, err := htmlindex.Get(name)
		if err != nil {
			return nil, fmt.Errorf("--encoding %q is not known; write one such as utf-8, windows-1252, utf-16le or shift_jis", name)
		}
		if named != xunicode.UTF8 {
			chosen = named
		}
	}
	first, _ := r.Peek(1)
	transcoded := chosen != encoding.Nop || len(first) == 1 && first[0] >= 0xfe
	decoded := transform.NewReader(r, xunicode.BOMOverride(chosen.NewDecoder()))
	return &text{bufio.NewReaderSize(decoded, bufferSize), transcoded}, nil
}

// head returns the start of the text, and consumes none of it.
func (t *text) head() []byte {
	b, _ := t.Peek(bufferSize)
	return b
}

// check refuses a record that holds bytes which were no text. A NUL in the first
// line is the sign of UTF-16 that has no byte-order mark.
func (t *text) check(record []byte, line int64) error {
	invalid := !utf8.Valid(record) || t.transcoded && bytes.Contains(record, []byte("\uFFFD")) || line == 1 && bytes.IndexByte(record, 0) >= 0
	if !invalid {
		return nil
	}
	line += countLines(record[:max(bytes.IndexRune(record, utf8.RuneError), 0)])
	return fmt.Errorf("line %d has bytes that are not valid text; name the file's encoding, as in --encoding windows-1252, or save the file as UTF-8", line)
}

// countLines counts the line ends in b, of any kind.
func countLines(b []byte) int64 {
	n := bytes.Count(b, []byte("\n"))
	if returns := bytes.Count(b, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(b, []byte("\r\n"))
	}
	return int64(n)
}

func newScanner(r io.Reader, split bufio.SplitFunc) *bufio.Scanner {
	s := bufio.NewScanner(r)
	s.Buffer(make([]byte, bufferSize), MaxRowBytes)
	s.Split(split)
	return s
}

// scanError tells why a scanner stopped at the row that starts on a line.
func scanError(s *bufio.Scanner, line int64) error {
	switch err := s.Err(); {
	case err == nil:
		return io.EOF
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("the row on line %d has more than %d MB; look there for a quote that is never closed", line, MaxRowBytes>>20)
	default:
		return err
	}
}

// textCell makes a cell of text. Accents that macOS stores apart are joined to their
// letters, or a key would miss its record. Normalising would also replace the variants
// of Chinese characters that people have in their names, so text with those is left.
func textCell(s string) connectors.Input {
	if s == "" {
		return connectors.Input{}
	}
	if !isASCII(s) && !norm.NFC.IsNormalString(s) && !strings.ContainsFunc(s, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
		s = norm.NFC.String(s)
	}
	return connectors.TextInput(s)
}

func isASCII(s string) bool {
	var all byte
	for i := range len(s) {
		all |= s[i]
	}
	return all < utf8.RuneSelf
}
