package build_test

import (
	"debug/elf"
	"encoding/binary"
	"testing"

	"skiff/internal/archive"
	"skiff/internal/build/buildtest"
)

func elfHeader(machine elf.Machine) string {
	header := append([]byte(elf.ELFMAG), make([]byte, 60)...)
	binary.LittleEndian.PutUint16(header[18:], uint16(machine))
	return string(header)
}

func TestBinariesMustSuitTheFunction(t *testing.T) {
	t.Parallel()
	intel := elfHeader(elf.EM_X86_64)
	arm := elfHeader(elf.EM_AARCH64)
	const mac = "\xcf\xfa\xed\xfe"
	const custom = "provided.al2023"
	for name, test := range map[string]struct {
		runtime      string
		files        files
		err, warning string
	}{
		"the right bootstrap": {runtime: custom, files: files{"bootstrap": arm}},
		"another processor":   {runtime: custom, files: files{"bootstrap": intel}, err: "compiled for x86_64"},
		"another system":      {runtime: custom, files: files{"bootstrap": mac}, err: "compiled for macOS"},
		"CRLF":                {runtime: custom, files: files{"bootstrap": "#!/bin/sh\r\n"}, err: "line endings"},
		"a library": {
			runtime: "python3.12",
			files:   files{"app.py": "", "libmaps.so.1": intel, "libother.so": arm},
			err:     "libmaps.so.1 is compiled for x86_64",
		},
		"a build for each processor": {
			runtime: "nodejs22.x",
			files:   files{"app.js": "", "linux-x64/a.node": intel, "linux-arm64/a.node": arm, "darwin/a.node": mac},
		},
		"builds for others only": {
			runtime: "nodejs22.x",
			files:   files{"app.js": "", "linux-x64/a.node": intel},
			err:     "linux-x64/a.node",
		},
		"an addon for a Mac": {
			runtime: "nodejs22.x",
			files:   files{"app.js": "", "fsevents.node": mac},
			warning: "fsevents.node is compiled for macOS",
		},
		"an install on Windows": {
			runtime: "python3.12",
			files:   files{"app.py": "", "_core.cp312-win_amd64.pyd": "MZ\x90\x00"},
			warning: "compiled for Windows",
		},
		"an install for another Python": {
			runtime: "python3.12",
			files:   files{"app.py": "", "a.cpython-39.so": arm, "b.cpython-39.so": arm, "b.cpython-312.so": arm},
			warning: "a.cpython-39.so is for another Python",
		},
		"an install on a Mac": {
			runtime: "python3.12",
			files:   files{"app.py": "", "_rust.abi3.so": mac},
			warning: "_rust.abi3.so is left out",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, test.files)
			spec := buildtest.Function(".", test.runtime)
			spec.Architecture = "arm64"
			for range 2 { // The second is a cache hit.
				if test.err != "" {
					p.WantError(spec, test.err)
					continue
				}
				p.Build(spec)
				p.WantWarning(test.warning)
			}
		})
	}
}

func TestLayerIsCheckedOnlyIfItNamesAnArchitecture(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"layer.zip": buildtest.Zip(t, files{"lib/libmaps.so": elfHeader(elf.EM_AARCH64)})})
	spec := buildtest.Layer("layer.zip", "")
	p.Build(spec)
	spec.Architecture = "x86_64"
	p.WantError(spec, "libmaps.so is compiled for arm64")
	spec.Metadata.BuildArchitecture = "arm64"
	p.Build(spec)
	p.Write(files{"tools/bin/ffmpeg": elfHeader(elf.EM_X86_64)})
	spec.Source = "tools"
	p.WantError(spec, "bin/ffmpeg is compiled for x86_64")
}

func TestBootstrapIsMadeExecutable(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "make")
	program := elfHeader(elf.EM_X86_64)
	p := buildtest.New(t, files{
		"copied/bootstrap": program,
		"made/program":     program,
		"made/Makefile":    "build-Fn:\n\tcp program $(ARTIFACTS_DIR)/bootstrap\n",
		"fn.zip":           buildtest.Zip(t, files{"bootstrap": program}),
	})
	for _, source := range []string{"copied", "made"} {
		reader, err := archive.Open(p.Build(buildtest.Function(source, "provided.al2023")).Code.File)
		p.Must(err)
		if mode := reader.Entries[0].Mode; mode != 0o755 {
			t.Errorf("the bootstrap that is %s has mode %s", source, mode)
		}
		reader.Close()
	}
	p.WantError(buildtest.Function("fn.zip", "provided.al2023"), "bootstrap is not executable")
}

func TestHandlerThatIsAScriptIsAProgram(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"fn/run.sh": "echo started"})
	spec := function("fn", "python3.12", "run.sh")
	p.WantOutput(p.Build(spec), "started", "sh", "-c", "./run.sh")
	p.Write(files{"fn/run.sh": "#!/bin/sh\r\n"})
	p.WantError(spec, "line endings")
}
