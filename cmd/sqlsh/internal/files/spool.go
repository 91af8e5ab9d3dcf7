package files

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"io"
	"iter"
	"math"
	"slices"

	"github.com/crmbulk/crmbulk/connectors"
	"github.com/crmbulk/crmbulk/internal/tempfile"
)

// spool keeps rows on disk. A row is its size, its line, its flags, its problem, and then
// each cell's kind and text. The rows of one spool never outlive the process.
type spool struct {
	file   *tempfile.File
	hash   hash.Hash
	writer *bufio.Writer
	record []byte
}

const (
	failedBit  = 0x80
	bufferSize = 256 << 10
)

// A row's flags.
const (
	afterGapBit = 1 << iota
	shortBit
)

func newSpool() (*spool, error) {
	file, err := tempfile.New("sqlsh-")
	if err != nil {
		return nil, err
	}
	s := &spool{file: file, hash: sha256.New()}
	s.writer = bufio.NewWriterSize(io.MultiWriter(file, s.hash), bufferSize)
	return s, nil
}

func (s *spool) add(row *Row) error {
	b := binary.LittleEndian.AppendUint64(append(s.record[:0], 0, 0, 0, 0), uint64(row.Line))
	var flags byte
	if row.AfterGap {
		flags |= afterGapBit
	}
	if row.short {
		flags |= shortBit
	}
	b = appendText(append(b, flags), row.Problem)
	for i, cell := range row.Cells {
		kind := byte(cell.Kind)
		if slices.Contains(row.Failed, i) {
			kind |= failedBit
		}
		b = appendText(append(b, kind), cell.Text)
	}
	binary.LittleEndian.PutUint32(b, uint32(len(b)-4))
	s.record = b
	_, err := s.writer.Write(b)
	return tempError(err)
}

func (s *spool) finish() error { return tempError(s.writer.Flush()) }

func tempError(err error) error {
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder with room for a copy of the file", err)
	}
	return nil
}

func (s *spool) digest(header []string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(s.hash.Sum(nil), "%q", header)))
}

// rows pads each row to the width. If ragged, a short row has no Problem.
func (s *spool) rows(width int, ragged bool) iter.Seq2[*Row, error] {
	return func(yield func(*Row, error) bool) {
		r := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, math.MaxInt64), bufferSize)
		var row Row
		b := make([]byte, 4)
		for {
			_, err := io.ReadFull(r, b[:4])
			if err == io.EOF {
				return
			}
			if err == nil {
				size := int(binary.LittleEndian.Uint32(b[:4]))
				b = slices.Grow(b[:0], size)[:size]
				_, err = io.ReadFull(r, b)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			row.Line, row.Cells, row.Failed = int64(binary.LittleEndian.Uint64(b)), row.Cells[:0], row.Failed[:0]
			// One string for the row, so that a cell that is kept holds on to no other row.
			var rest string
			for row.Problem, rest = cutText(string(b[9:])); rest != ""; {
				if rest[0]&failedBit != 0 {
					row.Failed = append(row.Failed, len(row.Cells))
				}
				cell := connectors.Input{Kind: connectors.InputKind(rest[0] &^ failedBit)}
				cell.Text, rest = cutText(rest[1:])
				row.Cells = append(row.Cells, cell)
			}
			if row.AfterGap = b[8]&afterGapBit != 0; ragged && b[8]&shortBit != 0 {
				row.Problem = ""
			}
			for len(row.Cells) < width {
				row.Cells = append(row.Cells, connectors.Input{})
			}
			if !yield(&row, nil) {
				return
			}
		}
	}
}

func appendText(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func cutText(s string) (text, rest string) {
	size, used := int(s[0]), 1
	if size >= 0x80 {
		n, w := binary.Uvarint([]byte(s[:min(len(s), binary.MaxVarintLen32)]))
		size, used = int(n), w
	}
	return s[used : used+size], s[used+size:]
}
