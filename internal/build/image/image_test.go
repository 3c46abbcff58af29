package image_test

import (
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"skiff/internal/build"
	"skiff/internal/build/buildtest"
)

type files = buildtest.Files

// imageArchive writes an image to path, and returns its digest as a push would find it.
func imageArchive(p *buildtest.Project, path string) string {
	image, err := random.Image(100, 2)
	p.Must(err)
	p.Must(tarball.WriteToFile(p.Path(path), nil, image))
	return imageDigest(p, p.Path(path))
}

func imageDigest(p *buildtest.Project, path string) string {
	image, err := tarball.ImageFromPath(path, nil)
	p.Must(err)
	digest, err := image.Digest()
	p.Must(err)
	return digest.Hex
}

func TestImageArchive(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, files{"text": "no image"})
	want := imageArchive(p, "image.tar")
	if got := p.Build(build.Spec{
		Kind:   build.Image,
		Source: "image.tar",
	}).Code; got.Digest.String() != want || imageDigest(p, got.File) != want {
		t.Errorf("got %v, want digest %s", got, want)
	}
	p.WantError(build.Spec{Kind: build.Image, Source: "text"}, "docker save")
}

func TestDockerfile(t *testing.T) {
	p := buildtest.New(t, files{
		"fn/Dockerfile":    "FROM scratch",
		"fn/.dockerignore": "docs\n!docs/keep",
		"fn/app.py":        "",
		"fn/docs/a":        "",
		"fn/docs/keep":     "",
		"fn/link":          "-> /nowhere",
	})
	want := imageArchive(p, "image.tar")
	p.FakeTool("docker", `case $1 in
		build) echo "$* $SKIFF_TEST_WORD" >`+p.Path("log")+`;;
		save) cp `+p.Path("image.tar")+` "$3";;
	esac`)
	spec := buildtest.Function("", "",
		`"Dockerfile": "Dockerfile"`,
		`"DockerContext": "fn"`,
		`"DockerBuildTarget": "last"`,
		`"DockerBuildArgs": {"SKIFF_TEST_WORD": "a; b"}`,
	)
	spec.Kind = build.Image
	spec.Architecture = "arm64"
	result := p.Build(spec)
	log, _ := os.ReadFile(p.Path("log"))
	const flags = "build --platform linux/arm64 --target last --build-arg SKIFF_TEST_WORD "
	passedOn := strings.HasPrefix(string(log), flags) && strings.HasSuffix(string(log), " a; b\n")
	if result.Code.Digest.String() != want || !passedOn {
		t.Errorf("got %v from: %s", result.Code, log)
	}
	p.Write(files{"fn/docs/a": "edited"})
	p.WantCached(spec, result)
	p.Write(files{"fn/docs/keep": "edited"})
	if p.Build(spec).Code.BuildKey == result.Code.BuildKey {
		t.Error("an edit in the context kept the key")
	}
}

func TestAFailedBuildShowsNoArgument(t *testing.T) {
	p := buildtest.New(t, files{"fn/Dockerfile": "FROM scratch"})
	p.FakeTool("docker", `echo "RUN login $SKIFF_TEST_WORD failed" >&2; exit 1`)
	spec := buildtest.Function("", "",
		`"Dockerfile": "Dockerfile"`,
		`"DockerContext": "fn"`,
		`"DockerBuildArgs": {"SKIFF_TEST_WORD": "hunter2"}`,
	)
	spec.Kind = build.Image
	p.WantError(spec, "RUN login *** failed")
}

func TestArchiveForAnotherArchitectureIsRefused(t *testing.T) {
	t.Parallel()
	p := buildtest.New(t, nil)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "arm64"})
	p.Must(err)
	p.Must(tarball.WriteToFile(p.Path("image.tar"), nil, image))
	p.Build(build.Spec{Kind: build.Image, Source: "image.tar", Architecture: "arm64"})
	p.WantError(build.Spec{Kind: build.Image, Source: "image.tar"}, "linux/arm64, not linux/amd64")
}

// Such builds are never shared, and each removes its tag when it is done.
func TestUncachedBuildsHaveTheirOwnTags(t *testing.T) {
	p := buildtest.New(t, files{"fn/Dockerfile": "FROM scratch"})
	imageArchive(p, "image.tar")
	p.FakeTool("docker", `case $1 in
		rmi) echo "$3" >>`+p.Path("tags")+`;;
		save) cp `+p.Path("image.tar")+` "$3";;
	esac`)
	spec := buildtest.Function("", "", `"DockerContext": "fn"`, `"DockerBuildExtraParams": ["--pull"]`)
	spec.Kind = build.Image
	p.Build(spec)
	p.Build(spec)
	log, err := os.ReadFile(p.Path("tags"))
	p.Must(err)
	if tags := strings.Fields(string(log)); len(tags) != 2 || tags[0] == tags[1] {
		t.Errorf("two builds had the tags %q", tags)
	}
}
