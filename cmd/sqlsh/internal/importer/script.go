package importer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/crmbulk/crmbulk/cmd/sqlsh/internal/files"
)

// script is a file of SQL that grows at its front, and can be run as it is whenever the
// process ends. Spaces after its BEGIN are the room for the next statements. Its first
// line tells a later run whose script it is and where its statements start.
type script struct {
	path string
	file *os.File
	// load identifies the import, and about describes it.
	load, about string
	// start is where the statements start, and room the number of spaces before that.
	start, room int64
	// continued is true if an earlier run of the load began the script.
	continued bool
}

const (
	scriptHead    = "-- sqlsh undo %d %s %s %015d\n"
	scriptVersion = 1
	scriptOpen    = "open"
	scriptDone    = "done"
	leastRoom     = 64 << 10
)

// openScript begins a script, or goes on with the one that an earlier run of the load
// left open. If that run ended, its script is taken up only if reopen is true.
func openScript(path, load, about string, reopen bool) (*script, error) {
	s := &script{path: path, load: load, about: about}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, s.rewrite(strings.NewReader("COMMIT;\n"), leastRoom, scriptOpen)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	first, err := bufio.NewReader(file).ReadSlice('\n')
	if len(first) == 0 && errors.Is(err, io.EOF) {
		return s, s.rewrite(strings.NewReader("COMMIT;\n"), leastRoom, scriptOpen)
	}
	var version int
	var owner, state string
	_, err = fmt.Sscanf(string(first), "-- sqlsh undo %d %s %s %d", &version, &owner, &state, &s.start)
	if err != nil || version != scriptVersion || owner != load || state != scriptOpen && !reopen {
		return nil, fmt.Errorf("%s exists, and may be the only way back from an earlier import; give --undo another name, or remove the file", path)
	}
	s.continued = true
	return s, s.rewrite(io.NewSectionReader(file, s.start, math.MaxInt64-s.start), leastRoom, scriptOpen)
}

func (s *script) head(state string) string {
	return fmt.Sprintf(scriptHead, scriptVersion, s.load, state, s.start)
}

func (s *script) statements() io.Reader {
	return io.NewSectionReader(s.file, s.start, math.MaxInt64-s.start)
}

// rewrite replaces the file, all at once, with one that has so much room.
func (s *script) rewrite(statements io.Reader, room int64, state string) error {
	if info, err := os.Stat(s.path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is no ordinary file", s.path)
	}
	path := absolute(s.path)
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	next := *s
	opening := "-- " + s.about + "\nBEGIN;\n"
	next.file, next.room, next.start = file, room, int64(len(s.head(state))+len(opening))+room
	w := bufio.NewWriter(file)
	_, _ = w.WriteString(next.head(state) + opening) // Flush reports the error.
	for range room {
		_ = w.WriteByte(' ')
	}
	_, err = w.ReadFrom(statements)
	if err = errors.Join(err, w.Flush(), file.Sync()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // Not every system can.
		_ = folder.Close()
	}
	s.close()
	*s = next
	return nil
}

// prepend puts text before all other statements.
func (s *script) prepend(text string, durably bool) error {
	size := int64(len(text))
	if size > s.room {
		info, err := s.file.Stat()
		if err != nil {
			return err
		}
		if err := s.rewrite(s.statements(), size+max(leastRoom, info.Size()/2), scriptOpen); err != nil {
			return err
		}
	}
	write := func(text string, at int64) error {
		_, err := s.file.WriteAt([]byte(text), at)
		if err == nil && durably {
			err = s.file.Sync()
		}
		return err
	}
	if err := write(text, s.start-size); err != nil {
		return err
	}
	// Only now, so that a later run never takes up a statement that was cut short.
	s.start, s.room = s.start-size, s.room-size
	return write(s.head(scriptOpen), 0)
}

func (s *script) eachLine(visit func([]byte)) error {
	lines := bufio.NewScanner(s.statements())
	lines.Buffer(nil, 4*files.MaxRowBytes)
	for lines.Scan() {
		visit(lines.Bytes())
	}
	return lines.Err()
}

// finish takes the room out. A script whose load is not complete stays open.
func (s *script) finish(complete bool) error {
	state := scriptOpen
	if complete {
		state = scriptDone
	}
	return s.rewrite(s.statements(), 0, state)
}

func (s *script) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
