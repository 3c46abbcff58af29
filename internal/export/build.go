package export

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/internal/project"
	"skiff/nested"
	"skiff/sync"
	"skiff/template"
)

// BuildOptions are those of "skiff build".
type BuildOptions struct {
	Dir, CacheDir string
	Manifest      string
	Only          string // a resource path
	Exclude       []string
}

func newBuilder(o sync.Options, cache string) *build.Builder {
	root, _ := filepath.Abs(filepath.Dir(o.Template)) // it has just been read
	cache, _ = filepath.Abs(cache)
	return build.New(build.Options{
		Dir: cache, Root: root, Events: o.Events,
		NoCache: o.Build.NoCache, InSource: o.Build.InSource, UseContainer: o.Build.UseContainer, Debug: o.Build.Debug,
	})
}

// Build writes a folder for each function and layer, and templates that name them.
func Build(ctx context.Context, o sync.Options, options BuildOptions) error {
	p, err := load(ctx, o, false)
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return err
	}
	if err := checkReplaceable(dir); err != nil {
		return err
	}
	sources, err := options.choose(p.Sources)
	if err != nil {
		return err
	}
	builder, outputs := newBuilder(o, cmp.Or(options.CacheDir, filepath.Join(filepath.Dir(o.Template), ".skiff"))), project.Outputs{}
	if err := errors.Join(project.BuildAll(ctx, builder, sources, nil, outputs), builder.Close()); err != nil {
		return err
	}
	// Made beside its place, so that a failure leaves the last build whole.
	staging := dir + "." + rand.Text()
	defer os.RemoveAll(staging)
	if err := archive.WriteFile(filepath.Join(staging, project.BuildMarker), nil); err != nil {
		return err
	}
	assembly := p.Assemble(outputs)
	for s := range assembly.Root.All() {
		if !s.Remote {
			if err := write(assembly, s, filepath.Join(staging, s.Path)); err != nil {
				return err
			}
		}
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(staging, dir)
}

func checkReplaceable(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 && !project.IsBuilt(dir) {
		return fmt.Errorf("%s has files that no build wrote; empty it, or pass another --build-dir", dir)
	}
	return nil
}

func (b BuildOptions) choose(all []*project.Source) (chosen []*project.Source, err error) {
	var paths []string
	for _, s := range all {
		if !s.IsCode() || s.Content == template.Definition {
			continue
		}
		paths = append(paths, s.Spec.Path)
		if (b.Only == "" || b.Only == s.Spec.Path) && !slices.Contains(b.Exclude, s.Spec.Path) {
			if b.Manifest != "" {
				s.Spec.Manifest, err = filepath.Abs(b.Manifest)
			}
			chosen = append(chosen, s)
		}
	}
	if b.Only != "" && !slices.Contains(paths, b.Only) {
		return nil, fmt.Errorf("there is nothing to build at %s; choose one of: %s", b.Only, strings.Join(paths, ", "))
	}
	return chosen, err
}

// write puts one stack's template and its built code in a folder.
func write(a *project.Assembly, s *nested.Stack, dir string) error {
	t := s.Template
	for _, item := range a.Artifacts {
		if item.Stack != s {
			continue
		}
		location, metadata := item.Resource.ID, item.Resource.Node.Get("Metadata")
		var err error
		switch {
		case !item.Ready && item.File == "":
			continue
		case !item.Ready: // it stays where it is
			location, err = filepath.Rel(dir, item.File)
		case item.Content == template.Image:
			location, metadata = "./"+location+".tar", metadata.With(nil, "Dockerfile")
			err = archive.Place([]archive.Entry{{Name: location, Path: item.Blob.File, Size: item.Blob.Size}}, dir)
		default:
			err = archive.Extract(item.Blob.File, filepath.Join(dir, location))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", item.ResourcePath, err)
		}
		if t = t.With(template.NewString(filepath.ToSlash(location)), item.Path...); item.Ready {
			t = t.With(metadata, "Resources", item.Resource.ID, "Metadata")
		}
	}
	for _, site := range s.Template.Artifacts() {
		if child := s.Child(site.Resource.ID); site.Content == template.NestedTemplate && child != nil && !child.Remote {
			t = t.With(template.NewString(child.ID()+"/template.yaml"), site.Path...)
		}
	}
	if s.Parent == nil {
		t = t.With(a.Direct, "Metadata", project.DirectBlock)
	}
	text, err := t.YAML()
	if err != nil {
		return err
	}
	return archive.WriteFile(filepath.Join(dir, "template.yaml"), text)
}
