package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"skiff/internal/archive"
)

// writeFile replaces one of the user's files in one step. It keeps a link, the
// file's mode, and the time of a file that is right already, which a watch may see.
func writeFile(path string, data []byte) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return archive.WriteFile(path, data)
	case err != nil:
		return err
	case !info.Mode().IsRegular(): // such as a pipe
		return os.WriteFile(path, data, 0)
	}
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	if err := archive.WriteFile(path, data); err != nil {
		return err
	}
	return os.Chmod(path, info.Mode())
}

// indented returns v as JSON that people can read too.
func indented[T any](v T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	return out.Bytes(), err
}

func writeJSON[T any](path string, v T) error {
	data, err := indented(v)
	if err != nil {
		return err
	}
	return writeFile(path, data)
}
