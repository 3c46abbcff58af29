package direct

import (
	"fmt"
	"slices"
	"strings"

	"skiff/internal/deploy"
	"skiff/internal/nodes"
	"skiff/internal/sam"
	"skiff/nested"
	"skiff/template"
)

// A reference is a use of a name, and where it is written.
type reference struct {
	template.Reference
	at *template.Node
}

// parseNeeds checks a resource's references, and returns the direct resources among them.
func (p *parser) parseNeeds(r Resource) []string {
	var needs []string
	for _, ref := range p.entryReferences(r.Node) {
		if err := p.checkReference(ref.Reference); err != nil {
			p.errorf(ref.at, "%s: %v", r.ID, err)
		} else if p.block.Get(ref.Name) != nil && !slices.Contains(needs, ref.Name) {
			needs = append(needs, ref.Name)
		}
	}
	return needs
}

// refuseUsesByStack keeps what is deployed from referring to what is not.
func (p *parser) refuseUsesByStack() {
	const problem = "%s refers to %s, a direct resource, which CloudFormation cannot see; " +
		"pass it the name of an SSM parameter that holds the value"
	for _, section := range []string{"Globals", "Conditions", "Resources", "Outputs"} {
		for _, entry := range p.Template.Root.Get(section).Entries() {
			for _, ref := range p.entryReferences(entry.Value) {
				if p.block.Get(ref.Name) != nil && p.stackDeclaration(ref.Name) == nil {
					p.errorf(ref.at, problem, entry.Key, ref.Name)
				}
			}
		}
	}
}

// entryReferences returns all that a resource or an output refers to.
func (p *parser) entryReferences(entry *template.Node) []reference {
	var found []reference
	for _, name := range nodes.OneOrMore(entry.Get("DependsOn")) {
		found = append(found, reference{template.Reference{Name: name.Text}, name})
	}
	return p.appendReferences(found, entry)
}

func (p *parser) appendReferences(found []reference, n *template.Node) []reference {
	if nodes.IsCall(n) {
		for _, ref := range p.References(n) {
			if ref.Name != "" { // else it is computed
				found = append(found, reference{ref, n})
			}
		}
		return found
	}
	for _, item := range n.Elements() {
		found = p.appendReferences(found, item)
	}
	for _, field := range n.Entries() {
		found = p.appendReferences(found, field.Value)
	}
	return found
}

// checkReference says why a reference can never have a value, if that is plain already.
func (p *parser) checkReference(ref template.Reference) error {
	if target := p.block.Get(ref.Name); target != nil {
		t, known := p.types[target.Get("Type").Scalar()]
		if !known || t.Custom || ref.Attribute == "" || slices.Contains(t.Attributes, ref.Attribute) {
			return nil
		}
		return fmt.Errorf("%s has no attribute %s; use %s", ref.Name, ref.Attribute, strings.Join(t.Attributes, ", "))
	}
	if r, declared := p.Template.Resource(ref.Name); declared {
		return checkStackAttribute(r, ref.Attribute)
	}
	_, isParameter := p.Template.Parameter(ref.Name)
	if isParameter || strings.HasPrefix(ref.Name, "AWS::") || sam.Generated(p.Template).MayHave(ref.Name) {
		return nil
	}
	const problem = "there is no parameter or resource %s; correct it, or in Fn::Sub write ${!%[1]s} for a placeholder"
	return fmt.Errorf(problem, ref.Name)
}

// checkStackAttribute refuses an attribute that does not follow from a physical id.
func checkStackAttribute(r template.Resource, attribute string) error {
	expanded := r.Type
	switch r.Type {
	case "AWS::Serverless::Function", "AWS::Serverless::StateMachine":
		expanded = sam.Type(r.Type)
	}
	if attribute == "Alias" || strings.HasPrefix(attribute, "Outputs.") || sam.IsType(expanded) {
		return nil // only the deployed stack can tell
	}
	_, err := deploy.Account{}.Attribute(nested.Physical{Type: expanded}, attribute, "")
	if err != nil {
		const advice = "build it with Fn::Sub, or put it in an SSM parameter of the stack and Read that"
		return fmt.Errorf("%s.%s: %w; %s", r.ID, attribute, err, advice)
	}
	return nil
}
