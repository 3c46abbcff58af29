package build_test

import (
	"testing"

	"skiff/internal/build/buildtest"
)

// The stand-in for the engine runs the entry point on this machine.
func TestUseContainer(t *testing.T) {
	buildtest.Needs(t, "make")
	p := buildtest.New(t, files{"fn/Makefile": "build-Fn:\n\techo $(IMAGE) >$(ARTIFACTS_DIR)/image\n"})
	p.FakeTool("docker", `case "$*" in *hunter2*) exit 9;; esac
		while [ "$1" != -- ]; do case $1 in --entrypoint) program=$2;; --workdir) cd "$2";; esac; shift; done
		export IMAGE=$2; shift 2; exec "$program" "$@"`)
	p.Options.UseContainer = true
	spec := buildtest.Function("fn", "provided.al2023")
	spec.ContainerImage = "mine:1"
	spec.ContainerEnv = map[string]string{"TOKEN": "hunter2"}
	if got := p.Unzip(p.Build(spec).Code)["image"]; got != "mine:1\n" {
		t.Errorf("the image was %q", got)
	}
	p.Write(files{"fn/Makefile": "build-Fn:\n\tfalse token=$(TOKEN)\n"})
	p.WantError(spec, "make build-Fn failed", "token=***")
}
