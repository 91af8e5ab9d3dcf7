package query

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"github.com/crmbulk/crmbulk/internal/tempfile"
)

// spoolMemory is how much of a spool is held in memory.
const spoolMemory = 1 << 20

// spool holds SQLite's values, to be read back once, in order.
type spool struct {
	buffer []byte
	file   *tempfile.File
	reader *bufio.Reader
}

const (
	nullTag byte = iota
	integerTag
	floatTag
	textTag
	blobTag
)

func appendValues(b []byte, values []any) []byte {
	for _, v := range values {
		switch v := v.(type) {
		case int64:
			b = binary.AppendUvarint(append(b, integerTag), uint64(v))
		case float64:
			b = binary.AppendUvarint(append(b, floatTag), math.Float64bits(v))
		case string:
			b = append(binary.AppendUvarint(append(b, textTag), uint64(len(v))), v...)
		case []byte:
			b = append(binary.AppendUvarint(append(b, blobTag), uint64(len(v))), v...)
		default:
			b = append(b, nullTag)
		}
	}
	return b
}

func (s *spool) write(values []any) (err error) {
	if s.buffer = appendValues(s.buffer, values); len(s.buffer) < spoolMemory {
		return nil
	}
	full := s.buffer
	if s.buffer = s.buffer[:0]; s.file == nil {
		if s.file, err = tempfile.New("crmbulk-rows-"); err != nil {
			return err
		}
	}
	if _, err = s.file.Write(full); err != nil {
		return fmt.Errorf("cannot keep the rows in a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	return nil
}

// read fills values. Nothing may be written after it.
func (s *spool) read(values []any) (err error) {
	if s.reader == nil {
		var all io.Reader = bytes.NewReader(s.buffer)
		if s.file != nil {
			all = io.MultiReader(io.NewSectionReader(s.file, 0, math.MaxInt64), all)
		}
		s.reader = bufio.NewReader(all)
	}
	for i := range values {
		if values[i], err = s.next(); err != nil {
			return fmt.Errorf("cannot read the rows back from their temporary file: %w", err)
		}
	}
	return nil
}

func (s *spool) next() (any, error) {
	tag, err := s.reader.ReadByte()
	if err != nil || tag == nullTag {
		return nil, err
	}
	n, err := binary.ReadUvarint(s.reader)
	switch {
	case err != nil:
		return nil, err
	case tag == integerTag:
		return int64(n), nil
	case tag == floatTag:
		return math.Float64frombits(n), nil
	}
	b := make([]byte, n)
	if _, err = io.ReadFull(s.reader, b); tag == textTag {
		return string(b), err
	}
	return b, err
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
	*s = spool{}
}
