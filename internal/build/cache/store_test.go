package cache

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"skiff/internal/blob"
	"skiff/internal/filestat"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlySettledStampsAreTrusted(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	must(t, os.WriteFile(path, []byte("one"), 0o644))
	stamp, err := filestat.Stat(path)
	must(t, err)
	for _, age := range []time.Duration{-time.Hour, time.Millisecond, time.Minute} {
		store := Open(dir, false)
		store.now = func() time.Time { return time.Unix(0, stamp.Changed).Add(age) }
		store.Trace().Track(Content, path)
		must(t, store.Flush(nil))
		if _, trusted := Open(dir, false).knownDigest(path, stamp); trusted != (age == time.Minute) {
			t.Errorf("hashed %s after its last write: trusted is %t", age, trusted)
		}
	}
}

func TestTwoProcessesMergeTheirIndexes(t *testing.T) {
	dir := t.TempDir()
	stores := map[string]*Store{"a": Open(dir, false), "b": Open(dir, false)}
	for name, store := range stores {
		store.now = func() time.Time { return time.Now().Add(time.Minute) }
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
		store.Trace().Track(Content, filepath.Join(dir, name))
	}
	for _, store := range stores {
		must(t, store.Flush(nil))
	}
	if files := Open(dir, false).readIndex().Files; len(files) != 2 {
		t.Errorf("the index has %v", files)
	}
}

func TestTrimKeepsWhatIsRecentOrInUse(t *testing.T) {
	store := Open(t.TempDir(), false)
	store.limit = 25_000
	blobs := map[string]Blob{}
	for age, name := range []string{"newest", "newer", "older", "in use"} {
		stored, err := store.Add(func(w io.Writer) error {
			_, err := io.WriteString(w, strings.Repeat(name+"     ", 2000)[:10_000])
			return err
		})
		must(t, err)
		key := blob.Sum([]byte(name))
		used := time.Now().Add(-time.Duration(age) * time.Hour)
		must(t, store.Put(key, Record{Blob: stored}))
		must(t, os.Chtimes(store.recordPath(key), used, used))
		blobs[name] = stored
	}
	store.now = func() time.Time { return time.Now().Add(time.Hour) }
	must(t, store.Flush([]string{store.Path(blobs["in use"])}))
	for name, stored := range blobs {
		if kept := store.Has(stored); kept != (name != "older") {
			t.Errorf("%s: kept is %t", name, kept)
		}
	}
}
