package python_test

import (
	"strings"
	"testing"

	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

type files = buildtest.Files

// wheel returns the path and content of a wheel whose one module has its version and tag in MARK.
func wheel(t *testing.T, name, version, tag, requires string) files {
	info := name + "-" + version + ".dist-info/"
	return files{
		"wheels/" + name + "-" + version + "-" + tag + ".whl": buildtest.Zip(t, files{
			name + ".py":              "MARK = '" + version + " " + tag + "'\ndef main(): pass\n",
			info + "METADATA":         "Metadata-Version: 2.1\nName: " + name + "\nVersion: " + version + "\n" + requires,
			info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + tag + "\n",
			info + "entry_points.txt": "[console_scripts]\n" + name + " = " + name + ":main\n",
			info + "RECORD":           "",
		}),
	}
}

// localPackage returns a project with a build backend of its own, so that nothing is fetched to build it.
func localPackage(dir, name, mark string) files {
	return files{
		dir + "pyproject.toml": `[project]
			name = '` + name + `'
			version = '1'
			[build-system]
			requires = []
			build-backend = 'backend'
			backend-path = ['.']`,
		dir + "README.md":  "",
		dir + name + ".py": "MARK = '" + mark + "'",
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
			buildtest.Needs(t, tool)
			p := buildtest.New(t, files{
				"fn/requirements.txt": "\uFEFF--no-index  # offline\r\n" +
					"--find-links ../wheels\r\n" +
					"-r ../base.txt\r\n" +
					"-c ../pins.txt\r\n" +
					"-e ../shared\r\n",
				"base.txt":     "native\npure\nabsent; python_version < '3.14'",
				"pins.txt":     "leaf<2",
				".skiffignore": "*.md",
				"fn/app.py": "import native, leaf, pure, shared\n" +
					"def handler(*_): return ', '.join([native.MARK, leaf.MARK, pure.MARK, shared.MARK])",
				"wheels/pure-1.tar.gz": buildtest.Tarball(t, "pure-1/", localPackage("", "pure", "from source")),
			})
			for _, tag := range []string{
				"cp314-cp314-manylinux_2_28_aarch64",
				"cp314-cp314-manylinux_2_28_x86_64",
				"cp311-cp311-manylinux_2_28_aarch64",
				"cp314-cp314-manylinux_2_39_aarch64",
			} {
				p.Write(wheel(t, "native", "1", tag, "Requires-Dist: leaf; platform_machine == 'aarch64'\n"))
			}
			p.Write(wheel(t, "leaf", "1", "py3-none-any", ""))
			p.Write(wheel(t, "leaf", "2", "py3-none-any", ""))
			p.Write(localPackage("shared/", "shared", "one"))
			spec := buildtest.Function("fn", "python3.14", `"BuildMethod": "`+method+`"`)
			spec.Architecture = "arm64"
			result := p.Build(spec)
			const marks = "1 cp314-cp314-manylinux_2_28_aarch64, 1 py3-none-any, from source, one"
			p.WantReply(spec, result, marks)
			p.WantWatched(result, "base.txt", "pins.txt", "wheels/new.whl", "shared/shared.py")
			p.WantCached(spec, result)
			for name, text := range p.Unzip(result.Code) {
				localShebang := strings.Contains(text, "#!/") && !strings.Contains(text, "#!/usr/bin/env python3\n")
				if localShebang || strings.Contains(text, "skiff-") {
					t.Errorf("%s has a path of this machine: %s", name, text)
				}
			}
			other := p.Checkout()
			other.Write(files{"shared/shared.py": "MARK = 'two'"})
			other.Known = func(key string) (digest blob.Digest, ok bool) { return digest, true }
			if other.Build(spec).Code.BuildKey == result.Code.BuildKey {
				t.Error("an edit to the local package kept the key")
			}
			p.WantReproducible(spec, result)
		})
	}
}

func TestUVProject(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "uv", "python3")
	p := buildtest.New(t, localPackage("shared/", "shared", "one"))
	p.Write(files{
		"fn/pyproject.toml": `[project]
			name = 'fn'
			version = '1'
			requires-python = '>=3.9'
			dependencies = ['shared']
			[tool.uv.sources]
			shared = {path = '../shared', editable = true}`,
		"fn/app.py": "import shared\ndef handler(*_): return shared.MARK",
	})
	spec := buildtest.Function("fn", "python3.13", `"BuildMethod": "python-uv"`)
	for _, mark := range []string{"one", "two"} {
		p.Write(localPackage("shared/", "shared", mark))
		result := p.Build(spec)
		p.WantReply(spec, result, mark)
		p.WantCached(spec, result)
	}
}

func TestLayerWithItsRequirementsInPython(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "python3")
	p := buildtest.New(t, wheel(t, "leaf", "1", "py3-none-any", ""))
	p.Write(files{"layer/python/requirements.txt": "--no-index\n-f ../../wheels\nleaf", "layer/python/own.py": "own"})
	content := p.Unzip(p.Build(buildtest.Layer("layer", "python3.13")).Code)
	if content["python/leaf.py"] == "" || content["python/own.py"] == "" || content["python/bin/leaf"] == "" {
		t.Errorf("the layer has %q", content.Names())
	}
}

func TestLibrariesAndAPackageNamedEnvShip(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{
		"app.py":                 "",
		"native/libmaps.so":      "",
		"config/env/__init__.py": "",
		"env/pyvenv.cfg":         "",
		"env/lib/a.py":           "",
	})
	result := p.Build(buildtest.Function(".", "python3.13"))
	p.WantFiles(result.Code, "app.py", "native/libmaps.so", "config/env/__init__.py")
}

func TestPythonRunsWithItsLayers(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "python3")
	const offline = "--no-index\n--find-links ../wheels\n"
	p := buildtest.New(t, files{
		"layer/requirements.txt": offline + "leaf",
		"layer/common.py":        "from leaf import MARK",
		"fn/requirements.txt":    offline + "big",
		"fn/app.py":              "import big, common\ndef handler(*_): return big.MARK[0] + common.MARK[0]",
	})
	p.Write(wheel(t, "leaf", "1", "py3-none-any", ""))
	p.Write(wheel(t, "big", "2", "py3-none-any", "\n"+buildtest.Text(build.MinLayerSize)))
	layer := p.Build(buildtest.Layer("layer", "python3.13"))
	spec := buildtest.Function("fn", "python3.13")
	spec.SplitDependencies = true
	result := p.Build(spec)
	p.WantFiles(result.Code, "app.py", "requirements.txt")
	p.WantReply(spec, result, "21", layer.Code)
}

func TestWhatIsLeftOutIsReported(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, content string
		ships         bool
		warning       string
	}{
		{".venv312/pyvenv.cfg", "", false, ""},
		{"env/pyvenv.cfg", "", false, ""},
		{"tools/pyvenv.cfg", "", false, "tools is left out"},
		{"env/dev.json", "", false, "env is left out"},
		{"pyproject.toml", "[project]\ndependencies = [\n'a']", true, "pyproject.toml are not installed"},
		{"pyproject.toml", "[project]\ndependencies = []", true, ""},
	} {
		p := buildtest.New(t, files{"app.py": "", test.name: test.content})
		if _, ships := p.Unzip(p.Build(buildtest.Function(".", "python3.13")).Code)[test.name]; ships != test.ships {
			t.Errorf("%s ships: %t", test.name, ships)
		}
		p.WantWarning(test.warning)
	}
}

func TestLocalPackageReadsAFileAboveIt(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "python3")
	content := localPackage("shared/", "shared", "")
	content["shared/pyproject.toml"] += "\n[tool.backend]\nmodule = '../mark.py'"
	const copied = `wheel.write("../mark.py", "shared.py")`
	content["shared/backend.py"] = strings.Replace(content["shared/backend.py"], `wheel.write("shared.py")`, copied, 1)
	p := buildtest.New(t, content)
	for _, mark := range []string{"one", "two"} {
		p.Write(files{"fn/requirements.txt": "--no-index\n../shared", "mark.py": mark})
		if got := p.Unzip(p.Build(buildtest.Function("fn", "python3.13")).Code)["shared.py"]; got != mark {
			t.Errorf("got %q, want %q", got, mark)
		}
	}
}
