// Package jobfile keeps the files of jobs on disk, where a request that is
// repeated can start on them again, and cuts large ones into parts.
package jobfile

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"

	"github.com/crmbulk/crmbulk/internal/tempfile"
)

const filePrefix = "crmbulk-job-"

// CopyWhole copies to w what download wrote after its last call of restart, and
// nothing if it fails.
func CopyWhole(w io.Writer, download func(restart func() (io.Writer, error)) error) error {
	s, err := tempfile.New(filePrefix)
	if err != nil {
		return err
	}
	defer s.Close()
	err = download(func() (io.Writer, error) { return io.NewOffsetWriter(s, 0), s.Truncate(0) })
	if err == nil {
		_, err = io.Copy(w, s.File)
	}
	return err
}

// File is a CSV file in parts. It must be closed.
type File struct {
	spool  *tempfile.File
	header int64   // its length, if there are several parts
	cuts   []int64 // part i lies between cuts[i] and cuts[i+1]
}

// Split reads a CSV file to its end, drops any byte-order mark, and cuts it at
// the ends of records, so that no part, with the header, is longer than limit.
// A zero delimiter means a comma.
func Split(r io.Reader, delimiter rune, limit int64) (_ *File, err error) {
	s, err := tempfile.New(filePrefix)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	const byteOrderMark = "\uFEFF"
	in := bufio.NewReader(r)
	start, err := in.Peek(len(byteOrderMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) == byteOrderMark {
		_, _ = in.Discard(len(start))
	}
	size, err := io.Copy(s.File, in)
	if err != nil {
		return nil, err
	}
	f := &File{spool: s, cuts: []int64{0, size}}
	if size > limit {
		if err := f.cut(size, cmp.Or(delimiter, ','), limit); err != nil {
			return nil, fmt.Errorf("the file is too large for one job, and cannot be cut: %w", err)
		}
	}
	return f, nil
}

func (f *File) cut(size int64, delimiter rune, limit int64) error {
	records := csv.NewReader(io.NewSectionReader(f.spool, 0, size))
	records.Comma, records.FieldsPerRecord, records.ReuseRecord = delimiter, -1, true
	if _, err := records.Read(); err != nil {
		return err
	}
	f.header = records.InputOffset()
	f.cuts = []int64{f.header}
	for start := f.header; ; start = records.InputOffset() {
		if _, err := records.Read(); errors.Is(err, io.EOF) {
			f.cuts = append(f.cuts, start)
			return nil
		} else if err != nil {
			return err
		}
		end := records.InputOffset()
		if f.header+end-start > limit {
			line, _ := records.FieldPos(0)
			return fmt.Errorf("the record on line %d is longer than a job's limit of %d bytes; shorten it", line, limit)
		}
		if f.header+end-f.cuts[len(f.cuts)-1] > limit {
			f.cuts = append(f.cuts, start)
		}
	}
}

// Parts returns the number of parts, which is at least one.
func (f *File) Parts() int { return len(f.cuts) - 1 }

// Part returns a new reader of a part, header first.
func (f *File) Part(i int) io.Reader {
	return io.MultiReader(io.NewSectionReader(f.spool, 0, f.header), io.NewSectionReader(f.spool, f.cuts[i], f.cuts[i+1]-f.cuts[i]))
}

// Close removes the file.
func (f *File) Close() { f.spool.Close() }
