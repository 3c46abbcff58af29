//go:build unix

package textfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"skiff/internal/textfile"
)

func TestReadRefusesAllButRegularFiles(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "template.yaml")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{pipe, dir, os.DevNull} {
		if _, err := textfile.Read(path, 10); !errors.Is(err, textfile.ErrNotRegular) {
			t.Errorf("%s: got %v, want a refusal", path, err)
		}
	}
}

func TestReadTakesAStreamThatIsAskedFor(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	fmt.Fprint(w, "more than the limit")
	got, err := textfile.Read(fmt.Sprintf("/dev/fd/%d", r.Fd()), 3)
	if string(got) != "more" || err != nil {
		t.Errorf("got %q and %v, want one byte past the limit", got, err)
	}
}
