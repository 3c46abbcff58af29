package python

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
)

// platforms returns the tags of the wheels that Lambda can load, the best first.
func (t target) platforms() []string {
	var tags []string
	for minor := t.glibc; minor >= 5; minor-- {
		tags = append(tags, fmt.Sprintf("manylinux_2_%d_%s", minor, t.cpu))
	}
	return append(tags, "manylinux2014_"+t.cpu, "manylinux2010_"+t.cpu, "manylinux1_"+t.cpu, "linux_"+t.cpu)
}

// canLoad reports whether a WHEEL file has a tag that Lambda can load. An
// installer checks what it downloads, but not what it compiles.
func (t target) canLoad(wheel string) bool {
	abis := []string{"none", "abi3", "cp" + strings.ReplaceAll(t.version, ".", "")}
	tags := regexp.MustCompile(`(?m)^Tag: *\S+?-(\S+?)-(\S+)`).FindAllStringSubmatch(wheel, -1)
	for _, tag := range tags {
		abi := tag[1]
		platform := tag[2]
		forLambda := strings.Contains(platform, "linux") && strings.HasSuffix(platform, t.cpu)
		platformFits := platform == "any" || forLambda
		if platformFits && slices.Contains(abis, abi) {
			return true
		}
	}
	return len(tags) == 0
}

// installedFiles returns what an installer wrote, without what ties it to this machine.
func installedFiles(ctx context.Context, w *build.Workdir, lambda target) ([]archive.Entry, error) {
	entries, err := w.Job.Outputs(ctx, w.Out(), "", build.Filter{Exclude: []string{"__pycache__", "/.lock"}})
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry archive.Entry) bool { return isInstallerNote(entry.Name) })
	shebang := regexp.MustCompile(`\A#!(?:/bin/sh\n'''exec' .*\n' '''|.*python.*)\n`)
	for i, entry := range entries {
		if build.IsLibrary(entry.Name) {
			w.Job.WarnIfGlibcIsNewer(entry)
		}
		script := path.Dir(entry.Name) == "bin"
		if !script && !isMetadata(entry.Name, "RECORD", "WHEEL") {
			continue
		}
		text, err := entry.Bytes()
		if err != nil {
			return nil, err
		}
		switch {
		case script:
			text = shebang.ReplaceAll(text, []byte("#!/usr/bin/env python3\n"))
		case isMetadata(entry.Name, "RECORD"):
			text = portableRecord(string(text))
		case !lambda.canLoad(string(text)):
			const problem = "%s was compiled for this machine, not for python%s on Linux %s; build with --use-container"
			return nil, fmt.Errorf(problem, path.Dir(entry.Name), lambda.version, w.Job.Architecture())
		}
		entries[i] = archive.Literal(entry.Name, text)
		entries[i].Mode = entry.Mode
	}
	return entries, nil
}

// isMetadata reports whether name is one of files in a .dist-info folder.
func isMetadata(name string, files ...string) bool {
	return strings.HasSuffix(path.Dir(name), ".dist-info") && slices.Contains(files, path.Base(name))
}

// isInstallerNote reports whether a file only says how and from where a package was installed.
func isInstallerNote(name string) bool {
	return isMetadata(name, "direct_url.json", "INSTALLER", "REQUESTED", "uv_cache.json", "uv_build.json")
}

// portableRecord returns a RECORD file without the lines that differ between machines.
func portableRecord(record string) []byte {
	var kept []byte
	for line := range strings.Lines(record) {
		name, _, _ := strings.Cut(line, ",")
		if !isInstallerNote(name) && !strings.HasPrefix(name, "../") && !strings.HasPrefix(name, "bin/") {
			kept = append(kept, line...)
		}
	}
	return kept
}
