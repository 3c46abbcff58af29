package build

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// imageArchive writes an image to path, and returns its digest as a push would find it.
func (p *project) imageArchive(path string) string {
	image, err := random.Image(100, 2)
	p.must(err)
	p.must(tarball.WriteToFile(p.path(path), nil, image))
	return p.imageDigest(p.path(path))
}

func (p *project) imageDigest(path string) string {
	image, err := tarball.ImageFromPath(path, nil)
	p.must(err)
	digest, err := image.Digest()
	p.must(err)
	return digest.Hex
}

func TestImageArchive(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"text": "no image"})
	want := p.imageArchive("image.tar")
	if got := p.build(Spec{Kind: Image, Source: "image.tar"}).Code; got.Digest.String() != want || p.imageDigest(got.File) != want {
		t.Errorf("got %v, want digest %s", got, want)
	}
	_, _ = p.fails(Spec{Kind: Image, Source: "text"}, "docker save")
}

func TestDockerfile(t *testing.T) {
	p := newProject(t, files{"fn/Dockerfile": "FROM scratch", "fn/.dockerignore": "docs\n!docs/keep", "fn/app.py": "", "fn/docs/a": "", "fn/docs/keep": "", "fn/link": "-> /nowhere"})
	want := p.imageArchive("image.tar")
	p.standIn("docker", `case $1 in build) echo "$* $SKIFF_TEST_WORD" >`+p.path("log")+`;; save) cp `+p.path("image.tar")+` "$3";; esac`)
	spec := function("", "", `"Dockerfile": "Dockerfile", "DockerContext": "fn", "DockerBuildTarget": "last", "DockerBuildArgs": {"SKIFF_TEST_WORD": "a; b"}`)
	spec.Kind, spec.Architecture = Image, "arm64"
	result := p.build(spec)
	log, _ := os.ReadFile(p.path("log"))
	if result.Code.Digest.String() != want || !strings.HasPrefix(string(log), "build --platform linux/arm64 --target last --build-arg SKIFF_TEST_WORD ") || !strings.HasSuffix(string(log), " a; b\n") {
		t.Errorf("got %v from: %s", result.Code, log)
	}
	p.write(files{"fn/docs/a": "edited"})
	p.idle(spec, result)
	p.write(files{"fn/docs/keep": "edited"})
	if p.build(spec).Code.Key == result.Code.Key {
		t.Error("an edit in the context kept the key")
	}
}

// The stand-in for the engine runs the entry point on this machine.
func TestUseContainer(t *testing.T) {
	needs(t, "make")
	p := newProject(t, files{"fn/Makefile": "build-Fn:\n\techo $(IMAGE) >$(ARTIFACTS_DIR)/image\n"})
	p.standIn("docker", `case "$*" in *hunter2*) exit 9;; esac
		while [ "$1" != -- ]; do case $1 in --entrypoint) program=$2;; --workdir) cd "$2";; esac; shift; done
		export IMAGE=$2; shift 2; exec "$program" "$@"`)
	p.options.UseContainer = true
	spec := function("fn", "provided.al2023", "")
	spec.ContainerImage, spec.ContainerEnv = "mine:1", map[string]string{"TOKEN": "hunter2"}
	if got := p.read(p.build(spec).Code)["image"]; got != "mine:1\n" {
		t.Errorf("the image was %q", got)
	}
	p.write(files{"fn/Makefile": "build-Fn:\n\tfalse token=$(TOKEN)\n"})
	_, _ = p.fails(spec, "make build-Fn failed", "token=***")
}
