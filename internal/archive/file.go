package archive

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile replaces a file in one step, so that a reader sees the old content
// or the new and never a part. It makes the parent folders.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// Named as an editor's backup is, so that no build or watch sees it.
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*~")
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	err = errors.Join(err, temp.Chmod(0o644), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// Extract unpacks a zip into dir, keeping execute bits and links.
func Extract(zipFile, dir string) error {
	reader, err := Open(zipFile)
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := Place(reader.Entries, dir); err != nil {
		return fmt.Errorf("unpack %s: %w", zipFile, err)
	}
	return nil
}

// Place writes entries as files under dir. No name or link can lead it outside.
func Place(entries []Entry, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, entry := range entries {
		if err := entry.place(root); err != nil {
			return err
		}
	}
	return nil
}

func (e Entry) place(root *os.Root) error {
	name := filepath.FromSlash(e.Name)
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if e.Mode&fs.ModeSymlink != 0 {
		target, err := e.Bytes()
		if err != nil {
			return err
		}
		return root.Symlink(string(target), name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, e.mode())
	if err != nil {
		return err
	}
	_, err = e.WriteTo(file)
	return errors.Join(err, file.Close())
}
