package build

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"

	"skiff/internal/archive"
)

// checkNative returns an error if one of the entries that were compiled here
// could not load on Lambda.
func (j *job) checkNative(entries []archive.Entry, compiled func(name string) bool) error {
	const machineOffset = 18
	want := elf.EM_X86_64
	if j.architecture() == "arm64" {
		want = elf.EM_AARCH64
	}
	for _, entry := range entries {
		if !compiled(entry.Name) {
			continue
		}
		data, err := entry.Bytes()
		if err != nil {
			return err
		}
		if len(data) < machineOffset+2 || !bytes.HasPrefix(data, []byte(elf.ELFMAG)) || elf.Machine(binary.LittleEndian.Uint16(data[machineOffset:])) != want {
			return fmt.Errorf("%s was not compiled for Linux on %s; build with --use-container", entry.Name, j.architecture())
		}
	}
	return nil
}
