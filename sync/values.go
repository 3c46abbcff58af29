package sync

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"skiff/nested"
	"skiff/template"
)

// lookup returns the values that flows are planned with. No secret is among
// them, so whatever needs one deploys, and none can reach a message.
func (r *remote) lookup(o Options) nested.Lookup {
	var lookup nested.Lookup
	lookup = func(s *nested.Stack, name, attribute string) (*template.Node, error) {
		p, isParameter := s.Template.Parameter(name)
		switch {
		case strings.HasPrefix(name, "AWS::"):
			return r.pseudoParameter(s, name, o.StackName)
		case !isParameter:
			return r.resource(s, lookup, name, attribute)
		case p.NoEcho:
			return nil, fmt.Errorf("parameter %s is a secret", name)
		case p.FromSSM() && s.Parent == nil && r.stack.Created() && r.stack.Resolved[name] != "":
			return p.Value(r.stack.Resolved[name]), nil
		case p.FromSSM():
			return nil, fmt.Errorf("parameter %s comes from SSM", name)
		}
		a, err := r.argument(s.Template, p, o.Parameters)
		if err != nil || a.masked {
			return nil, cmp.Or(err, fmt.Errorf("parameter %s was a secret", name))
		}
		return p.Value(a.value), nil
	}
	return lookup
}

func (r *remote) pseudoParameter(s *nested.Stack, name, rootName string) (*template.Node, error) {
	id, stackName := "", rootName
	if twin := r.deployed.At(s.Path); s.Parent != nil && twin != nil {
		parsed, _ := arn.Parse(twin.ID)
		stackName, _, _ = strings.Cut(strings.TrimPrefix(parsed.Resource, "stack/"), "/")
		id = twin.ID
	} else if s.Parent != nil {
		stackName = ""
	} else if r.stack.Created() {
		id = r.stack.ID
	}
	value := map[string]string{
		"AWS::AccountId": r.account.ID, "AWS::Partition": r.account.Partition, "AWS::Region": r.account.Region,
		"AWS::URLSuffix": r.account.URLSuffix, "AWS::StackName": stackName, "AWS::StackId": id,
	}[name]
	if value == "" {
		return nil, fmt.Errorf("%s is not known before a deploy", name)
	}
	return template.NewString(value), nil
}

func (r *remote) resource(s *nested.Stack, lookup nested.Lookup, name, attribute string) (*template.Node, error) {
	id, generated, _ := strings.Cut(name, ".")
	written, _ := s.Template.Resource(id)
	if written.Type == "AWS::Serverless::Function" && cmp.Or(generated, attribute) == "Alias" {
		alias, _ := s.Scope(lookup).Text(written.Properties.Get("AutoPublishAlias"))
		name, attribute = id+"Alias"+strings.NewReplacer("-", "D", "_", "U").Replace(alias), ""
	}
	physical, exists := r.deployed.At(s.Path).Physical(name)
	if !exists {
		return nil, fmt.Errorf("%s is not known before a deploy", name)
	}
	rolePath := "/"
	if physical.Type == "AWS::IAM::Role" && attribute != "" {
		if written.Node == nil { // SAM made it for a function or state machine
			written, _ = s.Template.Resource(strings.TrimSuffix(name, "Role"))
		}
		path := cmp.Or(written.Properties.Get("Path"), written.Properties.Get("RolePath"))
		if path != nil && !path.Is(template.String) {
			return nil, errors.New("the Path of role " + name + " is computed")
		}
		rolePath = cmp.Or(path.Scalar(), rolePath)
	}
	value, err := r.account.Attribute(physical, attribute, rolePath)
	if err != nil {
		return nil, err
	}
	return template.NewString(value), nil
}
