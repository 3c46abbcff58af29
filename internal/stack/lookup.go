package stack

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"skiff/internal/sam"
	"skiff/nested"
	"skiff/template"
)

// Lookup returns the values that the local templates have, given overrides. No
// secret is among them, so whatever needs one deploys, and none can reach a message.
func (s Snapshot) Lookup(overrides map[string]string) nested.Lookup {
	return s.lookup(func(t *template.Template, p template.Parameter) (Argument, error) {
		return s.Argument(t, p, overrides)
	})
}

// lookup returns the values of either side, given the root's arguments on that side.
func (s Snapshot) lookup(argument func(*template.Template, template.Parameter) (Argument, error)) nested.Lookup {
	var lookup nested.Lookup
	lookup = func(in *nested.Stack, name, attribute string) (*template.Node, error) {
		p, isParameter := in.Template.Parameter(name)
		switch {
		case strings.HasPrefix(name, "AWS::"):
			return s.pseudoParameter(in, name)
		case !isParameter:
			return s.attribute(in, lookup, name, attribute)
		case p.NoEcho:
			return nil, fmt.Errorf("parameter %s is a secret", name)
		case p.FromSSM() && in.Parent != nil:
			return s.resolvedValue(in, p)
		}
		a, err := argument(in.Template, p)
		switch {
		case err != nil:
			return nil, err
		case a.Masked():
			return nil, fmt.Errorf("parameter %s was a secret", name)
		case s.resolvesAnew(a):
			return s.currentValue(a)
		case p.FromSSM():
			return s.resolvedValue(in, p)
		case a.Kept && strings.Contains(a.Text, "?") && a.Text != p.Default.Scalar():
			return nil, fmt.Errorf("parameter %s may not read back as it is; pass its value", name)
		}
		return p.Value(a.Text), nil
	}
	return lookup
}

// resolvedValue returns what an SSM parameter stood for at the last deploy.
// Any change to that is a reason to deploy again.
func (s Snapshot) resolvedValue(in *nested.Stack, p template.Parameter) (*template.Node, error) {
	described := s.Describe(in.Path)
	if !described.Created() || described.Resolved[p.Name] == "" {
		return nil, fmt.Errorf("parameter %s comes from SSM", p.Name)
	}
	return p.Value(described.Resolved[p.Name]), nil
}

// resolvesAnew reports whether an argument names an SSM parameter that the last deploy did not read for it.
func (s Snapshot) resolvesAnew(a Argument) bool {
	return a.FromSSM() && !a.NoEcho && s.Stack.Created() && (a.Changed || s.Stack.Resolved[a.Name] == "")
}

func (s Snapshot) currentValue(a Argument) (*template.Node, error) {
	value, read := s.Values[Reference("ssm:"+a.Text)]
	if !read || value.Err != nil || value.Secret {
		return nil, fmt.Errorf("parameter %s comes from SSM", a.Name)
	}
	return a.Value(value.Text), nil
}

func (s Snapshot) pseudoParameter(in *nested.Stack, name string) (*template.Node, error) {
	var value string
	switch name {
	case "AWS::AccountId":
		value = s.Account.ID
	case "AWS::Partition":
		value = s.Account.Partition
	case "AWS::Region":
		value = s.Account.Region
	case "AWS::URLSuffix":
		value = s.Account.URLSuffix
	case "AWS::StackId":
		value = s.stackID(in)
	case "AWS::StackName":
		value = s.Name
		if in.Parent != nil {
			parsed, _ := arn.Parse(s.stackID(in))
			value, _, _ = strings.Cut(strings.TrimPrefix(parsed.Resource, "stack/"), "/")
		}
	}
	if value == "" {
		return nil, fmt.Errorf("%s is not known before a deploy", name)
	}
	return template.NewString(value), nil
}

func (s Snapshot) stackID(in *nested.Stack) string {
	deployed := s.Deployed.At(in.Path)
	switch {
	case deployed == nil:
		return ""
	case in.Parent == nil:
		return s.Stack.ID
	}
	return deployed.ID
}

// attribute returns a resource's Ref or Fn::GetAtt, where that follows from its physical id.
func (s Snapshot) attribute(in *nested.Stack, lookup nested.Lookup, name, attribute string) (*template.Node, error) {
	id, generated, _ := strings.Cut(name, ".")
	written, _ := in.Template.Resource(id)
	if cmp.Or(generated, attribute) == "Alias" {
		alias, _ := in.Scope(withoutAttributes(lookup)).Text(written.Properties.Get("AutoPublishAlias"))
		if alias != "" {
			name = sam.AliasID(id, alias)
			attribute = ""
		}
	}
	physical, exists := s.Deployed.At(in.Path).Physical(name)
	if !exists {
		return nil, fmt.Errorf("%s is not known before a deploy", name)
	}
	rolePath := "/"
	if physical.Type == "AWS::IAM::Role" && attribute != "" {
		if written.Node == nil { // SAM made it for a function or state machine
			written, _ = in.Template.Resource(strings.TrimSuffix(name, "Role"))
		}
		path := cmp.Or(written.Properties.Get("Path"), written.Properties.Get("RolePath"))
		path, err := in.Scope(withoutAttributes(lookup)).Evaluate(path)
		if err != nil || !Known(path) {
			return nil, errors.New("the Path of role " + name + " cannot be computed")
		}
		rolePath = cmp.Or(path.Scalar(), rolePath)
	}
	value, err := s.Account.Attribute(physical, attribute, rolePath)
	if err != nil {
		return nil, err
	}
	return template.NewString(value), nil
}

// withoutAttributes is the lookup for what an attribute is made from, which may name that attribute in turn.
func withoutAttributes(lookup nested.Lookup) nested.Lookup {
	return func(in *nested.Stack, name, attribute string) (*template.Node, error) {
		if attribute != "" || strings.Contains(name, ".") {
			return nil, errUnknown
		}
		return lookup(in, name, attribute)
	}
}
