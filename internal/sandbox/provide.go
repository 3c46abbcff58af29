package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"skiff/template"
)

// A change asks for one resource to be created or updated.
type change struct {
	*region
	parent        *convergence
	id, kind      string
	properties    *template.Node // evaluated
	old           *resource      // with no physical id, for a creation
	fingerprints  table[string]
	generatedName string
}

// provide carries out a change, and returns the physical id and attributes.
func provide(c change) (string, table[string], error) {
	switch c.kind {
	case stackType:
		return provideStack(c)
	case "AWS::Lambda::Function":
		return provideFunction(c)
	case "AWS::Lambda::Version":
		return provideVersion(c)
	case "AWS::Lambda::Alias":
		return provideAlias(c)
	case "AWS::Lambda::LayerVersion":
		return provideLayer(c)
	case "AWS::StepFunctions::StateMachine":
		return provideStateMachine(c)
	case "AWS::ApiGateway::RestApi", "AWS::ApiGatewayV2::Api":
		return provideAPI(c)
	case "AWS::ApiGateway::Deployment", "AWS::ApiGatewayV2::Deployment":
		return provideDeployment(c)
	case "AWS::ApiGateway::Stage", "AWS::ApiGatewayV2::Stage":
		return provideStage(c)
	case "AWS::SSM::Parameter":
		return provideParameter(c)
	case "Custom::Fail":
		return "", nil, errors.New(cmp.Or(c.text("Reason"), "Custom::Fail always fails"))
	}
	physical, attributes := providePlaceholder(c)
	return physical, attributes, nil
}

// destroy undoes provide, for the types that can be looked at afterwards.
func (r *region) destroy(s *stack, res *resource) {
	switch res.Type {
	case stackType:
		child := r.Stacks[res.Physical]
		child.Operation, child.Token = s.Operation, s.Token
		_ = r.run(child, deleting, child.Revision, "") // deleting cannot fail
	case "AWS::Lambda::Function":
		delete(r.Functions, res.Physical)
	case "AWS::Lambda::Alias":
		if f, alias, err := r.function(res.Physical); err == nil {
			delete(f.Aliases, alias)
		}
	case "AWS::Lambda::LayerVersion":
		r.layerVersion(res.Physical).Deleted = true
	case "AWS::StepFunctions::StateMachine":
		delete(r.StateMachines, res.Physical)
	case "AWS::ApiGateway::RestApi", "AWS::ApiGatewayV2::Api":
		delete(r.APIs, res.Physical)
	case "AWS::ApiGateway::Stage", "AWS::ApiGatewayV2::Stage":
		delete(value(r.APIs[res.Attributes["ApiId"]]).Stages, res.Physical)
	case "AWS::SSM::Parameter":
		delete(r.Parameters, res.Physical)
	}
}

func (c change) text(property string) string { return c.properties.Get(property).Scalar() }

// name returns the name that a property gives, or else the generated one.
func (c change) name(property string) string { return cmp.Or(c.text(property), c.generatedName) }

func (c change) differs(properties ...string) bool {
	return slices.ContainsFunc(properties, func(name string) bool { return c.old.Properties[name] != c.fingerprints[name] })
}

// propertiesExcept lists the other properties that the resource has or had.
func (c change) propertiesExcept(names ...string) []string {
	return slices.DeleteFunc(append(c.old.Properties.keys(), c.fingerprints.keys()...), func(name string) bool { return slices.Contains(names, name) })
}

// document returns a definition that is given inline or by its place in S3.
func (c change) document(inline, location string) (string, error) {
	if place := c.properties.Get(location); place != nil {
		data, err := c.readObject(place.Get("Bucket").Scalar(), place.Get("Key").Scalar())
		return string(data), err
	}
	if n := c.properties.Get(inline); n.Is(template.Map) {
		return n.String(), nil
	}
	return c.text(inline), nil
}

func provideStack(c change) (string, table[string], error) {
	parent, phase := c.parent.stack, c.parent.phase
	child := c.Stacks[c.old.Physical]
	if child == nil {
		child, phase = c.newStack(fmt.Sprintf("%s-%s-%s", parent.Name, c.id, strings.ToUpper(randomID(12)))), creating
		child.Parent, child.Root = parent.ID, cmp.Or(parent.Root, parent.ID)
	}
	for above := parent; above != nil; above = c.Stacks[above.Parent] {
		if above.Source == c.text("TemplateURL") && above.Source != "" {
			return "", nil, fmt.Errorf("the template %s nests itself", above.Source)
		}
	}
	in := &cfn.UpdateStackInput{TemplateURL: optional(c.text("TemplateURL")), Capabilities: parent.Revision.Capabilities, Tags: parent.Revision.Tags}
	for _, f := range c.properties.Get("Parameters").Entries() {
		in.Parameters = append(in.Parameters, types.Parameter{ParameterKey: &f.Key, ParameterValue: new(joined(f.Value))})
	}
	attributes := table[string]{}
	if c.properties.Get("Application") != nil { // from the Serverless Application Repository
		in.TemplateBody, in.Parameters = new("Resources: {Application: {Type: Custom::Placeholder}}"), nil
		attributes = nil
	}
	rev, err := c.revise(child, in)
	if err != nil {
		return "", nil, err
	}
	child.Source, child.Operation, child.Token, child.DisableRollback = c.text("TemplateURL"), parent.Operation, parent.Token, parent.DisableRollback
	if err := c.run(c.Stacks.put(child.ID, child), phase, rev, "User Initiated"); err != nil {
		return child.ID, nil, fmt.Errorf("embedded stack %s was not successfully %sd: %w", child.ID, strings.ToLower(strings.TrimSuffix(phase, "_ROLLBACK")), err)
	}
	for _, o := range child.Outputs {
		attributes["Outputs."+*o.OutputKey] = *o.OutputValue
	}
	return child.ID, attributes, nil
}

// providePlaceholder gives a type that is not modelled an id and an ARN of a
// plausible shape.
func providePlaceholder(c change) (string, table[string]) {
	parts := strings.Split(c.kind, "::")
	noun, service := parts[len(parts)-1], strings.ToLower(parts[len(parts)/2])
	name := cmp.Or(c.text(noun+"Name"), c.name("Name"))
	physical, arn := name, c.arn(service, strings.ToLower(noun)+"/"+name)
	attributes := table[string]{}
	switch c.kind {
	case "AWS::S3::Bucket":
		name = strings.ToLower(name)
		physical, arn = name, "arn:aws:s3:::"+name
		attributes["DomainName"], attributes["RegionalDomainName"] = name+".s3.amazonaws.com", name+".s3."+c.regionName+".amazonaws.com"
		c.bucket(name)
	case "AWS::IAM::Role":
		arn = "arn:aws:iam::" + accountID + ":role" + cmp.Or(c.text("Path"), "/") + name
	case "AWS::SQS::Queue":
		physical, arn = "https://sqs."+c.regionName+".amazonaws.com/"+accountID+"/"+name, c.arn(service, name)
		attributes["QueueUrl"] = physical
	case "AWS::SNS::Topic":
		arn = c.arn(service, name)
		physical = arn
	case "AWS::Logs::LogGroup":
		arn = c.arn(service, "log-group:"+name+":*")
	case "AWS::Events::EventBus":
		arn = c.arn(service, "event-bus/"+name)
	case "AWS::SecretsManager::Secret":
		arn = c.arn(service, "secret:"+name)
		physical = arn
	case "AWS::Batch::JobQueue", "AWS::Batch::JobDefinition", "AWS::ECS::TaskDefinition", "AWS::MSK::Cluster", "AWS::MSK::ServerlessCluster",
		"AWS::ElasticLoadBalancingV2::LoadBalancer", "AWS::ElasticLoadBalancingV2::TargetGroup": // templates split these ids apart
		arn += "/" + fingerprint(text(name))
		physical = arn
	case "AWS::Lambda::Url":
		attributes["FunctionUrl"] = "https://" + fingerprint(text(name)) + ".lambda-url." + c.regionName + ".on.aws/"
	case "AWS::ECR::Repository":
		attributes["RepositoryUri"] = accountID + ".dkr.ecr." + c.regionName + ".amazonaws.com/" + strings.ToLower(name)
	}
	attributes["Arn"], attributes[noun+"Arn"], attributes["Name"], attributes[noun+"Name"] = arn, arn, name, name
	return physical, attributes
}

// attribute serves Ref and Fn::GetAtt, and makes up what is not modelled.
func (r *region) attribute(res *resource, name string) (*template.Node, error) {
	switch known, ok := res.Attributes[name]; {
	case ok:
		return text(known), nil
	case name == "":
		return text(res.Physical), nil
	case res.Type == stackType && res.Attributes != nil:
		return nil, fmt.Errorf("output %s not found in stack %s", name, res.Physical)
	case strings.HasSuffix(name, "Arn"):
		return text(r.arn("sandbox", cmp.Or(res.GeneratedName, res.Physical)+"/"+name)), nil
	}
	made := cmp.Or(res.GeneratedName, res.Physical) + "-" + name
	if strings.HasSuffix(name, "s") && !strings.HasSuffix(name, "ss") && res.Type != stackType { // a plural is a list
		return textList(made+"-1", made+"-2", made+"-3"), nil
	}
	return text(made), nil
}
