package sqlfront

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// PieceKind classifies a [Piece].
type PieceKind uint8

// The kinds of piece.
const (
	SQLPiece          PieceKind = iota
	CommandPiece                // a line that starts with a backslash
	HousekeepingPiece           // see [Housekeeping]
)

// Piece is a statement or a backslash line of a script.
type Piece struct {
	Kind PieceKind
	Text string // without the comments around it, or its semicolon
	Pos         // of its first character
}

// Locate moves an [*Error] about the piece's Text to its place in the script.
// It returns any other error as it is.
func (p Piece) Locate(err error) error {
	inner, ok := errors.AsType[*Error](err)
	if !ok || inner.Offset > len(p.Text) {
		return err
	}
	moved := *inner
	moved.Pos = p.advance(p.Text[:inner.Offset])
	return &moved
}

// Splitter reads a script of any size, and holds one statement at a time.
type Splitter struct {
	r     io.Reader // nil once all is read
	dumps bool      // whether to look for what dump tools write
	chunk []byte
	buf   strings.Builder
	text  string // what is read and not yet dropped
	done  int    // how much of text is consumed
	pos   Pos    // of text[done]
	open  bool   // the last statement lacked its semicolon
	err   error
}

// NewSplitter returns a splitter of the UTF-8 text in r.
func NewSplitter(r io.Reader) *Splitter {
	return &Splitter{r: r, dumps: true, chunk: make([]byte, 64<<10), pos: PosAt("", 0)}
}

// Split cuts text into statements and backslash lines. Unlike a [Splitter] it
// judges none of them: it refuses no dump, and marks no housekeeping.
func Split(text string) ([]Piece, error) {
	pieces, _, err := split(text)
	return pieces, err
}

// Complete reports whether a shell can stop reading: text is blank, or ends with
// a semicolon or a backslash line, or is past a limit.
func Complete(text string) bool {
	_, open, _ := split(text)
	return !open
}

func split(text string) (pieces []Piece, open bool, err error) {
	s := Splitter{text: text, pos: PosAt("", 0)}
	for {
		p, err := s.Next()
		if errors.Is(err, io.EOF) {
			return pieces, s.open, nil
		} else if err != nil {
			return nil, false, err
		}
		pieces = append(pieces, p)
	}
}

// Next returns the next piece, or io.EOF. The last statement needs no semicolon.
// An error is final. It is the reader's, or an [*Error] placed in the script: a
// limit, a MySQL dump, COPY, or a setting that changes how values are read.
func (s *Splitter) Next() (Piece, error) {
	at := progress{scan: Scanner{at: s.done, nameEnd: -1}, start: -1}
	for s.err == nil {
		if p, ok := s.scan(&at); ok {
			if s.dumps && p.Kind == SQLPiece {
				p.Kind, s.err = judge(p)
			}
			if s.err == nil {
				return p, nil
			}
		} else if s.err == nil {
			s.fill(&at)
		}
	}
	return Piece{}, s.err
}

// progress is how far the current statement is scanned.
type progress struct {
	scan       Scanner
	start, end int // of its tokens; start is -1 before the first
	mysql      mysqlSigns
}

// scan looks for the end of a piece. If the text runs out first, it leaves saved
// after the last token that more text cannot change.
func (s *Splitter) scan(saved *progress) (Piece, bool) {
	at := *saved
	at.scan.text = s.text
	for settled := true; ; {
		nameEnd := at.scan.nameEnd
		t := at.scan.Next()
		command := at.start < 0 && t.Text == `\`
		if settled && (command || t.End()+utf8.UTFMax > len(s.text)) {
			*saved, settled = at, false
			saved.scan = Scanner{at: t.Offset, nameEnd: nameEnd}
		}
		if s.dumps && at.mysql.see(t) {
			s.refuse(t.Offset, mysqlRefused, at.mysql.sign)
			return Piece{}, false
		}
		switch {
		case len(t.Text) > MaxValueBytes:
			s.refuse(t.Offset, valueTooLong, MaxValueBytes>>20)
			return Piece{}, false
		case t.Kind == EOF:
			if s.r == nil && at.start >= 0 {
				s.open = true
				return s.cut(SQLPiece, at.start, at.end, len(s.text)), true
			}
			return Piece{}, false
		case t.Kind == Comment:
		case t.Is(";"):
			if at.start >= 0 {
				return s.cut(SQLPiece, at.start, at.end, t.End()), true
			}
		case command:
			line := s.text[t.Offset:]
			end := strings.IndexAny(line, "\r\n")
			whole := end >= 0
			if whole {
				line = line[:end]
			}
			if len(line) > MaxValueBytes {
				s.refuse(t.Offset, valueTooLong, MaxValueBytes>>20)
			}
			if s.err != nil || !whole && s.r != nil {
				return Piece{}, false
			}
			return s.cut(CommandPiece, t.Offset, t.Offset+len(strings.TrimSpace(line)), t.Offset+len(line)), true
		default:
			if at.end = t.End(); at.start < 0 {
				at.start = t.Offset
			}
		}
	}
}

func (s *Splitter) consume(end int) {
	s.pos, s.done = s.pos.advance(s.text[s.done:end]), end
}

func (s *Splitter) cut(kind PieceKind, start, end, next int) Piece {
	s.consume(start)
	p := Piece{Kind: kind, Text: s.text[start:end], Pos: s.pos}
	s.consume(next)
	return p
}

func (s *Splitter) refuse(offset int, format string, args ...any) {
	err := errorAt("", 0, format, args...)
	err.Pos = s.pos.advance(s.text[s.done:offset])
	s.err = err
}

// fill drops the text before the current statement, and reads more.
func (s *Splitter) fill(at *progress) {
	if s.r == nil {
		s.err = io.EOF
		return
	}
	keep := at.start
	if keep < 0 {
		keep = at.scan.at
	}
	if s.consume(keep); len(s.text)-keep > MaxStatementBytes {
		s.refuse(keep, statementTooLong, MaxStatementBytes>>20)
		return
	}
	if keep > 0 {
		s.buf.Reset() // pieces still point into the old buffer
		s.buf.WriteString(s.text[keep:])
		s.done, at.start, at.end = 0, min(at.start, 0), at.end-keep
		at.scan.at, at.scan.nameEnd = at.scan.at-keep, at.scan.nameEnd-keep
	}
	n, err := s.r.Read(s.chunk)
	s.buf.Grow(n)
	s.buf.Write(s.chunk[:n])
	if s.text = s.buf.String(); errors.Is(err, io.EOF) {
		s.r = nil
	} else {
		s.err = err
	}
}
