package files

import (
	"errors"
	"fmt"
	"io"

	"github.com/crmbulk/crmbulk/internal/tempfile"
)

// sharedStrings is a workbook's table of texts. It lies on disk in blocks, since it
// can be as large as the sheet, and the blocks last used are kept in memory.
type sharedStrings struct {
	file   *tempfile.File
	count  int
	starts []int64 // where each block starts, and where the last ends
	cache  [2048]stringBlock
	cached int // bytes
}

type stringBlock struct {
	number, size int
	texts        []string
}

const (
	blockStrings   = 64
	maxCachedBytes = 16 << 20
)

func (s *sharedStrings) read(r io.Reader) error {
	t := newTags(r)
	var block []byte
	s.starts = []int64{0}
	flush := func() error {
		_, err := s.file.Write(block)
		s.starts, block = append(s.starts, s.starts[len(s.starts)-1]+int64(len(block))), block[:0]
		return tempError(err)
	}
	for t.next() {
		if !t.opens("si") {
			continue
		}
		block = appendText(block, t.richText("si"))
		if s.count++; s.count%blockStrings == 0 {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	if !errors.Is(t.err, io.EOF) {
		return t.broken()
	}
	return flush()
}

func (s *sharedStrings) get(i int) (string, error) {
	if i < 0 || i >= s.count {
		return "", damaged(fmt.Errorf("it has no text number %d", i))
	}
	number := i / blockStrings
	block := &s.cache[number%len(s.cache)]
	if block.texts == nil || block.number != number {
		b := make([]byte, s.starts[number+1]-s.starts[number])
		if _, err := s.file.ReadAt(b, s.starts[number]); err != nil {
			return "", err
		}
		if s.cached += len(b) - block.size; s.cached > maxCachedBytes {
			clear(s.cache[:])
			s.cached = len(b)
		}
		*block = stringBlock{number, len(b), block.texts[:0]}
		for rest := string(b); rest != ""; {
			var text string
			text, rest = cutText(rest)
			block.texts = append(block.texts, text)
		}
	}
	return block.texts[i%blockStrings], nil
}
