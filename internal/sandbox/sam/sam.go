// Package sam is the sandbox's SAM transform. It turns serverless resources
// into plain ones, with the logical ids that SAM gives them, and makes only
// those that skiff reads or changes.
package sam

import (
	"fmt"
	"strings"

	inprocess "skiff/internal/sam" //nolint:depguard // for generated roles only
	"skiff/internal/sandbox/s3"
	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// Name is how a template asks for the transform.
const Name = "AWS::Serverless-2016-10-31"

const typePrefix = "AWS::Serverless::"

type transform struct {
	scope     template.Scope
	renamed   map[string]string
	resources []template.Field
	roles     *template.Template // has the roles that SAM generates
}

// Transform expands scope's template. As it goes, it adds to renamed the logical
// ids that it gives to names such as Layer and Fn.Alias, for scope to look up.
// It also returns the prefixes of the ids that SAM would generate.
func Transform(scope template.Scope, renamed map[string]string) (_ *template.Template, prefixes []string, _ error) {
	scope.Template = withImplicitAPIs(scope.Template)
	t := &transform{scope: scope, renamed: renamed, roles: inprocess.Expand(scope.Template)}
	prefixes = []string{"Serverless"}
	var serverless []template.Resource
	for _, res := range scope.Template.Resources() {
		if !strings.HasPrefix(res.Type, typePrefix) {
			t.resources = append(t.resources, template.Field{Key: res.ID, Value: res.Node})
			continue
		}
		holds, err := scope.Holds(res.Condition)
		if err != nil {
			return nil, nil, err
		}
		if !holds {
			continue
		}
		serverless = append(serverless, res)
		prefixes = append(prefixes, res.ID)
		if res.Type == typePrefix+"LayerVersion" { // first, since a function's version may depend on it
			renamed[res.ID] = res.ID + wire.Fingerprint(t.resolve(res.Properties))
		}
	}
	for _, res := range serverless {
		if err := t.expand(res); err != nil {
			return nil, nil, fmt.Errorf("resource with id [%s] is invalid: %w", res.ID, err)
		}
	}
	expanded := scope.Template.With(template.NewMap(t.resources...), "Resources")
	expanded = expanded.With(t.roles.Root.Get("Conditions"), "Conditions")
	return expanded.With(nil, "Globals").With(nil, "Transform"), prefixes, nil
}

func (t *transform) expand(res template.Resource) error {
	switch strings.TrimPrefix(res.Type, typePrefix) {
	case "Function":
		return t.function(res)
	case "LayerVersion":
		return t.layer(res)
	case "Api":
		return t.restAPI(res)
	case "HttpApi":
		return t.httpAPI(res)
	case "StateMachine":
		return t.stateMachine(res)
	case "Application":
		t.application(res)
	case "SimpleTable":
		t.add(res, res.ID, "AWS::DynamoDB::Table", pick(res, "TableName").node())
	case "GraphQLApi":
		t.add(res, res.ID, "AWS::AppSync::GraphQLApi", pick(res, "Name").node())
	}
	return nil
}

func (t *transform) application(res template.Resource) {
	properties := pick(res, "Parameters")
	location := res.Properties.Get("Location")
	if id := location.Get("ApplicationId"); id != nil {
		properties["Application"] = id
	} else {
		properties["TemplateURL"] = location
	}
	t.add(res, res.ID, "AWS::CloudFormation::Stack", properties.node())
}

func (t *transform) stateMachine(res template.Resource) error {
	location, err := t.location(res, "DefinitionUri", "")
	if err != nil {
		return err
	}
	properties := pick(res, "Definition DefinitionSubstitutions Logging Tracing Tags")
	properties["StateMachineName"] = res.Properties.Get("Name")
	properties["StateMachineType"] = res.Properties.Get("Type")
	properties["RoleArn"] = t.role(res)
	properties["DefinitionS3Location"] = location
	t.add(res, res.ID, "AWS::StepFunctions::StateMachine", properties.node())
	if alias := t.setting(res, "AutoPublishAlias"); alias != "" {
		id := t.name(res, "Version", res.ID+"Version")
		version := object{"StateMachineArn": ref(res.ID), "StateMachineRevisionId": getAtt(res.ID, "StateMachineRevisionId")}
		t.add(res, id, "AWS::StepFunctions::StateMachineVersion", version.node())
		properties := object{"Name": text(alias), "DeploymentPreference": object{"StateMachineVersionArn": ref(id)}.node()}
		t.add(res, t.nameAlias(res, alias), "AWS::StepFunctions::StateMachineAlias", properties.node())
	}
	return nil
}

// add makes a resource for source, whose DependsOn and policies it has.
func (t *transform) add(source template.Resource, id, resourceType string, properties *template.Node) {
	node := source.Node.With(text(resourceType), "Type").With(properties, "Properties")
	t.resources = append(t.resources, template.Field{Key: id, Value: node})
}

// retained returns a source whose resources outlive their place in the stack.
func retained(source template.Resource) template.Resource {
	source.Node = source.Node.With(text("Retain"), "DeletionPolicy")
	return source
}

// name makes a reference such as Fn.Version stand for id, and returns id.
func (t *transform) name(res template.Resource, part, id string) string {
	t.renamed[res.ID+"."+part] = id
	return id
}

func (t *transform) nameAlias(res template.Resource, alias string) string {
	return t.name(res, "Alias", res.ID+"Alias"+strings.NewReplacer("-", "D", "_", "U").Replace(alias))
}

// resolve returns n evaluated, or as it is if it cannot be.
func (t *transform) resolve(n *template.Node) *template.Node {
	evaluated, err := t.scope.Evaluate(n)
	if err != nil {
		return n
	}
	return evaluated
}

// setting returns the text of a property that the transform itself reads.
func (t *transform) setting(res template.Resource, property string) string {
	return t.resolve(res.Properties.Get(property)).Scalar()
}

// location turns a property such as CodeUri into a bucket and key, whose names
// begin with prefix.
func (t *transform) location(res template.Resource, property, prefix string) (*template.Node, error) {
	n := res.Properties.Get(property)
	if n == nil {
		return nil, nil
	}
	if n.Get("Bucket") != nil {
		return object{prefix + "Bucket": n.Get("Bucket"), prefix + "Key": n.Get("Key")}.node(), nil
	}
	uri := t.setting(res, property)
	if !strings.HasPrefix(uri, "s3://") {
		return nil, fmt.Errorf("'%s' is not a valid S3 Uri of the form 's3://bucket/key'", property)
	}
	bucket, key := s3.SplitURL(uri)
	return object{prefix + "Bucket": text(bucket), prefix + "Key": text(key)}.node(), nil
}
