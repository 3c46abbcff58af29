package build

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/build/cache"
)

// movedHandler returns what a handler must be for a zip with names, or "" if it
// can stay. esbuild drops the folders that all entry points share.
func movedHandler(handler string, names []string) string {
	has := func(handler string) bool {
		return slices.ContainsFunc([]string{".js", ".mjs", ".cjs"}, func(extension string) bool {
			return slices.Contains(names, handlerModule(handler)+extension)
		})
	}
	if !strings.Contains(handler, "/") || has(handler) {
		return ""
	}
	for {
		if _, handler, _ = strings.Cut(handler, "/"); has(handler) || !strings.Contains(handler, "/") {
			return handler
		}
	}
}

// handlerModule returns the file that a handler is in, without its extension.
func handlerModule(handler string) string {
	dir, name := path.Split(path.Clean(handler))
	name, _, _ = strings.Cut(name, ".")
	return dir + name
}

func (j *job) entryPoints() ([]string, error) {
	patterns := j.property("EntryPoints")
	if patterns == nil {
		patterns = Value{handlerModule(j.spec.Handler)}
	}
	var found []string
	for _, pattern := range patterns {
		before := len(found)
		for _, stem := range glob(j.trace, j.spec.Source, pattern) {
			for _, extension := range []string{"", ".ts", ".js", ".mts", ".mjs", ".cts", ".cjs", ".tsx", ".jsx"} {
				if j.trace.Look(cache.Content, stem+extension) {
					found = append(found, "./"+relative(j.spec.Source, stem+extension))
					break
				}
			}
		}
		if len(found) == before {
			return nil, fmt.Errorf("the entry point %q is not in %s; correct Handler, or EntryPoints in BuildProperties", pattern, j.spec.Source)
		}
	}
	return found, nil
}

// esbuildFlags returns BuildProperties as esbuild's command line, with SAM's defaults.
func (j *job) esbuildFlags() []string {
	properties := map[string]Value{"Target": {"es2020"}, "Format": {"cjs"}, "Minify": {"true"}, "Platform": {"node"}, "Bundle": {"true"}}
	if slices.Contains(strings.Fields(j.spec.NodeOptions), "--enable-source-maps") {
		properties["Sourcemap"] = Value{"true"}
	}
	for name, value := range j.spec.Metadata.BuildProperties {
		properties[strings.Replace(name, "SourceMap", "Sourcemap", 1)] = value
	}
	flags := []string{"--outdir=."} // Without one, source maps would be inline.
	capital := regexp.MustCompile(`([a-z0-9])([A-Z])`)
	for _, name := range sortedKeys(properties) {
		value, flag := properties[name], "--"+strings.ToLower(capital.ReplaceAllString(name, "$1-$2"))
		switch name {
		case "EntryPoints", "UseNpmCi":
		case "External", "Loader", "Define", "Alias", "Banner", "Footer", "Inject", "OutExtension", "Drop", "Pure", "Supported", "LogOverride":
			for _, item := range value {
				switch {
				case name == "External" && item == "./node_modules/*":
					flags = append(flags, "--packages=external")
				case name == "Loader" && !strings.Contains(item, "="):
					flags = append(flags, flag+"="+item)
				default:
					flags = append(flags, flag+":"+item)
				}
			}
		default:
			if text := strings.ToLower(value.text()); text == "true" && name != "TreeShaking" && name != "SourcesContent" {
				flags = append(flags, flag)
			} else if text != "" && (text != "false" || name == "TreeShaking" || name == "SourcesContent") {
				flags = append(flags, flag+"="+value.text())
			}
		}
	}
	return flags
}
