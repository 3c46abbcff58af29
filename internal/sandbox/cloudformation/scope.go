package cloudformation

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"skiff/internal/sandbox/secretsmanager"
	"skiff/internal/sandbox/ssm"
	"skiff/internal/sandbox/wire"
	"skiff/template"
)

func text(s string) *template.Node { return template.NewString(s) }

func textList(items ...string) *template.Node {
	list := template.NewList()
	for _, item := range items {
		list.Items = append(list.Items, text(item))
	}
	return list
}

// commaJoined returns a scalar or a list as the text of a parameter.
func commaJoined(n *template.Node) string {
	return n.Scalar() + strings.Join(wire.Decode[[]string](n), ",")
}

// scope evaluates with the revision's parameters, and leaves resources to lookup.
func (p *processed) scope(lookupResource func(id, attribute string) (*template.Node, error)) template.Scope {
	lookup := func(name, attribute string) (*template.Node, error) {
		if n := p.parameter(name); n != nil {
			return n, nil
		}
		part, rest, _ := strings.Cut(attribute, ".")
		if id := p.renamed[name+"."+part]; id != "" {
			return lookupResource(id, rest)
		}
		return lookupResource(cmp.Or(p.renamed[name], name), attribute)
	}
	return template.Scope{Template: p.template, Lookup: lookup, Call: p.call}
}

// earlyScope is for before any resource exists: one stands for its own name.
func (p *processed) earlyScope() template.Scope {
	return p.scope(func(id, attribute string) (*template.Node, error) { return text(id + "." + attribute), nil })
}

// resolveEarly returns n as far as it can be known before any resource exists.
func (p *processed) resolveEarly(n *template.Node) *template.Node {
	if evaluated, err := p.earlyScope().Evaluate(n); err == nil {
		return evaluated
	}
	return n
}

// parameter returns a parameter or a pseudo parameter, or nil.
func (p *processed) parameter(name string) *template.Node {
	if bound := findParameter(p.revision.Parameters, name); bound != nil {
		declared, _ := p.template.Parameter(name)
		return declared.Value(*cmp.Or(bound.ResolvedValue, bound.ParameterValue))
	}
	switch name {
	case "AWS::AccountId":
		return text(wire.AccountID)
	case "AWS::Region":
		return text(p.region.Name)
	case "AWS::Partition":
		return text("aws")
	case "AWS::URLSuffix":
		return text("amazonaws.com")
	case "AWS::StackName":
		return text(p.stack.Name)
	case "AWS::StackId":
		return text(p.stack.ID)
	case "AWS::NotificationARNs":
		return textList(p.revision.Topics...)
	}
	return nil
}

// call serves the intrinsic functions that need an account.
func (p *processed) call(function string, argument *template.Node) (*template.Node, error) {
	switch function {
	case "Fn::ImportValue":
		return text(p.importValue(argument.Scalar())), nil
	case "Fn::GetStackOutput":
		return p.stackOutput(argument)
	case "Fn::GetAZs":
		region := p.region.Name
		return textList(region+"a", region+"b", region+"c", region+"d"), nil
	case "Fn::Cidr":
		count, _ := strconv.Atoi(argument.Get("1").Scalar())
		var blocks []string
		for i := range min(count, 256) {
			blocks = append(blocks, "10.0."+strconv.Itoa(i)+".0/24")
		}
		return textList(blocks...), nil
	case "Fn::ToJsonString":
		return text(argument.String()), nil
	case template.DynamicReference:
		references := regexp.MustCompile(`\{\{resolve:.*?\}\}`)
		return text(references.ReplaceAllStringFunc(argument.Text, p.resolveReference)), nil
	}
	return text(wire.Placeholder), nil
}

// resolveReference serves one {{resolve:...}}. A secure SSM parameter is made up.
func (p *processed) resolveReference(reference string) string {
	service, selector, _ := strings.Cut(strings.TrimPrefix(strings.Trim(reference, "{}"), "resolve:"), ":")
	switch service {
	case "ssm":
		name, version, _ := strings.Cut(selector, ":")
		return ssm.Resolve(p.region, name, version)
	case "secretsmanager":
		return secretsmanager.Resolve(p.region, selector)
	}
	return wire.Placeholder
}
