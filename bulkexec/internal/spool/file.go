package spool

import (
	"bufio"
	"io"

	"github.com/crmbulk/crmbulk/internal/tempfile"
)

// File holds the texts that a job uploads or downloads. What the disk will not
// take stays in memory, so that a full disk cannot cost a job's results. The
// zero value is empty and ready.
type File struct {
	disk   *tempfile.File
	onDisk int64
	full   bool   // the disk takes no more
	rest   []byte // follows what is on disk
}

// Keep implements connectors.Scratch. It must not run beside a read.
func (f *File) Keep(write func(io.Writer) error) (*io.SectionReader, error) {
	from, w := f.size(), bufio.NewWriterSize(f, blockBytes)
	if err := write(w); err != nil {
		return nil, err
	}
	err := w.Flush()
	return io.NewSectionReader(f, from, f.size()-from), err
}

func (f *File) size() int64 { return f.onDisk + int64(len(f.rest)) }

// Write appends, and never fails.
func (f *File) Write(p []byte) (int, error) {
	var n int
	var err error
	if f.disk == nil && !f.full {
		f.disk, err = tempfile.New(filePrefix)
	}
	if err == nil && !f.full {
		n, err = f.disk.WriteAt(p, f.onDisk)
	}
	f.onDisk, f.full, f.rest = f.onDisk+int64(n), f.full || err != nil, append(f.rest, p[n:]...)
	return len(p), nil
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, at int64) (n int, err error) {
	if at < f.onDisk {
		if n, err = f.disk.ReadAt(p[:min(int64(len(p)), f.onDisk-at)], at); err != nil {
			return n, unreadable(err)
		}
	}
	if from := at + int64(n) - f.onDisk; from >= 0 && from < int64(len(f.rest)) {
		n += copy(p[n:], f.rest[from:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Close frees the disk. A later read may fail.
func (f *File) Close() {
	if f.disk != nil {
		f.disk.Close()
	}
}
