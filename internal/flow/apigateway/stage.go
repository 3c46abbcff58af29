package apigateway

import (
	"regexp"
	"slices"
	"strings"

	"skiff/internal/blob"
	"skiff/internal/flow"
	"skiff/internal/stack"
	"skiff/internal/state"
)

// diffInline is Diff for an API that the template defines, in its Body or by
// resources such as methods. CloudFormation keeps that up to date, but moves a
// stage only when the Deployment resource is new.
func (a api) diffInline(t flow.Target) flow.Verdict {
	snippet, isIncluded := t.Artifacts[bodyProperty]
	hasOtherSnippet := isIncluded && !snippet.HasDeployedSnippet() // so the stack's body is not at hand
	if t.Deployed == nil || hasOtherSnippet || a.allAutomatic() || !stageMayLag(t) {
		return flow.InSync()
	}
	receipt := state.Receipt{Source: inlineSource(t), Revision: a.Revision()}
	stagesStayed := t.Entry.Receipt.Revision == receipt.Revision
	followsBody := madeBySAM(t) // SAM hashes it into the Deployment's id
	switch {
	case receipt == t.Entry.Receipt:
		return flow.InSync()
	case a.servesDeploy(t), followsBody && !stagesStayed && a.servesStack(t):
		return flow.InSync().Remembering(receipt.Save)
	}
	return flow.Push(a.releaseStep(t, receipt.Source))
}

// inlineSource returns the digest of what defines the API in the deployed template.
func inlineSource(t flow.Target) blob.Digest {
	source := writtenBody(t, t.Deployed).String()
	for _, addition := range additions(t) {
		source += addition.Deployed.String()
	}
	return blob.Sum([]byte(source))
}

// stageMayLag reports whether an API that the template defines can change while
// its stages do not. With several Deployments, the user pins stages on purpose.
func stageMayLag(t flow.Target) bool {
	if madeBySAM(t) {
		return t.Type == restType && writtenBody(t, t.Wanted) != nil
	}
	return len(deployments(t)) == 1
}

func deployments(t flow.Target) []*stack.Resource {
	return slices.DeleteFunc(parts(t), func(r *stack.Resource) bool { return !strings.HasSuffix(r.Type, "::Deployment") })
}

// parts returns the resources of the stack that belong to the API.
func parts(t flow.Target) []*stack.Resource {
	var all []*stack.Resource
	for _, use := range t.Tree.Uses(t.Path) {
		resource := t.Tree.Resource(use.Path)
		namesAPI := use.Property == "RestApiId" || use.Property == "ApiId"
		if namesAPI && strings.HasPrefix(use.Type, "AWS::ApiGateway") && resource != nil && !resource.Absent() {
			all = append(all, resource)
		}
	}
	return all
}

var outsideDefinition = regexp.MustCompile(`::(Deployment|Stage|BasePathMapping(V2)?|ApiMapping|DocumentationVersion)$`)

// additions returns the resources that add to the API's definition, and that an import would remove.
func additions(t flow.Target) []*stack.Resource {
	return slices.DeleteFunc(parts(t), func(r *stack.Resource) bool { return outsideDefinition.MatchString(r.Type) })
}

// justChangedAdditions reports whether a deploy has just added or changed one of them.
func justChangedAdditions(t flow.Target) bool {
	return t.BeforeDeploy != nil && slices.ContainsFunc(additions(t), func(r *stack.Resource) bool {
		before := t.BeforeDeploy.Tree.Resource(r.Path)
		return before == nil || !before.Deployed.Equal(r.Deployed)
	})
}

func (a api) allAutomatic() bool {
	return a.every(func(s stage) bool { return s.automatic })
}

// servesDeploy reports whether every stage serves a deployment that a deploy has just made.
func (a api) servesDeploy(t flow.Target) bool {
	if t.BeforeDeploy == nil {
		return false
	}
	return a.every(func(s stage) bool {
		isNew := owns(t.Tree, s.deployment) && !owns(t.BeforeDeploy.Tree, s.deployment)
		return s.automatic || isNew
	})
}

// servesStack reports whether every stage serves a deployment that is one of the stack's resources.
func (a api) servesStack(t flow.Target) bool {
	return a.every(func(s stage) bool { return owns(t.Tree, s.deployment) })
}

func (a api) every(holds func(stage) bool) bool {
	for _, s := range a.served {
		if !holds(s) {
			return false
		}
	}
	return true
}

func owns(tree *stack.Tree, deployment string) bool {
	for in := range tree.Root.All() {
		deployed := tree.Deployed.At(in.Path)
		if deployed == nil {
			continue
		}
		for _, physical := range deployed.Resources {
			if physical.ID == deployment {
				return true
			}
		}
	}
	return false
}
