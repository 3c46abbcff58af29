package build

import (
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"skiff/internal/archive"
)

// glibc returns the minor version of the C library beside a Python version on Lambda.
func glibc(version string) int {
	if minor, _ := strconv.Atoi(strings.TrimPrefix(version, "3.")); minor <= 11 {
		return 26
	}
	return 34
}

// wheelPlatforms returns the tags of the wheels that Lambda can load, the best first.
func (j *job) wheelPlatforms(version string) (tags []string) {
	cpu := j.cpu("x86_64", "aarch64")
	for minor := glibc(version); minor >= 5; minor-- {
		tags = append(tags, fmt.Sprintf("manylinux_2_%d_%s", minor, cpu))
	}
	return append(tags, "manylinux2014_"+cpu, "manylinux2010_"+cpu, "manylinux1_"+cpu, "linux_"+cpu)
}

// sitePackages returns what an installer wrote, without what ties it to this machine.
func (s *site) sitePackages(ctx context.Context, version string) ([]archive.Entry, error) {
	local := []string{"direct_url.json", "INSTALLER", "REQUESTED", "uv_cache.json", "uv_build.json"}
	entries, err := s.job.gather(ctx, s.temp("out"), "", filter{names: []string{"__pycache__", "/.lock"}})
	if err != nil {
		return nil, err
	}
	isLocal := func(name string) bool {
		return strings.HasSuffix(path.Dir(name), ".dist-info") && slices.Contains(local, path.Base(name))
	}
	entries = slices.DeleteFunc(entries, func(entry archive.Entry) bool { return isLocal(entry.Name) })
	launcher := regexp.MustCompile(`\A#!(?:/bin/sh\n'''exec' .*\n' '''|.*python.*)\n`)
	for i, entry := range entries {
		metadata, script := strings.HasSuffix(path.Dir(entry.Name), ".dist-info"), path.Dir(entry.Name) == "bin"
		if !script && (!metadata || path.Base(entry.Name) != "RECORD" && path.Base(entry.Name) != "WHEEL") {
			continue
		}
		text, err := os.ReadFile(entry.Path)
		if err != nil {
			return nil, err
		}
		switch {
		case script:
			text = launcher.ReplaceAll(text, []byte("#!/usr/bin/env python3\n"))
		case path.Base(entry.Name) == "WHEEL":
			if !s.job.suits(string(text), version) {
				return nil, fmt.Errorf("%s was compiled for this machine, not for python%s on Linux %s; build with --use-container", path.Dir(entry.Name), version, s.job.architecture())
			}
		default:
			text = []byte(strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(string(text))), func(line string) bool {
				name, _, _ := strings.Cut(line, ",")
				return isLocal(name) || strings.HasPrefix(name, "../") || strings.HasPrefix(name, "bin/")
			}), ""))
		}
		entries[i] = archive.Literal(entry.Name, text)
		entries[i].Mode = entry.Mode
	}
	return entries, nil
}

// suits reports whether a WHEEL file has a tag that Lambda can load. An
// installer checks what it downloads, but not what it compiles.
func (j *job) suits(wheel, version string) bool {
	tags := regexp.MustCompile(`(?m)^Tag: *\S+?-(\S+?)-(\S+)`).FindAllStringSubmatch(wheel, -1)
	return len(tags) == 0 || slices.ContainsFunc(tags, func(tag []string) bool {
		abi, platform := tag[1], tag[2]
		return (abi == "none" || abi == "abi3" || abi == "cp"+strings.ReplaceAll(version, ".", "")) &&
			(platform == "any" || strings.Contains(platform, "linux") && strings.HasSuffix(platform, j.cpu("x86_64", "aarch64")))
	})
}
