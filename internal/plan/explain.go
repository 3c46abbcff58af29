package plan

import (
	"slices"
	"strings"

	"skiff/internal/diff"
	"skiff/internal/sam"
	"skiff/nested"
	"skiff/sanitize"
	"skiff/template"
)

const wholeResource = "resource"

// explain words a difference: "Orders/Api: Timeout 3 → 10".
func explain(s *nested.Stack, deployedStack *nested.Deployed, d sanitize.Difference) reason {
	deployed := deployedStack.Template
	resource := s.Path
	path := d.Path
	declaring := []*template.Template{s.Template, deployed} // the templates whose parameters the path may name
	if len(path) > 1 && path[0] == "Resources" {
		resource = nested.Join(s.Path, path[1])
		written, _ := s.Template.Resource(path[1])
		if child := s.Child(path[1]); child != nil {
			declaring = []*template.Template{child.Template}
			if twin := deployedStack.Children[path[1]]; twin != nil {
				declaring = append(declaring, twin.Template)
			}
		} else if sam.Type(written.Type) == "AWS::CloudFormation::Stack" { // whose template is not at hand
			declaring = []*template.Template{nil}
		}
		path = path[2:]
	}
	if len(path) == 0 {
		return reason{
			Resource: resource,
			What:     wholeResource,
			Old:      d.Old.Get("Type").Scalar(),
			New:      d.New.Get("Type").Scalar(),
		}
	}
	if len(path) > 1 && path[0] == "Properties" {
		path = path[1:]
	}
	what := strings.Join(path, ".")
	hidesSecret := func(t *template.Template) bool { return mayHide(t, path[1:]) }
	holdsParameters := path[0] == "Parameters" || path[0] == "Properties"
	switch {
	case sanitize.Packaged(d.Old) && sanitize.Packaged(d.New):
		return reason{Resource: resource, What: "the content of " + what + " changed"}
	case holdsParameters && slices.ContainsFunc(declaring, hidesSecret), feedsSecret(s, d.Path):
		return reason{Resource: resource, What: what + " changed"}
	}
	return reason{Resource: resource, What: what, Old: diff.Show(path, d.Old), New: diff.Show(path, d.New)}
}

// mayHide reports whether a path below a template's parameters may lead to a secret.
func mayHide(t *template.Template, path []string) bool {
	return t == nil || slices.ContainsFunc(t.Parameters(), func(p template.Parameter) bool {
		isOnPath := len(path) == 0 || path[0] == p.Name
		return p.NoEcho && isOnPath
	})
}

// feedsSecret reports whether a path may lead to a mapping or a default that a nested stack takes as a secret.
func feedsSecret(s *nested.Stack, path []string) bool {
	if path[0] != "Mappings" && path[0] != "Parameters" {
		return false
	}
	for _, child := range s.Children {
		for _, given := range s.Template.Root.Get("Resources", child.ID(), "Properties", "Parameters").Entries() {
			mayUse := len(path) == 1 || strings.Contains(given.Value.String(), path[1])
			isSecret := mayHide(child.Template, []string{given.Key}) || feedsSecret(child, []string{"Parameters", given.Key})
			if mayUse && isSecret {
				return true
			}
		}
	}
	return false
}
