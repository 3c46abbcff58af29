package golang_test

import (
	"debug/elf"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

type files = buildtest.Files

func TestGo(t *testing.T) {
	t.Parallel()
	buildtest.NeedsLinuxAMD64(t)
	p := buildtest.New(t, files{
		"go.work":    "go 1.22\nuse (\n./app\n./lib\n)\n",
		"lib/go.mod": "module lib\ngo 1.22\n",
		"old/go.mod": "module old\ngo 1.22\n",
		"app/go.mod": "module app\ngo 1.22\nrequire old v0.0.0\nreplace old => ../old\n",
		"old/old.go": "package old\nconst Mark = `old`",
		"lib/lib.go": "package lib\nimport `embed`\n//go:embed data\nvar Data embed.FS",
		"lib/data/a": "",
		"app/cmd/fn/main.go": `package main
			import ("lib"; "old"; "os")
			func main() {
				all, _ := lib.Data.ReadDir("data")
				os.Stdout.WriteString(old.Mark + all[len(all)-1].Name())
			}`,
	})
	spec := buildtest.Function("app/cmd/fn", "provided.al2023", `"BuildMethod": "go1.x"`)
	result := p.Build(spec)
	p.WantOutput(result, "olda", "./bootstrap")
	p.WantWatched(result, "old/old.go", "lib/data/b", "go.work", "app/go.mod")
	p.Write(files{"app/cmd/other/main.go": "package main", "lib/lib_test.go": "package lib"})
	p.WantCached(spec, result)
	p.WantReproducible(spec, result)

	p.Write(files{"lib/data/b": ""})
	p.WantOutput(p.Build(spec), "oldb", "./bootstrap")
	p.Write(files{"old/old.go": "package old\nimport _ `app/late`"})
	result = p.WantError(spec, "app/late")
	p.WantWatched(result, "old/old.go", "app/late")
	p.Write(files{"app/cmd/fn/main.go": "pakage main"})
	p.WantError(spec, "main.go:1")
}

func goFunction(source string) build.Spec {
	return buildtest.Function(source, "provided.al2023", `"BuildMethod": "go1.x"`)
}

func TestHandlerNamesTheMainPackage(t *testing.T) {
	t.Parallel()
	buildtest.NeedsLinuxAMD64(t)
	const prints = "package main\nimport `os`\nfunc main() { os.Stdout.WriteString(`%s`) }"
	p := buildtest.New(t, files{"go.mod": "module shop\ngo 1.22", "cmd/orders/main.go": fmt.Sprintf(prints, "cmd")})
	spec := goFunction(".")
	spec.Handler = "cmd/orders"
	for _, root := range []struct{ code, want string }{
		{"//go:build tools\n\npackage tools", "cmd"},
		{"package shop", "cmd"},
		{fmt.Sprintf(prints, "root"), "root"},
	} {
		p.Write(files{"root.go": root.code})
		p.WantOutput(p.Build(spec), root.want, "./bootstrap")
	}
}

func TestBinaryNeedsNoCLibrary(t *testing.T) {
	t.Setenv("CGO_ENABLED", "1")
	t.Setenv("GOFLAGS", "-tags=mine")
	p := buildtest.New(t, files{
		"go.mod":  "module shop\ngo 1.22",
		"main.go": "//go:build mine\n\npackage main\nimport (_ `net`; `os/user`)\nfunc main() { user.Current() }",
	})
	binary, err := elf.NewFile(strings.NewReader(p.Unzip(p.Build(goFunction(".")).Code)["bootstrap"]))
	p.Must(err)
	if libraries, _ := binary.ImportedLibraries(); len(libraries) > 0 {
		t.Errorf("bootstrap needs %q", libraries)
	}
}

func TestCgo(t *testing.T) {
	buildtest.NeedsLinuxAMD64(t)
	buildtest.Needs(t, "gcc")
	t.Setenv("CGO_ENABLED", "1")
	p := buildtest.New(t, files{
		"go.mod":        "module shop\ngo 1.22",
		"include/lib.h": `#include "../mark.h"`,
		"fn/main.go": `package main
			// #cgo CFLAGS: -I${SRCDIR}/../include
			// #include <lib.h>
			import "C"
			import "os"
			func main() { os.Stdout.WriteString(C.MARK) }`,
	})
	spec := goFunction("fn")
	spec.Runtime = "provided.future" // whose glibc is not known, so that any machine can run this
	var result build.Result
	for _, mark := range []string{"one", "two"} {
		p.Write(files{"mark.h": `#define MARK "` + mark + `"`})
		result = p.Build(spec)
		p.WantOutput(result, mark, "./bootstrap")
		p.WantWatched(result, "mark.h")
	}

	// From version 2.34 of glibc on, every program that is linked with it needs that version.
	if strings.Contains(p.Unzip(result.Code)["bootstrap"], "GLIBC_2.34") {
		spec.Runtime = "provided.al2"
		p.WantError(spec, "but provided.al2 has 2.26", "CGO_ENABLED=0")
	}
}

func TestGoRunsOnTheHost(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{
		"layer/bin/word": "layer",
		"dep/go.mod":     "module dep\ngo 1.22\n",
		"dep/dep.go":     "package dep\nconst Mark = `dep `",
		"fn/go.mod":      "module fn\ngo 1.22\nrequire dep v0.0.0\nreplace dep => ../dep\n",
		"fn/main.go": `package main
			import ("dep"; "net/http"; "os"; "strconv"; "strings")
			func main() {
				api := "http://" + os.Getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/invocation/"
				word, _ := os.ReadFile(os.Getenv("SKIFF_LAYERS_ROOT") + "/bin/word")
				for {
					event, _ := http.Get(api + "next")
					id := event.Header.Get("Lambda-Runtime-Aws-Request-Id")
					http.Post(api+id+"/response", "", strings.NewReader(strconv.Quote(dep.Mark+string(word))))
				}
			}`,
	})
	spec := buildtest.Function("fn", "provided.al2023", `"BuildMethod": "go1.x"`)
	if runtime.GOARCH != "arm64" {
		spec.Architecture = "arm64"
	}
	p.Options.ForHost = true
	p.WantReply(spec, p.Build(spec), "dep layer", p.Build(buildtest.Layer("layer", "")).Code)
}

func TestHostBinaryIsNeverTakenForLambdas(t *testing.T) {
	t.Parallel()
	buildtest.NeedsLinuxAMD64(t)
	p := buildtest.New(t, files{"fn/go.mod": "module fn\ngo 1.22\n", "fn/main.go": "package main\nfunc main() {}"})
	spec := buildtest.Function("fn", "provided.al2023", `"BuildMethod": "go1.x"`)
	spec.Architecture = "arm64"
	for forHost, want := range map[bool]elf.Machine{true: elf.EM_X86_64, false: elf.EM_AARCH64} {
		p.Options.ForHost = forHost
		binary, err := elf.NewFile(strings.NewReader(p.Unzip(p.Build(spec).Code)["bootstrap"]))
		p.Must(err)
		if binary.Machine != want {
			t.Errorf("with ForHost %t, the binary is for %s", forHost, binary.Machine)
		}
	}
}
