package build

import (
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// CompilerHost names the sort of machine that compiles native code.
func (j *Job) CompilerHost() string {
	if j.Options.UseContainer {
		return j.Platform()
	}
	return runtime.GOOS + "/" + runtime.GOARCH
}

// isProgram reports whether Lambda itself starts the file of that name in the job's zip.
func (j *Job) isProgram(name string) bool {
	switch {
	case j.Spec.Kind == Layer:
		folder, base := path.Split(name)
		extension := folder == "extensions/" && path.Ext(base) == ""
		return name == "bootstrap" || extension
	case j.Spec.Runtime == "go1.x", j.Spec.StartsScript() && !j.HasCustomRuntime():
		return name == path.Clean(j.Spec.Handler)
	}
	return j.HasCustomRuntime() && name == "bootstrap"
}

// IsLibrary reports whether a name is that of a shared library, or an addon of Node.js or Python.
func IsLibrary(name string) bool {
	return paths.HasSuffix(name, ".so", ".node", ".pyd") || strings.Contains(path.Base(name), ".so.")
}

func (j *Job) isBinary(entry archive.Entry) bool {
	onPath := j.Spec.Kind == Layer && path.Dir(entry.Name) == "bin"
	byName := IsLibrary(entry.Name) || onPath || j.isProgram(entry.Name)
	return byName && entry.Mode&fs.ModeSymlink == 0
}

// markPrograms sets the execute bit that Lambda needs, which a download or a checkout often loses.
func (j *Job) markPrograms(entries []archive.Entry) {
	for i, entry := range entries {
		if j.isProgram(entry.Name) {
			entries[i].Mode |= 0o111
		}
	}
}

// CheckCompiled checks the entries that a package manager has just compiled.
func (j *Job) CheckCompiled(entries []archive.Entry, compiled func(name string) bool) error {
	for _, entry := range entries {
		if !compiled(entry.Name) {
			continue
		}
		b, err := readBinary(entry)
		if err != nil {
			return err
		}
		if b.platform() != j.Architecture() {
			const problem = "%s was not compiled for Linux on %s; build with --use-container"
			return fmt.Errorf(problem, entry.Name, j.Architecture())
		}
		j.warnOfGlibc(entry.Name, b)
	}
	return nil
}

// WarnIfGlibcIsNewer warns of a library that Lambda could not load. The code may do without it.
func (j *Job) WarnIfGlibcIsNewer(library archive.Entry) {
	b, _ := readBinary(library) // One that cannot be read fails the zip.
	j.warnOfGlibc(library.Name, b)
}

func (j *Job) warnOfGlibc(name string, b binaryInfo) {
	if problem := j.glibcProblem(name, b); problem != "" {
		j.Warnf("%s", problem)
	}
}

func (j *Job) glibcProblem(name string, b binaryInfo) string {
	have := j.Glibc()
	backported := have == 34 && b.glibc == 35 // as in Red Hat's 2.34
	if have == 0 || b.glibc <= have || backported {
		return ""
	}
	const advice = "link it statically, or compile it in the runtime's build image"
	return fmt.Sprintf("%s needs glibc 2.%d, but %s has 2.%d; %s", name, b.glibc, j.Runtime(), have, advice)
}

// CheckBinaries makes the programs among a step's output executable. It returns
// an error if one of them, or a library, could not run on Lambda.
func (j *Job) CheckBinaries(entries []archive.Entry) error {
	j.markPrograms(entries)
	warnings, err := j.inspectBinaries(entries)
	j.warnings = append(j.warnings, warnings...)
	return err
}

// checkSourceBinaries is CheckBinaries for hashed files. It reads them only when one has changed.
func (j *Job) checkSourceBinaries(files []archive.Entry) error {
	var binaries []archive.Entry
	for _, file := range files {
		if j.isBinary(file) {
			binaries = append(binaries, file)
		}
	}
	if len(binaries) == 0 {
		return nil
	}
	return j.cachedCheck(archive.Fingerprint(binaries), func() ([]string, error) { return j.inspectBinaries(binaries) })
}

// cachedCheck runs a check of the content that id names, or repeats the warnings of its last run.
func (j *Job) cachedCheck(id string, check func() (warnings []string, err error)) error {
	key := Key("check", id, fmt.Sprint(j.Spec.Kind), j.Runtime(), j.Spec.Handler, j.requiredArchitecture())
	record, err := j.Cached(j.Trace, key, func(*cache.Trace) (cache.Record, error) {
		warnings, err := check()
		return cache.Record{Text: warnings}, err
	})
	j.warnings = append(j.warnings, record.Text...)
	return err
}

// requiredArchitecture is Architecture, but empty for a layer that any function may use.
func (j *Job) requiredArchitecture() string {
	if j.Spec.Kind == Layer && j.Spec.Architecture == "" && j.Spec.Metadata.BuildArchitecture == "" {
		return ""
	}
	return j.Architecture()
}

// runsHere reports whether a binary is for Linux on the job's architecture.
func (j *Job) runsHere(b binaryInfo) bool {
	required := j.requiredArchitecture()
	return b.machine != elf.EM_NONE && slices.Contains([]string{"", b.platform()}, required)
}

type library struct {
	name string
	binaryInfo
}

func (j *Job) inspectBinaries(entries []archive.Entry) (warnings []string, err error) {
	if j.Spec.Kind == Plain {
		return nil, nil
	}
	bringsLibc := slices.ContainsFunc(entries, func(entry archive.Entry) bool {
		return path.Base(entry.Name) == "libc.so.6"
	})
	var libraries []library
	for _, entry := range entries {
		if !j.isBinary(entry) {
			continue
		}
		b, err := readBinary(entry)
		if err != nil {
			return nil, err
		}
		if bringsLibc {
			b.glibc = 0
		}
		if !j.isProgram(entry.Name) {
			libraries = append(libraries, library{entry.Name, b})
			continue
		}
		if err := j.checkProgram(entry, b); err != nil {
			return nil, err
		}
	}
	return j.inspectLibraries(libraries)
}

func (j *Job) checkProgram(entry archive.Entry, b binaryInfo) error {
	const noModes = 0o666 // what a zip made on Windows reads as
	switch problem := j.glibcProblem(entry.Name, b); {
	case b.crlf:
		return fmt.Errorf("%s has Windows line endings, so Lambda cannot start it; save it with LF", entry.Name)
	case b.platform() != "" && !j.runsHere(b):
		return fmt.Errorf("%s; compile it for that, or correct the architecture", j.wrongPlatform(entry.Name, b))
	case problem != "":
		return errors.New(problem)
	case entry.Mode&0o111 == 0 && entry.Mode.Perm() != noModes:
		return fmt.Errorf("%s is not executable in the zip; run chmod +x on it, and zip it again", entry.Name)
	}
	return nil
}

// inspectLibraries refuses a library for another processor. One for another system is
// only a warning, since packages bring such files along and load them only there.
func (j *Job) inspectLibraries(libraries []library) (warnings []string, err error) {
	someRun := slices.ContainsFunc(libraries, func(l library) bool { return j.runsHere(l.binaryInfo) })
	namesPlatform := regexp.MustCompile(`(?i)arm|aarch|x64|x86|amd64|[3-6]86|ia32|ppc|s390|riscv|loong|darwin|mac|win`)
	for _, l := range libraries {
		oneOfSeveralBuilds := someRun && namesPlatform.MatchString(l.name)
		switch problem := j.glibcProblem(l.name, l.binaryInfo); {
		case j.runsHere(l.binaryInfo) && problem != "":
			warnings = append(warnings, problem)
		case j.runsHere(l.binaryInfo) && j.isForOtherPython(l.name, libraries):
			warnings = append(warnings, fmt.Sprintf("%s is for another Python than %s; replace it", l.name, j.Runtime()))
		case j.runsHere(l.binaryInfo), l.platform() == "", oneOfSeveralBuilds:
		case l.machine == elf.EM_NONE:
			warnings = append(warnings, j.wrongPlatform(l.name, l.binaryInfo)+"; replace it if the code loads it")
		default:
			const advice = "replace it, correct the architecture, or leave it out with " + IgnoreFile
			return nil, fmt.Errorf("%s; %s", j.wrongPlatform(l.name, l.binaryInfo), advice)
		}
	}
	return warnings[:min(len(warnings), 3)], nil
}

// isForOtherPython reports whether a function has an extension module only for other versions than its own.
func (j *Job) isForOtherPython(name string, libraries []library) bool {
	module, _, isExtension := strings.Cut(name, ".cpython-")
	version, isPython := strings.CutPrefix(j.Spec.Runtime, "python")
	own := module + ".cpython-" + strings.ReplaceAll(version, ".", "")
	hasOwn := slices.ContainsFunc(libraries, func(l library) bool { return strings.HasPrefix(l.name, own) })
	return j.Spec.Kind == Function && isExtension && isPython && !hasOwn
}

func (j *Job) wrongPlatform(name string, b binaryInfo) string {
	return fmt.Sprintf("%s is compiled for %s, not for Linux on %s", name, b.platform(), j.Architecture())
}
