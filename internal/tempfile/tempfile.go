// Package tempfile makes the temporary files that hold users' rows.
package tempfile

import (
	"fmt"
	"os"
)

// File is a temporary file that only this user can read. Where the system
// allows, it has no name, so that not even a crash leaves it behind.
type File struct {
	*os.File
	named bool
}

// New creates a File, whose name while it has one starts with prefix.
func New(prefix string) (*File, error) {
	f, err := os.CreateTemp("", prefix)
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file; set TMPDIR to a folder that can be written to: %w", err)
	}
	return &File{f, os.Remove(f.Name()) != nil}, nil
}

// Close closes and removes the file. Nothing in it is wanted any more, so no
// failure can lose anything.
func (f *File) Close() {
	_ = f.File.Close()
	if f.named {
		_ = os.Remove(f.Name())
	}
}
