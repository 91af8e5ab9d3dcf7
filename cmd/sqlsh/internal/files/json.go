package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/crmbulk/crmbulk/connectors"
)

var startsAsJSON = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`).Match

// objects splits text into JSON objects: one on each line, or indented, or in an array.
type objects struct {
	line  int64
	array int // the arrays that are open
}

func (f *File) readJSON(t *text, add func(*Row) error) error {
	o := &objects{line: 1}
	scanner := newScanner(t, o.split)
	parser := objectParser{file: f, columns: map[string]int{}}
	for scanner.Scan() {
		object := scanner.Bytes()
		if err := t.check(object, o.line); err != nil {
			return err
		}
		row, err := parser.parse(object)
		if err != nil {
			return fmt.Errorf("line %d is not valid JSON: %w", o.line, err)
		}
		row.Line = o.line
		o.line += countLines(object)
		if row.reach() > 0 {
			if err := add(row); err != nil {
				return err
			}
		}
	}
	switch err := scanError(scanner, o.line); {
	case !errors.Is(err, io.EOF):
		return err
	case o.array != 0:
		return fmt.Errorf("the array is still open on line %d; the file seems to be cut short", o.line)
	case len(f.Header) == 0:
		return errors.New("the file is empty; it needs a JSON object for each record")
	}
	return nil
}

// split is a bufio.SplitFunc.
func (o *objects) split(data []byte, atEOF bool) (int, []byte, error) {
	i := 0
	for ; i < len(data) && data[i] != '{'; i++ {
		if !atEOF && i+1 == len(data) {
			return i, nil, nil
		}
		switch data[i] {
		case ' ', '\t', ',':
		case '\r', '\n':
			if !bytes.HasPrefix(data[i:], []byte("\r\n")) {
				o.line++
			}
		case '[':
			o.array++
		case ']':
			o.array--
		case '/', '`': // a comment, or the fence around text copied from a chat
			n := bytes.IndexAny(data[i:], "\r\n")
			if n < 0 && !atEOF {
				return i, nil, nil
			} else if n < 0 {
				n = len(data) - i
			}
			if n > 1 && data[i+1] == data[i] {
				i += n - 1
				continue
			}
			fallthrough
		default:
			return 0, nil, fmt.Errorf(`line %d is no JSON object; write each record like {"name": "Acme"}, or name the text's encoding with --encoding`, o.line)
		}
	}
	if i == len(data) {
		return i, nil, nil
	}
	end := objectEnd(data, i)
	if end < 0 && !atEOF {
		return i, nil, nil
	} else if end < 0 {
		end = len(data) // The parser says what is wrong.
	}
	return end, data[i:end], nil
}

// objectEnd returns the end of the object at data[i], or -1. It stops early at a line
// break in a string, which is never valid.
func objectEnd(data []byte, i int) int {
	for depth := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"'; i++ {
				switch data[i] {
				case '\\':
					i++
				case '\n':
					return i + 1
				}
			}
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// objectParser turns objects into rows, and adds each new name to the file's header.
type objectParser struct {
	file    *File
	columns map[string]int
	input   bytes.Buffer
	decoder jsontext.Decoder
	row     Row
	given   []bool
}

func (p *objectParser) parse(object []byte) (*Row, error) {
	p.input.Reset()
	p.input.Write(object)
	// Repeated names are found below, at less cost.
	p.decoder.Reset(&p.input, jsontext.AllowDuplicateNames(true))
	clear(p.row.Cells)
	clear(p.given)
	source := string(object)
	next := func() (string, error) {
		value, err := p.decoder.ReadValue()
		end := int(p.decoder.InputOffset())
		return source[end-len(value) : end], err
	}
	_, err := p.decoder.ReadToken()
	for err == nil && p.decoder.PeekKind() != '}' {
		var name, value string
		if name, err = next(); err == nil {
			value, err = next()
		}
		if err == nil {
			err = p.set(name, value)
		}
	}
	if err == nil {
		_, err = p.decoder.ReadToken()
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && syntax.Err != nil {
		err = syntax.Err
	}
	return &p.row, err
}

func (p *objectParser) set(name, value string) error {
	name = strings.TrimSpace(unquote(name))
	i, ok := p.columns[name]
	if !ok {
		if i = len(p.columns); i == MaxColumns {
			return fmt.Errorf("the objects have more than %d different names", MaxColumns)
		}
		name = strings.Clone(name)
		p.columns[name], p.file.Header = i, append(p.file.Header, textCell(name).Text)
		p.row.Cells, p.given = append(p.row.Cells, connectors.Input{}), append(p.given, false)
	}
	if p.given[i] {
		return fmt.Errorf("the object has %q twice", name)
	}
	p.given[i] = true
	switch cell := &p.row.Cells[i]; value[0] {
	case '"':
		*cell = textCell(unquote(value))
	case 'n':
		cell.Kind = connectors.Clear
	case 't', 'f':
		*cell = connectors.BoolInput(value == "true")
	case '{', '[':
		*cell = connectors.TextInput(value)
	default:
		*cell = connectors.Input{Kind: connectors.Number, Text: value}
	}
	return nil
}

// unquote reads a string that the decoder has found valid.
func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	b, _ := jsontext.AppendUnquote(nil, quoted)
	return string(b)
}
