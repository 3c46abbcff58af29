package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"skiff/internal/blob"
)

type failer interface{ Fatal(...any) }

func must(t failer, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func TestSameFilesGiveSameBytes(t *testing.T) {
	ctx := t.Context()
	path := filepath.Join(t.TempDir(), "new", "a.zip")
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.StringMatching(`[aé]{1,3}(/[bc])?`)
		sizes := rapid.SampledFrom([]int{0, 1, 100, 100, 100, batchSize / 3, batchSize + 1})
		content := rapid.MapOf(names, sizes).Draw(t, "sizes")
		var entries []Entry
		for name, size := range content {
			entries = append(entries, Literal(name, bytes.Repeat([]byte(name[:1]), size)))
		}
		var first, second bytes.Buffer
		must(t, Write(ctx, &first, entries))
		must(t, WriteFile(path, first.Bytes()))
		reader, err := Open(path)
		must(t, err)
		defer reader.Close()
		if len(reader.Entries) != len(content) {
			t.Fatalf("%d entries, want %d", len(reader.Entries), len(content))
		}
		// Some are copied raw and some compressed again, in another order.
		mixed := slices.Clone(reader.Entries)
		for i, entry := range mixed {
			data, err := entry.Bytes()
			must(t, err)
			if len(data) != content[entry.Name] {
				t.Fatalf("%s has %d bytes", entry.Name, len(data))
			}
			if rapid.Bool().Draw(t, "again") {
				mixed[i] = Literal(entry.Name, data)
			}
		}
		must(t, Write(ctx, &second, rapid.Permutation(mixed).Draw(t, "order")))
		if !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Fatal("the zips differ")
		}
	})
}

func TestModesAndDates(t *testing.T) {
	entries := []Entry{
		{Name: "plain", Data: []byte("loses")},
		{Name: "plain", Mode: 0o600},
		{Name: "bin/tool", Mode: 0o700},
		{Name: "link", Mode: fs.ModeSymlink, Data: []byte("/opt/x")},
	}
	var data bytes.Buffer
	must(t, Write(t.Context(), &data, entries))
	reader, err := zip.NewReader(bytes.NewReader(data.Bytes()), int64(data.Len()))
	must(t, err)
	var got []string
	for _, file := range reader.File {
		got = append(got, file.Name+" "+file.Mode().String()+" "+file.Modified.Format("2006-01-02"))
	}
	want := []string{"bin/tool -rwxr-xr-x 1980-01-01", "link Lrwxr-xr-x 1980-01-01", "plain -rw-r--r-- 1980-01-01"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	dir := t.TempDir()
	must(t, WriteFile(filepath.Join(dir, "a.zip"), data.Bytes()))
	must(t, Extract(filepath.Join(dir, "a.zip"), dir))
	tool, err := os.Stat(filepath.Join(dir, "bin/tool"))
	must(t, err)
	plain, err := os.ReadFile(filepath.Join(dir, "plain"))
	must(t, err)
	target, err := os.Readlink(filepath.Join(dir, "link"))
	must(t, err)
	if tool.Mode()&0o100 == 0 || target != "/opt/x" || len(plain) != 0 {
		t.Errorf("unpacked mode %s, link to %q, content %q", tool.Mode(), target, plain)
	}
}

func TestPlaceStaysInside(t *testing.T) {
	outside := t.TempDir()
	for _, entries := range [][]Entry{
		{{Name: "../escaped"}},
		{{Name: "link", Mode: fs.ModeSymlink, Data: []byte(outside)}, {Name: "link/escaped"}},
	} {
		err := Place(entries, filepath.Join(outside, "dir"))
		if _, statErr := os.Stat(filepath.Join(outside, "escaped")); err == nil || statErr == nil {
			t.Errorf("%s was written", entries[len(entries)-1].Name)
		}
	}
}

func TestChangedFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, WriteFile(path, []byte("new")))
	entry := Entry{Name: "file", Path: path, Size: 3, Digest: blob.Sum([]byte("old"))}
	err := Write(t.Context(), io.Discard, []Entry{entry})
	if !errors.Is(err, ErrChanged) {
		t.Errorf("got %v", err)
	}
}
