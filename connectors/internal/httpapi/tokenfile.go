package httpapi

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

const tokenFileVersion = 1

// refreshToken follows a refresh token through its rotations. Only the one
// running login uses it.
type refreshToken struct {
	given, path string
	newest      string
	// origin identifies the setting that newest descends from.
	origin string
}

// tokenFile is the content of a Token File.
type tokenFile struct {
	Version int    `json:"version"`
	Token   string `json:"refresh_token"`
	// Origin is the SHA-256 of the Refresh Token setting that Token descends
	// from, so that a newly issued setting wins over the file.
	Origin string `json:"origin"`
}

// load reads the file every time, since another process may have rotated the token.
func (r *refreshToken) load() (string, error) {
	if r.given != "" {
		r.origin = fmt.Sprintf("%x", sha256.Sum256([]byte(r.given)))
	}
	if r.path == "" {
		return cmp.Or(r.newest, r.given), nil
	}
	data, err := os.ReadFile(r.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("cannot read the Token File: %w", err)
	}
	if len(bytes.TrimSpace(data)) > 0 {
		var file tokenFile
		if Unmarshal(data, &file) != nil || file.Version != tokenFileVersion {
			return "", fmt.Errorf("%s is not a Token File of format %d; name a new file, and set Refresh Token", r.path, tokenFileVersion)
		}
		if r.given == "" || file.Origin == r.origin {
			r.origin = file.Origin
			return file.Token, nil
		}
	}
	token := cmp.Or(r.newest, r.given)
	if token == "" {
		return "", fmt.Errorf("the Token File %s holds no token yet; set Refresh Token for the first login", r.path)
	}
	// Finding the file unwritable after the rotation would lose the only good token.
	return token, r.store(token)
}

func (r *refreshToken) store(token string) error {
	r.newest = token
	if r.path == "" {
		return nil
	}
	data, err := json.Marshal(tokenFile{tokenFileVersion, token, r.origin})
	if err == nil {
		err = replaceFile(r.path, data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the Token File: %w", err)
	}
	return nil
}

// replaceFile writes a file that only its owner can read, whole or not at all.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
