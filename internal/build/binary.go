package build

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"strconv"
	"strings"

	"skiff/internal/archive"
)

// A binaryInfo is what a file's headers say of where it can run.
type binaryInfo struct {
	machine elf.Machine // EM_NONE unless it is for Linux
	macOS   bool
	windows bool
	crlf    bool // a script whose first line ends as on Windows, so that Linux finds no interpreter
	glibc   int  // the minor version of the GNU C library that it needs, if any
}

func readBinary(entry archive.Entry) (binaryInfo, error) {
	var b binaryInfo
	err := entry.WithReaderAt(func(content io.ReaderAt) {
		b = readHead(content)
		if b.machine != elf.EM_NONE {
			b.glibc = neededGlibc(content)
		}
	})
	return b, err
}

// IsForMacOS reports whether a file is machine code for macOS. It reads only the first bytes.
func IsForMacOS(entry archive.Entry) bool {
	var b binaryInfo
	_ = entry.WithReaderAt(func(content io.ReaderAt) { b = readHead(content) }) // If it cannot be read, the zip fails.
	return b.macOS
}

func readHead(content io.ReaderAt) binaryInfo {
	head := make([]byte, 128)
	size, _ := content.ReadAt(head, 0) // The file may be shorter.
	head = head[:size]
	const machineOffset = 18
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case starts(elf.ELFMAG) && len(head) >= machineOffset+2:
		return binaryInfo{machine: elf.Machine(binary.LittleEndian.Uint16(head[machineOffset:]))}
	case starts("\xcf\xfa\xed\xfe"), starts("\xca\xfe\xba\xbe"):
		return binaryInfo{macOS: true}
	case starts("MZ\x90\x00"), starts("MZx\x00"):
		return binaryInfo{windows: true}
	}
	firstLine, _, _ := bytes.Cut(head, []byte("\n"))
	return binaryInfo{crlf: starts("#!") && bytes.HasSuffix(firstLine, []byte("\r"))}
}

func neededGlibc(content io.ReaderAt) int {
	file, err := elf.NewFile(content)
	if err != nil {
		return 0
	}
	needs, _ := file.DynamicVersionNeeds() // A static binary has none.
	newest := 0
	for _, library := range needs {
		for _, need := range library.Needs {
			version, ok := strings.CutPrefix(need.Dep, "GLIBC_2.")
			if ok && need.Flags&elf.VER_FLG_WEAK == 0 {
				text, _, _ := strings.Cut(version, ".")
				minor, _ := strconv.Atoi(text)
				newest = max(newest, minor)
			}
		}
	}
	return newest
}

// platform says what the binary is for, in a message. It is empty if the file is not machine code.
func (b binaryInfo) platform() string {
	switch {
	case b.macOS:
		return "macOS"
	case b.windows:
		return "Windows"
	case b.machine == elf.EM_NONE:
		return ""
	case b.machine == elf.EM_X86_64:
		return "x86_64"
	case b.machine == elf.EM_AARCH64:
		return "arm64"
	}
	return "another processor"
}
