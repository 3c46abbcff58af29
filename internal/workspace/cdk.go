package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"

	"skiff/internal/blob"
	"skiff/internal/build"
	"skiff/internal/build/paths"
	"skiff/internal/cdk"
	"skiff/nested"
	"skiff/sanitize"
	"skiff/template"
)

// In a cloud assembly, an asset that a flow can push is a source like any other. That
// serves only to compare and to push: what is published comes from BuildAsset.

// openAssembly has a loader read the assembly's templates, with their nested ones as local paths.
func openAssembly(loader *nested.Loader, s *cdk.Stack) {
	loader.Open = func(path string) (*template.Template, error) {
		t := s.Templates[path]
		if t == nil {
			return nil, fmt.Errorf("%s is not a template of the cloud assembly", path)
		}
		for _, a := range t.Artifacts() {
			if asset := s.AssetAt(a.Value); asset != nil && a.Content == template.NestedTemplate {
				t = t.With(template.NewString(asset.Source.Path), a.Path...)
			}
		}
		return t, nil
	}
	fetch := loader.Fetch
	loader.Fetch = func(ctx context.Context, o nested.Object) ([]byte, error) {
		if asset := s.AssetAt(template.NewString(o.Key)); asset != nil { // a snippet, which may not be published yet
			return os.ReadFile(asset.Source.Path)
		}
		return fetch(ctx, o)
	}
}

// takeAsset completes a source whose property names an asset that is code, and reports whether it does.
func (p *Project) takeAsset(source *Source) bool {
	if p.CDK == nil || !source.IsCode() {
		return false
	}
	asset := p.CDK.AssetAt(source.Value)
	if asset == nil || len(asset.Source.Executable) > 0 {
		return false
	}
	source.Asset = asset
	source.Spec = assetSpec(source.Spec.Path, asset)
	if asset.Origin != "" {
		source.Spec.Source = asset.Origin
	}
	source.Value = template.NewString(cmp.Or(source.Spec.Source, source.Spec.BaseDir))
	return true
}

func assetSpec(path string, asset *cdk.Asset) build.Spec {
	from := asset.Source
	if !asset.IsImage() {
		return build.Spec{Path: path, Kind: build.Plain, Source: from.Path, Copy: from.Path}
	}
	spec := build.Spec{Path: path, Kind: build.Image, BaseDir: from.Directory}
	if strings.Contains(cmp.Or(from.Platform, runtime.GOARCH), "arm64") {
		spec.Architecture = "arm64"
	}
	spec.Metadata = build.Metadata{
		DockerContext:          ".",
		Dockerfile:             build.Text(from.DockerFile),
		DockerBuildTarget:      build.Text(from.DockerBuildTarget),
		DockerBuildArgs:        map[string]build.Text{},
		DockerBuildExtraParams: from.DockerFlags(),
	}
	for name, value := range from.DockerBuildArgs {
		spec.Metadata.DockerBuildArgs[name] = build.Text(value)
	}
	return spec
}

// BuildAsset returns what is to be published for an asset, which is always what its hash was made from.
func (w *Workspace) BuildAsset(ctx context.Context, asset *cdk.Asset) (blob.Blob, error) {
	spec := assetSpec(asset.Name, asset)
	if len(asset.Source.Executable) > 0 {
		made, err := runAsset(ctx, asset)
		if err != nil {
			return blob.Blob{}, err
		}
		spec = build.Spec{Path: spec.Path, Kind: spec.Kind, Architecture: spec.Architecture, Source: made}
	}
	switch {
	case asset.Text != nil:
		return blob.New(asset.Text), nil
	case !asset.IsImage() && !paths.IsDir(spec.Source):
		return blob.OfFile(spec.Source)
	}
	result, err := w.builder.Build(ctx, spec, nil)
	return result.Code, err
}

// runAsset runs an asset's command, and returns the file with what that has made.
func runAsset(ctx context.Context, asset *cdk.Asset) (string, error) {
	printed, err := build.Command{Dir: asset.Dir, Args: asset.Source.Executable}.Output(ctx)
	made := strings.TrimSpace(string(printed))
	if err != nil || !asset.IsImage() {
		return paths.Resolve(asset.Dir, made), err
	}
	engine, err := build.ContainerEngine()
	if err != nil {
		return "", err
	}
	file := filepath.Join(asset.Dir, "image."+blob.Sum([]byte(asset.First().ImageTag)).String()+".tar")
	_, err = build.Command{Args: []string{engine, "save", "--output", file, "--", made}}.Output(ctx)
	return file, err
}

// Synthesized returns a value as the cloud assembly has it in a stack's template, or nil.
func (a *Assembly) Synthesized(s *nested.Stack, path ...string) *template.Node {
	if a.CDK == nil || a.CDK.Templates[s.Template.Name] == nil {
		return nil
	}
	return a.CDK.Templates[s.Template.Name].Root.Get(path...)
}

var assetHash = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9a-f]{64}`) })

// Replaces reports whether a deployed location is that of the artifact at some other time.
func (a *Artifact) Replaces(deployed *template.Node) bool {
	isAsset := a.Asset != nil && deployed.Get("ZipFile") == nil && assetHash().MatchString(deployed.String())
	return isAsset || sanitize.Packaged(deployed)
}
