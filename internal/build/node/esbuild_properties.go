package node

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/build"
	"skiff/internal/build/paths"
)

// movedHandler returns what a handler must be for a zip with names, or "" if it
// stays. esbuild drops the folders that all entry points share. A handler that
// is not in the zip may come from a layer.
func movedHandler(handler string, names []string) string {
	if path.IsAbs(handler) || hasHandler(names, handler) {
		return ""
	}
	for moved := handler; strings.Contains(moved, "/"); {
		_, moved, _ = strings.Cut(moved, "/")
		if hasHandler(names, moved) {
			return moved
		}
	}
	return ""
}

func hasHandler(names []string, handler string) bool {
	return slices.ContainsFunc([]string{".js", ".mjs", ".cjs"}, func(extension string) bool {
		return slices.Contains(names, handlerModule(handler)+extension)
	})
}

// handlerModule returns the file that a handler is in, without its extension.
func handlerModule(handler string) string {
	dir, name := path.Split(path.Clean(handler))
	name, _, _ = strings.Cut(name, ".")
	return dir + name
}

func entryPoints(j *build.Job) ([]string, error) {
	patterns := j.Property("EntryPoints")
	if patterns == nil {
		patterns = build.Value{handlerModule(j.Spec.Handler)}
	}
	var all []string
	for _, pattern := range patterns {
		found := matchEntryPoints(j, pattern)
		if len(found) == 0 {
			const advice = "correct Handler, or EntryPoints in BuildProperties"
			return nil, fmt.Errorf("the entry point %q is not in %s; %s", pattern, j.Spec.Source, advice)
		}
		all = append(all, found...)
	}
	return all, nil
}

// matchEntryPoints returns the files that a pattern names, with or without their extension.
func matchEntryPoints(j *build.Job, pattern string) []string {
	var found []string
	for _, stem := range j.Trace.Glob(j.Spec.Source, pattern) {
		for _, extension := range []string{"", ".ts", ".js", ".mts", ".mjs", ".cts", ".cjs", ".tsx", ".jsx"} {
			if j.Trace.HasFile(stem + extension) {
				found = append(found, "./"+paths.Relative(j.Spec.Source, stem+extension))
				break
			}
		}
	}
	return found
}

// esbuildFlags returns BuildProperties as esbuild's command line, with SAM's defaults.
func esbuildFlags(spec build.Spec) []string {
	properties := map[string]build.Value{
		"Target":   {"es2020"},
		"Format":   {"cjs"},
		"Minify":   {"true"},
		"Platform": {"node"},
		"Bundle":   {"true"},
	}
	if slices.Contains(strings.Fields(spec.NodeOptions), "--enable-source-maps") {
		properties["Sourcemap"] = build.Value{"true"}
	}
	if slices.Contains(spec.Metadata.BuildProperties["OutExtension"], ".js=.mjs") {
		properties["Format"] = build.Value{"esm"} // Node would not load anything else from such a file.
	}
	for name, value := range spec.Metadata.BuildProperties {
		properties[strings.Replace(name, "SourceMap", "Sourcemap", 1)] = value
	}
	flags := []string{"--outdir=."} // Without one, source maps would be inline.
	wordStart := regexp.MustCompile(`([a-z0-9])([A-Z])`)
	for _, name := range sortedKeys(properties) {
		flag := "--" + strings.ToLower(wordStart.ReplaceAllString(name, "$1-$2"))
		flags = append(flags, propertyFlags(name, flag, properties[name])...)
	}
	return flags
}

// propertyFlags returns the flags for one property.
func propertyFlags(name, flag string, value build.Value) []string {
	switch name {
	case "EntryPoints", "UseNpmCi":
		return nil
	case "External", "Loader", "Define", "Alias", "Banner", "Footer", "Inject", "OutExtension",
		"Drop", "Pure", "Supported", "LogOverride":
		var flags []string
		for _, item := range value {
			flags = append(flags, itemFlag(flag, item))
		}
		return flags
	}
	needsValue := name == "TreeShaking" || name == "SourcesContent"
	switch text := strings.ToLower(value.String()); {
	case text == "true" && !needsValue:
		return []string{flag}
	case text == "false" && !needsValue, text == "":
		return nil
	}
	return []string{flag + "=" + value.String()}
}

// itemFlag returns the flag for one item of a list or a map.
func itemFlag(flag, item string) string {
	switch {
	case flag == "--external" && item == "./node_modules/*":
		return "--packages=external"
	case flag == "--loader" && !strings.Contains(item, "="):
		return flag + "=" + item
	}
	return flag + ":" + item
}
