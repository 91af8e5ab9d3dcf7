package importer

import (
	"encoding/binary"
	"strings"

	"github.com/crmbulk/crmbulk/bulkexec"
	"github.com/crmbulk/crmbulk/internal/tempfile"
)

// ledger takes outcomes in the order in which rows settle, and gives them back in the
// order of the rows. They wait on disk, in pages of neighbouring rows.
type ledger struct {
	file  *tempfile.File
	size  int64
	pages []page

	loaded   int // the page in outcomes, plus one
	outcomes [pageRows]bulkexec.Outcome
}

// page holds the outcomes of pageRows rows: most on disk, the latest in memory.
type page struct {
	pieces []piece
	latest []byte
	count  int
}

type piece struct{ offset, size int64 }

const (
	pageRows   = 2048
	pieceBytes = 32 << 10
)

func (l *ledger) add(o *bulkexec.Outcome) error {
	number := int((o.Row - 1) / pageRows)
	for len(l.pages) <= number {
		l.pages = append(l.pages, page{})
	}
	p := &l.pages[number]
	p.latest = append(binary.BigEndian.AppendUint16(p.latest, uint16((o.Row-1)%pageRows)), byte(o.Status))
	for _, text := range [...]string{o.ID, o.Column, o.Code, o.Message} {
		p.latest = append(append(p.latest, strings.ReplaceAll(text, "\x00", "")...), 0)
	}
	if p.count++; p.count < pageRows && len(p.latest) < pieceBytes {
		return nil
	}
	if _, err := l.file.WriteAt(p.latest, l.size); err != nil {
		return err
	}
	p.pieces = append(p.pieces, piece{l.size, int64(len(p.latest))})
	l.size, p.latest = l.size+int64(len(p.latest)), nil
	return nil
}

// get returns the outcome of a row, counted from 1, once all have been added. A row
// that the load never took is unsent.
func (l *ledger) get(row int64) (bulkexec.Outcome, error) {
	number := int((row - 1) / pageRows)
	if number >= len(l.pages) {
		return bulkexec.Outcome{Status: bulkexec.Unsent}, nil
	}
	if l.loaded != number+1 {
		if err := l.load(&l.pages[number]); err != nil {
			return bulkexec.Outcome{}, err
		}
		l.loaded = number + 1
	}
	return l.outcomes[(row-1)%pageRows], nil
}

func (l *ledger) load(p *page) error {
	for i := range l.outcomes {
		l.outcomes[i] = bulkexec.Outcome{Status: bulkexec.Unsent}
	}
	for _, at := range p.pieces {
		b := make([]byte, at.size)
		if _, err := l.file.ReadAt(b, at.offset); err != nil {
			return err
		}
		l.decode(string(b))
	}
	l.decode(string(p.latest))
	return nil
}

func (l *ledger) decode(s string) {
	for s != "" {
		o := &l.outcomes[int(s[0])<<8|int(s[1])]
		o.Status, s = bulkexec.Status(s[2]), s[3:]
		for _, text := range [...]*string{&o.ID, &o.Column, &o.Code, &o.Message} {
			*text, s, _ = strings.Cut(s, "\x00")
		}
	}
}
