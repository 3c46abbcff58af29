package cache

import (
	"fmt"

	"skiff/internal/filestat"
	"skiff/internal/textfile"
)

// Limits on one file, in bytes. They go by its size on disk, so nothing is read to refuse it.
const (
	// MaxManifestSize is for a file that is parsed: a manifest, a lock file or a tool's settings.
	MaxManifestSize = 32 << 20
	// MaxCodeSize is the most that Lambda unpacks for one function.
	MaxCodeSize = 250 << 20
)

// CheckFile returns an error if the file at path, which has stamp, is a pipe or a device, or is past limit.
func CheckFile(path string, stamp filestat.Stamp, limit int64) error {
	switch {
	case !stamp.Mode.IsRegular():
		return fmt.Errorf("%s is %w", path, textfile.ErrNotRegular)
	case stamp.Size > limit:
		const problem = "%s has %d MB, past the limit of %d MB for such a file; check that it is the right one"
		return fmt.Errorf(problem, path, stamp.Size>>20, limit>>20)
	}
	return nil
}

// Refuse sets Err, unless it is set already.
func (t *Trace) Refuse(err error) { t.refusal.CompareAndSwap(nil, &err) }

// Err returns why a file was refused that t, or a trace related to it, came
// upon. No tool may run after that, since it would hang or fill the memory.
func (t *Trace) Err() error {
	if err := t.refusal.Load(); err != nil {
		return *err
	}
	return nil
}

// refuses reports whether there is a file at path that fails CheckFile. That becomes an input, and t's error.
func (t *Trace) refuses(path string, stamp filestat.Stamp, limit int64) bool {
	if stamp.Mode.IsDir() {
		return false
	}
	err := CheckFile(path, stamp, limit)
	if err == nil {
		return false
	}
	t.Add(Fact{Kind: Content, Path: path, Digest: sumStamp(stamp)})
	t.Refuse(err)
	return true
}
