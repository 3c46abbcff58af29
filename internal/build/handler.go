package build

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/blob"
	"skiff/internal/build/cache"
	"skiff/internal/build/paths"
)

// checkHandler looks for the file that Lambda will load first. One that is in the source
// but not in the zip is an error. One that is nowhere may come from a layer.
func (j *Job) checkHandler(files []archive.Entry, result Result) error {
	handler := cmp.Or(result.Handler, j.Spec.Handler)
	patterns := j.handlerFiles(handler)
	if len(patterns) == 0 || containsAny(files, patterns) {
		return nil
	}
	found, err := j.zipsContain(result, patterns)
	if found || err != nil {
		return err
	}
	skippedLayer := result.Dependencies != nil && result.Dependencies.File == ""
	skipped := result.Code.File == "" || skippedLayer
	if skipped && len(files) == 0 {
		return nil // It would be in what is live already, and was checked when that was built.
	}
	for _, name := range patterns {
		path := filepath.Join(j.Spec.Source, name)
		installedForDevelopment := strings.HasPrefix(name, "node_modules/")
		if !installedForDevelopment && j.Trace.HasFile(path) {
			const advice = "check " + IgnoreFile + ", and what else decides which files this build ships"
			return fmt.Errorf("the handler's file %s is left out of the code; %s", path, advice)
		}
	}
	j.Warnf("the code has no %s, so the function fails unless a layer or a wrapper supplies that", patterns[0])
	return nil
}

// handlerFiles returns patterns for the files that the job's runtime may load for handler, the usual one first.
func (j *Job) handlerFiles(handler string) []string {
	method, _ := j.Options.Toolchains.method(j.Spec.Runtime)
	if j.Spec.Kind != Function || method.HandlerFiles == nil {
		return nil
	}
	if j.HasCustomRuntime() {
		return method.HandlerFiles(handler)
	}
	if handler == "" || path.IsAbs(handler) {
		return nil
	}
	// With a wrapper such as the Lambda Web Adapter, the handler is a script's name.
	return append(method.HandlerFiles(handler), path.Clean(handler))
}

func containsAny(entries []archive.Entry, patterns []string) bool {
	for _, pattern := range patterns {
		for _, entry := range entries {
			if _, ok := paths.MatchStar(pattern, entry.Name); ok {
				return true
			}
		}
	}
	return false
}

// zipsContain reports whether the code or its dependency layer has a file that matches one of patterns.
func (j *Job) zipsContain(result Result, patterns []string) (bool, error) {
	found, err := j.zipContains(result.Code, "", patterns)
	if found || err != nil || result.Dependencies == nil {
		return found, err
	}
	method, _ := j.Options.Toolchains.method(j.Spec.Runtime)
	return j.zipContains(*result.Dependencies, method.LayerDir, patterns)
}

func (j *Job) zipContains(code blob.Blob, dir string, patterns []string) (bool, error) {
	if code.File == "" {
		return false, nil
	}
	key := Key(append([]string{"contains", code.Digest.String(), dir}, patterns...)...)
	record, err := j.Cached(j.Trace, key, func(*cache.Trace) (cache.Record, error) {
		reader, err := archive.Open(code.File)
		if err != nil {
			return cache.Record{}, err
		}
		defer reader.Close()
		for i, entry := range reader.Entries {
			reader.Entries[i].Name = path.Clean(strings.TrimPrefix(entry.Name, dir))
		}
		if containsAny(reader.Entries, patterns) || jarsContain(reader.Entries, patterns[0]) {
			return cache.Record{Text: []string{"found"}}, nil
		}
		return cache.Record{}, nil
	})
	return len(record.Text) > 0, err
}

// jarsContain reports whether name is a Java class in one of the jars among entries.
func jarsContain(entries []archive.Entry, name string) bool {
	if path.Ext(name) != ".class" {
		return false
	}
	for _, entry := range entries {
		if path.Ext(entry.Name) != ".jar" {
			continue
		}
		data, _ := entry.Bytes() // A jar that cannot be read has no classes.
		jar, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err == nil && slices.ContainsFunc(jar.File, func(file *zip.File) bool { return file.Name == name }) {
			return true
		}
	}
	return false
}
