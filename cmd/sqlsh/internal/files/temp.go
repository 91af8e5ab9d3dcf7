package files

import (
	"fmt"
	"os"
)

// Temp is a temporary file that only this user can read. Where the system allows,
// it has no name, so that not even a killed process leaves customers' data behind.
type Temp struct {
	*os.File
	named bool
}

// NewTemp creates a temporary file.
func NewTemp() (*Temp, error) {
	f, err := os.CreateTemp("", "sqlsh-*")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written to", err)
	}
	return &Temp{f, os.Remove(f.Name()) != nil}, nil
}

// Close closes and removes the file.
func (t *Temp) Close() {
	_ = t.File.Close()
	if t.named {
		_ = os.Remove(t.Name())
	}
}
