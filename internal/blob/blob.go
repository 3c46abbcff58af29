// Package blob names content by its SHA-256.
package blob

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
)

// A Blob is an artifact's content, in File or in Data. With neither, its build
// was skipped because the digest is already live.
type Blob struct {
	Digest   Digest
	Size     int64
	File     string
	Data     []byte
	BuildKey string // identifies the inputs of a costly build
}

// New returns the blob that holds data.
func New(data []byte) Blob {
	return Blob{Digest: Sum(data), Size: int64(len(data)), Data: append([]byte{}, data...)}
}

// OfFile returns the blob that a file holds.
func OfFile(path string) (Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return Blob{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := Copy(hash, file)
	return Blob{Digest: Digest(hash.Sum(nil)), Size: size, File: path}, err
}

// AtHand reports whether the content can be read. It cannot if its build was
// skipped, or its file has since been deleted.
func (b Blob) AtHand() bool {
	if b.File == "" {
		return b.Data != nil
	}
	_, err := os.Stat(b.File)
	return err == nil
}

// Bytes returns the content, checked against the digest.
func (b Blob) Bytes() ([]byte, error) {
	content, err := b.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// Open returns a reader of the content, which fails at its end if the digest does not match.
func (b Blob) Open() (io.ReadCloser, error) {
	if b.File == "" {
		return b.check(io.NopCloser(bytes.NewReader(b.Data))), nil
	}
	file, err := os.Open(b.File)
	return b.check(file), err
}

func (b Blob) check(content io.ReadCloser) io.ReadCloser {
	return &checked{ReadCloser: content, hash: sha256.New(), blob: b}
}

// A checked reader fails at its end unless it read the blob, so that no key
// ever holds other content than its hash says.
type checked struct {
	io.ReadCloser
	hash hash.Hash
	blob Blob
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && Digest(c.hash.Sum(nil)) != c.blob.Digest {
		return n, fmt.Errorf("%s changed after it was hashed; sync again", c.blob.File)
	}
	return n, err
}
