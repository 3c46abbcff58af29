package node

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/build/cache"
	"skiff/internal/textfile"
)

const packageJSON = "package.json"

// A pkg is a folder with a package.json.
type pkg struct {
	dir       string
	text      []byte
	linked    bool   // by "link:", which leaves its own dependencies uninstalled
	handler   string // the function's, if this is its package
	runsTests bool   // its test script runs after the install

	Name, PackageManager string
	Main, Bin, OS, CPU   lenient[build.Value]
	Files                lenient[[]string]
	AllowScripts         lenient[map[string]bool]
	Gypfile              lenient[*bool]
	Scripts              lenient[map[string]string]
	Workspaces, Exports  json.RawMessage

	Dependencies, OptionalDependencies, PeerDependencies lenient[map[string]string]
	DevDependencies                                      lenient[map[string]string]
	PeerDependenciesMeta                                 lenient[map[string]struct{ Optional bool }]
}

// A lenient field is empty where it has the wrong type, as in some published packages.
type lenient[T any] struct{ value T }

func (l *lenient[T]) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, &l.value)
	return nil
}

// readPackage returns the package of the manifest at path, or nil if there is none.
func readPackage(t *cache.Trace, path string) (*pkg, error) {
	text, err := t.Read(path)
	if text == nil {
		return nil, err
	}
	p := &pkg{dir: filepath.Dir(path), text: []byte(textfile.Decode(text))}
	if err := json.Unmarshal(p.text, p); err != nil {
		return nil, fmt.Errorf("%s is not a valid manifest: %w", path, err)
	}
	return p, nil
}

// manifestEntry returns the package.json as it ships.
func (p *pkg) manifestEntry() archive.Entry {
	return archive.Literal(packageJSON, []byte(build.WithoutPasswords(string(p.text))))
}

// needs returns what the package loads at run time, with the version or place of each.
func (p *pkg) needs() map[string]string {
	needs := map[string]string{}
	for name, version := range p.PeerDependencies.value {
		if !p.PeerDependenciesMeta.value[name].Optional {
			needs[name] = version
		}
	}
	maps.Copy(needs, p.Dependencies.value)
	maps.Copy(needs, p.OptionalDependencies.value)
	return needs
}

// entryFiles returns the files that the manifest names as ways in.
func (p *pkg) entryFiles() []string {
	files := slices.Clone(p.Main.value)
	for _, command := range p.Bin.value {
		files = append(files, command[strings.Index(command, "=")+1:])
	}
	exported := regexp.MustCompile(`[:\[]\s*"(\./[^"]+)"`)
	for _, target := range exported.FindAllStringSubmatch(":"+string(p.Exports), -1) {
		files = append(files, target[1])
	}
	return files
}

// scripts returns those of names that the package defines. Git hooks do not count.
func (p *pkg) scripts(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return onlyInstallsGitHooks(p.Scripts.value[name])
	})
}

// onlyInstallsGitHooks reports whether a script has no other command, but for a change of folder.
func onlyInstallsGitHooks(script string) bool {
	for command := range strings.SplitSeq(script, "&&") {
		command = strings.TrimSpace(command)
		namesTool := func(tool string) bool { return strings.Contains(command, tool) }
		isHookTool := slices.ContainsFunc([]string{"husky", "lefthook", "simple-git-hooks", "core.hooksPath"}, namesTool)
		if command != "" && !strings.HasPrefix(command, "cd ") && !isHookTool {
			return false
		}
	}
	return true
}

// runsOn reports whether the manifest allows Linux on a processor.
func (p *pkg) runsOn(cpu string) bool {
	return allows(p.OS.value, "linux") && allows(p.CPU.value, cpu)
}

// allows reports whether a list such as ["linux"] or ["!win32"] lets name through.
func allows(list []string, name string) bool {
	namesOne := func(item string) bool { return item != "any" && !strings.HasPrefix(item, "!") }
	onlyDenies := !slices.ContainsFunc(list, namesOne)
	return slices.Contains(list, name) || onlyDenies && !slices.Contains(list, "!"+name)
}

// installScripts returns the scripts that an install needs: none, or all that one
// of its hooks may call, but for those that have run already.
func (p *pkg) installScripts() map[string]string {
	if len(p.scripts(installHooks()...)) == 0 && !p.runsTests {
		return nil
	}
	scripts := map[string]string{}
	for _, name := range p.scripts(sortedKeys(p.Scripts.value)...) {
		if !slices.Contains([]string{"prepublish", "preprepare", "prepare", "postprepare"}, name) {
			scripts[name] = p.Scripts.value[name]
		}
	}
	return scripts
}

func packHooks() []string    { return []string{"prepack", "prepare"} }
func installHooks() []string { return []string{"preinstall", "install", "postinstall"} }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
