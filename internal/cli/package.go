package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"skiff/internal/artifact"
	"skiff/internal/companion"
	"skiff/internal/deploy"
	"skiff/internal/packager"
	"skiff/internal/signing"
	"skiff/internal/workspace"
	"skiff/telemetry"
	"skiff/template"
)

func packageCommand() command {
	return command{
		name:     "package",
		summary:  "Upload the code, and write a template that points at it",
		examples: []string{"skiff package --resolve-s3 --output-template-file packaged.yaml"},
		tables:   []string{"package"},
		options: func(s *settings) []group {
			return []group{{"Package", []option{
				{
					name:  "output-template-file",
					value: text(&s.templateOut, "FILE"),
					usage: "where the template goes, if not to stdout",
				},
				{name: "use-json", value: on(&s.useJSON), usage: "write it as JSON"},
				{name: "resolve-s3", value: ignored(bare), usage: "accepted for SAM's sake; its managed bucket is the default"},
				{name: "no-progressbar", value: ignored(bare), usage: "accepted for SAM's sake; see --quiet"},
			}}, s.bucketOptions(), s.uploadOptions(), s.parameterOptions(), s.projectOptions("t")}
		},
		document: func(s *settings) bool { return s.templateOut == "" },
		run:      runPackage,
	}
}

func runPackage(ctx context.Context, r *run) (result telemetry.Result, err error) {
	s := r.settings
	// The sandbox is the project's, not the build's.
	cfg, err := r.connect(ctx, s, false)
	if err != nil {
		return result, err
	}
	built := filepath.Join(buildDir, "template.yaml")
	if _, err := os.Stat(built); err == nil && s.Template == "" {
		s.Template = built
		r.events.Noticef("Packaging the last build, %s", built)
	}
	if err := s.findTemplate(); err != nil {
		return result, err
	}
	packaged, err := r.packageProject(ctx, cfg)
	if err != nil {
		return result, err
	}
	if s.templateOut == "" {
		return result, r.terminal.Print(r.stdout, string(packaged))
	}
	if err := writeFile(s.templateOut, packaged); err != nil {
		return result, about("--output-template-file", err)
	}
	r.events.Noticef("Wrote %s", s.templateOut)
	return result, nil
}

// packageProject uploads what the template names, with no build, and returns
// the template with those names replaced.
func (r *run) packageProject(ctx context.Context, cfg aws.Config) ([]byte, error) {
	s := r.settings
	w, project, err := r.loadOffline(ctx, true)
	if err != nil {
		return nil, err
	}
	if len(project.Direct.Entries()) > 0 {
		r.events.Warnf("%s: the packaged template lacks %s, so a sync or a deploy of it by skiff deletes those; "+
			`to keep them, use this one, or what "skiff build" writes`, s.Template, workspace.DirectBlock)
	}
	outputs, err := w.BuildAll(ctx, slices.DeleteFunc(slices.Clone(project.Sources), (*workspace.Source).IsFolder), nil)
	if err := errors.Join(err, w.SaveCache()); err != nil {
		return nil, err
	}
	store := artifact.NewStore(cfg, r.events)
	store.KMSKeyID = s.Storage.KMSKeyID
	store.Metadata = s.Storage.Metadata
	store.Force = s.Storage.ForceUpload
	folder := artifact.Folder{Bucket: s.Storage.Bucket, Prefix: strings.Trim(s.Storage.Prefix, "/")}
	folder.Host, err = store.Host(ctx)
	if err == nil && folder.Bucket == "" {
		folder.Bucket, err = deploy.NewClient(cfg, r.events).ManagedBucket(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	signer := &signing.Signer{Profiles: s.Storage.SigningProfiles, Config: cfg, Store: store, Events: r.events}
	if err := signer.Check(project.Root); err != nil {
		return nil, err
	}
	if err := signer.Sign(ctx, folder, project.Sources, outputs); err != nil {
		return nil, err
	}
	assembly := project.Assemble(outputs)
	signer.Substitute(assembly, nil)
	root, uploads, err := r.place(ctx, cfg, assembly, store, folder)
	if err != nil {
		return nil, err
	}
	if err := store.SendAll(ctx, store.List(ctx, folder), uploads); err != nil {
		return nil, err
	}
	if s.useJSON {
		text, err := json.MarshalIndent(root.Root, "", "  ")
		return append(text, '\n'), err
	}
	return root.YAML()
}

// place packages an assembly, and makes the repositories that --resolve-image-repos asks for.
func (r *run) place(
	ctx context.Context, cfg aws.Config, assembly *workspace.Assembly, store *artifact.Store, folder artifact.Folder,
) (*template.Template, []artifact.Upload, error) {
	s := r.settings
	pack := packager.Packager{Folder: folder, Repositories: s.Storage.ImageRepositories}
	if !s.Storage.ResolveImageRepositories {
		return pack.Package(assembly)
	}
	caller, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return nil, nil, err
	}
	file := filepath.Base(s.Template)
	images := companion.Stack{
		Parent:  "sam-app-" + strings.TrimSuffix(file, filepath.Ext(file)), // as in "sam package", which has no stack
		Account: deploy.Account{ID: aws.ToString(caller.Account), Region: cfg.Region},
		Config:  cfg,
		Stacks:  deploy.NewClient(cfg, r.events),
		Store:   store,
	}
	pack.Repositories = images.Complete(pack.Repositories, assembly)
	root, uploads, err := pack.Package(assembly)
	if err != nil {
		return nil, nil, err
	}
	return root, uploads, images.Provide(ctx, folder, uploads)
}
