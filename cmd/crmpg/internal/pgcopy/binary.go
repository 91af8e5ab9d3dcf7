package pgcopy

import (
	"encoding/binary"
	"io"
	"slices"
)

const signature = "PGCOPY\n\xff\r\n\x00"

func (r *Reader) binaryHeader() error {
	if err := r.take(len(signature) + 8); err != nil {
		return err
	}
	// The upper half of the flags marks changes of format, such as a field of OIDs.
	flags, extension := r.data[len(signature):], r.data[len(signature)+4:]
	if string(r.data[:len(signature)]) != signature || flags[0]|flags[1] != 0 {
		return r.fail("the data does not start as PostgreSQL's binary format does; check FORMAT")
	}
	return r.take(int(binary.BigEndian.Uint32(extension)))
}

func (r *Reader) binaryRow() ([]Field, error) {
	r.data, r.spans = r.data[:0], r.spans[:0]
	// Like PostgreSQL, take the end of the data for the trailer, which pgx leaves out.
	if _, err := r.in.Peek(1); err != nil {
		return nil, err
	}
	count, err := r.integer(2)
	switch {
	case err != nil:
		return nil, err
	case count == -1:
		return nil, r.end()
	case count != len(r.Columns):
		return nil, r.fail("%d fields, for %d columns", count, len(r.Columns))
	}
	for range count {
		size, err := r.integer(4)
		if err == nil && size != -1 {
			err = r.take(size)
		}
		if err != nil {
			return nil, err
		}
		r.spans = append(r.spans, span{end: len(r.data), null: size == -1})
	}
	return r.cut(), nil
}

// integer reads a signed number of two or four bytes.
func (r *Reader) integer(size int) (int, error) {
	start := len(r.data)
	if err := r.take(size); err != nil {
		return 0, err
	}
	b := r.data[start:]
	if r.data = r.data[:start]; size == 2 {
		return int(int16(binary.BigEndian.Uint16(b))), nil
	}
	return int(int32(binary.BigEndian.Uint32(b))), nil
}

// take appends size bytes to data.
func (r *Reader) take(size int) error {
	start := len(r.data)
	if size < 0 || size > MaxRowBytes-start {
		return r.tooLong()
	}
	r.data = slices.Grow(r.data, size)[:start+size]
	_, err := io.ReadFull(r.in, r.data[start:])
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return r.fail("the data is cut short")
	}
	return err
}
