package buildtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"skiff/internal/archive"
)

// Zip returns a zip of files.
func Zip(t testing.TB, files Files) string {
	var entries []archive.Entry
	for name, text := range files {
		entry := archive.Literal(name, []byte(text))
		if strings.HasPrefix(text, "#!") {
			entry.Mode = 0o755
		}
		entries = append(entries, entry)
	}
	var data bytes.Buffer
	if err := archive.Write(t.Context(), &data, entries); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

// Tarball returns a compressed tar of files, under a prefix.
func Tarball(t testing.TB, prefix string, files Files) string {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	w := tar.NewWriter(compressed)
	for _, name := range files.Names() {
		header := &tar.Header{Name: prefix + name, Mode: 0o644, ModTime: time.Unix(1e9, 0), Size: int64(len(files[name]))}
		if err := w.WriteHeader(header); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(files[name])); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

// Text returns the same size bytes of text each time.
func Text(size int) string {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, size)
	for i := range text {
		text[i] = byte('a' + random.IntN(16))
	}
	return string(text)
}
