package cdk

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"skiff/template"
)

// An assembly holds a copy of each unbundled folder, and does not say where that came from.

// findOrigins gives each asset that is only pushed code its Origin, if just one of the
// scanned folders has all its files. It returns the files whose saves then need no synthesis.
func (a *Assembly) findOrigins(scanned inputs) (pushed map[string]bool) {
	pushed = map[string]bool{}
	usedOtherwise := map[string]bool{}
	var hasBuilds bool
	for _, s := range a.Stacks {
		users := s.codeUsers()
		var templates []string
		for _, t := range s.Templates {
			templates = append(templates, t.Root.String())
		}
		for _, asset := range s.Assets {
			built := isBuilt(asset, users[asset])
			hasBuilds = hasBuilds || built
			if asset.Source.Packaging != "zip" || built {
				continue
			}
			copied := asset.Source.Path
			names := fileNames(copied)
			differs := func(dir string) bool { return !scanned.holds(dir, copied, names) }
			matches := slices.DeleteFunc(slices.Clone(scanned.folders), differs)
			files := usedOtherwise
			if len(matches) == 1 && s.isOnlyCode(asset, users[asset], templates) {
				asset.Origin = matches[0]
				files = pushed
			}
			for _, dir := range matches {
				for _, name := range names {
					files[filepath.Join(dir, name)] = true
				}
			}
		}
	}
	if hasBuilds { // which may read any file
		return nil
	}
	maps.DeleteFunc(pushed, func(path string, _ bool) bool { return usedOtherwise[path] || a.hasCopy(path) })
	return pushed
}

// hasCopy reports whether a file may be an asset by itself.
func (a *Assembly) hasCopy(path string) bool {
	isCopy := func(asset *Asset) bool {
		source := asset.Source
		isAlike := source.Packaging != "zip" && filepath.Ext(source.Path) == filepath.Ext(path)
		return isAlike && asset.Text == nil && sameContent(source.Path, path)
	}
	return slices.ContainsFunc(a.Stacks, func(s *Stack) bool { return slices.ContainsFunc(s.Assets, isCopy) })
}

// codeUsers returns the functions and layers whose code each asset is.
func (s *Stack) codeUsers() map[*Asset][]resource {
	users := map[*Asset][]resource{}
	for _, r := range s.resources {
		if asset := s.AssetAt(code(r)); asset != nil {
			users[asset] = append(users[asset], r)
		}
	}
	return users
}

// isBuilt reports whether an asset is known to be more than a copy.
func isBuilt(asset *Asset, users []resource) bool {
	isBundled := func(r resource) bool { return r.Node.Get("Metadata", "aws:asset:is-bundled").Scalar() == "true" }
	return asset.IsImage() || len(asset.Source.Executable) > 0 || slices.ContainsFunc(users, isBundled)
}

// isOnlyCode reports whether an asset's hash moves nothing but the location of a function's or a layer's code.
func (s *Stack) isOnlyCode(asset *Asset, users []resource, templates []string) bool {
	for _, r := range users {
		isItsVersion := func(other resource) bool { // whose logical id is a hash of the function and its layers
			mayHoldIt := r.Type != functionType || other.Properties.Get("FunctionName", "Ref").Scalar() == r.ID
			return other.Type == "AWS::Lambda::Version" && mayHoldIt
		}
		isPlain := r.Node.Get("Metadata", "aws:asset:is-bundled").Scalar() == "false"
		if !isPlain || slices.ContainsFunc(s.resources, isItsVersion) {
			return false
		}
	}
	var mentions int
	for _, text := range templates {
		mentions += strings.Count(text, asset.First().ObjectKey)
	}
	return len(users) > 0 && len(users) == mentions
}

const functionType = "AWS::Lambda::Function"

func code(r resource) *template.Node {
	switch r.Type {
	case functionType:
		return r.Properties.Get("Code")
	case "AWS::Lambda::LayerVersion":
		return r.Properties.Get("Content")
	}
	return nil
}

func fileNames(dir string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() { // what cannot be read matches nothing
			names = append(names, name)
		}
		return nil
	})
	return names
}

// holds reports whether dir has the named files of another, with the same content now or at the
// scan. So a save during the synthesis does not have the older copy pushed over it.
func (in inputs) holds(dir, other string, names []string) bool {
	differs := func(name string) bool {
		path := filepath.Join(dir, name)
		copied := filepath.Join(other, name)
		scanned := in.files[path]
		return !sameContent(path, copied) && (scanned.IsZero() || scanned != fingerprint(copied))
	}
	return len(names) > 0 && !slices.ContainsFunc(names, differs)
}

func sameContent(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA != nil || errB != nil || !infoA.Mode().IsRegular() || infoA.Size() != infoB.Size() {
		return false
	}
	dataA, errA := os.ReadFile(a)
	dataB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(dataA, dataB)
}
