package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/orisano/gosax"
)

// tags walks the large parts of a workbook, at many times the speed of encoding/xml.
type tags struct {
	sax    *gosax.Reader
	input  io.Reader
	unread int // bytes since the last tag
	err    error

	// The current tag: its name without a prefix, and its attributes.
	name, attributes []byte
	closing          bool
	// text holds the characters between the tag before and this one.
	text []byte
}

func newTags(r io.Reader) *tags {
	t := &tags{input: r}
	t.sax = gosax.NewReaderSize(t, bufferSize)
	t.sax.EmitSelfClosingTag = true
	return t
}

// Read bounds what the tokenizer may hold.
func (t *tags) Read(b []byte) (int, error) {
	if t.unread > MaxRowBytes {
		return 0, fmt.Errorf("a cell has more than %d MB", MaxRowBytes>>20)
	}
	n, err := t.input.Read(b)
	t.unread += n
	return n, err
}

// next moves to the next tag. At the end, or at a fault, it returns false and sets err.
func (t *tags) next() bool {
	t.text = t.text[:0]
	for t.err == nil {
		var event gosax.Event
		event, t.err = t.sax.Event()
		switch event.Type() {
		case gosax.EventStart, gosax.EventEnd:
			t.name, t.attributes = gosax.Name(event.Bytes)
			t.name = t.name[bytes.IndexByte(t.name, ':')+1:]
			t.closing, t.unread = event.Type() == gosax.EventEnd, 0
			return true
		case gosax.EventText:
			var text []byte
			text, t.err = gosax.Unescape(event.Bytes)
			t.text = append(t.text, text...)
		case gosax.EventCData:
			t.text = append(t.text, bytes.TrimSuffix(bytes.TrimPrefix(event.Bytes, []byte("<![CDATA[")), []byte("]]>"))...)
		case gosax.EventEOF:
			t.err = io.EOF
		}
	}
	return false
}

func (t *tags) opens(name string) bool  { return !t.closing && string(t.name) == name }
func (t *tags) closes(name string) bool { return t.closing && string(t.name) == name }

// attribute returns the current tag's next attribute, or an empty key.
func (t *tags) attribute() (key, value []byte) {
	a, rest, err := gosax.NextAttribute(t.attributes)
	if t.attributes = rest; err != nil || len(a.Value) < 2 {
		return nil, nil
	}
	return a.Key, a.Value[1 : len(a.Value)-1]
}

// richText reads up to the end of an element of text, without its phonetic guides.
func (t *tags) richText(element string) string {
	s, phonetic := "", false
	for t.next() && !t.closes(element) {
		if string(t.name) == "rPh" {
			phonetic = !t.closing
		} else if t.closes("t") && !phonetic {
			if s += string(t.text); len(s) > MaxRowBytes {
				t.err = fmt.Errorf("a cell has more than %d MB", MaxRowBytes>>20)
			}
		}
	}
	return t.cellText(s)
}

var escapedUnits = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

// cellText undoes the escapes, such as _x000D_, of characters that XML cannot hold.
func (t *tags) cellText(s string) string {
	if !utf8.ValidString(s) {
		t.err = errors.New("a cell is not valid UTF-8")
	}
	if !strings.Contains(s, "_x") {
		return s
	}
	return escapedUnits.ReplaceAllStringFunc(s, func(escapes string) string {
		var units []uint16
		for ; escapes != ""; escapes = escapes[len("_x000D_"):] {
			unit, _ := strconv.ParseUint(escapes[2:6], 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

// broken explains a stop that came before the closing tag.
func (t *tags) broken() error {
	if errors.Is(t.err, io.EOF) {
		return damaged(io.ErrUnexpectedEOF)
	}
	return damaged(t.err)
}

func damaged(cause error) error {
	return fmt.Errorf("the workbook cannot be read (%w); open it, and save it again as .xlsx", cause)
}
