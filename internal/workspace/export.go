package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/archive"
	"skiff/internal/build"
	"skiff/nested"
	"skiff/template"
)

// ExportOptions are those of "skiff build".
type ExportOptions struct {
	Dir      string
	Manifest string
	Only     string // a resource path
	Exclude  []string
}

// Export builds a project, and writes what "sam build" would: a folder for each
// function and layer, and templates that name them.
func (w *Workspace) Export(ctx context.Context, p *Project, options ExportOptions) error {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return err
	}
	if err := checkReplaceable(dir); err != nil {
		return err
	}
	sources, err := p.choose(options)
	if err != nil {
		return err
	}
	outputs, err := w.BuildAll(ctx, sources, nil)
	if err := errors.Join(err, w.SaveCache()); err != nil {
		return err
	}
	// Made beside its place, so that a failure leaves the last build whole.
	staging := dir + "." + rand.Text()
	defer os.RemoveAll(staging)
	if err := archive.WriteFile(filepath.Join(staging, build.OutputMarker), nil); err != nil {
		return err
	}
	assembly := p.Assemble(outputs)
	for s := range assembly.Root.All() {
		if s.Remote {
			continue
		}
		if err := p.write(assembly, s, filepath.Join(staging, s.Path)); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(staging, dir)
}

// checkReplaceable makes sure that nothing of the user's is lost with dir.
func checkReplaceable(dir string) error {
	entries, err := os.ReadDir(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return fmt.Errorf("%w; pass another --build-dir", err)
	case len(entries) > 0 && !isBuildOutput(dir):
		return fmt.Errorf("%s has files that no build wrote; empty it, or pass another --build-dir", dir)
	}
	return nil
}

// choose returns the sources to build.
func (p *Project) choose(options ExportOptions) (chosen []*Source, err error) {
	wanted, err := p.wantedPaths(options.Only)
	if err != nil {
		return nil, err
	}
	wanted = slices.DeleteFunc(wanted, func(path string) bool { return slices.Contains(options.Exclude, path) })
	for _, path := range wanted {
		if err := p.unknownPaths[path]; err != nil {
			return nil, fmt.Errorf("%w; or, if its code is in S3, pass --exclude %s", err, path)
		}
	}
	for _, s := range p.Sources {
		if !s.isBuilt() || !slices.Contains(wanted, s.Spec.Path) || s.isMadeLater() {
			continue
		}
		// A manifest that is given for one function is not its layers'.
		takesManifest := options.Only == "" || options.Only == s.Spec.Path
		if options.Manifest != "" && takesManifest {
			s.Spec.Manifest, err = filepath.Abs(options.Manifest)
			if err != nil {
				return nil, err
			}
		}
		chosen = append(chosen, s)
	}
	return chosen, nil
}

// wantedPaths returns the paths of all that can be built, or of one resource and its layers.
func (p *Project) wantedPaths(only string) ([]string, error) {
	all := slices.Sorted(maps.Keys(p.unknownPaths))
	wanted := []string{only}
	for _, s := range p.Sources {
		if !s.isBuilt() {
			continue
		}
		all = append(all, s.Spec.Path)
		if s.Spec.Path == only {
			wanted = append(wanted, s.Stack.Sources(p.lookup, s.Resource.Properties.Get("Layers"))...)
		}
	}
	switch {
	case only == "":
		return all, nil
	case !slices.Contains(all, only):
		return nil, fmt.Errorf("there is nothing to build at %s; choose one of: %s", only, strings.Join(all, ", "))
	}
	return wanted, nil
}

// isMadeLater reports whether the source needs no build and is not there yet. Only its upload needs it.
func (s *Source) isMadeLater() bool {
	isArchive := slices.Contains([]string{".zip", ".jar"}, strings.ToLower(filepath.Ext(s.Spec.Source)))
	needsNoBuild := isArchive || bool(s.Spec.Metadata.SkipBuild)
	return needsNoBuild && s.Spec.Source != "" && !exists(s.Spec.Source)
}

// write puts one stack's template and its built code in a folder.
func (p *Project) write(a *Assembly, s *nested.Stack, dir string) error {
	t := s.Template
	for _, item := range a.In(s) {
		location := item.Resource.ID
		metadata := item.Resource.Node.Get("Metadata")
		var err error
		switch {
		case !item.Ready && item.File == "":
			continue
		case !item.Ready: // it stays where it is
			location, err = filepath.Rel(dir, item.File)
		case item.Content == template.Image:
			location = "./" + location + ".tar"
			metadata = metadata.With(nil, "Dockerfile")
			err = archive.Place([]archive.Entry{{Name: location, Path: item.Blob.File, Size: item.Blob.Size}}, dir)
		default:
			err = archive.Extract(item.Blob.File, filepath.Join(dir, location))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", item.ResourcePath, err)
		}
		t = t.With(template.NewString(filepath.ToSlash(location)), item.Path...)
		if item.Ready {
			t = t.With(metadata, "Resources", item.Resource.ID, "Metadata")
		}
	}
	for property, child := range Children(s) {
		if !child.Remote {
			t = t.With(template.NewString(child.ID()+"/template.yaml"), property.Path...)
		}
	}
	if s.Parent == nil {
		t = p.withBlocks(t, dir)
	}
	text, err := t.YAML()
	if err != nil {
		return err
	}
	return archive.WriteFile(filepath.Join(dir, "template.yaml"), text)
}
