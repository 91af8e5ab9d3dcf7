// Package spool keeps rows and jobs' files in private temporary files, so that
// what waits for long takes little memory.
package spool

import (
	"fmt"
	"sync"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/tempfile"
)

const (
	segmentBytes = 32 << 20 // disk space comes back a segment at a time
	blockBytes   = 64 << 10 // the unit of writing and reading
)

const filePrefix = "crmbulk-spool-"

// Spool appends to a series of files. The zero value is empty and ready. It is
// safe for concurrent use.
type Spool struct {
	mu       sync.Mutex
	segments map[uint32]*segment
	made     uint32   // the number of the latest
	tail     *segment // the latest, while it takes more rows
	// block is the part of a segment that was read last: rows are mostly read
	// in the order in which they were written.
	block struct {
		of   *segment
		at   int64
		data []byte
	}
}

type segment struct {
	file    *tempfile.File
	written int64
	pending []byte // not yet written
	live    int    // rows not yet dropped
}

// Ref is the place of a row in a Spool. The zero value is no place.
type Ref struct{ File, At, Size uint32 }

// Valid reports whether r refers to a row.
func (r Ref) Valid() bool { return r.File != 0 }

// Put stores a row until Drop.
func (s *Spool) Put(row string) (Ref, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.put(row)
}

func (s *Spool) put(row string) (Ref, error) {
	if s.tail == nil {
		f, err := tempfile.New(filePrefix)
		if err != nil {
			return Ref{}, err
		}
		if s.segments == nil {
			s.segments = map[uint32]*segment{}
		}
		s.made, s.tail = s.made+1, &segment{file: f}
		s.segments[s.made] = s.tail
	}
	g := s.tail
	if len(g.pending) >= blockBytes {
		if _, err := g.file.WriteAt(g.pending, g.written); err != nil {
			return Ref{}, fmt.Errorf("cannot write a temporary file; free space in TMPDIR: %w", err)
		}
		g.written += int64(len(g.pending))
		if g.pending = g.pending[:0]; g.written >= segmentBytes {
			s.tail, g.pending = nil, nil
			return s.put(row)
		}
	}
	ref := Ref{s.made, uint32(g.written) + uint32(len(g.pending)), uint32(len(row))}
	g.pending = append(g.pending, row...)
	g.live++
	return ref, nil
}

// Get returns the row that Put stored.
func (s *Spool) Get(r Ref) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, err := s.bytes(r)
	if err != nil {
		return "", unreadable(err)
	}
	return string(data), nil
}

func (s *Spool) bytes(r Ref) ([]byte, error) {
	g, at, size := s.segments[r.File], int64(r.At), int64(r.Size)
	if at >= g.written {
		return g.pending[at-g.written:][:size], nil
	}
	b := &s.block
	if b.of != g || at < b.at || at+size > b.at+int64(len(b.data)) {
		n := size
		if runsOn := b.of == g && at > b.at && at <= b.at+int64(len(b.data)); runsOn {
			n = min(max(size, blockBytes), g.written-at)
		}
		b.of, b.at, b.data = nil, at, append(b.data[:0], make([]byte, n)...)
		if _, err := g.file.ReadAt(b.data, at); err != nil {
			return nil, err
		}
		b.of = g
	}
	return b.data[at-b.at:][:size], nil
}

// Drop forgets a row. A file goes when its last row does.
func (s *Spool) Drop(r Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.segments[r.File]
	if g.live--; g.live > 0 {
		return
	}
	if delete(s.segments, r.File); s.tail == g {
		s.tail = nil
	}
	g.file.Close()
}

// unreadable is the fault of a read, which no retry would cure.
func unreadable(err error) error {
	return &connectors.Fault{Kind: connectors.Denied, Message: "cannot read a temporary file; check the disk that TMPDIR is on: " + err.Error(), Err: err}
}
