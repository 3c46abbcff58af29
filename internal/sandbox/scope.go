package sandbox

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"skiff/template"
)

// placeholder stands for any value that only a real account could give.
const placeholder = "sandbox-placeholder"

// scope evaluates with the revision's parameters, and leaves resources to lookup.
func (p *processed) scope(lookup func(id, attribute string) (*template.Node, error)) template.Scope {
	return template.Scope{Template: p.template, Call: p.call, Lookup: func(name, attribute string) (*template.Node, error) {
		if n := p.parameterNode(name); n != nil {
			return n, nil
		}
		part, rest, _ := strings.Cut(attribute, ".")
		if id := p.renamed[name+"."+part]; id != "" {
			return lookup(id, rest)
		}
		return lookup(cmp.Or(p.renamed[name], name), attribute)
	}}
}

// earlyScope is for before any resource exists: one stands for its own name.
func (p *processed) earlyScope() template.Scope {
	return p.scope(func(id, attribute string) (*template.Node, error) { return text(id + "." + attribute), nil })
}

// early returns n as far as it can be known before any resource exists.
func (p *processed) early(n *template.Node) *template.Node {
	if evaluated, err := p.earlyScope().Evaluate(n); err == nil {
		return evaluated
	}
	return n
}

func (p *processed) parameterNode(name string) *template.Node {
	if bound := findParameter(p.revision.Parameters, name); bound != nil {
		declared, _ := p.template.Parameter(name)
		return declared.Value(*cmp.Or(bound.ResolvedValue, bound.ParameterValue))
	}
	switch name {
	case "AWS::AccountId":
		return text(accountID)
	case "AWS::Region":
		return text(p.regionName)
	case "AWS::Partition":
		return text("aws")
	case "AWS::URLSuffix":
		return text("amazonaws.com")
	case "AWS::StackName":
		return text(p.stack.Name)
	case "AWS::StackId":
		return text(p.stack.ID)
	case "AWS::NotificationARNs":
		return textList(p.Topics...)
	}
	return nil
}

func textList(items ...string) *template.Node {
	list := template.NewList()
	for _, item := range items {
		list.Items = append(list.Items, text(item))
	}
	return list
}

// call serves the intrinsic functions that need an account.
func (p *processed) call(function string, argument *template.Node) (*template.Node, error) {
	switch function {
	case "Fn::ImportValue":
		for _, s := range p.Stacks {
			for _, o := range s.Outputs {
				if value(o.ExportName) == argument.Scalar() {
					return text(*o.OutputValue), nil
				}
			}
		}
		return text(placeholder + "-" + argument.Scalar()), nil
	case "Fn::GetAZs":
		return textList(p.regionName+"a", p.regionName+"b", p.regionName+"c", p.regionName+"d"), nil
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
		return text(regexp.MustCompile(`\{\{resolve:.*?\}\}`).ReplaceAllStringFunc(argument.Text, func(reference string) string {
			if parts := strings.Split(strings.Trim(reference, "{}"), ":"); len(parts) > 2 && parts[1] == "ssm" {
				return p.parameterValue(parts[2])
			}
			return placeholder
		})), nil
	}
	return text(placeholder), nil
}
