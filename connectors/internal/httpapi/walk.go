package httpapi

import (
	"bytes"
	"errors"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// Walk reads JSON where it lies. It serves the part of a reply that comes once
// for each row, where decoding into structs would cost more than sending the
// row did. After an error its loops end and its values are zero; End reports it.
type Walk struct {
	decoder *jsontext.Decoder
	text    []byte
	// secrets are hidden in all that Decode gives out. It may be nil.
	secrets *secrets
	err     error
}

var errShape = errors.New("a JSON value is not of the expected kind")

// NewWalk returns a Walk that stands before the one value in text.
func NewWalk(text []byte) *Walk {
	return &Walk{decoder: jsontext.NewDecoder(bytes.NewBuffer(text), Lenient), text: text}
}

// Members yields the name of each member of the next value, which is an object
// or null. The loop may read the member's value.
func (w *Walk) Members() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := w.enter('{'); more && w.goesOn('}'); {
			name := unquote(w.Value())
			at := w.decoder.InputOffset()
			if more = w.err == nil && yield(name); more && w.decoder.InputOffset() == at {
				w.Value()
			}
		}
	}
}

// Elements yields a Place for each element of the next value, which is an array
// or null. The loop must read the element.
func (w *Walk) Elements() iter.Seq[Place] {
	return func(yield func(Place) bool) {
		for more := w.enter('['); more && w.goesOn(']'); {
			more = yield(w.Place())
		}
	}
}

func (w *Walk) enter(open jsontext.Kind) bool {
	kind := w.token().Kind()
	if kind != open && kind != 'n' {
		w.fail(errShape)
	}
	return kind == open
}

func (w *Walk) goesOn(end jsontext.Kind) bool {
	if w.err == nil && w.decoder.PeekKind() == end {
		w.token()
		return false
	}
	return w.err == nil
}

func (w *Walk) token() (t jsontext.Token) {
	if w.err == nil {
		t, w.err = w.decoder.ReadToken()
	}
	return t
}

func (w *Walk) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// Value reads the next value. It is a part of the Walk's text.
func (w *Walk) Value() jsontext.Value {
	if w.err != nil {
		return nil
	}
	var v jsontext.Value
	v, w.err = w.decoder.ReadValue()
	end := int(w.decoder.InputOffset())
	return w.text[end-len(v) : end : end]
}

// Bytes reads a string or null, and may return a part of the Walk's text.
func (w *Walk) Bytes() []byte {
	v := w.Value()
	if kind := v.Kind(); kind != '"' && kind != 'n' {
		w.fail(errShape)
	}
	return unquote(v)
}

// Bool reads a boolean, or null, which is not known.
func (w *Walk) Bool() (value, known bool) {
	kind := w.token().Kind()
	if known = kind == 't' || kind == 'f'; !known && kind != 'n' {
		w.fail(errShape)
	}
	return kind == 't', known
}

// Place is where a value begins.
type Place int64

// Place returns the place of the next value.
func (w *Walk) Place() Place { return Place(w.decoder.InputOffset()) }

// Decode parses into v the value that has been read since a Place.
func (w *Walk) Decode(from Place, v any) {
	if w.err == nil {
		w.err = Unmarshal(w.secrets.scrubBody(bytes.TrimLeft(w.text[from:w.Place()], ",: \t\r\n")), v)
	}
}

// End returns the first error. Text after the value is one too.
func (w *Walk) End() error {
	if len(bytes.TrimSpace(w.text[w.Place():])) > 0 {
		w.fail(errors.New("more text follows the JSON value"))
	}
	return w.err
}

// unquote returns the content of a JSON string, and nothing for any other value.
func unquote(v jsontext.Value) []byte {
	if len(v) < 2 || v[0] != '"' {
		return nil
	}
	if content := v[1 : len(v)-1]; isPlain(content) {
		return content
	}
	content, _ := jsontext.AppendUnquote(nil, v) // invalid UTF-8 becomes U+FFFD
	return content
}
