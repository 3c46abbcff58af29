package cdk

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"skiff/internal/build/paths"
	"skiff/template"
)

// An Asset is a file, a folder or an image that has to be published before its stack is deployed.
type Asset struct {
	Name         string `json:"displayName"`
	Source       Source
	Destinations map[string]Destination

	// Dir is where its source's command runs.
	Dir string `json:"-"`
	// Text is its content, if it is a template.
	Text []byte `json:"-"`
	// Origin is the folder that it was copied from, if a save there may be pushed with no synthesis.
	Origin string
}

// A Source says how an asset is made. Its paths are absolute.
type Source struct {
	Path, Packaging string
	Executable      []string // prints the path of a file, or the name of an image

	Directory, DockerFile, DockerBuildTarget                 string
	DockerBuildArgs, DockerBuildSecrets, DockerBuildContexts map[string]string
	DockerBuildSSH, NetworkMode, Platform                    string
	DockerOutputs                                            []string
	CacheFrom                                                []dockerCache
	CacheTo                                                  *dockerCache
	CacheDisabled                                            bool
}

type dockerCache struct {
	Type   string
	Params map[string]string
}

// A Destination is an object in S3, or a tag in ECR.
type Destination struct {
	Role
	Region                   string
	BucketName, ObjectKey    string
	RepositoryName, ImageTag string
}

// Name returns what a template must say to use the asset.
func (d Destination) Name() string { return d.ObjectKey + d.ImageTag }

// ReadAssets reads an asset manifest. The destinations keep their placeholders, such as ${AWS::Region}.
func ReadAssets(path string) ([]*Asset, error) {
	var m struct{ Files, DockerImages map[string]*Asset }
	if err := readJSON(path, &m); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	var all []*Asset
	for _, assets := range []map[string]*Asset{m.Files, m.DockerImages} {
		for _, id := range slices.Sorted(maps.Keys(assets)) {
			a := assets[id]
			if a == nil || len(a.Destinations) == 0 {
				return nil, fmt.Errorf("%s: asset %s has no destination", path, id)
			}
			a.Name = cmp.Or(a.Name, id)
			a.Dir = dir
			a.Origin = ""
			if a.Source.Path != "" {
				a.Source.Path = paths.Resolve(dir, a.Source.Path)
			}
			a.Source.Directory = paths.Resolve(dir, a.Source.Directory)
			all = append(all, a)
		}
	}
	return all, nil
}

func (s *Stack) addAssets(manifest string) error {
	assets, err := ReadAssets(manifest)
	for _, a := range assets {
		for name, d := range a.Destinations {
			a.Destinations[name] = s.fillDestination(d)
		}
	}
	s.Assets = append(s.Assets, assets...)
	return err
}

func (s *Stack) fillDestination(d Destination) Destination {
	env := s.Environment
	env.Region = cmp.Or(d.Region, env.Region)
	d.Region = env.Region
	for _, text := range []*string{&d.ARN, &d.BucketName, &d.ObjectKey, &d.RepositoryName, &d.ImageTag} {
		*text = env.fill(*text)
	}
	return d
}

// First returns one of the asset's destinations, and always the same.
func (a *Asset) First() Destination {
	return a.Destinations[slices.Min(slices.Collect(maps.Keys(a.Destinations)))]
}

// IsImage reports whether the asset goes to ECR.
func (a *Asset) IsImage() bool { return a.First().RepositoryName != "" }

// AssetAt returns the asset that a value in a template names, or nil.
func (s *Stack) AssetAt(value *template.Node) *Asset {
	if value == nil {
		return nil
	}
	text := value.String()
	for _, a := range s.Assets {
		if name := a.First().Name(); name != "" && strings.Contains(text, name) {
			return a
		}
	}
	return nil
}

// TemplateAsset returns the asset that is the stack's own template, if there is such a stack and asset.
func (s *Stack) TemplateAsset() *Asset {
	if s == nil {
		return nil
	}
	for _, a := range s.Assets {
		if a.Source.Path == s.TemplateFile {
			return a
		}
	}
	return nil
}

// DockerFlags returns those for "docker build" beside the file, the target, the arguments and the platform.
func (s Source) DockerFlags() (flags []string) {
	add := func(flag, value string) {
		if value != "" {
			flags = append(flags, flag+"="+value)
		}
	}
	add("--ssh", s.DockerBuildSSH)
	add("--network", s.NetworkMode)
	for _, id := range slices.Sorted(maps.Keys(s.DockerBuildSecrets)) {
		add("--secret", "id="+id+","+s.DockerBuildSecrets[id])
	}
	for _, name := range slices.Sorted(maps.Keys(s.DockerBuildContexts)) {
		add("--build-context", name+"="+s.DockerBuildContexts[name])
	}
	for _, output := range s.DockerOutputs {
		add("--output", output)
	}
	for _, cache := range s.CacheFrom {
		add("--cache-from", cache.String())
	}
	if s.CacheTo != nil {
		add("--cache-to", s.CacheTo.String())
	}
	if s.CacheDisabled {
		flags = append(flags, "--no-cache")
	}
	return flags
}

func (c dockerCache) String() string {
	words := []string{"type=" + c.Type}
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		words = append(words, name+"="+c.Params[name])
	}
	return strings.Join(words, ",")
}
