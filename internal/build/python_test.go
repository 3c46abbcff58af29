package build

import (
	"strings"
	"testing"

	"skiff/internal/archive"
)

func callPython() []string {
	return []string{"python3", "-B", "-c", "import app; print(app.handler())"}
}

// wheel returns the path and content of a wheel whose one module has its version and tag in MARK.
func wheel(t *testing.T, name, version, tag, requires string) files {
	info := name + "-" + version + ".dist-info/"
	return files{"wheels/" + name + "-" + version + "-" + tag + ".whl": zipped(t, files{
		name + ".py":              "MARK = '" + version + " " + tag + "'\ndef main(): pass\n",
		info + "METADATA":         "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n" + requires,
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + tag + "\n",
		info + "entry_points.txt": "[console_scripts]\n" + name + " = " + name + ":main\n",
		info + "RECORD":           "",
	})}
}

// localPackage returns a project with a build backend of its own, so that nothing is fetched to build it.
func localPackage(dir, name, mark string) files {
	return files{
		dir + "pyproject.toml": "[project]\nname = '" + name + "'\nversion = '1'\n[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		dir + "README.md":      "",
		dir + name + ".py":     "MARK = '" + mark + "'",
		dir + "backend.py": strings.ReplaceAll(`import zipfile
def build_wheel(to, config_settings=None, metadata_directory=None):
    open("litter", "w").write(open("README.md").read())
    with zipfile.ZipFile(to + "/NAME-1-py3-none-any.whl", "w") as wheel:
        wheel.write("NAME.py")
        wheel.writestr("NAME-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: NAME\nVersion: 1\n")
        wheel.writestr("NAME-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("NAME-1.dist-info/RECORD", "")
    return "NAME-1-py3-none-any.whl"
`, "NAME", name),
	}
}

func TestPythonInstallsForLambda(t *testing.T) {
	t.Parallel()
	for method, tool := range map[string]string{"python3.14": "python3", "python-uv": "uv"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			needs(t, tool)
			p := newProject(t, files{
				"fn/requirements.txt": "\uFEFF--no-index  # offline\r\n--find-links ../wheels\r\n-r ../base.txt\r\n-c ../pins.txt\r\n-e ../shared\r\n",
				"base.txt":            "native\npure\nabsent; python_version < '3.14'", "pins.txt": "leaf<2", ".skiffignore": "*.md",
				"fn/app.py":            "import native, leaf, pure, shared\ndef handler(): return native.MARK, leaf.MARK, pure.MARK, shared.MARK",
				"wheels/pure-1.tar.gz": tarred(t, "pure-1/", localPackage("", "pure", "from source")),
			})
			for _, tag := range []string{"cp314-cp314-manylinux_2_28_aarch64", "cp314-cp314-manylinux_2_28_x86_64", "cp311-cp311-manylinux_2_28_aarch64", "cp314-cp314-manylinux_2_39_aarch64"} {
				p.write(wheel(t, "native", "1", tag, "Requires-Dist: leaf; platform_machine == 'aarch64'\n"))
			}
			p.write(wheel(t, "leaf", "1", "py3-none-any", ""))
			p.write(wheel(t, "leaf", "2", "py3-none-any", ""))
			p.write(localPackage("shared/", "shared", "one"))
			spec := function("fn", "python3.14", `"BuildMethod": "`+method+`"`)
			spec.Architecture = "arm64"
			result := p.build(spec)
			p.prints(result, "('1 cp314-cp314-manylinux_2_28_aarch64', '1 py3-none-any', 'from source', 'one')", callPython()...)
			p.watches(result, "base.txt", "pins.txt", "wheels/new.whl", "shared/shared.py")
			p.idle(spec, result)
			for name, text := range p.read(result.Code) {
				if strings.Contains(text, "skiff-") || strings.Contains(text, "#!/") && !strings.Contains(text, "#!/usr/bin/env python3\n") {
					t.Errorf("%s has a path of this machine: %s", name, text)
				}
			}
			other := p.checkout()
			other.write(files{"shared/shared.py": "MARK = 'two'"})
			other.known = func(key string) (digest archive.Digest, ok bool) { return digest, true }
			if other.build(spec).Code.Key == result.Code.Key {
				t.Error("an edit to the local package kept the key")
			}
			p.reproducible(spec, result)
		})
	}
}

func TestUVProject(t *testing.T) {
	t.Parallel()
	needs(t, "uv", "python3")
	p := newProject(t, localPackage("shared/", "shared", "one"))
	p.write(files{
		"fn/pyproject.toml": "[project]\nname = 'fn'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = ['shared']\n[tool.uv.sources]\nshared = {path = '../shared', editable = true}\n",
		"fn/app.py":         "import shared\ndef handler(): return shared.MARK",
	})
	spec := function("fn", "python3.13", `"BuildMethod": "python-uv"`)
	for _, mark := range []string{"one", "two"} {
		p.write(localPackage("shared/", "shared", mark))
		result := p.build(spec)
		p.prints(result, mark, callPython()...)
		p.idle(spec, result)
	}
}
