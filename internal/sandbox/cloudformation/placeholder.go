package cloudformation

import (
	"cmp"
	"fmt"
	"strings"

	"skiff/internal/sandbox/wire"
	"skiff/template"
)

// placeholder gives a type that has no provider an id and an ARN of a plausible shape.
func placeholder(c wire.Change) wire.Resource {
	r := c.Region
	parts := strings.Split(c.Type, "::")
	service := strings.ToLower(parts[len(parts)/2])
	noun := parts[len(parts)-1]
	name := cmp.Or(c.Text(noun+"Name"), c.Name("Name"))
	id := name
	arn := r.ARN(service, strings.ToLower(noun)+"/"+name)
	attributes := wire.Table[string]{"Name": name, noun + "Name": name}
	switch c.Type {
	case "AWS::SNS::Topic":
		arn = r.ARN(service, name)
		id = arn
	case "AWS::AppSync::DataSource":
		arn = r.ARN(service, "apis/"+c.Text("ApiId")+"/datasources/"+name)
		id = arn
	case "AWS::Events::EventBus":
		arn = r.ARN(service, "event-bus/"+name)
	case "AWS::SecretsManager::Secret":
		arn = r.ARN(service, "secret:"+name)
		id = arn
	case "AWS::Batch::JobQueue", "AWS::Batch::JobDefinition", "AWS::ECS::TaskDefinition",
		"AWS::MSK::Cluster", "AWS::MSK::ServerlessCluster",
		"AWS::ElasticLoadBalancingV2::LoadBalancer", "AWS::ElasticLoadBalancingV2::TargetGroup":
		arn += "/" + wire.Fingerprint(text(name)) // templates split these ids apart
		id = arn
	case "AWS::ECR::Repository":
		attributes["RepositoryUri"] = wire.AccountID + ".dkr.ecr." + r.Name + ".amazonaws.com/" + strings.ToLower(name)
	}
	attributes["Arn"] = arn
	attributes[noun+"Arn"] = arn
	return wire.Resource{PhysicalID: id, Attributes: attributes}
}

// madeUp stands in for a resource that a transform would generate on AWS.
func (s *stack) madeUp(id string) *resource {
	return &resource{Resource: wire.Resource{PhysicalID: s.Name + "-" + id}}
}

// attribute returns an attribute, or the Ref if name is empty. It makes up one
// that the provider did not give.
func (res *resource) attribute(r *wire.Region, name string) (*template.Node, error) {
	if known, ok := res.Attributes[name]; ok {
		return text(known), nil
	}
	owner := cmp.Or(res.GeneratedName, res.PhysicalID)
	madeUp := owner + "-" + name
	isPlural := strings.HasSuffix(name, "s") && !strings.HasSuffix(name, "ss")
	switch {
	case name == "":
		return text(res.PhysicalID), nil
	case res.Type == stackType && res.Attributes != nil:
		return nil, fmt.Errorf("output %s not found in stack %s", name, res.PhysicalID)
	case strings.HasSuffix(name, "Arn"):
		return text(r.ARN("sandbox", owner+"/"+name)), nil
	case isPlural && res.Type != stackType:
		return textList(madeUp+"-1", madeUp+"-2", madeUp+"-3"), nil
	}
	return text(madeUp), nil
}
