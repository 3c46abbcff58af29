package textfile

import (
	"os"
	"path/filepath"
)

// BaseDir returns the folder at which a relative path that is written in a file
// starts. Behind a symbolic link that is where the file really is, unless the
// path exists only beside the link.
func BaseDir(file, path string) string {
	dir := filepath.Dir(file)
	target, err := filepath.EvalSymlinks(file)
	if err != nil || filepath.Dir(target) == dir {
		return dir
	}
	realDir := filepath.Dir(target)
	besideLink, err := os.Stat(filepath.Join(dir, path))
	if err != nil {
		return realDir
	}
	besideTarget, err := os.Stat(filepath.Join(realDir, path))
	if err != nil || os.SameFile(besideLink, besideTarget) {
		return dir
	}
	return realDir
}

// Resolve returns the file or folder that a path written in a file names.
func Resolve(file, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(BaseDir(file, path), path)
}
