// Package archive writes reproducible zips: the same names, contents and
// execute bits give the same bytes on any machine, so a hash identifies code.
package archive

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"skiff/internal/blob"
)

// ErrChanged says that a file no longer has the content that its Entry names.
var ErrChanged = errors.New("changed while it was being read")

// An Entry is one file of a zip. Its content is the file at Path, the zip that
// it was read from, or else Data.
type Entry struct {
	Name   string      // with forward slashes
	Mode   fs.FileMode // only the link and execute bits count
	Size   int64
	Digest blob.Digest // if set, the file at Path must still have it when it is read
	Path   string
	Data   []byte // for a link, its target

	packed *zip.File
}

// Literal returns an entry that holds data.
func Literal(name string, data []byte) Entry {
	return Entry{Name: name, Size: int64(len(data)), Digest: blob.Sum(data), Data: data}
}

// Link returns an entry for a symbolic link.
func Link(name, target string) Entry {
	link := Literal(name, []byte(target))
	link.Mode = fs.ModeSymlink
	return link
}

// Bytes returns the entry's content.
func (e Entry) Bytes() ([]byte, error) {
	var content bytes.Buffer
	_, err := e.WriteTo(&content)
	return content.Bytes(), err
}

func (e Entry) mode() fs.FileMode {
	switch {
	case e.Mode&fs.ModeSymlink != 0:
		return fs.ModeSymlink | 0o755
	case e.Mode&0o111 != 0:
		return 0o755
	}
	return 0o644
}

func (e Entry) open() (io.ReadCloser, error) {
	switch {
	case e.packed != nil:
		return e.packed.Open()
	case e.Path != "":
		return os.Open(e.Path)
	}
	return io.NopCloser(bytes.NewReader(e.Data)), nil
}

// WriteTo writes the entry's content to w.
func (e Entry) WriteTo(w io.Writer) (int64, error) {
	content, err := e.open()
	if err != nil {
		return 0, err
	}
	defer func() { _ = content.Close() }()
	if e.Path == "" || e.Digest.IsZero() {
		return blob.Copy(w, content)
	}
	hash := sha256.New()
	size, err := blob.Copy(io.MultiWriter(w, hash), content)
	if err == nil && blob.Digest(hash.Sum(nil)) != e.Digest {
		err = fmt.Errorf("%s %w", e.Path, ErrChanged)
	}
	return size, err
}

// WithReaderAt gives read the entry's content. A file on disk is read only as far as that asks.
func (e Entry) WithReaderAt(read func(io.ReaderAt)) error {
	if e.Path == "" {
		data, err := e.Bytes()
		if err == nil {
			read(bytes.NewReader(data))
		}
		return err
	}
	file, err := os.Open(e.Path)
	if err != nil {
		return err
	}
	read(file)
	return file.Close()
}

// A Reader is an open zip. Write copies its entries without compressing them again.
type Reader struct {
	Entries []Entry // the files, without folders; valid until Close
	file    *zip.ReadCloser
}

// Open opens a zip or a jar.
func Open(path string) (*Reader, error) {
	file, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return &Reader{file: file, Entries: EntriesOf(&file.Reader)}, nil
}

// EntriesOf returns the files of a zip, without its folders.
func EntriesOf(file *zip.Reader) []Entry {
	entries := make([]Entry, 0, len(file.File))
	for _, f := range file.File {
		if f.Mode().IsDir() {
			continue
		}
		entry := Entry{Name: f.Name, Mode: f.Mode(), Size: int64(f.UncompressedSize64), packed: f}
		entries = append(entries, entry)
	}
	return entries
}

// Close releases the file. Nothing was written to it, so nothing can be lost.
func (r *Reader) Close() { _ = r.file.Close() }
