package makefile_test

import (
	"os"
	"testing"
	"time"

	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

type files = buildtest.Files

func TestMakefile(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "make")
	p := buildtest.New(t, files{
		"outside":         "one",
		"fn/.skiffignore": "word\ngone",
		"fn/gone":         "-> nowhere",
		"fn/Makefile": `include .env
build-Fn:
	cp .env $(ARTIFACTS_DIR)
	touch litter
	cp $(OUTSIDE) $(ARTIFACTS_DIR)/$(WORD)
`,
	})
	p.Write(files{"fn/.env": "WORD = word\nOUTSIDE = " + p.Path("outside")})
	p.Builder = build.New(p.Options)
	spec := buildtest.Function("fn", "provided.al2023")
	for _, text := range []string{"one", "two"} {
		p.Write(files{"outside": text})
		result := p.Build(spec)
		if content := p.Unzip(result.Code); content["word"] != text || len(content) != 1 || result.Code.BuildKey != "" {
			t.Errorf("got %q with key %q", content, result.Code.BuildKey)
		}
	}
	if _, err := os.Stat(p.Path("fn/litter")); err == nil {
		t.Error("make ran in the source")
	}

	p.Write(files{"make/Makefile": "build-Fn:\n\t@cat ../outside >&2; exit 1\n"})
	spec = buildtest.Function("fn", "python3.12",
		`"BuildMethod": "makefile"`,
		`"ProjectRootDirectory": "."`,
		`"ContextPath": "make"`,
		`"WorkingDirectory": "fn"`,
	)
	result := p.WantError(spec, "make build-Fn failed", "two")
	p.WantWatched(result, "make/Makefile", "outside")
}

func TestMakeSeesWhichFileIsNewer(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "make")
	p := buildtest.New(t, files{
		"fn/source":   "source",
		"fn/made":     "made",
		"fn/Makefile": "build-Fn: made\n\tcp made $(ARTIFACTS_DIR)\nmade: source\n\tcp source made\n",
	})
	for newer, older := range map[string]string{"source": "made", "made": "source"} {
		p.Must(os.Chtimes(p.Path("fn/"+older), time.Time{}, time.Unix(1e9, 0)))
		p.Must(os.Chtimes(p.Path("fn/"+newer), time.Time{}, time.Unix(1e9+1, 0)))
		if got := p.Unzip(p.Build(buildtest.Function("fn", "provided.al2023")).Code)["made"]; got != newer {
			t.Errorf("with a newer %s, got %q", newer, got)
		}
	}
}

func TestMakeInSourceComesToRest(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "make")
	for name, write := range map[string]string{"the same": "cp source made", "something new": "echo $$$$ >>made"} {
		t.Run(name, func(t *testing.T) {
			p := buildtest.New(t, files{
				"fn/source":   "one",
				"fn/made":     "",
				"fn/Makefile": "build-Fn:\n\t" + write + "; cp source $(ARTIFACTS_DIR)\n",
			})
			p.Options.InSource = true
			p.Builder = build.New(p.Options)
			spec := buildtest.Function("fn", "provided.al2023")
			p.Build(spec)
			p.WantCached(spec, p.Build(spec))
			p.Write(files{"fn/source": "two"})
			if got := p.Unzip(p.Build(spec).Code)["source"]; got != "two" {
				t.Errorf("the edit is lost: %q", got)
			}
		})
	}
}

func TestMakefileOutsideTheSource(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "make")
	p := buildtest.New(t, files{"fn/notes": "", "service/Makefile": "build-Fn:\n\ttouch $(ARTIFACTS_DIR)/bootstrap\n"})
	for _, setting := range []string{"ProjectRootDirectory", "WorkingDirectory", "ContextPath"} {
		result := p.Build(buildtest.Function("fn", "provided.al2023", `"`+setting+`": "service"`))
		p.WantFiles(result.Code, "bootstrap")
	}
}

func TestLinksAndDotenvOfAMakefile(t *testing.T) {
	t.Parallel()
	buildtest.Needs(t, "make")
	p := buildtest.New(t, files{
		"fn/.venv/bin/python": "-> /usr/bin/python3.0",
		"fn/Makefile":         "build-Fn:\n\tcd $(ARTIFACTS_DIR); touch bootstrap .env; ln -s /tmp/skiff-on-lambda cache\n",
	})
	content := p.Unzip(p.Build(buildtest.Function("fn", "provided.al2023")).Code)
	if content["cache"] != "-> /tmp/skiff-on-lambda" || len(content) != 2 || len(p.Notices) != 1 {
		t.Errorf("the zip has %q, and the notices are %q", content, p.Notices)
	}
}
