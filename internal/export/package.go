package export

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/artifact"
	"skiff/internal/deploy"
	"skiff/internal/project"
	"skiff/sync"
)

// PackageOptions are those of "skiff package".
type PackageOptions struct{ JSON, ForceUpload bool }

// Package uploads what a template names, with no build, and returns the
// template with those names replaced.
func Package(ctx context.Context, cfg aws.Config, o sync.Options, options PackageOptions) ([]byte, error) {
	p, err := load(ctx, o, true)
	if err != nil {
		return nil, err
	}
	builder, outputs := newBuilder(o, filepath.Join(filepath.Dir(o.Template), ".skiff")), project.Outputs{}
	if err := errors.Join(project.BuildAll(ctx, builder, p.Sources, nil, outputs), builder.Close()); err != nil {
		return nil, err
	}
	store := artifact.NewStore(cfg, o.Events)
	store.KMSKeyID, store.Metadata, store.Force = o.Storage.KMSKeyID, o.Storage.Metadata, options.ForceUpload
	folder := artifact.Folder{Bucket: o.Storage.Bucket, Prefix: strings.Trim(o.Storage.Prefix, "/")}
	if folder.Host, err = store.Host(ctx); err == nil && folder.Bucket == "" {
		folder.Bucket, err = deploy.NewClient(cfg, o.Events).ManagedBucket(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	root, uploads, err := project.Packager{Folder: folder, Repositories: o.Storage.ImageRepositories}.Package(p.Assemble(outputs))
	if err != nil {
		return nil, err
	}
	if err := store.SendAll(ctx, store.List(ctx, folder), uploads); err != nil {
		return nil, err
	}
	if options.JSON {
		text, err := json.MarshalIndent(root.Root, "", "  ")
		return append(text, '\n'), err
	}
	return root.YAML()
}
