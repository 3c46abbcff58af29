// Package companion keeps the stack of ECR repositories that SAM CLI makes for
// --resolve-image-repos. It has SAM's names, so that the two tools can take turns.
package companion

import (
	"cmp"
	"context"
	"crypto/md5"
	_ "embed"
	"fmt"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"

	"skiff/internal/artifact"
	"skiff/internal/awsclient"
	"skiff/internal/deploy"
	"skiff/internal/packager"
	"skiff/internal/workspace"
	"skiff/template"
)

// model is the stack's template, with one repository to make the others from.
//
//go:embed companion.yaml
var model []byte

// A Stack is the companion of another. It need not exist.
type Stack struct {
	Parent  string
	Account deploy.Account
	Config  aws.Config
	Stacks  *deploy.Client
	Store   *artifact.Store
}

func shortHash(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text)))[:8] }

func truncated(text string, length int) string { return text[:min(len(text), length)] }

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789", r) {
			return r
		}
		return -1
	}, strings.ToLower(text))
}

// Name returns the stack's name.
func (s Stack) Name() string {
	return truncated(s.Parent, 104) + "-" + shortHash(s.Parent) + "-CompanionStack"
}

type repository struct{ logicalID, name, uri string }

func (s Stack) repository(resourcePath string) repository {
	function := strings.ReplaceAll(resourcePath, "/", "")
	folder := lettersAndDigits(s.Parent) + shortHash(s.Parent)
	name := folder + "/" + lettersAndDigits(function) + shortHash(function) + "repo"
	host := s.Account.ID + ".dkr.ecr." + s.Account.Region + ".amazonaws.com"
	if strings.HasPrefix(s.Account.Region, "cn-") {
		host += ".cn"
	}
	return repository{truncated(function, 52) + shortHash(function) + "Repo", name, host + "/" + name}
}

// Complete returns the given repositories, and one of the stack's for each image that they leave out.
func (s Stack) Complete(given artifact.Repositories, a *workspace.Assembly) artifact.Repositories {
	all := artifact.Repositories{}
	maps.Copy(all, given)
	for _, item := range a.Artifacts {
		if path := item.ResourcePath; item.Content == template.Image {
			all[path] = cmp.Or(given.For(path, ""), s.repository(path).uri)
		}
	}
	return all
}

// Provide creates those of the stack's repositories that some uploads are for. It
// removes none, since a rollback may need the images of a function that is gone.
func (s Stack) Provide(ctx context.Context, folder artifact.Folder, uploads []artifact.Upload) error {
	var needed []repository
	for _, u := range uploads {
		if r := s.repository(u.Resource); u.Repository == r.uri {
			needed = append(needed, r)
		}
	}
	if len(needed) == 0 {
		return nil
	}
	if err := s.provide(ctx, folder, needed); err != nil {
		return fmt.Errorf("stack %s: %w; or pass --image-repository", s.Name(), err)
	}
	return nil
}

func (s Stack) provide(ctx context.Context, folder artifact.Folder, needed []repository) error {
	found, err := s.Find(ctx)
	if err != nil {
		return err
	}
	current, err := template.Parse(s.Name(), model)
	if err != nil {
		return err
	}
	entry := current.Root.Get("Resources", "Model")
	tags := append(entry.Get("Properties", "Tags").Elements(), tag("AwsSamCliCompanionStack", s.Name()))
	entry = entry.With(template.NewList(tags...), "Properties", "Tags")
	current = current.With(nil, "Resources", "Model")
	if found.Created() {
		text, err := s.Stacks.Template(ctx, found.ID)
		if err != nil {
			return err
		}
		current, err = template.Parse(s.Name(), []byte(text))
		if err != nil {
			return err
		}
	}
	wanted := current
	for _, r := range needed {
		if wanted.Root.Get("Resources", r.logicalID) == nil {
			named := entry.With(template.NewString(r.name), "Properties", "RepositoryName")
			wanted = wanted.With(named, "Resources", r.logicalID)
		}
	}
	if wanted == current && found.Complete() {
		return nil
	}
	return s.deploy(ctx, found, folder, wanted)
}

func tag(key, value string) *template.Node {
	return template.NewMap().With(template.NewString(key), "Key").With(template.NewString(value), "Value")
}

func (s Stack) deploy(ctx context.Context, found *deploy.Stack, folder artifact.Folder, t *template.Template) error {
	body, err := packager.Packager{Folder: folder}.Template(t, s.Name())
	if err != nil {
		return err
	}
	if err := s.Store.Send(ctx, folder.Bucket, body); err != nil {
		return err
	}
	_, err = s.Stacks.Deploy(ctx, found, deploy.Request{
		Name:         s.Name(),
		URL:          folder.URL(body.Key),
		Capabilities: []string{"CAPABILITY_AUTO_EXPAND"},
	})
	return err
}

// Find returns the stack once no operation runs on it, or nil.
func (s Stack) Find(ctx context.Context) (*deploy.Stack, error) {
	found, err := s.Stacks.Describe(ctx, s.Name())
	if err != nil {
		return nil, err
	}
	return s.Stacks.Settle(ctx, found)
}

// Delete deletes the stack that Find returned. Its repositories go first, since CloudFormation deletes only empty ones.
func (s Stack) Delete(ctx context.Context, found *deploy.Stack) error {
	resources, err := s.Stacks.Resources(ctx, found.ID)
	if err != nil {
		return err
	}
	api := ecr.NewFromConfig(s.Config)
	for _, r := range resources {
		if r.Type != "AWS::ECR::Repository" {
			continue
		}
		_, err := api.DeleteRepository(ctx, &ecr.DeleteRepositoryInput{RepositoryName: &r.ID, Force: true})
		if err != nil && !awsclient.Is(err, "RepositoryNotFoundException") {
			return fmt.Errorf("repository %s: %w", r.ID, err)
		}
	}
	return s.Stacks.Delete(ctx, found, deploy.DeleteRequest{})
}
