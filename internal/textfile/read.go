package textfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ErrNotRegular is the cause of a refusal to read a folder, pipe, socket or device.
var ErrNotRegular = errors.New("not a regular file, but a folder, pipe or device; put a file in its place")

// Read returns a file's bytes. It stops one past limit, which shows that the
// file is too large. It refuses all but a regular file, since a pipe could keep
// it waiting for ever, unless the path asks for a stream, as /dev/stdin does.
func Read(path string, limit int64) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

func open(path string) (*os.File, error) {
	if namesStream(path) {
		return os.Open(path)
	}
	// Without O_NONBLOCK, opening a pipe waits for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "read", Path: path, Err: ErrNotRegular}
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// namesStream reports whether path is standard input, or what a shell makes of <(command).
func namesStream(path string) bool {
	dir := filepath.Dir(path)
	return path == "/dev/stdin" || dir == "/dev/fd" || dir == "/proc/self/fd"
}
