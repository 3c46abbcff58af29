package filestat

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Stat returns the stamp of a file or folder, following links.
func Stat(path string) (Stamp, error) {
	file, err := os.Open(path)
	if err != nil {
		return Stamp{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return Stamp{}, err
	}
	// Windows has no execute bit, and a bootstrap needs one.
	stamp := Stamp{Mode: info.Mode() | 0o111, Size: info.Size(), Modified: info.ModTime().UnixNano()}
	var basic struct { // FILE_BASIC_INFO
		created, accessed, written, changed windows.Filetime
		_                                   uint64
	}
	handle := windows.Handle(file.Fd())
	buffer := (*byte)(unsafe.Pointer(&basic))
	err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, buffer, uint32(unsafe.Sizeof(basic)))
	stamp.Changed = max(basic.changed.Nanoseconds(), stamp.Modified)
	return stamp, err
}
