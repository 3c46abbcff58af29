// Package signing has AWS Signer sign the zips of functions and layers. A signed
// zip takes the place of the built one, so that it is what gets compared with
// the live code. Signing twice gives other bytes, so each result is remembered
// like a costly build's.
package signing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/errgroup"

	"skiff/internal/artifact"
	"skiff/internal/blob"
	"skiff/internal/workspace"
	"skiff/nested"
	"skiff/telemetry"
	"skiff/template"
)

// A Signer signs the code that it has a profile for. Without profiles it does nothing.
type Signer struct {
	// Profiles maps a resource path, or a logical id at any depth, to "name" or "name:owner".
	Profiles map[string]string
	Config   aws.Config
	Store    *artifact.Store
	Events   *telemetry.Stream

	signed sync.Map // the newest signed blob, by resource path
}

// names returns what a profile may call a resource, the most exact first.
func names(in *nested.Stack, r template.Resource) []string {
	return []string{nested.Join(in.Path, r.ID), r.ID, r.Nickname()}
}

// Profile returns the profile of a resource, or "".
func (s *Signer) Profile(in *nested.Stack, r template.Resource) string {
	var profile string
	for _, name := range names(in, r) {
		profile = cmp.Or(profile, s.Profiles[name])
	}
	return profile
}

func (s *Signer) profileOfCode(in *nested.Stack, a template.Artifact) string {
	isZip := a.Content == template.FunctionCode || a.Content == template.LayerCode
	if !isZip || len(s.Profiles) == 0 {
		return ""
	}
	return s.Profile(in, a.Resource)
}

// Check refuses a profile for no resource, since the one that was meant would go unsigned.
func (s *Signer) Check(root *nested.Stack) error {
	unused := maps.Clone(s.Profiles)
	for in := range root.All() {
		if in.Template == nil || len(unused) == 0 {
			continue
		}
		for _, r := range in.Template.Resources() {
			for _, name := range names(in, r) {
				delete(unused, name)
			}
		}
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		problems = append(problems, fmt.Errorf("--signing-profiles: there is no resource %s; correct or remove it", name))
	}
	return errors.Join(problems...)
}

// key identifies what signing a resource's code with a profile gives.
func key(path string, code blob.Digest, profile string) blob.Digest {
	return blob.Sum(fmt.Appendf(nil, "sign %s %s %s", path, code, profile))
}

// Substitute puts signed code in the place of an assembly's own. Known has the digests of earlier
// results, by build key. Code that is not signed yet gets a digest that nothing has, and no content.
func (s *Signer) Substitute(assembly *workspace.Assembly, known map[string]blob.Digest) {
	for _, a := range assembly.Artifacts {
		profile := s.profileOfCode(a.Stack, a.Artifact)
		if profile == "" || !a.Ready {
			continue
		}
		id := key(a.ResourcePath, a.Blob.Digest, profile)
		a.Unsigned = new(a.Blob)
		a.Blob = blob.Blob{Digest: id, BuildKey: id.String()}
		if signed, ok := s.signed.Load(a.ResourcePath); ok && signed.(blob.Blob).BuildKey == id.String() {
			a.Blob = signed.(blob.Blob)
		} else if digest, ok := known[id.String()]; ok {
			a.Blob.Digest = digest
		}
	}
}

// Sign signs what some sources were built into, by way of a folder in a versioned bucket.
func (s *Signer) Sign(
	ctx context.Context, folder artifact.Folder, sources []*workspace.Source, outputs workspace.Outputs,
) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(3) // Signer starts three jobs a second
	for _, source := range sources {
		profile := s.profileOfCode(source.Stack, source.Artifact)
		if profile == "" {
			continue
		}
		group.Go(func() error {
			path := source.Spec.Path
			code := outputs[source.Key].Code
			end := s.Events.Start(telemetry.Upload, path)
			signed, err := s.runJob(ctx, folder, artifact.Upload{Resource: path, Blob: code}, profile)
			end("signed with "+profile, err)
			if err != nil {
				return fmt.Errorf("%s: sign with profile %s: %w", path, profile, err)
			}
			signed.BuildKey = key(path, code.Digest, profile).String()
			s.signed.Store(path, signed)
			return nil
		})
	}
	return group.Wait()
}
