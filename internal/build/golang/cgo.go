package golang

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// staticTags returns the flag that keeps the standard library from using the C library, given GOFLAGS.
// With cgo on, a program that imports net would otherwise need this machine's glibc.
// Unlike CGO_ENABLED=0, it leaves a program's own C code working.
func staticTags(goFlags string) string {
	const tags = "netgo,osusergo"
	flag := "-tags=" + tags
	for _, setting := range strings.Fields(goFlags) {
		if own, ok := strings.CutPrefix(strings.TrimLeft(setting, "-"), "tags="); ok {
			flag = "-tags=" + own + "," + tags
		}
	}
	return flag
}

// addCInputs adds the headers and libraries that a package's C code takes from other
// folders, which the go command does not track. The system's own are left out.
func (l *listing) addCInputs(p goPackage) error {
	if len(p.CgoFiles) == 0 {
		return nil
	}
	headers, err := l.includedFiles(p)
	if err != nil {
		return err
	}
	for _, path := range append(headers, l.linkedFiles(p)...) {
		entry, err := l.trace.Entry(path, cache.MaxCodeSize)
		if err != nil {
			return err
		}
		l.cInputs = append(l.cInputs, entry.Name, entry.Digest.String())
	}
	return nil
}

// includedFiles follows each #include, whatever #if it is under.
func (l *listing) includedFiles(p goPackage) ([]string, error) {
	include := regexp.MustCompile(`#\s*include\s*["<]([^">\n]+)[">]`)
	flags := slices.Concat(p.CgoCPPFLAGS, p.CgoCFLAGS, p.CgoCXXFLAGS)
	includeDirs := append(flagValues(flags, "-I"), flagValues(flags, "-isystem")...)
	var files []string
	for _, name := range slices.Concat(p.CgoFiles, p.CFiles, p.CXXFiles, p.HFiles) {
		files = append(files, filepath.Join(p.Dir, name))
	}
	own := len(files)
	for i := 0; i < len(files); i++ {
		text, err := l.trace.Read(files[i])
		if err != nil {
			return nil, err
		}
		dirs := append([]string{filepath.Dir(files[i]), p.Dir}, includeDirs...)
		for _, match := range include.FindAllSubmatch(text, -1) {
			if path := l.find(p, dirs, string(match[1])); path != "" && !slices.Contains(files, path) {
				files = append(files, path)
			}
		}
	}
	return files[own:], nil
}

// linkedFiles returns the static libraries and objects that a package's LDFLAGS name.
func (l *listing) linkedFiles(p goPackage) []string {
	var files []string
	for _, name := range flagValues(p.CgoLDFLAGS, "-l") {
		files = append(files, l.find(p, flagValues(p.CgoLDFLAGS, "-L"), "lib"+name+".a"))
	}
	for _, flag := range p.CgoLDFLAGS {
		if paths.HasSuffix(flag, ".a", ".o") {
			files = append(files, l.find(p, []string{p.Dir}, flag))
		}
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// find returns the first file of that name in dirs, which are relative to the package, or else "".
func (l *listing) find(p goPackage, dirs []string, name string) string {
	for _, dir := range dirs {
		if path := paths.Resolve(paths.Resolve(p.Dir, dir), name); l.trace.HasFile(path) {
			return path
		}
	}
	return ""
}

// flagValues returns the values of a compiler's flag, written as "-Ix" or as "-I x".
func flagValues(flags []string, name string) []string {
	var values []string
	for i, flag := range flags {
		switch value, ok := strings.CutPrefix(flag, name); {
		case ok && value != "":
			values = append(values, value)
		case ok && i+1 < len(flags):
			values = append(values, flags[i+1])
		}
	}
	return values
}
