package build

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skiff/internal/build/cache"
	"skiff/internal/textfile"
)

const packageJSON = "package.json"

// A nodePackage is a folder with a package.json.
type nodePackage struct {
	dir    string
	text   []byte
	linked bool // by "link:", which leaves its own dependencies uninstalled
	tested bool // its test script runs after the install

	Name, PackageManager string
	Main, Bin            loose[Value]
	Files                loose[[]string]
	Scripts              loose[map[string]string]
	Workspaces, Exports  json.RawMessage

	Dependencies, OptionalDependencies, PeerDependencies loose[map[string]string]
	PeerDependenciesMeta                                 loose[map[string]struct{ Optional bool }]
}

// A loose field is empty where it has the wrong type, as in some published packages.
type loose[T any] struct{ value T }

func (l *loose[T]) UnmarshalJSON(data []byte) error {
	_ = json.Unmarshal(data, &l.value)
	return nil
}

// readPackage returns the package of the manifest at path, or nil if there is none.
func readPackage(t *cache.Trace, path string) (*nodePackage, error) {
	text, err := t.Read(path)
	if text == nil {
		return nil, err
	}
	p := &nodePackage{dir: filepath.Dir(path), text: []byte(textfile.Decode(text))}
	if err := json.Unmarshal(p.text, p); err != nil {
		return nil, fmt.Errorf("%s is not a valid manifest: %w", path, err)
	}
	return p, nil
}

// needs returns what the package loads at run time, with the version or place of each.
func (p *nodePackage) needs() map[string]string {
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
func (p *nodePackage) entryFiles() []string {
	files := slices.Clone(p.Main.value)
	for _, command := range p.Bin.value {
		files = append(files, command[strings.Index(command, "=")+1:])
	}
	for _, target := range regexp.MustCompile(`[:\[]\s*"(\./[^"]+)"`).FindAllStringSubmatch(":"+string(p.Exports), -1) {
		files = append(files, target[1])
	}
	return files
}

// scripts returns those of names that the package defines. Git hooks do not count.
func (p *nodePackage) scripts(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		script := p.Scripts.value[name]
		return script == "" || strings.Contains(script, "husky") && !strings.Contains(script, "&&")
	})
}

// installScripts returns the scripts that an install needs: none, or all that one
// of its hooks may call, but for those that have run already.
func (p *nodePackage) installScripts() map[string]string {
	if len(p.scripts(installHooks()...)) == 0 && !p.tested {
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
