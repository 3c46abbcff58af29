// Package inventory lists what a deployed stack consists of, at every depth:
// its resources, their log groups and their URLs. It needs no local template.
package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"skiff/internal/async"
	"skiff/internal/deploy"
	"skiff/internal/suggest"
	"skiff/nested"
)

// The types of resource that are told apart.
const (
	Function     = "AWS::Lambda::Function"
	Layer        = "AWS::Lambda::LayerVersion"
	StateMachine = "AWS::StepFunctions::StateMachine"

	restAPI = "AWS::ApiGateway::RestApi"
	httpAPI = "AWS::ApiGatewayV2::Api" // or a WebSocket API
)

// A Resource is one that is deployed.
type Resource struct {
	nested.Physical
	Path  string
	Alias string // the name of its AutoPublishAlias, if it has one
}

// Outside returns a resource that is known by its name or ARN alone.
func Outside(resourceType, id string) Resource {
	return Resource{Path: id, Physical: nested.Physical{Type: resourceType, ID: id}}
}

// Read returns the resources of a stack and of those inside it, each stack's by logical id.
func Read(ctx context.Context, cfg aws.Config, stack string) ([]Resource, error) {
	resources, err := flatten("", nested.Read(ctx, deploy.NewClient(cfg, nil), stack))
	if err != nil {
		return nil, fmt.Errorf("list the resources of stack %s: %w; check --stack-name and --region", stack, err)
	}
	return resources, nil
}

func flatten(path string, stack *nested.Deployed) (all []Resource, err error) {
	if stack.Resources == nil {
		return nil, stack.Err
	}
	for _, id := range slices.Sorted(maps.Keys(stack.Resources)) {
		resource := Resource{Physical: stack.Resources[id], Path: nested.Join(path, id)}
		if resource.Type == Function || resource.Type == StateMachine {
			resource.Alias = autoPublishAlias(stack, id)
		}
		all = append(all, resource)
		if child := stack.Children[id]; child != nil {
			inside, err := flatten(resource.Path, child)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", resource.Path, err)
			}
			all = append(all, inside...)
		}
	}
	return all, nil
}

// autoPublishAlias finds the alias that SAM made for a resource. One that is
// written in the template does not count, since a sync leaves it on old code.
func autoPublishAlias(stack *nested.Deployed, id string) string {
	owner := stack.Resources[id].ID
	for aliasID, alias := range stack.Resources {
		generated := strings.HasPrefix(aliasID, id+"Alias") && stack.Written("Resources", aliasID) == nil
		if !generated || !strings.HasSuffix(alias.Type, "Alias") {
			continue
		}
		// An alias's ARN is its owner's, and its own name.
		if _, name, ok := strings.Cut(":"+alias.ID, ":"+owner+":"); ok {
			return name
		}
	}
	return ""
}

// OfType returns the resources that have one of the types.
func OfType(resources []Resource, types ...string) []Resource {
	return slices.DeleteFunc(slices.Clone(resources), func(r Resource) bool { return !slices.Contains(types, r.Type) })
}

// Find returns the resource with a path or a physical id. What names the
// kind of the choices, for the error.
func Find(choices []Resource, name, what string) (Resource, error) {
	var paths []string
	for _, r := range choices {
		if r.Path == name || r.ID == name {
			return r, nil
		}
		paths = append(paths, r.Path)
	}
	if len(paths) == 0 {
		return Resource{}, fmt.Errorf("the stack has no %s", what)
	}
	return Resource{}, fmt.Errorf("the stack has no %s %s%s; it has %s",
		what, name, suggest.Hint(name, paths), strings.Join(paths, ", "))
}

// collect reads something of each resource, side by side. It goes on past an error.
func collect[T any](resources []Resource, read func(Resource) ([]T, error)) ([]T, error) {
	return async.Gather(resources, 32, func(r Resource) ([]T, error) {
		found, err := read(r)
		if err != nil {
			return found, fmt.Errorf("%s: %w", r.Path, err)
		}
		return found, nil
	})
}
