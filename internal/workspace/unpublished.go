package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"skiff/internal/cdk"
	"skiff/nested"
	"skiff/template"
)

// An assetUse is a resource that names an asset by where the CDK publishes it.
type assetUse struct {
	place string // for messages
	cdk.Destination
}

// checkAssets refuses a project of the CDK's in which a resource names a file
// asset that skiff does not package, and that is not in its bucket.
func (p *Project) checkAssets(ctx context.Context, request Request) error {
	stack, synthesized := strings.CutSuffix(request.Template, ".template.json")
	if !synthesized || request.Exists == nil || request.CDK != nil {
		return nil
	}
	manifest := stack + ".assets.json"
	p.addInput(manifest)
	assets, err := cdk.ReadAssets(manifest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf(`%w; run "cdk synth" again`, err)
	}
	uses := p.assetUses(assets)
	found := make([]bool, len(uses))
	unchecked := make([]error, len(uses))
	var checks sync.WaitGroup
	for i, use := range uses {
		object, err := p.assetObject(use.Destination)
		if err != nil {
			unchecked[i] = err
			continue
		}
		checks.Go(func() { found[i], unchecked[i] = request.Exists(ctx, object) })
	}
	checks.Wait()
	publish := fmt.Sprintf(`"cdk-assets publish --path %s"`, manifest)
	var problems []error
	for i, use := range uses {
		asset := use.place + ": its asset " + use.Name()
		switch {
		case unchecked[i] != nil:
			warning := fmt.Sprintf("%s was not checked: %v; if it is new, run %s", asset, unchecked[i], publish)
			p.warnings = append(p.warnings, warning)
		case !found[i]:
			problems = append(problems, fmt.Errorf("%s is not in S3, and only the CDK can publish it; run %s", asset, publish))
		}
	}
	return errors.Join(problems...)
}

func (p *Project) assetUses(assets []*cdk.Asset) (uses []assetUse) {
	var destinations []cdk.Destination
	for _, asset := range assets {
		for _, id := range slices.Sorted(maps.Keys(asset.Destinations)) {
			destinations = append(destinations, asset.Destinations[id])
		}
	}
	// An asset that skiff packages has the same hash in its local path, which is no use of the published one.
	packaged := map[*nested.Stack][]template.Artifact{}
	for _, source := range p.Sources {
		packaged[source.Stack] = append(packaged[source.Stack], source.Artifact)
	}
	for s := range p.Root.All() {
		if s.Template == nil {
			continue
		}
		t := s.Template
		for _, a := range packaged[s] {
			t = t.With(nil, a.Path...)
		}
		for _, r := range t.Resources() {
			properties := r.Properties.String()
			for _, destination := range destinations {
				name := destination.Name()
				if name != "" && strings.Contains(properties, name) && !isOff(s, r, p.lookup) {
					uses = append(uses, assetUse{t.Position(r.Node) + ": " + nested.Join(s.Path, r.ID), destination})
				}
			}
		}
	}
	return uses
}

func (p *Project) assetObject(destination cdk.Destination) (nested.Object, error) {
	if destination.ImageTag != "" {
		return nested.Object{}, errors.New("it is an image that only the CDK can build")
	}
	// The name may hold ${AWS::AccountId} and ${AWS::Region}.
	name := template.NewMap(template.Field{Key: "Fn::Sub", Value: template.NewString(destination.BucketName)})
	bucket, err := p.Root.Scope(p.lookup).Text(name)
	return nested.Object{Bucket: bucket, Key: destination.ObjectKey}, err
}
